"""check, bench and tune against kernels with planted faults."""

import csv

import pytest

FAULTS = [
    "Killed",
    "y[2,99] (RC) is",
    "L2 error",
    "y[1,37] (RC) is",
    "past the end of y",
    "before the start of y",
    "nan, not",
    "nan, not",
    "nan, not",
    "past the end of the workspace",
    "before the start of x",
    "and then",
    "in a gap of y",
]
SOUND = f"fault:{len(FAULTS)}"


@pytest.fixture
def problems(tmp_path):
    (tmp_path / "rows.txt").write_text("a three rows=3 y.strides=104x1\nb two rows=2\n")
    return "--file", "rows.txt", "--settings", 20


def test_each_fault_is_named_and_the_rest_go_on(faulty, problems):
    lines = faulty("check", "copy", *problems, status=1).stdout.splitlines()
    for fault, (line, cause) in enumerate(zip(lines, FAULTS, strict=False)):
        assert line.startswith("FAIL copy/RC_RC/FP32/c/faulty rows=3")
        assert f"fault:{fault}:" in line
        assert cause in line
    assert lines[-1].startswith(f"3 passed, {2 * len(FAULTS) - 1} failed")


def test_a_failure_line_repeats_the_failure(faulty):
    line = faulty("check", "copy", "rows=3", "--knobs", "fault:4", status=1).stdout.splitlines()[0]
    words = line.removeprefix("FAIL ").split(": ")[0].split()
    assert faulty("check", *words, status=1).stdout.splitlines()[0] == line


def test_an_unwritten_element_outside_the_sample_is_found(faulty):
    done = faulty("check", "copy", "rows=200000", "--knobs", "fault:3", status=1)
    assert "y[100000,37] (RC) was not written" in done.stdout


def test_isolation_turns_a_stray_read_into_a_fault(faulty, problems):
    done = faulty("check", "copy", *problems, "--isolate", "--knobs", "fault:6", status=1)
    assert "nan, not" not in done.stdout
    assert "0 passed, 2 failed" in done.stdout


def test_nothing_running_is_a_failure(faulty):
    assert "nothing ran" in faulty("check", "copy/*/*/c/idle", "rows=3", status=1).stderr


def test_a_variant_that_takes_no_edge_is_a_failure(faulty):
    faulty("check", "copy/*/*/c/faulty", "--edges", "--knobs", SOUND)
    done = faulty("check", "copy", "--edges", "--knobs", SOUND, status=1)
    assert "FAIL copy/idle" in done.stdout


def test_an_edge_that_is_no_valid_problem_is_reported(faulty):
    done = faulty("check", "copy/*/*/c/faulty", "--edges", "--knobs", SOUND)
    assert "skipped the edge 'rose=2' of copy/faulty" in done.stderr


def test_a_wrong_candidate_gets_no_time(faulty, problems):
    done = faulty("bench", "copy", *problems, "--all", "--tsv", "--ms", 1, status=1)
    rows = list(csv.DictReader(done.stdout.splitlines(), delimiter="\t"))
    timed = {row["knobs"] for row in rows if row["label"] == "three"}
    assert SOUND in timed
    assert not timed & {f"fault:{fault}" for fault in (0, 1, 2, 6, 7)}
    assert all(float(row["us"]) > 0 for row in rows)


def test_tuning_drops_wrong_candidates(faulty, problems, tmp_path):
    faulty("tune", "copy", *problems, "--ms", 1, "-o", "tuning.txt", status=1)
    lines = (tmp_path / "tuning.txt").read_text().splitlines()
    assert [SOUND in line for line in lines if "rows=3" in line] == [True]
