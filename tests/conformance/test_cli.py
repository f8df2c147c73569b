"""The kernmill program: its files, its tables and what it says to bad input."""

import csv
import io
import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

CONV = "conv_fwd/NHWGC/FP32/c"
LAYER = "g=2 c=3 k=4 in=5x6 filter=1"
X = np.arange(180).reshape(1, 5, 6, 2, 3) % 17 - 8.0
W = np.arange(24).reshape(2, 4, 1, 1, 3) % 5 - 2.0
Y = np.einsum("nhwgc,gkyxc->nhwgk", X, W)
FILES = "-i", "x=x.npy", "-i", "w=w.npy", "-o", "y=y.npy"


@pytest.fixture(autouse=True)
def layer_files(kernmill, tmp_path):
    kernmill.need(CONV)
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "w.npy", W)


def table(text):
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


def need_opencl(kernmill, query):
    kernmill.need(query)
    if "\nopencl 0" not in kernmill("devices").stdout:
        pytest.skip("there is no OpenCL device")


def test_all_756_convolutions_resolve(kernmill):
    if os.environ.get("FULL_CATALOG") != "1":
        pytest.skip("the catalog is narrow")
    names = kernmill("list", "conv_*").stdout.split()
    assert len({name.rsplit("/", 1)[0] for name in names}) == 3 * 12 * 7 * 3


def test_help_version_and_devices(kernmill):
    overview = kernmill("--help").stdout
    assert "kernmill check " in overview
    kernmill("check", *overview.partition("each op:\n")[2].splitlines()[0].split())
    assert "--edges" in kernmill("check", "--help").stdout
    assert "--edges" in kernmill("help", "check").stdout
    assert kernmill("--version").stdout.split()[0] == "kernmill"
    assert kernmill("devices").stdout.startswith("c 0: ")


def test_explain_accounts_for_every_variant(kernmill):
    text = kernmill("explain", CONV, *LAYER.split()).stdout
    assert "NHWGC 1x5x6x2x3" in text
    for name in kernmill("list", CONV).stdout.split():
        assert name.rsplit("/", 1)[1] in text


def test_an_instruction_set_is_named_in_any_case(kernmill):
    def explain(name):
        variables = os.environ | {"KERNMILL_ISA": name}
        done = kernmill("explain", CONV, *LAYER.split(), env=variables, status=None)
        return done.stdout + done.stderr

    assert "choice" in explain("PORTABLE")
    assert "unknown instruction set 'portible'" in explain("portible")


def test_source_needs_no_device(kernmill):
    kernmill.need("conv_fwd/NHWGC/FP16/hip")
    source = kernmill("source", "conv_fwd/NHWGC/FP16/hip", LAYER, "--arch", "gfx1100").stdout
    assert "global" in source
    assert "#include" not in source


FORMS = {
    **{dtype: X.astype(dtype) for dtype in ("f2", "f4", ">f4", ">i2", "i8")},
    "fortran": np.asfortranarray(X),
    "merged-fortran": np.asfortranarray(X.reshape(1, 5, 6, 6)),
}


@pytest.mark.parametrize("x", FORMS.values(), ids=FORMS)
def test_each_form_of_a_file_gives_the_same_result(kernmill, x):
    y = kernmill.compute(CONV, LAYER, "y", x=x, w=W.reshape(8, 1, 1, 3))
    assert y.dtype == np.float32
    assert np.array_equal(y, Y)


