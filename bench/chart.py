#!/usr/bin/env python3
"""Draws the per-layer ratios of a table from compare.py as an SVG chart on standard output."""

import argparse
import math
from html import escape
from pathlib import Path

from results import Result, mean, read_results

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]
WIDTH, LEFT, RIGHT, ROW = 860, 190, 30, 15


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + 4}" {style}>{escape(words)}</text>'


def dot(x: float, y: float, series: int, tip: str = "") -> str:
    colour = COLOURS[series % len(COLOURS)]
    shape = f'cx="{x:.1f}" cy="{y}" r="4" fill="{colour}" fill-opacity="0.85"'
    return f"<circle {shape}><title>{escape(tip)}</title></circle>"


def draw(results: list[Result], title: str) -> str:
    powers = [math.log2(result.ratio) for result in results]
    low, high = min(math.floor(min(powers)), -1), max(math.ceil(max(powers)), 1)

    def place(ratio: float) -> float:
        return LEFT + (math.log2(ratio) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    series = list(dict.fromkeys(result.series for result in results))
    marks, y = [text(10, 16, title, 'font-size="14" font-weight="bold"')], 22
    for index, name in enumerate(series):
        x, y = 16 + index % 3 * 280, y + ROW * (index % 3 == 0)
        average = mean(result.ratio for result in results if result.series == name)
        marks += [dot(x, y, index), text(x + 10, y, f"{name}: {average:.2f}x")]
    top = y = y + ROW
    for class_name in dict.fromkeys(result.class_name for result in results):
        members = [result for result in results if result.class_name == class_name]
        y += ROW + 4
        average = mean(result.ratio for result in members)
        marks.append(text(10, y, f"{class_name}: {average:.2f}x", 'font-weight="bold"'))
        for label in dict.fromkeys(result.label for result in members):
            y += ROW
            marks.append(text(LEFT - 10, y, label, 'text-anchor="end"'))
            marks.append(f'<path d="M{LEFT} {y}H{WIDTH - RIGHT}" stroke="#eee"/>')
            marks += [
                dot(place(each.ratio), y, series.index(each.series), f"{each.ratio:.2f}")
                for each in members
                if each.label == label
            ]
    grid = []
    for ratio in (2.0**power for power in range(low, high + 1)):
        left, colour = place(ratio), "#333" if ratio == 1 else "#ddd"
        grid.append(f'<path d="M{left:.1f} {top + 8}V{y + 8}" stroke="{colour}"/>')
        grid += [text(left, at, f"{ratio:g}x", 'text-anchor="middle"') for at in (top, y + ROW)]
    size = f'viewBox="0 0 {WIDTH} {y + 2 * ROW}" font-family="sans-serif" font-size="11"'
    paper = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', paper, *grid, *marks, "</svg>"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path, metavar="TSV")
    parser.add_argument("--title", default="The peer's time over kernmill's")
    arguments = parser.parse_args()
    try:
        results = [result for path in arguments.tables for result in read_results(path)]
    except OSError as error:
        parser.error(str(error))
    results = [result for result in results if not math.isnan(result.ratio)]
    if not results:
        parser.error("no row has both times")
    print(draw(results, arguments.title))


if __name__ == "__main__":
    main()
