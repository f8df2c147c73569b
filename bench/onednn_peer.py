"""oneDNN through its C API, and NumPy for reductions."""

import ctypes
import functools
import math
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from ctypes import byref, c_float, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from cases import (
    Case,
    Convolution,
    Tensor,
    Timer,
    UnsupportedError,
    arrange,
    gemm_tensors,
    host_timer,
    random_bytes,
    reduce_shapes,
)

# From dnnl_types.h.
TYPES = {"FP16": 1, "BF16": 2, "FP32": 3, "I32": 4, "I8": 5, "U8": 6, "FP8": 10}
SRC, DST, WEIGHTS, BIAS, DIFF = 1, 17, 33, 41, 128
CPU, IN_ORDER, ANY_FORMAT, DIRECT, INFERENCE, TRAINING = 1, 1, 1, 1, 96, 64
QUERY_IMPLEMENTATION, QUERY_ARGUMENT, UNIMPLEMENTED = 8, 255, 3
# Each has its constants where the step has none of its own.
ELEMENTWISE = {
    "relu": (0x20,),
    "lrelu": (0x20,),
    "tanh": (0x21,),
    "scale": (0x26,),
    "linear": (0x26,),
    "sigmoid": (0x29,),
    "silu": (0x2C, 1),
    "clamp": (0x2E,),
    "gelu": (0x31,),
    "hardswish": (0x34, 1 / 6, 0.5),
}
FIRST_REDUCTION = 0x2FFF2
REDUCTIONS = ["max", "min", "sum", "mul", "mean"] + [
    f"norm_lp{power}_{join}" for power in ("", "_power_p") for join in ("max", "sum")
]

Run = Callable[[], object]
Operands = dict[int, tuple[Tensor, str]]
"""Each argument's layout and type as the caller has it; the output comes last."""
Describe = Callable[[dict[int, c_void_p]], c_void_p]
"""Makes a primitive descriptor from each argument's memory descriptor."""


class Argument(ctypes.Structure):
    _fields_ = (("index", c_int), ("memory", c_void_p))


def dims(values: list[int]) -> "ctypes.Array[c_int64]":
    return (c_int64 * 12)(*values)


def row_major(shape: list[int]) -> Tensor:
    axes = "ABCDEFGH"[: len(shape)]
    return arrange(axes, axes, dict(zip(axes, shape, strict=True)))


