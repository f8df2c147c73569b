"""kernmill's convolutions inside PyTorch models."""

import concurrent.futures
import os
import warnings
from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad

from . import _arrays
from ._arrays import Form, Sizes
from ._call import Options, bind, call
from ._ops import Convolution, describe_conv, is_only_channels_last
from ._plan import Specialize

__all__ = ["convert", "prepare", "skipped"]

Model = TypeVar("Model", bound=nn.Module)
_DTYPES = (torch.float32, torch.float16, torch.bfloat16)

# ---- The op. Each direction computes one of x, w and y from the other two, so its gradients are
# the other two directions.

_INPUTS = {"fwd": "xw", "bwd_data": "yw", "bwd_weight": "xy"}
_MAKES = {"y": "fwd", "x": "bwd_data", "w": "bwd_weight"}

torch.library.define(
    "kernmill::conv",
    "(Tensor first, Tensor second, Tensor? bias, str direction, SymInt[] shape, int[] stride, "
    "int[] left, int[] right, int[] dilation, int groups, bool channels_last, str? specialize) "
    "-> Tensor",
)


def _settings(
    first: Tensor, has_bias: bool, direction: str, shape: Sequence[int], *geometry: Any
) -> tuple[Convolution, Options]:
    stride, left, right, dilation, groups, channels_last, specialize = geometry
    per_axis = tuple(stride), tuple(left), tuple(right), tuple(dilation)
    tf32 = (
        first.dtype == torch.float32
        and first.is_cuda
        and torch.backends.cudnn.conv.fp32_precision == "tf32"
    )
    return (
        Convolution(direction, tuple(shape[2:]), *per_axis, groups, channels_last),
        Options("bias" if has_bias else "", None, "math=tf32" if tf32 else "", specialize),
    )


def _strides(shape: Sequence[int], channels_last: bool) -> Sizes:
    axes = list(range(len(shape)))
    strides, step = list(axes), 1
    for axis in reversed([0, *axes[2:], 1] if channels_last else axes):
        strides[axis] = step
        step *= torch.sym_max(shape[axis], 1)
    return tuple(strides)


def _run(first: Tensor, second: Tensor, bias: Tensor | None, *arguments: Any) -> Tensor:
    arrays = [first, second, None] if bias is None else [first, second, None, bias]
    result: Tensor = call(describe_conv, *_settings(first, bias is not None, *arguments), arrays)
    return result


def _fake(first: Tensor, second: Tensor, bias: Tensor | None, *arguments: Any) -> Tensor:
    _, shape, *_, channels_last, _ = arguments
    return first.new_empty_strided(shape, _strides(shape, channels_last))


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor | None) -> None:
    first, second, _, ctx.direction, _, *ctx.geometry = inputs
    ctx.shapes = first.shape, second.shape
    ctx.save_for_backward(
        first if second.requires_grad else None, second if first.requires_grad else None
    )


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    names = _INPUTS[ctx.direction]
    known = dict.fromkeys("xwy", gradient) | dict(zip(names, ctx.saved_tensors, strict=True))
    gradients: list[Tensor | None] = [None] * len(ctx.needs_input_grad)
    for i, name in enumerate(names):
        if ctx.needs_input_grad[i]:
            first, second = [known[other] for other in _INPUTS[_MAKES[name]]]
            gradients[i] = _conv(first, second, None, _MAKES[name], ctx.shapes[i], *ctx.geometry)
    if ctx.needs_input_grad[2]:
        gradients[2] = gradient.sum([0, *range(2, gradient.dim())])
    return tuple(gradients)


torch.library.impl("kernmill::conv", ("cpu", "cuda"), _run)
torch.library.register_fake("kernmill::conv", _fake)
torch.library.register_autograd("kernmill::conv", _backward, setup_context=_remember)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        _remember(ctx, inputs, None)
        return _run(*inputs)

    backward = staticmethod(_backward)


