"""Convolution, GEMM and reduction. Axes are in PyTorch's order, and strides pick the layout."""

import functools
import operator
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np

from ._arrays import Array, Form, Forms, Sizes, given, type_name
from ._call import Describe, Options, Request, Task, call
from ._plan import Specialize

PerAxis = int | Sequence[int]


class Common(TypedDict, total=False):
    """The keywords of every op."""

    bias: Array  # added before `post`
    post: str  # as in a problem: "relu", "mul@channel,clamp:0:6"
    operands: Sequence[Array]  # p0, p1...
    out: Array
    out_type: Any  # "I32" or a dtype; by default that of `out`, else the input's
    keys: str  # any other words of a problem: "zero=128 round=trunc"
    specialize: Specialize


@functools.lru_cache(maxsize=4096)
def _task(
    describe: Describe,
    settings: Hashable,
    has_bias: bool = False,
    post: str | None = None,
    out_type: Hashable = None,
    keys: str = "",
    specialize: Specialize = None,
    **unknown: object,
) -> Task:
    if unknown:
        valid = ", ".join(Common.__annotations__)
        raise TypeError(f"unexpected keyword {min(unknown)!r}; every op takes {valid}")
    post = "".join((post or "").split())
    if has_bias and "bias" not in post.lower().split(","):
        post = f"bias,{post}".rstrip(",")
    return Task(
        describe,
        settings,
        Options(post, type_name(out_type) if out_type else None, keys, specialize),
    )


def _check_common(common: Any) -> None:
    if not isinstance(common.get("operands", ()), list | tuple):
        raise TypeError("operands must be a list of arrays, even if there is one")
    if isinstance(common.get("post"), list | tuple):
        raise TypeError('post must be one string, such as "add,relu"')


def _run(describe: Describe, settings: Hashable, arrays: list[Array], common: Any) -> Array:
    arrays.append(common.pop("out", None))
    if (bias := common.pop("bias", None)) is not None:
        arrays.append(bias)
    if common:
        _check_common(common)
        # Arithmetic on an array of no axes gives a NumPy scalar, which DLPack cannot carry.
        operands = common.pop("operands", ())
        arrays.extend(np.asarray(p) if isinstance(p, np.generic) else p for p in operands)
    return call(_task(describe, settings, bias is not None, **common), arrays)


def _sizes(values: PerAxis) -> Sizes:
    if type(values) is int:
        return (values,)
    try:
        return tuple(map(operator.index, values if isinstance(values, Iterable) else [values]))
    except TypeError:
        raise TypeError(f"expected a whole number or one for each axis, not {values!r}") from None


def _text(sizes: Sizes) -> str:
    return "x".join(map(str, sizes))


# ---- Convolution


class Convolution(NamedTuple):
    direction: str  # fwd, bwd_data or bwd_weight
    size: Sizes  # the spatial size of a backward result
    stride: Sizes
    left: Sizes
    right: Sizes
    dilation: Sizes
    groups: int
    channels_last: bool | None = None  # None follows the first input


def describe_conv(forms: Forms, conv: Convolution) -> Request:
    first, second = given(forms[0]).shape, given(forms[1]).shape
    rank, g = len(first) - 2, conv.groups
    if not 1 <= rank <= 3 or len(second) != len(first):
        raise ValueError(f"both inputs need 3, 4 or 5 axes, not {len(first)} and {len(second)}")
    for_weight = conv.direction == "bwd_weight"
    outputs = second[1] if for_weight else second[0]
    if g < 1 or first[1] % g or outputs % g:
        raise ValueError(f"groups={g} must divide the channel counts {first[1]} and {outputs}")
    size = conv.size if conv.direction == "bwd_data" else first[2:]
    if len(size) not in (1, rank):
        raise ValueError(f"size must have the {rank} spatial extents alone, not {size}")
    problem = (
        f"n={first[0]} g={g} c={first[1] // g if for_weight else second[1]} k={outputs // g} "
        f"in={_text((size * rank)[:rank])} filter={_text(conv.size if for_weight else second[2:])} "
        f"stride={_text(conv.stride)} dilation={_text(conv.dilation)} "
        f"pad={_text(conv.left)}:{_text(conv.right)}"
    )
    image, taps = "DHW"[-rank:], "ZYX"[-rank:]
    weights = forms[2 if for_weight else 1]
    is_last = given(forms[0]).strides[1] == 1 if conv.channels_last is None else conv.channels_last
    if is_last:
        layout = f"N{image}GC"
    elif weights and _is_only_channels_last(weights):
        layout = f"NGC{image}_GK{taps}C_NGK{image}"
    else:
        layout = f"NGC{image}"
    return Request(f"conv_{conv.direction}/{layout}", problem, 2, "NGKCDHWZYX", merged="G")


def _is_only_channels_last(form: Form) -> bool:
    return form.strides[1] == 1 and form.shape[1] > 1 and max(form.shape[2:]) > 1


