"""kernmill's side of a benchmark: `kernmill bench`, run on cases."""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable

from cases import Case

Row = dict[str, str]


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--kernmill", default="build/bin/kernmill", help="the program (%(default)s)")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="on a CPU")


def to_case(row: Row) -> Case:
    op, layout, type_name, target, _ = row["instance"].split("/")
    work = float(row["operations"]), float(row["bytes"])
    return Case(row["class"], row["label"], op, layout, type_name, target, row["problem"], *work)


class Kernmill:
    """`options` go to every run."""

    def __init__(self, arguments: argparse.Namespace, options: list[str]) -> None:
        threads = str(arguments.threads)
        self.command = [arguments.kernmill, "bench", "--tsv", "--threads", threads, *options]

    def bench(self, query: str, *words: str) -> list[Row]:
        """A candidate that fails is reported by kernmill, and has no row."""
        # A CPU's threads are bound as oneDNN's are. A GPU's compilers need every core.
        bound = {"OMP_PROC_BIND": "true"} if query.split("/")[3:4] in ([], ["c"]) else {}
        command = [*self.command, query, *words]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, env=os.environ | bound)
        if done.returncode == 2:
            sys.exit(2)
        lines = done.stdout.splitlines()
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))

    def bench_lines(self, query: str, lines: Iterable[str], *words: str) -> list[Row]:
        """Takes the lines of a problem file, each once."""
        with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
            print(*dict.fromkeys(lines), sep="\n", file=file, flush=True)
            return self.bench(query, "--file", file.name, *words)

    def cases(self, query: str, lines: Iterable[str], *words: str) -> list[Case]:
        """Plans them, and runs nothing."""
        return [to_case(row) for row in self.bench_lines(query, lines, "--dry-run", *words)]
