"""kernmill's convolutions inside PyTorch models."""

import concurrent.futures
import copy
import operator
import os
import warnings
from threading import get_ident
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch._C import _are_functorch_transforms_active
from torch._prims_common import suggest_memory_format
from torch.autograd import forward_ad
from torch.jit import is_tracing
from torch.nn.utils import parametrize

from . import _core
from ._arrays import Forms, Sizes, library_of, read_forms
from ._call import Task, bind
from ._packer import Packer
from ._plan import Specialize, specialize_code
from ._torch_op import (
    GRADIENTS,
    Geometry,
    Work,
    dense_strides,
    dispatch,
    is_watched,
    run,
    run_directly,
    task_of,
    uses_tf32,
)

__all__ = ["convert", "prepare", "restore", "skipped"]

Model = TypeVar("Model", bound=nn.Module)
_SETTINGS = operator.attrgetter(
    "stride", "padding", "dilation", "output_padding", "groups", "padding_mode", "specialize"
)
_DTYPES = (torch.float32, torch.float16, torch.bfloat16)

# ---- The layers


def _per_axis(value: Any, rank: int) -> Sizes:
    values = (value,) if isinstance(value, int) else tuple(value)
    return values * rank if len(values) == 1 else values


def _work_out(layer: Any, x: Tensor, w: Tensor, output_size: list[int] | None) -> Work | None:
    """Users may change a layer's stride, padding and dilation at any time, in any spelling."""
    rank = w.dim() - 2
    if x.dtype not in _DTYPES or x.dtype is not w.dtype or x.dim() != w.dim():
        return None
    stride, dilation = _per_axis(layer.stride, rank), _per_axis(layer.dilation, rank)
    spans = [gap * (taps - 1) for gap, taps in zip(dilation, w.shape[2:], strict=True)]
    padding = layer.padding if layer.padding_mode == "zeros" else "valid"
    if isinstance(padding, str):
        totals = [span * (padding == "same") for span in spans]
        left, right = tuple(t // 2 for t in totals), tuple(t - t // 2 for t in totals)
    else:
        left = right = _per_axis(padding, rank)
    axes, given = range(rank), x.shape[2:]
    if layer.transposed:
        extra = layer._output_padding(x, output_size, stride, left, w.shape[2:], rank, dilation)
        extra = _per_axis(extra, rank)
        size = [(given[i] - 1) * stride[i] - 2 * left[i] + spans[i] + extra[i] + 1 for i in axes]
        # Extra outputs of a whole stride or more would otherwise stand for more inputs.
        right = tuple(left[i] - extra[i] // stride[i] * stride[i] for i in axes)
        direction, channels = "bwd_data", w.shape[1] * layer.groups
    else:
        size = [(given[i] + left[i] + right[i] - spans[i] - 1) // stride[i] + 1 for i in axes]
        direction, channels = "fwd", w.shape[0]
    if layer.transposed and min(size) < 1:
        return None
    # As in PyTorch, either input makes it so, and one dimension has no such format.
    last = any(suggest_memory_format(tensor) != torch.contiguous_format for tensor in (x, w))
    geometry = Geometry(stride, left, right, dilation, layer.groups, last, layer.specialize)
    return direction, (x.shape[0], channels, *size), geometry


def _look_up(layer: Any, x: Tensor, w: Tensor, output_size: list[int] | None) -> Work | None:
    """The same, from the layer's latest call where nothing has changed since."""
    state = vars(layer)
    forms = x.shape, x.stride(), x.dtype, w.shape, w.stride(), w.dtype
    key = forms, _SETTINGS(layer), output_size and tuple(output_size)
    latest: tuple[object, Work | None] = state.get("_latest", (None, None))
    if key != latest[0]:
        # A setting may be a list, which can change in place.
        latest = state["_latest"] = copy.deepcopy(key), _work_out(layer, x, w, output_size)
    return latest[1]


def _parameter(layer: Any, name: str) -> Any:
    """As getattr, which finds a parameter only after raising and catching an exception."""
    if name in layer._parameters and name not in layer.__dict__:
        return layer._parameters[name]
    return getattr(layer, name)


def _autocast(tensor: Any, dtype: torch.dtype) -> Any:
    casts = tensor is not None and tensor.dtype is not dtype and tensor.dtype in _DTYPES
    return tensor.to(dtype) if casts else tensor


def _apply(layer: Any, x: Tensor, output_size: list[int] | None) -> Tensor | None:
    """The layer's output, or None for an input that is PyTorch's to take or to refuse."""
    if not isinstance(x, Tensor):  # torch.fx passes stand-ins
        return None
    if "_conv_forward" in layer.__dict__:  # replaced, as tools for seamless tiling do
        return None
    device = "cuda" if x.is_cuda else "cpu" if x.is_cpu else None
    if not device or x.is_nested or x.layout is not torch.strided:
        return None
    if _are_functorch_transforms_active() or forward_ad._current_level >= 0 or is_tracing():
        return None
    w, bias = _parameter(layer, "weight"), _parameter(layer, "bias")
    if x.dim() == w.dim() - 1:
        batched = _apply(layer, x.unsqueeze(0), output_size and output_size[-(x.dim() - 1) :])
        return None if batched is None else batched.squeeze(0)
    if torch.is_autocast_enabled(device):
        dtype = torch.get_autocast_dtype(device)
        x, w, bias = _autocast(x, dtype), _autocast(w, dtype), _autocast(bias, dtype)
    if layer.padding_mode != "zeros":
        x = nn.functional.pad(x, layer._reversed_padding_repeated_twice, layer.padding_mode)
    watched = is_watched(x, w)
    work = (_work_out if watched else _look_up)(layer, x, w, output_size)
    if work is None:
        return None
    if _compiling_ahead and get_ident() in _compiling_ahead:
        return _compile_ahead(x, w, bias, work)
    result: Tensor
    if watched:
        result = dispatch(x, w, bias, work)
    elif torch.is_grad_enabled():
        result = run_directly(x, w, bias, work)
    else:  # weights that are computed or cast are new at each call, so packing them gains nothing
        is_lasting = device == "cpu" and type(w) is nn.Parameter
        result = run(x, w, bias, work, layer._packer if is_lasting else None)
    return result


class _Layer(nn.Module):
    specialize: Specialize = None
    _packer: Packer | None = None


class _Forward(_Layer):
    def forward(self, input: Tensor) -> Tensor:
        result = _apply(self, input, None)
        return super().forward(input) if result is None else result


class _Transposed(_Layer):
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


_THEIRS = {ours: theirs for theirs, ours in _OURS.items()}


def _kind(layer: nn.Module) -> Any:
    return parametrize.type_before_parametrizations(layer)


def _become(layer: nn.Module, kind: type) -> None:
    """A parametrized layer, as with weight_norm, has a class of its own over that of its kind."""
    if parametrize.is_parametrized(layer):
        kind = type(type(layer).__name__, (kind,), dict(vars(type(layer))))
    layer.__class__ = kind


def _obstacle(layer: Any) -> str | None:
    if _kind(layer) not in _OURS:
        return f"{_kind(layer).__name__} is a subclass, which may compute something else"
    # Reading a parametrized weight can change the layer, as spectral_norm's does.
    if other := {parameter.dtype for parameter in layer.parameters()}.difference(_DTYPES):
        return f"its weights are {other.pop()}, not float32, float16 or bfloat16"
    return None


def _unconverted(model: nn.Module) -> list[tuple[str, Any]]:
    return [
        (name, layer)
        for name, layer in model.named_modules()
        if isinstance(layer, tuple(_OURS)) and _kind(layer) not in _THEIRS
    ]


def skipped(model: nn.Module) -> dict[str, str]:
    """The convolutions that `convert` leaves alone, by name, each with the reason."""
    return {name: why for name, layer in _unconverted(model) if (why := _obstacle(layer))}


def convert(model: Model, *, specialize: Specialize = None, pack: bool = False) -> Model:
    """Makes the model's convolutions run on kernmill, in place, and returns it.

    Parameters, hooks and `state_dict` stay as they are. With `specialize="none"`, a new image size
    needs no new GPU kernels. With `pack`, inference on the CPU keeps a rearranged copy of each
    layer's weights, and misses changes through `.data` that are no part of an optimizer's step.
    """
    specialize_code(specialize)
    for _, layer in _unconverted(model):
        if not _obstacle(layer):
            _become(layer, _OURS[_kind(layer)])
    for layer in model.modules():
        if _kind(layer) in _THEIRS:
            vars(layer).update(specialize=specialize, _packer=Packer() if pack else None)
    if left := skipped(model):
        reasons = "; ".join(f"{name or 'the model'}: {why}" for name, why in left.items())
        warnings.warn(f"kernmill left {len(left)} layers to PyTorch. {reasons}", stacklevel=2)
    return model


def restore(model: Model) -> Model:
    """Undoes `convert`, for tools that know only PyTorch's own layers, and returns the model."""
    for layer in model.modules():
        if _kind(layer) in _THEIRS:
            _become(layer, _THEIRS[_kind(layer)])
            for name in "specialize", "_packer", "_latest":
                vars(layer).pop(name, None)
    return model


# ---- Compiling ahead

# For each thread in `prepare`, the calls that its model will make, and which are forward ones.
_compiling_ahead: dict[int, dict[tuple[Task, Forms], bool]] = {}


def _compile_ahead(x: Tensor, w: Tensor, bias: Tensor | None, work: Work) -> Tensor:
    """Notes the calls that the layer will make, and gives zeros in place of its output."""
    direction, shape, geometry = work
    y = x.new_empty_strided(shape, dense_strides(shape, geometry.channels_last)).zero_()
    forms, _ = read_forms(_core.fingerprint([x, w, y, bias]))
    inputs = (*forms[:2], None) if bias is None else (*forms[:2], None, forms[3])
    wanted, tf32 = _compiling_ahead[get_ident()], uses_tf32(x)
    wanted[task_of(work, bias is not None, tf32), inputs] = True
    for tensor, (way, a, b) in zip((x, w), GRADIENTS[direction], strict=True):
        task = task_of((way, tensor.shape, geometry), False, tf32)
        wanted.setdefault((task, (forms[a], forms[b], None)), False)
    return y


def prepare(model: nn.Module, *inputs: Any) -> None:
    """Compiles a converted model's GPU kernels on all cores, where its first step would use one.

    It runs the model once on `inputs`, in evaluation mode and with convolutions that give zeros.
    Backward kernels are included if the model is in training mode. Call it under the autocast that
    the model will run under.
    """
    modes = {layer: layer.training for layer in model.modules()}
    _compiling_ahead[get_ident()] = {}
    try:
        with torch.no_grad():
            model.eval()(*inputs)
    finally:
        wanted = _compiling_ahead.pop(get_ident())
        for layer, training in modes.items():
            layer.training = training
    calls = [call for call, is_forward in wanted.items() if is_forward or model.training]
    library = library_of(Tensor)
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda call: bind(call[0], library, 0, call[1], aligned=True), calls))
