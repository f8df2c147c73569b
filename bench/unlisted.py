"""Seeded random problems, tiny to large, in the classes of the workloads."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

FUNCTIONS = [
    *(f"fn={name}" for name in ("sum", "sum", "mean", "max", "min", "mul")),
    *(f"fn=norm_lp_sum p={p}" for p in (1, 2, 2, 3, 1.5)),
]
TINY_SHARE = 0.2


@dataclass(frozen=True)
class Problem:
    class_name: str
    text: str
    elements: int
    operations: int


def spread(random: Random, least: int, most: int) -> int:
    """Each power of two is as likely as another, and half of the sizes are round."""
    size = round(math.exp(random.uniform(math.log(least), math.log(most))))
    step = 1 << max(size.bit_length() - 3, 0)
    return max(size // step * step, least) if random.random() < 0.5 else size


def joined(sizes: list[int]) -> str:
    return "x".join(map(str, sizes))


def channels(random: Random, class_name: str) -> tuple[int, int, int]:
    """Groups, and each group's inputs and outputs."""
    if class_name == "dense":
        return 1, spread(random, 48, 768), spread(random, 48, 768)
    if class_name == "narrow":
        few, more = spread(random, 1, 32), spread(random, 1, 128)
        return (1, few, more) if random.random() < 0.7 else (1, more, few)
    if class_name == "grouped":
        c = random.choice([2, 3, 4, 6, 8, 12, 16, 24, 32, 56, 64])
        return spread(random, 2, 64), c, random.choice([c, c, c, 2 * c, c // 2])
    return spread(random, 8, 1024), 1, random.choice([1, 1, 1, 1, 2, 3, 4])


def convolution(random: Random, tiny: bool) -> Problem:
    class_name = random.choice(["dense", "narrow", "grouped", "depthwise"])
    g, c, k = channels(random, class_name)
    rank = random.choice([1, 2, 2, 2, 3])
    least, most = (1, 8) if tiny else [(50, 9000), (7, 256), (6, 64)][rank - 1]
    side = spread(random, least, most)
    size = [side if random.random() < 0.7 else spread(random, least, most) for _ in range(rank)]
    filters = [[1, 2, 3, 5, 7, 9, 15, 16], [1, 2, 3, 3, 3, 3, 4, 5, 7], [1, 2, 3, 3, 3, 5]]
    taps = random.choice(filters[rank - 1])
    stride = min(random.choice([1, 1, 1, 1, 2, 2, 3, 4]), max(taps, 2))
    dilation = random.choice([1, 1, 1, 1, 1, 2, 3, 4]) if taps > 1 and stride == 1 else 1
    reach = dilation * (taps - 1)
    pad, n = random.choice([0, *[reach // 2] * 3]), spread(random, 1, 8 if tiny else 128)
    outputs = math.prod(max((each + 2 * pad - reach - 1) // stride + 1, 0) for each in size)
    weights = g * c * k * taps**rank
    text = f"n={n} g={g} c={c} k={k} in={joined(size)} filter={taps} stride={stride}"
    elements = n * g * (c * math.prod(size) + k * outputs) + weights
    text += f" dilation={dilation} pad={pad}"
    return Problem(class_name, text, elements, 2 * n * outputs * weights)


def product(random: Random, tiny: bool) -> Problem:
    class_name = random.choice(["square", "layer", "skinny", "ragged", "batched"])
    batch, (m, n, k) = 1, (spread(random, *(1, 48) if tiny else (64, 8192)) for _ in range(3))
    if class_name == "square":
        n = k = m
    elif class_name == "layer":
        m, n, k = m * spread(random, 1, 16), n + -n % 8, k + -k % 8
    elif class_name == "skinny":
        m, n, k = random.sample([spread(random, 1, 32), n, k * spread(random, 1, 8)], 3)
    elif class_name == "ragged":
        m, n, k = m | 1, n | 1, k | 1
    else:
        batch = spread(random, 2, 64 if tiny else 100000)
        m, n, k = (spread(random, 2, 16 if tiny else 160) for _ in range(3))
    text = f"batch={batch} m={m} n={n} k={k}"
    return Problem(class_name, text, batch * (m * k + k * n + m * n), 2 * batch * m * n * k)


def reduction(random: Random, tiny: bool) -> Problem:
    # Which axes are reduced, outermost first.
    patterns = {"all": ["r"], "inner": ["-r"], "outer": ["r-"], "middle": ["-r-"]}
    patterns["split"] = ["r-r", "-r-r", "r-r-", "r-r-r"]
    class_name = random.choice(list(patterns))
    pattern = random.choice(patterns[class_name])
    most = round((1e3 if tiny else 1e9) ** (1 / math.sqrt(len(pattern))))
    shape = [spread(random, 2, most) for _ in pattern]
    axes = ",".join(str(axis) for axis, role in enumerate(pattern) if role == "r")
    text = f"shape={joined(shape)} axes={axes} {random.choice(FUNCTIONS)}"
    return Problem(class_name, text, math.prod(shape), math.prod(shape))


MAKERS: dict[str, Callable[[Random, bool], Problem]] = {
    "conv": convolution,
    "gemm": product,
    "reduce": reduction,
}


def lines(op: str, count: int, seed: int, on_cpu: bool) -> Iterator[str]:
    """Lines of a problem file. Those that are not tiny are large enough to fill the device."""
    make, random = MAKERS[op.split("_")[0]], Random(seed)
    most_elements, most_operations = (1e7, 1e9) if on_cpu else (6e7, 2e10)
    for number in range(count):
        tiny = random.random() < TINY_SHARE
        while True:
            problem = make(random, tiny)
            share = max(problem.elements / most_elements, problem.operations / most_operations)
            if problem.operations and (share < 0.02 if tiny else 0.02 < share < 1):
                break
        yield f"{problem.class_name} {'tiny' if tiny else 'large'}{number} {problem.text}"
