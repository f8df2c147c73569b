"""cuDNN with autotuning, cuBLAS and PyTorch's own reductions, replayed as graphs."""

import itertools
import math
import statistics
import sys
from collections.abc import Callable
from contextlib import ExitStack

import torch
from cases import (
    TYPE_BYTES,
    Case,
    Convolution,
    Tensor,
    Timer,
    UnsupportedError,
    arrange,
    count_sets,
    gemm_tensors,
    reduce_shapes,
)

TYPES = {
    "FP32": torch.float32,
    "FP16": torch.float16,
    "BF16": torch.bfloat16,
    "FP8": torch.float8_e4m3fn,
    "I8": torch.int8,
}
ALIGNMENT = 256

Way = Callable[..., torch.Tensor]
"""Takes a case's inputs, and gives its output."""


def add_post(case: Case, y: torch.Tensor, residual: torch.Tensor, done: int) -> torch.Tensor:
    """Applies the post steps after the first `done` in separate passes."""
    for step in case.post[done:]:
        if step not in ("relu", "add"):
            raise UnsupportedError(f"post={step}")
        y = y.relu_() if step == "relu" else y.add_(residual)
    return y


def as_image(tensor: Tensor, channels_last: bool) -> Tensor:
    """PyTorch has no channels-last form in 1D, so a line becomes an image of one row."""
    shape = [*tensor.shape[:2], 1, tensor.shape[2]] if len(tensor.shape) == 3 else tensor.shape
    axes = "NCDHW"[: len(shape)]
    order = f"N{axes[2:]}C" if channels_last else axes
    return arrange(order, axes, dict(zip(axes, shape, strict=True)))


def convolution(case: Case) -> tuple[list[Tensor], list[Way]]:
    conv = Convolution(case)
    if case.type not in ("FP32", "FP16", "BF16"):
        raise UnsupportedError(case.type)
    # PyTorch pads both sides alike, so a model computes a little more and drops it.
    pad = [max(sides) for sides in zip(conv.left, conv.right, strict=True)]
    wider = case.problem.replace(f"pad={case.keys.get('pad')}", f"pad={'x'.join(map(str, pad))}")
    conv = Convolution(Case("", "", case.op, case.layout, case.type, case.target, wider))
    line = len(pad) == 1
    window = [1] * line + conv.stride, [0] * line + pad, [1] * line + conv.dilation
    options = *window, False, [0] * len(window[0]), conv.groups
    tensors = [as_image(tensor, conv.channels_last) for tensor in (conv.x, conv.w, conv.y)]
    if case.op != "conv_fwd":
        case.require_plain("math")
        mask = [case.op == "conv_bwd_data", case.op == "conv_bwd_weight", False]
        backward = torch.ops.aten.convolution_backward
        return tensors, [lambda x, w, y: backward(y, x, w, None, *options, mask)[mask.index(True)]]
    case.require_plain("post", "math")
    biased = case.post[:1] == ["bias"]
    ways: list[Way] = [
        lambda x, w, y, bias: add_post(
            case, torch.convolution(x, w, bias if biased else None, *options), y, biased
        )
    ]
    if case.post[:2] == ["bias", "relu"]:
        relu = torch.cudnn_convolution_relu
        ways.append(lambda x, w, y, b: add_post(case, relu(x, w, b, *window, conv.groups), y, 2))
    if case.post == ["bias", "add", "relu"]:
        add_relu = torch.cudnn_convolution_add_relu
        ways.append(lambda x, w, y, b: add_relu(x, w, y, 1, b, *window, conv.groups))
    return [*tensors, Tensor([conv.y.shape[1]], [1])], ways


def gemm(case: Case) -> tuple[list[Tensor], list[Way]]:
    tensors = [*gemm_tensors(case), Tensor([case.number("n")], [1])]
    single = case.number("batch") == 1
    if case.type in ("I8", "FP8"):
        case.require_plain("out")
        if not single or case.out not in ({"I32"} if case.type == "I8" else set(TYPES) - {"I8"}):
            raise UnsupportedError(f"a batch, or {case.out} from {case.type}")
        if case.type == "I8":
            return tensors, [lambda a, b, *_: torch._int_mm(a[0], b[0])]
        one, out = torch.ones((), device="cuda"), TYPES[case.out]
        return tensors, [lambda a, b, *_: torch._scaled_mm(a[0], b[0], one, one, out_dtype=out)]
    case.require_plain("post", "math")
    if case.post[:1] != ["bias"]:
        return tensors, [
            lambda a, b, d, _: add_post(case, a[0] @ b[0] if single else a @ b, d[0], 0)
        ]
    if not single:
        return tensors, [lambda a, b, d, bias: add_post(case, torch.baddbmm(bias, a, b), d, 1)]
    fused = case.post[:2] == ["bias", "relu"]
    product = torch._addmm_activation if fused else torch.addmm
    return tensors, [
        lambda a, b, d, bias: add_post(case, product(bias, a[0], b[0]), d[0], 1 + fused)
    ]


