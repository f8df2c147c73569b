"""CLBlast's FP32 and FP16 products and its convolution, on the first GPU or else any device."""

import ctypes
import math
import statistics
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import byref, c_float, c_size_t, c_uint16, c_uint64, c_void_p
from typing import Any

from cases import (
    Case,
    Convolution,
    Tensor,
    Timer,
    UnsupportedError,
    count_sets,
    gemm_tensors,
    host_time,
    random_bytes,
)

# From CL/cl.h and clblast_c.h.
GPU, ANY_DEVICE, DEVICE_NAME, COPY_HOST_MEMORY = 4, 0xFFFFFFFF, 0x102B, 32
ROW_MAJOR, PLAIN, TRANSPOSED, CROSS_CORRELATION = 101, 111, 112, 151
HALF_ONE, ALIGNMENT = 0x3C00, 256

Operand = tuple[c_void_p, c_size_t]
"""A buffer and an element offset."""
Launch = Callable[[list[Operand]], int]


def sizes(*values: int) -> list[c_size_t]:
    return [c_size_t(value) for value in values]


class ClBlast:
    """Times a queue of launches over rotating buffers."""

    call_microseconds = 3.0

    def __init__(self, _threads: int, milliseconds: float) -> None:
        self.cl, self.blast = ctypes.CDLL("libOpenCL.so.1"), ctypes.CDLL("libclblast.so.1")
        platforms, count = (c_void_p * 16)(), ctypes.c_uint()
        self.cl.clGetPlatformIDs(len(platforms), platforms, byref(count))
        device, name = c_void_p(), ctypes.create_string_buffer(256)
        found = (
            kind
            for kind in (GPU, ANY_DEVICE)
            for platform in platforms[: count.value]
            if not self.cl.clGetDeviceIDs(
                c_void_p(platform), c_uint64(kind), 1, byref(device), None
            )
        )
        kind = next(found, None)
        if kind is None:
            raise OSError("there is no OpenCL device")
        self.cl.clGetDeviceInfo(device, DEVICE_NAME, c_size_t(len(name)), name, None)
        self.description, self.is_gpu = f"CLBlast, {name.value.decode()}", kind == GPU
        self.context = self.create("Context", None, 1, byref(device), None, None)
        self.queue = self.create("CommandQueue", self.context, device, c_uint64(0))
        self.budget = milliseconds * 1e3

    def create(self, kind: str, *arguments: Any) -> c_void_p:
        function, status = getattr(self.cl, f"clCreate{kind}"), ctypes.c_int()
        function.restype = c_void_p
        handle = c_void_p(function(*arguments, byref(status)))
        if status.value:
            raise OSError(f"clCreate{kind} failed with status {status.value}")
        return handle

    def timer(
        self, type_name: str, size: float, tensors: list[Tensor], launch: Launch, cleanup: ExitStack
    ) -> Timer:
        count = count_sets(size) if self.is_gpu else 1
        sets: list[list[Operand]] = [[] for _ in range(count)]
        for tensor in tensors:
            span = math.ceil(tensor.elements / ALIGNMENT) * ALIGNMENT
            data = random_bytes(type_name, span * count)
            source = c_uint64(COPY_HOST_MEMORY), c_size_t(data.nbytes), c_void_p(data.ctypes.data)
            buffer = self.create("Buffer", self.context, *source)
            cleanup.callback(self.cl.clReleaseMemObject, buffer)
            for index, operands in enumerate(sets):
                operands.append((buffer, c_size_t(index * span)))

        def queue_time(runs: int) -> float:
            def run_all() -> None:
                for run in range(runs):
                    if status := launch(sets[run % count]):
                        raise UnsupportedError(f"CLBlast status {status}")
                self.cl.clFinish(self.queue)

            return host_time(run_all) / runs

        def measure() -> float:
            queue_time(1)
            runs = math.ceil(self.budget / queue_time(1))
            return statistics.median(queue_time(runs) for _ in range(3))

        return measure

    def gemm(self, case: Case, letter: str) -> tuple[list[Tensor], Launch]:
        tensors, batch = gemm_tensors(case), case.number("batch")
        a, b, _ = case.layout.split("_")
        forms = ROW_MAJOR, PLAIN if a == "MK" else TRANSPOSED, PLAIN if b == "KN" else TRANSPOSED
        head = *forms, *sizes(*(case.number(key) for key in "mnk"))
        one, zero = (c_float(1), c_float(0)) if letter == "S" else (c_uint16(HALF_ONE), c_uint16(0))
        pitches = [
            sizes(case.number(axes[1].lower()), *[tensor.strides[0]] * (batch > 1))
            for axes, tensor in zip(case.layout.split("_"), tensors, strict=True)
        ]
        function = getattr(self.blast, f"CLBlast{letter}gemm{'StridedBatched' * (batch > 1)}")
        tail = *sizes(batch) * (batch > 1), byref(self.queue), None

        def launch(operands: list[Operand]) -> int:
            a, b, d = ([*operand, *pitch] for operand, pitch in zip(operands, pitches, strict=True))
            return int(function(*head, one, *a, *b, zero, *d, *tail))

        return tensors, launch

    def convolution(self, case: Case, letter: str) -> tuple[list[Tensor], Launch]:
        conv = Convolution(case)
        if case.layout != "NGCHW_GKCYX_NGKHW" or conv.groups > 1 or conv.left != conv.right:
            raise UnsupportedError("it needs NGCHW, one group and even padding")
        window = *conv.w.shape[2:], *conv.left, *conv.stride, *conv.dilation
        head = sizes(*conv.x.shape[1:], *window, conv.w.shape[0], conv.x.shape[0])
        function = getattr(self.blast, f"CLBlast{letter}convgemm")
        return [conv.x, conv.w, conv.y], lambda t: int(
            function(CROSS_CORRELATION, *head, *t[0], *t[1], *t[2], byref(self.queue), None)
        )

    def prepare(self, case: Case, cleanup: ExitStack) -> Timer:
        case.require_plain()
        family = {"gemm": self.gemm, "conv_fwd": self.convolution}.get(case.op)
        letter = {"FP32": "S", "FP16": "H"}.get(case.type)
        if not family or not letter:
            raise UnsupportedError(f"{case.op} in {case.type}")
        return self.timer(case.type, case.bytes, *family(case, letter), cleanup)

    def bytes_per_microsecond(self, size: float) -> float:
        count = 1 << 26 if self.is_gpu else math.ceil(size / 8)

        def copy(operands: list[Operand]) -> int:
            buffers = operands[0][0], operands[1][0], *sizes(0, 0, 4 * count)
            return int(self.cl.clEnqueueCopyBuffer(self.queue, *buffers, 0, None, None))

        with ExitStack() as cleanup:
            tensors = [Tensor([count], [1])] * 2
            return 8 * count / self.timer("FP32", 8 * count, tensors, copy, cleanup)()