class OneDnn:
    """Takes the better of the caller's layout, and its own layout plus reorders."""

    call_microseconds = 0.2

    def __init__(self, threads: int, milliseconds: float) -> None:
        os.environ["OMP_NUM_THREADS"] = str(threads)
        capped = "amx_tile" in Path("/proc/cpuinfo").read_text()
        if capped:
            os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX512_CORE_FP16"
        # Unbound threads can share a core for many milliseconds. OpenMP binds this thread as it
        # loads, which other peers and programs must not inherit.
        os.environ["OMP_PROC_BIND"] = "true"
        self.cores = os.sched_getaffinity(0)
        self.library = ctypes.CDLL("libdnnl.so.3")
        self.first_core = os.sched_getaffinity(0)
        os.sched_setaffinity(0, self.cores)
        self.library.dnnl_version.restype = ctypes.POINTER(c_int * 3)
        self.library.dnnl_primitive_desc_query_md.restype = c_void_p
        self.library.dnnl_memory_desc_get_size.restype = c_size_t
        version = ".".join(map(str, self.library.dnnl_version().contents))
        self.description = f"oneDNN {version}{' capped to AVX-512' * capped}, {threads} threads"
        self.milliseconds = milliseconds
        self.cleanup = ExitStack()
        self.engine = self.make("engine", "create", CPU, c_size_t(0))
        self.stream = self.make("stream", "create", self.engine, IN_ORDER)

    def call(self, name: str, *arguments: Any) -> None:
        status = getattr(self.library, f"dnnl_{name}")(*arguments)
        if status != 0:
            cause = "no implementation" if status == UNIMPLEMENTED else f"status {status}"
            raise UnsupportedError(f"dnnl_{name}: {cause}")

    def make(self, kind: str, verb: str, *arguments: Any, family: str = "") -> c_void_p:
        handle = c_void_p()
        self.call(f"{family}{kind}_{verb}", byref(handle), *arguments)
        self.cleanup.callback(self.call, f"{kind}_destroy", handle)
        return handle

    def primitive_desc(self, family: str, *arguments: Any) -> c_void_p:
        return self.make("primitive_desc", "create", *arguments, family=f"{family}_")

    def layout(self, tensor: Tensor, type_name: str, any_format: bool = False) -> c_void_p:
        if type_name not in TYPES:
            raise UnsupportedError(type_name)
        head = len(tensor.shape), dims(tensor.shape), TYPES[type_name]
        if any_format:
            return self.make("memory_desc", "create_with_tag", *head, ANY_FORMAT)
        return self.make("memory_desc", "create_with_strides", *head, dims(tensor.strides))

    def memory(self, layout: c_void_p, type_name: str) -> c_void_p:
        memory, data = self.make("memory", "create", layout, self.engine, c_void_p(-1)), c_void_p()
        self.call("memory_get_data_handle", memory, byref(data))
        size, period = self.library.dnnl_memory_desc_get_size(layout), self.period(type_name)
        for at in range(0, size, len(period)):
            ctypes.memmove((data.value or 0) + at, period, min(len(period), size - at))
        return memory

    @staticmethod
    @functools.cache
    def period(type_name: str) -> bytes:
        return random_bytes(type_name, 1 << 18).tobytes()

    def bind(self, description: c_void_p, memories: dict[int, c_void_p]) -> Run:
        primitive = self.make("primitive", "create", description)
        arguments = (Argument * len(memories))(*(Argument(*each) for each in memories.items()))
        execute = self.library.dnnl_primitive_execute
        return functools.partial(execute, primitive, self.stream, len(memories), arguments)

    def reorder(self, source: tuple[c_void_p, c_void_p], target: tuple[c_void_p, c_void_p]) -> Run:
        """Each side is a layout and its memory."""
        way = self.primitive_desc("reorder", source[0], self.engine, target[0], self.engine, None)
        return self.bind(way, {SRC: source[1], DST: target[1]})

    def implementation(self, description: c_void_p) -> str:
        name = ctypes.c_char_p()
        self.call("primitive_desc_query", description, QUERY_IMPLEMENTATION, 0, byref(name))
        return (name.value or b"").decode()

    def chain(self, description: c_void_p, operands: Operands, data: dict[int, c_void_p]) -> Run:
        """The primitive between the reorders that it needs. Weights are packed beforehand."""
        memories, before, after = dict(data), list[Run](), list[Run]()
        query = self.library.dnnl_primitive_desc_query_md
        for index, (tensor, type_name) in operands.items():
            given = self.layout(tensor, type_name)
            wanted = c_void_p(query(description, QUERY_ARGUMENT, index))
            if self.library.dnnl_memory_desc_equal(given, wanted):
                continue
            memories[index] = self.memory(wanted, type_name)
            outer, inner = (given, data[index]), (wanted, memories[index])
            if index == list(operands)[-1]:
                after.append(self.reorder(inner, outer))
            elif index == WEIGHTS:
                self.reorder(outer, inner)()
            else:
                before.append(self.reorder(outer, inner))
        steps = [*before, self.bind(description, memories), *after]
        return steps[0] if len(steps) == 1 else lambda: [step() for step in steps]

    def ways(self, describe: Describe, operands: Operands, choices: list[set[int]]) -> list[Run]:
        """One way for each set of arguments whose layout is left to oneDNN."""
        found: dict[tuple[object, ...], c_void_p] = {}
        query, equal = (
            self.library.dnnl_primitive_desc_query_md,
            self.library.dnnl_memory_desc_equal,
        )
        given = {index: self.layout(*operand) for index, operand in operands.items()}
        for free in choices:
            with suppress(UnsupportedError):
                way = describe({i: self.layout(*operands[i], i in free) for i in operands})
                kept = [equal(given[i], c_void_p(query(way, QUERY_ARGUMENT, i))) for i in given]
                found.setdefault((self.implementation(way), *kept), way)
        # The reference implementation takes seconds, and never wins.
        tuned = [way for key, way in found.items() if not str(key[0]).startswith("ref")]
        data = {index: self.memory(given[index], operands[index][1]) for index in operands}
        return [self.chain(way, operands, data) for way in tuned or list(found.values())[:1]]

    def attributes(self, case: Case) -> c_void_p:
        steps = self.make("post_ops", "create")
        for step in case.post[case.post[:1] == ["bias"] :]:
            kind, *constants = step.split(":")
            if kind == "add":
                self.call("post_ops_append_sum", steps, c_float(1), 0, 0)
            elif kind in ELEMENTWISE:
                code, *fixed = ELEMENTWISE[kind]
                alpha, beta = map(c_float, [*map(float, constants), *fixed, 0, 0][:2])
                self.call("post_ops_append_eltwise", steps, code, alpha, beta)
            else:
                raise UnsupportedError(f"post={step}")
        attributes = self.make("primitive_attr", "create")
        self.call("primitive_attr_set_post_ops", attributes, steps)
        return attributes

    @staticmethod
    def product(case: Case, indices: list[int], tensors: list[Tensor], bias: list[int]) -> Operands:
        integer = case.type in ("I8", "U8")
        types = [case.type, "I8" if integer else case.type, case.out]
        operands = dict(zip(indices, zip(tensors, types, strict=True), strict=True))
        if case.post[:1] == ["bias"]:
            return {BIAS: (row_major(bias), "I32" if integer else case.type)} | operands
        return operands

    def convolution(self, case: Case) -> list[Run]:
        case.require_plain("out", *["post"] * (case.op == "conv_fwd"))
        conv = Convolution(case)
        x, w, y = conv.x, conv.w, conv.y
        if conv.groups > 1:
            k = w.shape[0] // conv.groups
            w = Tensor([conv.groups, k, *w.shape[1:]], [k * w.strides[0], *w.strides])
        gaps = [step - 1 for step in conv.dilation]
        window = [dims(values) for values in (conv.stride, gaps, conv.left, conv.right)]
        indices, tensors = {
            "conv_fwd": ([SRC, WEIGHTS, DST], [x, w, y]),
            "conv_bwd_data": ([DIFF + DST, WEIGHTS, DIFF + SRC], [y, w, x]),
            "conv_bwd_weight": ([SRC, DIFF + DST, DIFF + WEIGHTS], [x, y, w]),
        }[case.op]

        def describe(layouts: dict[int, c_void_p]) -> c_void_p:
            x, w, y = (layouts.get(i) or layouts[DIFF + i] for i in (SRC, WEIGHTS, DST))
            kind = INFERENCE if case.op == "conv_fwd" else TRAINING
            head = self.engine, kind, DIRECT, x, w, layouts.get(BIAS), y, *window
            forward = self.primitive_desc("convolution_forward", *head, self.attributes(case))
            tail = y, *window, forward, None
            if case.op == "conv_bwd_data":
                family = "convolution_backward_data"
                return self.primitive_desc(family, self.engine, DIRECT, x, w, *tail)
            if case.op == "conv_bwd_weight":
                family = "convolution_backward_weights"
                return self.primitive_desc(family, self.engine, DIRECT, x, w, None, *tail)
            return forward

        operands = self.product(case, indices, tensors, [y.shape[1]])
        return self.ways(describe, operands, [{WEIGHTS, DIFF + WEIGHTS}, set(indices)])

    def gemm(self, case: Case) -> list[Run]:
        case.require_plain("post", "out")
        operands = self.product(
            case, [SRC, WEIGHTS, DST], gemm_tensors(case), [1, 1, case.number("n")]
        )

        def describe(layouts: dict[int, c_void_p]) -> c_void_p:
            tensors = [layouts.get(index) for index in (SRC, WEIGHTS, BIAS, DST)]
            return self.primitive_desc("matmul", self.engine, *tensors, self.attributes(case))

        return self.ways(describe, operands, [set(), {WEIGHTS}])

    def reduction(self, case: Case) -> list[Run]:
        case.require_plain("out")
        shape, axes = reduce_shapes(case)
        kept = [1 if axis in axes else size for axis, size in enumerate(shape)]
        function, p = case.keys.get("fn", "sum"), float(case.keys.get("p", 2))

        def describe(layouts: dict[int, c_void_p]) -> c_void_p:
            algorithm = FIRST_REDUCTION + REDUCTIONS.index(function)
            norm = c_float(p), c_float(float(case.keys.get("eps", 0)))
            head = self.engine, algorithm, layouts[SRC], layouts[DST]
            return self.primitive_desc("reduction", *head, *norm, None)

        operands = {SRC: (row_major(shape), case.type), DST: (row_major(kept), case.out)}
        return [*self.ways(describe, operands, [set()]), *numpy_reduction(case)]

    def timer(self, ways: list[Run]) -> Timer:
        measure = host_timer(ways, self.milliseconds)

        def bound() -> float:
            os.sched_setaffinity(0, self.first_core)
            try:
                return measure()
            finally:
                os.sched_setaffinity(0, self.cores)

        return bound

    def prepare(self, case: Case, cleanup: ExitStack) -> Timer:
        self.cleanup = cleanup
        family = {"conv": self.convolution, "gemm": self.gemm, "reduce": self.reduction}
        return self.timer(family[case.op.split("_")[0]](case))

    def bytes_per_microsecond(self, size: float) -> float:
        with ExitStack() as self.cleanup:
            layout = self.layout(row_major([math.ceil(size / 8)]), "FP32")
            copy = self.reorder(*[(layout, self.memory(layout, "FP32")) for _ in range(2)])
            return size / self.timer([copy])()


def numpy_reduction(case: Case) -> list[Run]:
    dtype = {"FP32": "f4", "FP16": "f2", "I8": "i1", "U8": "u1"}.get(case.type)
    if dtype is None:
        return []
    shape, axes = reduce_shapes(case)
    x = random_bytes(case.type, math.prod(shape))
    values, function = x.view(dtype).reshape(shape), case.keys.get("fn", "sum")
    if not function.startswith("norm"):
        return [lambda: getattr(values, function.replace("mul", "prod"))(axis=axes)]
    p, everything = float(case.keys.get("p", 2)), list(range(len(shape)))
    if p == 2:
        kept = [axis for axis in everything if axis not in axes]
        return [lambda: np.sqrt(np.einsum(values, everything, values, everything, kept))]
    return [lambda: (np.abs(values) ** p).sum(axis=axes) ** (1 / p)]