@pytest.mark.parametrize("dtype", ["u1", ">f2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(70, 1, 51), (5, 3, 7, 2, 11, 3)])
def test_a_fortran_file_larger_than_a_block(kernmill, shape, dtype):
    x = np.random.default_rng(1).integers(0, 256, shape).astype(dtype, order="F")
    problem = f"shape={'x'.join(map(str, shape))} axes="
    assert np.array_equal(kernmill.compute("reduce/ROW/FP32/c", problem, "y", x=x), x)


def test_pipes(kernmill, tmp_path):
    words = "run", CONV, LAYER, "-i", "x=-", "-i", "w=w.npy", "-o", "y=-"
    padded = (tmp_path / "x.npy").read_bytes() + bytes(100_000)
    y = subprocess.check_output([kernmill.path, *words], input=padded, cwd=tmp_path)
    assert np.array_equal(np.load(io.BytesIO(y)), Y)
    rows = table(kernmill("bench", CONV, "--file", "-", "--tsv", input=f"piped {LAYER}").stdout)
    assert [row["label"] for row in rows] == ["piped"]


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_npy_versions(kernmill, tmp_path, version):
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, X, version)
    assert np.array_equal(kernmill.compute(CONV, LAYER, "y", *FILES[:2], w=W), Y)


@pytest.mark.parametrize(
    ("out", "dtype"), [("FP16", "f2"), ("BF16", "f4"), ("I8", "i1"), ("I32", "i4")]
)
def test_output_types(kernmill, out, dtype):
    y = kernmill.compute(CONV, f"{LAYER} out={out}", "y", x=X, w=W)
    assert y.dtype == dtype
    assert np.array_equal(y, Y)


def test_views_take_and_give_dense_files(kernmill):
    problem = f"{LAYER} x.strides=400x70x9x4x1 y.strides=500x90x12x5x1"
    for options in [], ["--reference"]:
        assert np.array_equal(kernmill.compute(CONV, problem, "y", *options, x=X, w=W), Y)


def test_run_on_another_device(kernmill):
    query = CONV.replace("/c", "/opencl")
    need_opencl(kernmill, query)
    assert np.array_equal(kernmill.compute(query, LAYER, "y", x=X, w=W), Y)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda good: good[:-1], "ends before its last element"),
        (lambda good: good[:20], "header"),
        (lambda good: b"", "not a .npy file"),
        (lambda good: b"PK\3\4" + good, "not a .npy file"),
        (lambda good: good.replace(b"<f8", b"<c8"), "its type"),
        (lambda good: good.replace(b"5, 6", b"6, 5"), "needs 1x5x6x2x3 or 1x5x6x6"),
        (lambda good: good.replace(b"(1, 5", b"(" + b"9" * 30 + b", 5"), "too large"),
    ],
)
def test_a_bad_file_leaves_the_old_output(kernmill, tmp_path, damage, cause):
    x, y = tmp_path / "x.npy", tmp_path / "y.npy"
    x.write_bytes(damage(x.read_bytes()))
    y.write_text("old")
    message = kernmill.refusal("run", CONV, LAYER, *FILES)
    assert "x.npy" in message
    assert cause in message
    assert y.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 3


def test_integer_files_must_fit(kernmill, tmp_path):
    query = "conv_fwd/NHWGC/U8/c"
    kernmill.need(query)
    assert "needs an integer file" in kernmill.refusal("run", query, LAYER, *FILES)
    for order in "CF":
        x = abs(X).astype(np.int32, order)
        x[0, 3, 1, 0, 2] = -8
        np.save(tmp_path / "x.npy", x)
        message = kernmill.refusal("run", query, LAYER, *FILES)
        assert "[0,3,1,0,2] is -8, outside the range of U8" in message