def _convolve(
    direction: str,
    inputs: list[Array],
    size: PerAxis,
    geometry: tuple[PerAxis, PerAxis, PerAxis | None, PerAxis, int],
    common: Common,
) -> Array:
    stride, left, right, dilation, groups = geometry
    per_axis = map(_sizes, (size, stride, left, left if right is None else right, dilation))
    size, stride, left, right, dilation = per_axis
    conv = Convolution(direction, size, stride, left, right, dilation, operator.index(groups))
    return _run(describe_conv, conv, inputs, common)


def conv(
    x: Array,
    w: Array,
    *,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    right_padding: PerAxis | None = None,
    dilation: PerAxis = 1,
    groups: int = 1,
    **common: Unpack[Common],
) -> Array:
    """Convolves x (N, G*C, *size) with w (G*K, C, *filter). The result is laid out as x is."""
    return _convolve("fwd", [x, w], (), (stride, padding, right_padding, dilation, groups), common)


def conv_backward_data(
    dy: Array,
    w: Array,
    size: PerAxis,
    *,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    right_padding: PerAxis | None = None,
    dilation: PerAxis = 1,
    groups: int = 1,
    **common: Unpack[Common],
) -> Array:
    """The gradient of conv's x, of this spatial size: a transposed convolution."""
    geometry = stride, padding, right_padding, dilation, groups
    return _convolve("bwd_data", [dy, w], size, geometry, common)


def conv_backward_weight(
    x: Array,
    dy: Array,
    filter: PerAxis,
    *,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    right_padding: PerAxis | None = None,
    dilation: PerAxis = 1,
    groups: int = 1,
    **common: Unpack[Common],
) -> Array:
    """The gradient of conv's w, for a filter of this size."""
    geometry = stride, padding, right_padding, dilation, groups
    return _convolve("bwd_weight", [x, dy], filter, geometry, common)


# ---- GEMM


def _transposition(form: Form) -> str:
    return "T" if form.strides[-2] == 1 and form.strides[-1] != 1 and form.shape[-2] > 1 else "N"


def _describe_gemm(forms: Forms, factors: tuple[float, float]) -> Request:
    a, b = given(forms[0]), given(forms[1])
    shapes = a.shape, b.shape
    if not all(len(shape) in (2, 3) for shape in shapes):
        raise ValueError(f"a and b need 2 or 3 axes, not {len(a.shape)} and {len(b.shape)}")
    batches = [shape[0] for shape in shapes if len(shape) == 3]
    batch = next((count for count in batches if count != 1), 1)
    (m, k), n, (alpha, beta) = a.shape[-2:], b.shape[-1], factors
    problem = f"batch={batch} m={m} n={n} k={k} alpha={alpha} beta={beta}"
    name = f"gemm/{_transposition(a)}{_transposition(b)}"
    return Request(
        name, problem, 3 if beta else 2, "BMKN", batch="B", hidden="" if batches else "B"
    )


def gemm(
    a: Array,
    b: Array,
    c: Array = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    **common: Unpack[Common],
) -> Array:
    """alpha * a @ b + beta * c, for matrices or batches of them."""
    factors = float(alpha), 0.0 if c is None else float(beta)
    return _run(_describe_gemm, factors, [a, b, c] if factors[1] else [a, b], common)


# ---- Reduction


def _describe_reduce(forms: Forms, settings: tuple[Sizes | None, str, bool]) -> Request:
    axes, function, keepdims = settings
    _, _, shape, strides, _ = given(forms[0])
    rank = len(shape)
    if rank == 0:
        raise ValueError("x needs at least one axis")
    if axes is not None and not all(-rank <= axis < rank for axis in axes):
        raise ValueError(f"axes {axes} are out of range for an array of {rank} axes")
    in_memory = sorted(range(rank), key=lambda axis: -abs(strides[axis]))
    reduced = [in_memory.index(axis % rank) for axis in (range(rank) if axes is None else axes)]
    problem = (
        f"shape={_text(tuple(shape[axis] for axis in in_memory))} "
        f"axes={','.join(map(str, reduced))} {function}"
    )
    order = "".join("ABCDEFGH"[in_memory.index(axis)] for axis in range(rank))
    hidden = "" if keepdims else "".join("ABCDEFGH"[axis] for axis in reduced)
    return Request("reduce/ROW", problem, 1, order, hidden=hidden)


def reduce(
    x: Array,
    axes: PerAxis | None = None,
    fn: str = "sum",
    *,
    p: float = 2,
    eps: float = 0,
    keepdims: bool = False,
    **common: Unpack[Common],
) -> Array:
    """Reduces x over these axes, or all. `fn` is sum, mean, max, min, mul or a norm."""
    settings = None if axes is None else _sizes(axes), f"fn={fn} p={p} eps={eps}", keepdims
    return _run(_describe_reduce, settings, [x], common)
