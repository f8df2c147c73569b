"""The custom op kernmill::conv, with its gradients."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._C import _are_functorch_transforms_active, _len_torch_dispatch_stack
from torch._C._functorch import is_legacy_batchedtensor
from torch.compiler import is_compiling
from torch.utils.flop_counter import register_flop_formula

from ._arrays import Sizes
from ._call import Options, Task, call
from ._ops import Convolution, describe_conv
from ._packer import Packer
from ._plan import Specialize

# Each direction computes one of x, w and y from the other two, so its gradients are the other two
# directions. For each of its inputs: that direction, and its two of (first, second, gradient).
GRADIENTS = {
    "fwd": (("bwd_data", 2, 1), ("bwd_weight", 0, 2)),
    "bwd_data": (("fwd", 2, 1), ("bwd_weight", 2, 0)),
    "bwd_weight": (("bwd_data", 1, 2), ("fwd", 0, 2)),
}


class Geometry(NamedTuple):
    """What the three directions of a layer share."""

    stride: Sizes
    left: Sizes
    right: Sizes
    dilation: Sizes
    groups: int
    channels_last: bool
    specialize: Specialize


Work = tuple[str, Sizes, Geometry]  # a direction, and the shape of its result


def dense_strides(shape: Sequence[int], channels_last: bool) -> Sizes:
    axes = list(range(len(shape)))
    strides, step = list(axes), 1
    for axis in reversed([0, *axes[2:], 1] if channels_last else axes):
        strides[axis] = step
        step *= torch.sym_max(shape[axis], 1)
    return tuple(strides)


def uses_tf32(x: Tensor) -> bool:
    return (
        x.dtype is torch.float32
        and x.is_cuda
        and torch.backends.cudnn.conv.fp32_precision == "tf32"
    )


@functools.lru_cache(maxsize=4096)
def task_of(work: Work, has_bias: bool, tf32: bool) -> Task:
    direction, shape, geometry = work
    return Task(
        describe_conv,
        Convolution(direction, tuple(shape[2:]), *geometry[:6]),
        Options("bias" * has_bias, None, "math=tf32" * tf32, geometry.specialize),
    )


def run(
    first: Tensor, second: Tensor, bias: Tensor | None, work: Work, packer: Packer | None = None
) -> Any:
    """Computes the result, and tells autograd nothing."""
    arrays = [first, second, None] if bias is None else [first, second, None, bias]
    return call(task_of(work, bias is not None, uses_tf32(first)), arrays, packer)


def _remember(ctx: Any, first: Tensor, second: Tensor, work: Work) -> None:
    ctx.forward_call = work, (first.shape, second.shape)
    ctx.save_for_backward(
        first if second.requires_grad else None, second if first.requires_grad else None
    )


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    (direction, _, geometry), shapes = ctx.forward_call
    known, needed = (*ctx.saved_tensors, gradient), ctx.needs_input_grad
    gradients: list[Tensor | None] = [None] * len(needed)
    # A vectorized Jacobian gives a batched gradient.
    is_plain = not is_legacy_batchedtensor(gradient) and not is_watched(*known)
    conv = run_directly if is_plain else dispatch
    for i, (way, a, b) in enumerate(GRADIENTS[direction]):
        if needed[i]:
            gradients[i] = conv(known[a], known[b], None, (way, shapes[i], geometry))
    if needed[2]:
        gradients[2] = gradient.sum([0, *range(2, gradient.dim())])
    return tuple(gradients)


# ---- Through the dispatcher, where each part of the work is an argument of its own


def dispatch(first: Tensor, second: Tensor, bias: Tensor | None, work: Work) -> Any:
    return torch.ops.kernmill.conv(first, second, bias, *work[:2], *work[2])


def _gather(*arguments: Any) -> Work:
    parts: list[Any] = [tuple(a) if isinstance(a, list) else a for a in arguments]
    return parts[0], parts[1], Geometry._make(parts[2:])


def _run_op(first: Tensor, second: Tensor, bias: Tensor | None, *arguments: Any) -> Any:
    return run(first, second, bias, _gather(*arguments))


def _fake_op(first: Tensor, second: Tensor, bias: Tensor | None, *arguments: Any) -> Tensor:
    _, shape, geometry = _gather(*arguments)
    return first.new_empty_strided(shape, dense_strides(shape, geometry.channels_last))


def _remember_op(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    first, second, _, *arguments = inputs
    _remember(ctx, first, second, _gather(*arguments))


def _count_operations(first: Sizes, second: Sizes, *arguments: Any, out_shape: Sizes) -> int:
    _, direction, *_ = arguments
    orders = {"fwd": (second, out_shape), "bwd_data": (second, first)}
    w, y = orders.get(direction, (out_shape, second))
    return 2 * math.prod(y) * math.prod(w[1:])


torch.library.define(
    "kernmill::conv",
    "(Tensor first, Tensor second, Tensor? bias, str direction, SymInt[] shape, int[] stride, "
    "int[] left, int[] right, int[] dilation, int groups, bool channels_last, str? specialize) "
    "-> Tensor",
)
torch.library.impl("kernmill::conv", ("cpu", "cuda"), _run_op)
torch.library.register_fake("kernmill::conv", _fake_op)
torch.library.register_autograd("kernmill::conv", _backward, setup_context=_remember_op)
register_flop_formula(torch.ops.kernmill.conv)(_count_operations)


# ---- Past the dispatcher, which costs more than all the rest of a call


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, first: Tensor, second: Tensor, bias: Tensor | None, work: Work) -> Any:
        _remember(ctx, first, second, work)
        return run(first, second, bias, work)

    backward = staticmethod(_backward)


# Function.apply adds only what function transforms need, and they never come here.
_record_and_run = super(torch.autograd.Function, _Convolution).apply
_PLAIN = {Tensor, torch.nn.Parameter, type(None)}


def run_directly(first: Tensor, second: Tensor, bias: Tensor | None, work: Work) -> Any:
    return (_record_and_run if torch.is_grad_enabled() else run)(first, second, bias, work)


def is_watched(*tensors: Tensor | None) -> bool:
    """Whether a compiler, mode or subclass must see the op, which then needs the dispatcher."""
    return (
        is_compiling()
        or not _PLAIN.issuperset(map(type, tensors))
        or _len_torch_dispatch_stack() > 0
        or _are_functorch_transforms_active()
    )
