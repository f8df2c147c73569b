"""XNNPACK's FP32 forward convolution, channels last, in 1D and 2D. Written for its 2022 API."""

import ctypes
import functools
import math
from contextlib import ExitStack
from ctypes import byref, c_float, c_size_t, c_void_p

from cases import Case, Convolution, Timer, UnsupportedError, host_timer, random_bytes

# Its kernels may read this many elements past an input.
SLACK = 32


class Xnnpack:
    """Weights are packed beforehand."""

    def __init__(self, threads: int, milliseconds: float) -> None:
        self.pools = ctypes.CDLL("libpthreadpool.so.0", ctypes.RTLD_GLOBAL)
        self.library = ctypes.CDLL("libXNNPACK.so.0")
        self.library.xnn_initialize(None)
        self.pools.pthreadpool_create.restype = c_void_p
        self.description = f"XNNPACK, {threads} threads"
        self.threads, self.milliseconds = threads, milliseconds

    def prepare(self, case: Case, cleanup: ExitStack) -> Timer:
        case.require_plain("post")
        if case.op != "conv_fwd" or case.type != "FP32" or not set(case.post) <= {"bias", "relu"}:
            raise UnsupportedError("only FP32 conv_fwd, with bias and relu")
        conv = Convolution(case)
        if not conv.channels_last or len(conv.left) > 2 or min(conv.right) < 0:
            raise UnsupportedError("it needs NWGC or NHWGC, and no negative padding")
        (top, left), (bottom, right) = ([0, *side][-2:] for side in (conv.left, conv.right))
        size, taps, stride, dilation = (
            [1, *values][-2:]
            for values in (conv.x.shape[2:], conv.w.shape[2:], conv.stride, conv.dilation)
        )
        arrays = [random_bytes("FP32", each.elements + SLACK) for each in (conv.x, conv.w, conv.y)]
        x, w, y = (array.ctypes.data_as(c_void_p) for array in arrays)
        channels = case.number("c"), case.number("k"), conv.x.shape[1], conv.y.shape[1]
        limits = c_float(0 if "relu" in case.post else -math.inf), c_float(math.inf)
        window = top, right, bottom, left, *taps, *stride, *dilation, conv.groups
        operator = c_void_p()
        if self.library.xnn_create_convolution2d_nhwc_f32(
            *window, *map(c_size_t, channels), w, None, *limits, 0, byref(operator)
        ):
            raise UnsupportedError("XNNPACK refused it")
        cleanup.callback(self.library.xnn_delete_operator, operator)

        def measure() -> float:
            # A pool's idle threads spin for long, so none may outlive a measurement.
            pool = c_void_p(self.pools.pthreadpool_create(c_size_t(self.threads)))
            image = map(c_size_t, (conv.x.shape[0], *size))
            self.library.xnn_setup_convolution2d_nhwc_f32(operator, *image, x, y, pool)
            run = functools.partial(self.library.xnn_run_operator, operator, pool)
            microseconds = host_timer([run], self.milliseconds)()
            self.pools.pthreadpool_destroy(pool)
            return microseconds

        return measure
