#!/usr/bin/env python3
"""Times random problems, and ranks them by their excess: their distance from the floor over
that of the workloads with the same op, type, class and function.

Each problem takes one op, layout and type of the query. Options that are not listed here go to
`kernmill bench`.

example: bench/evenness.py 'conv_*/*/*/c' conv.txt --floors zen5.json
"""

import argparse
import functools
import re
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import unlisted
from cases import Case
from floors import Figures, Floors
from ours import Kernmill, Row, add_options, to_case
from peers import MAIN_PEERS, open_peer
from results import mean

LIMIT = 3
CPU_ROUNDS = 4
CPU_MOST_OPERATIONS = 5e9
WORKLOAD_LAYOUTS = {"gemm": "NT", "reduce": "ROW"}
LAST_AND_FIRST = "NWGC,NHWGC,NDHWGC,NGCW,NGCHW,NGCDHW"
Item = TypeVar("Item")


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("query", help="op/layout/type/target, with one kind of op and one target")
    add("workloads", type=Path, help="a problem file with the op's classes")
    add_options(parser)
    add("--count", type=int, default=1000, help="how many problems (%(default)s)")
    add("--seed", type=int, default=1)
    add("--only", default="", metavar="REGEX", help="take the problems whose lines match")
    add("--show", type=int, default=20, help="list this many of the worst (%(default)s)")
    add("--floors", type=Path, metavar="JSON", help="keep rates and workloads' distances here")
    return parser.parse_known_args()


def grouped(items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(sorted(groups.items()))


def function(case: Case) -> str:
    """The keys that change the work on each element."""
    name = case.keys.get("fn", "sum") if case.op == "reduce" else ""
    return f"fn={name} p={case.keys.get('p', 2)}" if "norm" in name else name and f"fn={name}"


def kind(case: Case) -> str:
    return f"distance {case.op} {case.type} {case.class_name} {function(case)}".strip()


class Ranking:
    def __init__(
        self, ours: Kernmill, floors: Floors, distances: Figures, workloads: Path, on_cpu: bool
    ) -> None:
        self.ours, self.floors, self.distances, self.on_cpu = ours, floors, distances, on_cpu
        self.workloads = workloads.read_text(encoding="utf-8-sig").splitlines()

    def distance(self, row: Row) -> float:
        return float(row["us"]) / self.floors.microseconds(to_case(row))

    def excess(self, row: Row) -> float:
        case = to_case(row)
        if kind(case) not in self.distances:
            self.time_workloads(case)
        return self.distance(row) / self.distances[kind(case)]

    def time_workloads(self, like: Case) -> None:
        layouts = WORKLOAD_LAYOUTS.get(like.op, LAST_AND_FIRST)
        query = f"{like.op}/{layouts}/{like.type}/{like.target}"
        cases = self.ours.cases(query, self.workloads, "--with", function(like))
        if self.on_cpu:
            cases = self.ours.cases(query, (case.line(batch=1, shrink=8) for case in cases))
            cases = [case for case in cases if case.operations < CPU_MOST_OPERATIONS]
        rows = self.ours.bench_lines(query, (case.line() for case in cases))
        kinds = grouped(self.retimed(rows, lambda _: True, 1), lambda row: kind(to_case(row)))
        self.distances.keep({name: mean(map(self.distance, rows)) for name, rows in kinds.items()})

    def retimed(
        self, rows: list[Row], is_doubtful: Callable[[Row], bool], rounds: int
    ) -> list[Row]:
        """A shared CPU is noisy, so a case keeps its best round."""
        best = {(to_case(row).name, row["label"]): row for row in rows}
        for _ in range(rounds * self.on_cpu):
            doubtful = [to_case(row) for row in best.values() if is_doubtful(row)]
            for name, cases in grouped(doubtful, lambda case: case.name).items():
                for row in self.ours.bench_lines(name, (case.line() for case in cases)):
                    key = name, row["label"]
                    best[key] = min(best[key], row, key=lambda each: float(each["us"]))
        return list(best.values())

    def report(self, rows: list[Row], shown: int) -> None:
        def summary(name: str, rows: list[Row]) -> str:
            figures = [self.excess(row) for row in rows]
            over = sum(figure > LIMIT for figure in figures)
            middle = statistics.median(figures)
            return f"{name:20} {len(rows):6} {over:6} {middle:7.2f} {max(figures):6.1f}"

        print(f"{'excess':>6} {'/floor':>6} {'us':>9}")
        for row in sorted(rows, key=self.excess, reverse=True)[:shown]:
            figures = f"{self.excess(row):6.1f} {self.distance(row):6.1f} {float(row['us']):9.1f}"
            print(figures, row["instance"], row["problem"], "#", row["knobs"])
        print(f"\n{'':20} {'cases':>6} {f'over {LIMIT}':>6} {'median':>7} {'worst':>6}")
        for key in (
            lambda row: to_case(row).op,
            lambda row: to_case(row).type,
            lambda row: row["class"],
            lambda row: row["label"].rstrip("0123456789"),
            lambda _: "all",
        ):
            print(*(summary(*each) for each in grouped(rows, key).items()), sep="\n")


def main() -> int:
    arguments, options = parse_arguments()
    op, _, _, target, *_ = arguments.query.split("/")
    # A CPU's last cache takes several runs to fill, and the floor is measured with it full.
    ours = Kernmill(arguments, ["--ms", "3" if target == "c" else "0.3", *options])
    yardstick = functools.partial(open_peer, MAIN_PEERS[target], arguments.threads, 10)
    figures = Figures(arguments.floors)
    floors = Floors(yardstick, ours, figures)
    ranking = Ranking(ours, floors, figures, arguments.workloads, target == "c")
    problems = unlisted.lines(op, arguments.count, arguments.seed, ranking.on_cpu)
    lines = [line for line in problems if re.search(arguments.only, line)]
    rows = ours.bench_lines(arguments.query, lines, "--rotate", "--seed", str(arguments.seed))
    rows = ranking.retimed(rows, lambda row: ranking.excess(row) > LIMIT, CPU_ROUNDS)
    ranking.report(rows, arguments.show)
    if len(rows) < len(lines):
        print(f"evenness.py: {len(lines) - len(rows)} problems failed", file=sys.stderr)
    return int(len(rows) < len(lines))


if __name__ == "__main__":
    sys.exit(main())