def test_an_output_is_replaced_whole_and_through_a_link(kernmill, tmp_path):
    kept = tmp_path / "kept.npy"
    kept.write_text("old")
    kept.chmod(0o600)
    (tmp_path / "y.npy").symlink_to(kept)
    full_disk = 'trap "" XFSZ; ulimit -f 1; exec "$@"'
    command = "bash", "-c", full_disk, "-", kernmill.path, "run", CONV, LAYER, *FILES
    assert subprocess.run(command, cwd=tmp_path).returncode == 1
    assert kept.read_text() == "old"
    kernmill("run", CONV, LAYER, *FILES, "--workspace", 1 << 33)
    assert np.array_equal(np.load(kept), Y)
    assert kept.stat().st_mode & 0o777 == 0o600
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize(
    ("words", "causes"),
    [
        ([], ["list", "bench"]),
        (["frobnicate"], ["frobnicate", "explain"]),
        (["list", "conv_fwd/NHCW"], ["NHCW", "NHWGC"]),
        (["list", "conv_fwd/NHWGC/FP64"], ["FP64", "FP32"]),
        (["check", CONV], ["usage", "--file"]),
        (["check", CONV, LAYER, "--tsv"], ["--tsv"]),
        (["check", CONV, LAYER, "--seed"], ["--seed needs a value"]),
        (["check", CONV, LAYER, "--threads", "0"], ["--threads", "from 1"]),
        (["check", CONV, LAYER, "--data", "zeros"], ["zeros", "integers"]),
        (["check", CONV, "--file", "absent.txt"], ["absent.txt"]),
        (["check", CONV, "--file", "a.txt", "--file", "b.txt"], ["--file is given twice"]),
        (["check", CONV, LAYER, "--with", "n=2", "--with", "pad=1"], ["--with is given twice"]),
        (["check", CONV, "c=1 k=1 in=3x3 filter=5"], ["filter", "padded"]),
        (["check", CONV, "c=1 k=1 in=3 filter=1"], ["NHWGC"]),
        (["bench", CONV, f"{LAYER} post=relish"], ["relish", "relu"]),
        (["bench", CONV, LAYER, "--ms", "0,5"], ["--ms", "0.5"]),
        (["explain", CONV, f"{LAYER} colour=3"], ["colour", "dilation"]),
        (["run", CONV, LAYER, *FILES, "--workspace", "0"], ["workspace", "cap of 0"]),
        (["explain", CONV, LAYER, "--arch", "sm_90"], ["sm_90", "hip or opencl"]),
        (["run", CONV, LAYER, *FILES[2:]], ["-i x="]),
        (["run", CONV, LAYER, *FILES, "-i", "z=x.npy"], ["z=x.npy", "x, w"]),
        (["run", CONV, LAYER, *FILES[:4], "-o", "y=absent/y.npy"], ["absent/y.npy"]),
        (["tune", CONV, LAYER], ["-o FILE"]),
    ],
    ids=str,
)
def test_bad_input_names_its_cause(kernmill, words, causes):
    message = kernmill.refusal(*words)
    assert all(cause in message for cause in causes), message


@pytest.mark.parametrize("function", ["max", "min", "mean"])
def test_an_empty_reduction_has_no_extreme_or_mean(kernmill, function):
    kernmill.need("reduce/ROW/FP32/c")
    assert "empty" in kernmill.refusal(
        "check", "reduce/ROW/FP32", f"shape=3x0 axes=1 fn={function}"
    )


def test_a_bad_line_stops_a_file_before_anything_runs(kernmill, tmp_path):
    (tmp_path / "layers.txt").write_text(f"{LAYER}\n\n{LAYER} strid=2\n")
    message = kernmill.refusal("bench", CONV, "--file", "layers.txt")
    assert "layers.txt:3" in message
    assert "strid" in message


@pytest.mark.parametrize("options", [[], ["--dry-run"]])
def test_a_file_whose_every_line_is_skipped_says_why(kernmill, tmp_path, options):
    (tmp_path / "layers.txt").write_text(f"{LAYER}\n")
    words = "--file", "layers.txt", "--skip-invalid", "--with", "strid=2", *options
    assert "layers.txt:1: 'strid=2'" in kernmill.refusal("bench", CONV, *words)


def test_a_sweep_reports_each_alternative_that_matches_nothing(kernmill):
    notes = kernmill("check", "conv_fwd/NHWGC/PF16,FP32/c/direct,winogard", LAYER).stderr
    assert [note.split("'")[1] for note in notes.splitlines()] == ["PF16", "winogard"]


