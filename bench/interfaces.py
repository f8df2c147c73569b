#!/usr/bin/env python3
"""Times each op on the CPU through the C API, Python and the kernmill program, tiny and large."""

import argparse
import csv
import functools
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import kernmill
import numpy as np
import torch
from cases import host_timer

Function = Callable[..., object]

# Channels, then the image's size, of layers with a 3x3 filter.
LAYERS = {"tiny": (4, 6), "deep": (384, 9), "large": (24, 400)}


def problems() -> Iterator[tuple[str, str, str, Function]]:
    """A label, a query, a problem, and the function that computes it from the plan's inputs."""
    for label, (channels, size) in LAYERS.items():
        problem = f"c={channels} k={channels} in={size}x{size} filter=3"
        functions: dict[str, Function] = {
            "fwd": kernmill.conv,
            "bwd_data": functools.partial(kernmill.conv_backward_data, size=size),
            "bwd_weight": functools.partial(kernmill.conv_backward_weight, filter=3),
        }
        for direction, function in functions.items():
            yield label, f"conv_{direction}/NGCHW/FP32", problem, function
    for label, size in ("tiny", 5), ("large", 700):
        yield label, "gemm/NN/FP32", f"m={size} n={size} k={size}", kernmill.gemm
    for label, size in ("tiny", 5), ("large", 3000):
        rows = functools.partial(kernmill.reduce, axes=1)
        yield label, "reduce/ROW/FP32", f"shape={size}x{size} axes=1", rows


def microseconds(work: Callable[[], object]) -> float:
    return host_timer([work], 20)()


def program_time(*words: object) -> float:
    command = list(map(str, words))
    return microseconds(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))


def c_time(program: Path, *words: str) -> float:
    table = subprocess.check_output([program, "bench", *words, "--tsv"], text=True)
    return float(next(csv.DictReader(table.splitlines(), delimiter="\t"))["us"])


def layer_time(x: Any, pack: bool) -> float:
    channels = x.shape[1]
    layer = kernmill.torch.convert(torch.nn.Conv2d(channels, channels, 3, bias=False), pack=pack)
    with torch.no_grad():
        return microseconds(functools.partial(layer, torch.from_numpy(x)))


def program_times(
    program: Path, query: str, problem: str, arrays: dict[kernmill.Tensor, Any]
) -> dict[str, float]:
    times = {}
    with tempfile.TemporaryDirectory() as folder:
        paths = {tensor: f"{folder}/{tensor.name}.npy" for tensor in arrays}
        files = [f"-{'o' if t.is_output else 'i'}{t.name}={path}" for t, path in paths.items()]
        for name, dtype, order in ("run, f8 Fortran", "f8", "F"), ("run", "f4", "C"):
            for tensor, array in arrays.items():
                np.save(paths[tensor], array.astype(dtype, order))
            times[name] = program_time(program, "run", query, problem, *files)
        copies = tempfile.mkdtemp(dir=folder)
        return times | {"cp": program_time("cp", "--reflink=never", *paths.values(), copies)}


def time_all(program: Path, query: str, problem: str, function: Function) -> dict[str, float]:
    plan = kernmill.Plan(query, problem)
    arrays = {}
    for tensor in plan.tensors:
        shape = [n for axis, n in zip(tensor.axes, tensor.shape, strict=True) if axis != "G"]
        arrays[tensor] = np.random.default_rng(1).random(shape, np.float32)
    *inputs, output = arrays.values()
    has_layer = function is kernmill.conv
    return {
        "C, packed": c_time(program, query, problem),
        "C": c_time(program, query, problem, "--unpacked"),
        "Plan.run": microseconds(functools.partial(plan.run, *inputs, output)),
        "function": microseconds(functools.partial(function, *inputs)),
        "layer": layer_time(inputs[0], pack=False) if has_layer else np.nan,
        "layer, packed": layer_time(inputs[0], pack=True) if has_layer else np.nan,
    } | program_times(program, query, problem, arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernmill", type=Path, default=Path("build/bin/kernmill"))
    program = parser.parse_args().kernmill
    for row, (label, query, problem, function) in enumerate(problems()):
        times = time_all(program, query, problem, function)
        if row == 0:
            print(f"{'microseconds':22}", *(f"{name:>15}" for name in times))
        print(f"{query.partition('/')[0]:16}{label:6}", *(f"{t:15.1f}" for t in times.values()))


if __name__ == "__main__":
    main()
