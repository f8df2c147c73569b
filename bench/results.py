"""The table that compare.py writes and chart.py reads."""

import csv
import dataclasses
import math
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Result:
    """Times are in microseconds, and NaN where a side did not run."""

    class_name: str
    label: str
    instance: str
    knobs: str
    us: float
    peer_us: float
    floor_us: float
    problem: str

    @property
    def ratio(self) -> float:
        return self.peer_us / self.us

    @property
    def distance(self) -> float:
        return self.us / self.floor_us

    @property
    def series(self) -> str:
        """Op, layout and type, with a convolution's ranks joined."""
        op, layout, type_name = self.instance.split("/")[:3]
        if op.startswith("conv"):
            x, w, _ = layout.split("_")
            layout = x.replace("D", "").replace("H", "").replace("W", "HW")
            layout += "_GKYXC" * (x[-1] != "C" and w[-1] == "C")
        return f"{op}/{layout}/{type_name}"

    def line(self) -> str:
        times = f"{self.us:10.1f} {self.peer_us:10.1f} {self.ratio:6.2f} {self.distance:7.1f}"
        choice = f"{self.instance.rsplit('/', 1)[-1]} {self.knobs}"
        return f"{self.label:22} {self.series:28} {times}  {choice}"


HEADING = f"{'label':22} {'':28} {'us':>10} {'peer us':>10} {'ratio':>6} {'/floor':>7}  variant"
COLUMNS = [field.name for field in dataclasses.fields(Result)]


def tsv_row(result: Result) -> str:
    values = [*dataclasses.astuple(result), result.ratio]
    return "\t".join(f"{v:.3f}" if isinstance(v, float) else v for v in values)


def read_results(path: Path) -> list[Result]:
    with path.open(encoding="utf-8-sig") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        if not set(COLUMNS) <= set(rows.fieldnames or []):
            raise SystemExit(f"{path}: expected the columns {', '.join(COLUMNS)}")
        fields: list[Any] = list(dataclasses.fields(Result))
        return [Result(*(field.type(row[field.name]) for field in fields)) for row in rows]


def mean(values: Iterable[float]) -> float:
    """The geometric mean of the values that are known."""
    known = [value for value in values if not math.isnan(value)]
    return statistics.geometric_mean(known) if known else math.nan


def summary_line(name: str, results: list[Result]) -> str:
    compared = [result for result in results if not math.isnan(result.ratio)]
    distance = mean(result.distance for result in results)
    line = f"{name:40} {len(compared):3}/{len(results):<3} {distance:7.1f}"
    if not compared:
        return line
    ratios, worst = [result.ratio for result in compared], min(compared, key=lambda r: r.ratio)
    figures = f"{mean(ratios):6.2f} {statistics.median(ratios):6.2f} {worst.ratio:6.2f}"
    return f"{line} {figures}  {worst.label} {worst.series}"


def summarize(results: list[Result]) -> str:
    """Geometric means, the median and the worst ratio of each series and class."""
    groups = defaultdict[tuple[str, str], list[Result]](list)
    for result in results:
        for series in dict.fromkeys((result.series, "all")):
            for class_name in dict.fromkeys((result.class_name, "")):
                groups[series, class_name].append(result)
    several = len({result.series for result in results}) > 1
    order = sorted(groups, key=lambda key: (key[0] == "all", key[0], not key[1]))
    lines = [
        summary_line(" ".join(key), groups[key]) for key in order if several or key[0] != "all"
    ]
    heading = f"{'':40} {'cases':7} {'/floor':>7} {'mean':>6} {'median':>6} {'worst':>6}"
    timed = [result for result in results if not math.isnan(result.distance)]
    furthest = sorted(timed, key=lambda result: -result.distance)[: min(len(timed) // 10, 20)]
    ranking = ["", "Furthest from the floor:", *(result.line() for result in furthest)]
    return "\n".join([heading, *lines, *ranking * bool(furthest)])
