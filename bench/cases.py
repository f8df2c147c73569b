"""A benchmark case, as `kernmill bench --tsv` describes it, and what all peers share."""

import math
import statistics
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

TYPE_BYTES = {"FP32": 4, "FP16": 2, "BF16": 2, "FP8": 1, "FP8_FNUZ": 1, "I8": 1, "U8": 1, "I32": 4}
ROTATION_BYTES = 300e6
MAX_SETS = 256
WAKING_MICROSECONDS = 10e3  # for cores that were idle

Timer = Callable[[], float]
"""Measures one run, in microseconds."""


class UnsupportedError(Exception):
    """The peer cannot run this case."""


@dataclass(frozen=True)
class Case:
    """One problem under one op, layout, type and target."""

    class_name: str
    label: str
    op: str
    layout: str
    type: str
    target: str
    problem: str
    operations: float = 0
    bytes: float = 0

    @property
    def name(self) -> str:
        return f"{self.op}/{self.layout}/{self.type}/{self.target}"

    @cached_property
    def keys(self) -> dict[str, str]:
        return dict(word.split("=", 1) for word in self.problem.split())

    @property
    def post(self) -> list[str]:
        return self.keys["post"].split(",") if "post" in self.keys else []

    @property
    def out(self) -> str:
        return self.keys.get("out", self.type)

    def number(self, key: str, default: int = 1) -> int:
        return int(self.keys.get(key, default))

    def sizes(self, key: str, default: str = "1", side: int = 0) -> list[int]:
        """A key's value for each axis; `side` picks the left or right half of a pair."""
        sizes = [int(size) for size in self.keys.get(key, default).split(":")[side].split("x")]
        return sizes * len(self.keys["in"].split("x")) if len(sizes) == 1 else sizes

    def line(self, batch: int | None = None, shrink: int = 1) -> str:
        """For a problem file, with a convolution's batch or a reduction's first axis changed."""
        keys = dict(self.keys)
        if self.op.startswith("conv"):
            keys["n"] = str(batch or max(self.number("n") // shrink, 1))
        elif self.op == "reduce":
            first, *others = keys["shape"].split("x")
            keys["shape"] = "x".join([str(max(int(first) // shrink, 1)), *others])
        words = (f"{key}={value}" for key, value in keys.items())
        return " ".join([self.class_name or "-", self.label, *words])

    def require_plain(self, *allowed: str) -> None:
        """Refuses keys that change the work, unless they are allowed or at their default."""
        defaults = {"alpha": "1", "beta": "0", "zero": "0", "out_zero": "0", "out": self.type}
        for key, value in self.keys.items():
            special = key in ("post", "math") or key.endswith(".strides")
            special |= key == "plane" and value.strip("0:") != ""
            if key not in allowed and (special or defaults.get(key, value) != value):
                raise UnsupportedError(f"{key}={value}")


@dataclass(frozen=True)
class Tensor:
    """Sizes and element strides, in the axis order that libraries share."""

    shape: list[int]
    strides: list[int]

    @property
    def elements(self) -> int:
        return math.prod(self.shape)


def arrange(memory_order: str, library_order: str, extents: dict[str, int]) -> Tensor:
    """A dense tensor with `memory_order` outermost first, described in `library_order`."""
    stride = {
        axis: math.prod(extents[inner] for inner in memory_order[at + 1 :])
        for at, axis in enumerate(memory_order)
    }
    return Tensor([extents[a] for a in library_order], [stride[a] for a in library_order])


class Convolution:
    """The forward problem, with groups merged into channels: x is NCHW, w KCYX and y NKHW."""

    def __init__(self, case: Case) -> None:
        self.groups, c, k = case.number("g"), case.number("c"), case.number("k")
        size, taps = case.sizes("in"), case.sizes("filter")
        self.stride, self.dilation = case.sizes("stride"), case.sizes("dilation")
        self.left, self.right = case.sizes("pad", "0"), case.sizes("pad", "0", -1)
        if case.layout.startswith("G") and self.groups > 1:
            raise UnsupportedError("groups outside the batch axis")
        reaches = zip(size, self.left, self.right, self.dilation, taps, self.stride, strict=True)
        output = [(i + lo + hi - d * (f - 1) - 1) // s + 1 for i, lo, hi, d, f, s in reaches]
        image, window = "DHW"[-len(size) :], "ZYX"[-len(size) :]
        x, w, y = case.layout.replace("G", "").split("_")
        totals = {"N": case.number("n"), "C": self.groups * c, "K": self.groups * k}
        self.x = arrange(x, "NC" + image, totals | dict(zip(image, size, strict=True)))
        self.w = arrange(w, "KC" + window, totals | {"C": c} | dict(zip(window, taps, strict=True)))
        self.y = arrange(y, "NK" + image, totals | dict(zip(image, output, strict=True)))
        self.channels_last = x.endswith("C")


def gemm_tensors(case: Case) -> list[Tensor]:
    """A, B and D, each with a batch axis."""
    extents = {axis: case.number(key) for axis, key in zip("BMNK", ("batch", *"mnk"), strict=True)}
    orders = zip(case.layout.split("_"), ("BMK", "BKN", "BMN"), strict=True)
    return [arrange("B" + memory, library, extents) for memory, library in orders]


def reduce_shapes(case: Case) -> tuple[list[int], tuple[int, ...]]:
    """The input's shape and the reduced axes."""
    shape = [int(size) for size in case.keys["shape"].split("x")]
    return shape, tuple(int(axis) for axis in case.keys["axes"].split(","))


def random_bytes(type_name: str, count: int) -> NDArray[np.uint8]:
    """The bytes of `count` elements: floats in [-1, 1], integers of any value."""
    values = np.random.default_rng(1).uniform(-1, 1, min(count, 65521)).astype(np.float32)
    encoders: dict[str, Callable[[], NDArray[np.generic]]] = {
        "FP32": lambda: values,
        "FP16": lambda: values.astype(np.float16),
        "BF16": lambda: (values.view(np.uint32) >> 16).astype(np.uint16),
        "I32": lambda: (values * 128).astype(np.int32),
    }
    period = encoders.get(type_name, lambda: (values * 128).astype(np.int8))().view(np.uint8)
    return np.resize(period, count * TYPE_BYTES[type_name])


def count_sets(set_bytes: float) -> int:
    """How many copies of a case's tensors a GPU rotates over, so that its cache is no help."""
    return min(math.ceil(ROTATION_BYTES / set_bytes), MAX_SETS)


def host_time(run: Callable[[], object], runs: int = 1) -> float:
    """The mean time of some runs, in microseconds."""
    start = time.perf_counter()
    for _ in range(runs):
        run()
    return (time.perf_counter() - start) * 1e6 / runs


def host_timer(ways: Iterable[Callable[[], object]], milliseconds: float) -> Timer:
    """Times the fastest of several ways to do the same work, as `kernmill bench` would."""
    budget = milliseconds * 1e3

    def median(run: Callable[[], object], budget: float) -> float:
        run()
        probe = host_time(run)
        if probe > 2 * budget:
            return probe
        runs = math.ceil(100 / probe)
        repeats = min(max(int(budget / (runs * probe)), 3), 99)
        return statistics.median(host_time(run, runs) for _ in range(repeats))

    rivals = list(ways)
    if not rivals:
        raise UnsupportedError("it has no implementation")

    def measure() -> float:
        median(rivals[0], WAKING_MICROSECONDS)
        times = [median(run, budget) for run in rivals]
        rivals[:] = [run for run, t in zip(rivals, times, strict=True) if t < 1.3 * min(times)]
        return min(times)

    return measure


class Peer(Protocol):
    """Another library. What it allocates for a timer lives until `cleanup` closes."""

    description: str

    def prepare(self, case: Case, cleanup: ExitStack) -> Timer: ...


class Yardstick(Peer, Protocol):
    """A target's main peer, which also shows what the device can do."""

    call_microseconds: float
    """The fixed cost of any call."""

    def bytes_per_microsecond(self, size: float) -> float:
        """The speed, reads and writes together, of a copy that moves about `size` bytes."""
        ...
