#!/usr/bin/env python3
"""Times kernmill and its peer side by side. A ratio is the peer's time over ours.

Options that are not listed here, such as --tune, go to `kernmill bench`.

example: bench/compare.py 'conv_*/NWGC,NHWGC,NDHWGC/FP32/c' bench/layers/other.txt --batch 1
"""

import argparse
import functools
import math
import os
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from cases import Case, Timer
from floors import Figures, Floors
from ours import Kernmill, Row, add_options, to_case
from peers import MAIN_PEERS, PEERS, attempt, open_peer
from results import COLUMNS, HEADING, Result, read_results, summarize, tsv_row

# The peer's idle threads spin for a few milliseconds.
SETTLING_SECONDS = 0.01
NOTHING_LEFT = 3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("query", help="may leave several ops, layouts and types open")
    add("file", help="a problem file")
    add_options(parser)
    add("--peer", choices=[*PEERS, "none"], help="onednn on c, pytorch on hip, clblast on opencl")
    add("--only", default="", metavar="REGEX", help="take the problems whose class or label match")
    add("--with", dest="keys", default="", help="add these keys to each problem")
    add("--batch", type=int, help="set each convolution's batch")
    add(
        "--shrink",
        type=int,
        default=1,
        help="divide a convolution's batch, a reduction's first axis",
    )
    add("--max-gflop", type=float, default=math.inf, help="leave out larger problems")
    add("--ms", type=float, help="time per measurement (CPU 10, GPU 3)")
    add("--rounds", type=int, default=2, help="on a CPU the sides take this many turns (2)")
    add("--floors", type=Path, metavar="JSON", help="keep the floor's rates here, and reuse them")
    add("--reuse", type=Path, metavar="TSV", help="take the peer's times and floors from here")
    add("--tsv", type=Path, help="also write the rows to this file")
    arguments, options = parser.parse_known_args()
    arguments.ours = Kernmill(arguments, options)
    return arguments


def choose_cases(arguments: argparse.Namespace) -> list[Case]:
    words = "--file", arguments.file, "--dry-run", "--with", arguments.keys
    cases = [to_case(row) for row in arguments.ours.bench(arguments.query, *words)]
    cases = [c for c in cases if re.search(arguments.only, f"{c.class_name} {c.label}")]
    if cases and (arguments.batch or arguments.shrink > 1):
        lines = (case.line(arguments.batch, arguments.shrink) for case in cases)
        cases = arguments.ours.cases(arguments.query, lines)
    cases = [case for case in cases if case.operations <= arguments.max_gflop * 1e9]
    if not cases:
        print("compare.py: no problem is left to time", file=sys.stderr)
        sys.exit(NOTHING_LEFT)
    return cases


class Comparison:
    """Times both sides of each case."""

    def __init__(self, arguments: argparse.Namespace, target: str) -> None:
        self.arguments = arguments
        self.ours: Kernmill = arguments.ours
        self.milliseconds = arguments.ms or (10 if target == "c" else 3)
        self.timing = "--ms", str(self.milliseconds)
        self.peer_name = arguments.peer or MAIN_PEERS[target]
        self.alternating = target == "c" and self.peer_name != "none"
        main = "pytorch" if self.peer_name == "pytorch" else MAIN_PEERS[target]
        yardstick = functools.partial(self.open, main)
        self.floors = Floors(yardstick, self.ours, Figures(arguments.floors))
        earlier = read_results(arguments.reuse) if arguments.reuse else []
        self.earlier = {(r.instance.rsplit("/", 1)[0], r.problem): r for r in earlier}

    def open(self, name: str) -> Any:
        return open_peer(name, self.arguments.threads, self.milliseconds)

    def take_turns(self, case: Case, timer: Timer) -> tuple[list[Row], float]:
        """A shared CPU is noisy, so each side keeps its best round. Slow cases get one."""
        rows, peer_times = list[Row](), list[float]()
        query = "/".join([case.name, *self.arguments.query.split("/")[4:]])
        for _ in range(self.arguments.rounds):
            time.sleep(SETTLING_SECONDS)
            rows += self.ours.bench(query, case.problem, *self.timing)
            peer_times.append(timer())
            if not rows or max(float(rows[-1]["us"]), peer_times[-1]) > 50e3:
                break
        return rows, min(peer_times)

    def results(self, cases: list[Case]) -> Iterator[Result]:
        timed: dict[tuple[str, str], list[Row]] = defaultdict(list)
        if not self.alternating:
            with ThreadPoolExecutor() as pool:
                lines = [case.line() for case in cases]
                rows = pool.submit(self.ours.bench_lines, self.arguments.query, lines, *self.timing)
                if not self.earlier and self.peer_name != "none":
                    self.open(self.peer_name)
                for row in rows.result():
                    timed[to_case(row).name, row["problem"]].append(row)
        for case in cases:
            yield self.compare(case, timed[case.name, case.problem])

    def compare(self, case: Case, rows: list[Row]) -> Result:
        known = self.earlier.get((case.name, case.problem))
        floor = known.floor_us if known else self.floors.microseconds(case)
        with ExitStack() as cleanup:
            timer: Timer = functools.partial(float, known.peer_us if known else math.nan)
            if not known and self.peer_name != "none":
                timer = attempt(self.open(self.peer_name), case, cleanup)
            rows, peer_us = self.take_turns(case, timer) if self.alternating else (rows, timer())
        failed = {"instance": f"{case.name}/FAILED", "knobs": "", "us": "nan"}
        best = min(rows, key=lambda row: float(row["us"]), default=failed)
        ours = best["instance"], best["knobs"], float(best["us"])
        return Result(case.class_name, case.label, *ours, peer_us, floor, case.problem)


def main() -> int:
    arguments = parse_arguments()
    cases, results = choose_cases(arguments), list[Result]()
    with (arguments.tsv or Path(os.devnull)).open("w") as table:
        print(*COLUMNS, "ratio", sep="\t", file=table)
        for result in Comparison(arguments, cases[0].target).results(cases):
            print(*[HEADING] * (not results), result.line(), sep="\n", flush=True)
            print(tsv_row(result), file=table, flush=True)
            results.append(result)
    print(f"\n{summarize(results)}")
    return int(any(math.isnan(result.us) for result in results))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"compare.py: {error}")