def _conv(first: Tensor, second: Tensor, *rest: Any) -> Any:
    """The op. Where nothing watches, it skips the dispatcher, which costs more than the rest."""
    if (
        torch.compiler.is_compiling()
        or not {type(first), type(second)} <= {Tensor, nn.Parameter}
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_tracing()
    ):
        return torch.ops.kernmill.conv(first, second, *rest)
    return (_Convolution.apply if torch.is_grad_enabled() else _run)(first, second, *rest)


# ---- The layers


def _autocast(tensor: Any, device: str) -> Any:
    casts = tensor is not None and tensor.dtype in _DTYPES
    return tensor.to(torch.get_autocast_dtype(device)) if casts else tensor


def _forward_geometry(layer: Any, x: Tensor) -> tuple[list[int], list[int], list[int]]:
    """The output's size, and the padding on each side."""
    sides = layer._reversed_padding_repeated_twice[::-1]
    if layer.padding_mode != "zeros":
        sides = [0] * len(sides)
    left, right = sides[1::2], sides[0::2]
    size = [
        (x.shape[2 + i] + left[i] + right[i] - layer.dilation[i] * (taps - 1) - 1)
        // layer.stride[i]
        + 1
        for i, taps in enumerate(layer.kernel_size)
    ]
    return size, left, right