def reduction(case: Case) -> tuple[list[Tensor], list[Way]]:
    case.require_plain()
    shape, axes = reduce_shapes(case)
    ways: dict[str, Way] = {
        "sum": lambda x: x.view(shape).sum(axes),
        "mean": lambda x: x.view(shape).mean(axes),
        "max": lambda x: x.view(shape).amax(axes),
        "min": lambda x: x.view(shape).amin(axes),
        "norm_lp_max": lambda x: torch.linalg.vector_norm(x.view(shape), p, axes),
    }
    p = float(case.keys.get("p", 2))
    function = case.keys.get("fn", "sum").replace("norm_lp_sum", "norm_lp_max")
    if function not in ways:
        raise UnsupportedError(f"fn={function}")
    return [Tensor([math.prod(shape)], [1])], [ways[function]]


class PyTorch:
    """Inputs are slices of one pool of random values, and every run has an output of its own."""

    call_microseconds = 2.0

    def __init__(self, _threads: int, milliseconds: float) -> None:
        torch.backends.cudnn.benchmark = True
        torch.cuda.set_stream(torch.cuda.Stream())
        self.description = (
            f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}, "
            f"{torch.cuda.get_device_name()}"
        )
        self.budget = milliseconds * 1e3
        self.pools: dict[str, torch.Tensor] = {}

    def pool(self, type_name: str, count: int) -> torch.Tensor:
        if type_name not in self.pools or self.pools[type_name].numel() < count:
            reach = 128 if type_name == "I8" else 1
            values = torch.empty(count * 3 // 2, device="cuda").uniform_(-reach, reach)
            self.pools[type_name] = values.to(TYPES[type_name])
        return self.pools[type_name]

    def replay(self, graph: torch.cuda.CUDAGraph, repeats: int) -> float:
        """The median time of a replay. One more runs first, and keeps the device busy."""
        marks = [torch.cuda.Event(enable_timing=True) for _ in range(repeats + 1)]
        for mark in marks:
            graph.replay()
            mark.record()
        marks[-1].synchronize()
        pairs = itertools.pairwise(marks)
        return 1e3 * float(statistics.median(start.elapsed_time(end) for start, end in pairs))

    def measure(self, way: Way, sets: list[list[torch.Tensor]]) -> float:
        way(*sets[0])
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        way(*sets[0])
        end.record()
        end.synchronize()
        probe = 1e3 * float(start.elapsed_time(end))
        if probe > 2 * self.budget:
            return probe
        # The probe includes the cost of a launch from Python, so it only bounds slow kernels.
        runs = len(sets) * math.ceil(8 / len(sets)) if probe < 100 else math.ceil(3e3 / probe)
        runs = min(runs, max(len(sets), 8))
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin()
        try:
            outputs = {i % len(sets): way(*sets[i % len(sets)]) for i in range(runs)}
        finally:
            graph.capture_end()
        result = self.replay(graph, min(max(int(self.budget / (runs * probe)), 3), 15)) / runs
        del outputs, graph
        torch.cuda.empty_cache()
        return result

    def timer(self, type_name: str, size: float, tensors: list[Tensor], ways: list[Way]) -> Timer:
        if type_name not in TYPES:
            raise UnsupportedError(type_name)
        spans = [math.ceil(tensor.elements / ALIGNMENT) * ALIGNMENT for tensor in tensors]
        count = count_sets(size)
        pool = self.pool(type_name, count * sum(spans))
        sets = [
            [
                pool.as_strided(tensor.shape, tensor.strides, index * sum(spans) + sum(spans[:i]))
                for i, tensor in enumerate(tensors)
            ]
            for index in range(count)
        ]

        def fastest() -> float:
            times = []
            for way in ways:
                try:
                    times.append(self.measure(way, sets))
                except RuntimeError as error:
                    print(f"# PyTorch refused one way: {error}".splitlines()[0], file=sys.stderr)
            if not times:
                raise UnsupportedError("PyTorch refused it")
            return min(times)

        return fastest

    def prepare(self, case: Case, cleanup: ExitStack) -> Timer:
        tf32 = case.keys.get("math") == "tf32"
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = tf32
        family = {"conv": convolution, "gemm": gemm, "reduce": reduction}[case.op.split("_")[0]]
        return self.timer(case.type, case.bytes, *family(case))

    def bytes_per_microsecond(self, size: float) -> float:
        """Rotation makes the speed the same for any size."""
        count = 1 << 27
        size = 2 * count * TYPE_BYTES["FP16"]
        return size / self.timer("FP16", size, [Tensor([count], [1])], [torch.neg])()