def test_files_as_people_save_them(kernmill, tmp_path):
    text = f'\ufeff# layers\r\n\r\nsmall\t"first"\t{LAYER.upper()}  # note\r\n{LAYER} n=2'
    (tmp_path / "layers.txt").write_bytes(text.encode())
    rows = table(kernmill("bench", CONV, "--file", "layers.txt", "--tsv", "--ms", 0.5).stdout)
    assert [row["label"].strip('"') for row in rows] == ["first", "line4"]
    assert all(row["instance"].startswith("conv_fwd/NHWGC_") for row in rows)
    assert all(float(row["us"]) > 0 for row in rows)


def test_rotation_and_samples(kernmill, tmp_path):
    kernmill.need("conv_fwd/NHWGC/U8/c")
    (tmp_path / "layers.txt").write_text("".join(f"{LAYER} n={n}\n" for n in range(1, 11)))

    def types(*options):
        words = "conv_fwd/NHWGC/FP32,U8", "--file", "layers.txt", "--dry-run", "--tsv", *options
        return sorted(
            row["instance"].split("/")[2] for row in table(kernmill("bench", *words).stdout)
        )

    assert types() == ["FP32"] * 10 + ["U8"] * 10
    assert types("--rotate") == ["FP32"] * 5 + ["U8"] * 5
    assert types("--sample", 3, "--with", "zero=7") == ["U8"] * 3


def test_tuning_resumes_and_is_followed(kernmill, tmp_path):
    (tmp_path / "layers.txt").write_text(f"{LAYER}\n{LAYER} n=2\n")
    options = "-o", "tuning.txt", "--ms", 1
    instance = kernmill("tune", CONV, LAYER, *options).stdout.splitlines()[1].split()[5:]
    before = set((tmp_path / "tuning.txt").read_text().splitlines())
    assert (
        "1 tuned, 1 already there"
        in kernmill("tune", CONV, "--file", "layers.txt", *options).stdout
    )
    assert before < set((tmp_path / "tuning.txt").read_text().splitlines())
    text = kernmill("explain", CONV, LAYER, "--tuning", "tuning.txt").stdout
    assert ["choice", *instance] in [line.split() for line in text.splitlines()]
    assert "no entry" not in text
    assert "no entry" in kernmill("explain", CONV, LAYER, "n=3", "--tuning", "tuning.txt").stdout


def test_runs_that_tune_into_one_file_keep_each_others_entries(kernmill, tmp_path):
    def tune(k):
        problems = "".join(f"c={c} k={k} in=2x2 filter=1\n" for c in range(1, 41))
        options = "--ms", 0.01, "--settings", 1, "--threads", 1
        kernmill("tune", f"{CONV}/direct", "--file", "-", "-o", "t.txt", *options, input=problems)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(tune, range(1, 4)))
    assert (tmp_path / "t.txt").read_text().count("\nconv_fwd/") == 3 * 40


def test_progress_shows_only_on_a_terminal(kernmill, tmp_path):
    (tmp_path / "layers.txt").write_text(f"{LAYER}\n{LAYER} n=2\n")
    words = "check", CONV, "--file", "layers.txt"
    assert kernmill(*words).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run([kernmill.path, *words], stderr=terminal, cwd=tmp_path, check=True)
    assert b"1/2" in os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)


def test_jobs_can_share_a_cache(kernmill, tmp_path):
    query = "conv_fwd/NGCHW/FP32/opencl"
    need_opencl(kernmill, query)
    environment = os.environ | {"KERNMILL_CACHE": str(tmp_path / "cache")}
    problem = "n=20 c=2 k=28 in=50x50 filter=3"

    def job(_):
        return kernmill("bench", query, problem, "--ms", 1, env=environment).stdout

    with ThreadPoolExecutor(3) as pool:
        assert all("conv_fwd" in row for row in pool.map(job, range(3)))
    assert any((tmp_path / "cache").iterdir())
    assert "conv_fwd" in job("afterwards")
    assert (
        "1 plans compiled"
        in kernmill("bench", query, problem, "--compile-only", env=environment).stdout
    )