def _transposed_geometry(
    layer: Any, x: Tensor, output_size: list[int] | None
) -> tuple[list[int], list[int], list[int]]:
    stride, left, dilation = layer.stride, list(layer.padding), layer.dilation
    extra = layer._output_padding(
        x, output_size, stride, left, layer.kernel_size, len(left), dilation
    )
    size = [
        (x.shape[2 + i] - 1) * stride[i] - 2 * left[i] + dilation[i] * (taps - 1) + extra[i] + 1
        for i, taps in enumerate(layer.kernel_size)
    ]
    # Extra outputs of a whole stride or more would otherwise stand for more inputs.
    return size, left, [left[i] - extra[i] // stride[i] * stride[i] for i in range(len(left))]


def _apply(layer: Any, x: Tensor, output_size: list[int] | None) -> Tensor | None:
    """The layer's output, or None for an input that is PyTorch's to take or to refuse."""
    if not (x.is_cpu or x.is_cuda) or x.is_nested or x.layout != torch.strided:
        return None
    if torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
        return None
    w, bias, device = layer.weight, layer.bias, "cpu" if x.is_cpu else "cuda"
    if x.dim() == w.dim() - 1:
        batched = _apply(layer, x.unsqueeze(0), output_size and output_size[-(x.dim() - 1) :])
        return None if batched is None else batched.squeeze(0)
    if torch.is_autocast_enabled(device):
        x, w, bias = _autocast(x, device), _autocast(w, device), _autocast(bias, device)
    if x.dtype not in _DTYPES or x.dtype != w.dtype or x.dim() != w.dim():
        return None
    if layer.transposed:
        direction, channels = "bwd_data", w.shape[1] * layer.groups
        size, left, right = _transposed_geometry(layer, x, output_size)
    else:
        if layer.padding_mode != "zeros":
            x = nn.functional.pad(x, layer._reversed_padding_repeated_twice, layer.padding_mode)
        direction, channels = "fwd", w.shape[0]
        size, left, right = _forward_geometry(layer, x)
    channels_last = _is_channels_last(x, w)
    shape = [x.shape[0], channels, *size]
    geometry = (
        layer.stride,
        left,
        right,
        layer.dilation,
        layer.groups,
        channels_last,
        layer.specialize,
    )
    if _compiling_ahead:
        _compile_ahead(x, w, bias, direction, shape, geometry)
        return None
    result: Tensor = _conv(x, w, bias, direction, shape, *geometry)
    return result


def _is_channels_last(x: Tensor, w: Tensor) -> bool:
    """As in PyTorch, either input makes it so, and one dimension has no such format."""
    return bool(x.dim() > 3 and (x.stride(1) == 1 or is_only_channels_last(w.shape, w.stride())))


class _Forward(nn.Module):
    specialize: Specialize = None

    def forward(self, input: Tensor) -> Tensor:
        result = _apply(self, input, None)
        return super().forward(input) if result is None else result


class _Transposed(nn.Module):
    specialize: Specialize = None

    def forward(self, input: Tensor, output_size: list[int] | None = None) -> Tensor:
        result = _apply(self, input, output_size)
        return super().forward(input, output_size) if result is None else result


class Conv1d(_Forward, nn.Conv1d): ...


class Conv2d(_Forward, nn.Conv2d): ...


class Conv3d(_Forward, nn.Conv3d): ...


class ConvTranspose1d(_Transposed, nn.ConvTranspose1d): ...


class ConvTranspose2d(_Transposed, nn.ConvTranspose2d): ...


class ConvTranspose3d(_Transposed, nn.ConvTranspose3d): ...


_OURS = {
    ours.__bases__[1]: ours
    for ours in (Conv1d, Conv2d, Conv3d, ConvTranspose1d, ConvTranspose2d, ConvTranspose3d)
}


def _obstacle(layer: Any) -> str | None:
    if type(layer) not in _OURS:
        return f"{type(layer).__name__} is a subclass, which may compute something else"
    if layer.weight.dtype not in _DTYPES:
        return f"its weights are {layer.weight.dtype}, not float32, float16 or bfloat16"
    return None


def _unconverted(model: nn.Module) -> list[tuple[str, Any]]:
    return [
        (name, layer)
        for name, layer in model.named_modules()
        if isinstance(layer, tuple(_OURS)) and type(layer) not in _OURS.values()
    ]


def skipped(model: nn.Module) -> dict[str, str]:
    """The convolutions that `convert` leaves alone, by name, each with the reason."""
    return {name: why for name, layer in _unconverted(model) if (why := _obstacle(layer))}


def convert(model: Model, *, specialize: Specialize = None) -> Model:
    """Makes the model's convolutions run on kernmill, in place, and returns it.

    Parameters, hooks and `state_dict` stay as they are. With `specialize="none"`, a new image size
    needs no new GPU kernels.
    """
    for _, layer in _unconverted(model):
        if not _obstacle(layer):
            layer.__class__ = _OURS[type(layer)]
            vars(layer)["specialize"] = specialize
    if left := skipped(model):
        reasons = "; ".join(f"{name or 'the model'}: {why}" for name, why in left.items())
        warnings.warn(f"kernmill left {len(left)} layers to PyTorch. {reasons}", stacklevel=2)
    return model


# ---- Compiling ahead

_compiling_ahead: list[set[tuple[Any, ...]]] = []


def _compile_ahead(
    x: Tensor, w: Tensor, bias: Tensor | None, direction: str, shape: list[int], geometry: Any
) -> None:
    def form(size: Sequence[int]) -> Form:
        strides = _strides(size, geometry[5]) if len(size) > 1 else (1,)
        return x.get_device(), _arrays.torch_type(x.dtype), tuple(size), strides, True

    shapes = dict.fromkeys("xwy", shape) | {
        _INPUTS[direction][0]: list(x.shape),
        "w": list(w.shape),
    }
    for made, way in _MAKES.items():
        has_bias = way == direction and bias is not None
        forms = *(form(shapes[name]) for name in _INPUTS[way]), None, *[form(shape[1:2])] * has_bias
        settings = _settings(x, has_bias, way, shapes[made], *geometry)
        _compiling_ahead[-1].add((way == direction, *settings, forms, _arrays.threads(x)))


def prepare(model: nn.Module, *inputs: Any) -> None:
    """Compiles a converted model's GPU kernels on all cores, where its first step would use one.

    It runs the model once on `inputs`, in evaluation mode. Backward kernels are included if the
    model is in training mode. Call it under the autocast that the model will run under.
    """
    modes = {layer: layer.training for layer in model.modules()}
    _compiling_ahead.append(set())
    try:
        with torch.no_grad():
            model.eval()(*inputs)
    finally:
        wanted = _compiling_ahead.pop()
        for layer, training in modes.items():
            layer.training = training
    calls = [call for is_forward, *call in wanted if is_forward or model.training]
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda call: bind(describe_conv, *call), calls))
