"""Runs an op on arrays as they are: their strides become views, and their plans are kept."""

import contextlib
import dataclasses
import functools
import math
import re
from collections.abc import Callable, Hashable
from typing import NamedTuple

from . import _core
from ._arrays import CPU, DTYPES, Array, Form, Forms, Library, Sizes, given, library_of, read_forms
from ._plan import Plan, Specialize, Tensor, check_count


class Request(NamedTuple):
    """What an op makes of its arrays' forms."""

    name: str  # op/layout
    problem: str
    inputs: int  # how many tensors come before the output
    order: str  # the axes in the order that arrays have them
    merged: str = ""  # an axis that arrays merge into the next
    batch: str = ""  # an axis along which inputs may broadcast
    hidden: str = ""  # unit axes that the result and its post operands leave out


class Options(NamedTuple):
    """What every op takes."""

    post: str = ""
    out_type: str | None = None
    keys: str = ""
    specialize: Specialize = None


class Call(NamedTuple):
    plan: object
    output: int
    fresh: list[tuple[int, Callable[[], Array]]]  # the arrays that must be made, by index


Describe = Callable[..., Request]


@dataclasses.dataclass(eq=False)
class Task:
    """A call apart from its arrays. Its plans are found by its identity, so callers keep it."""

    describe: Describe
    settings: Hashable
    options: Options


# From a fingerprint and the weights: the call, and the weights as it takes them.
BindPacked = Callable[[Task, Library, bytes, Array], tuple[Call, Array]]


def _is_post_operand(tensor: Tensor) -> bool:
    return re.fullmatch(r"p\d+", tensor.name) is not None


def _array_axes(tensor: Tensor, request: Request) -> list[str]:
    hidden = request.hidden if tensor.is_output or _is_post_operand(tensor) else ""
    letters = [axis for axis in request.order + "1" if axis in tensor.axes and axis not in hidden]
    if request.merged in letters:
        at = letters.index(request.merged)
        letters[at : at + 2] = [request.merged + letters[at + 1]]
    return letters


def _view(tensor: Tensor, axes: list[str], shape: Sizes, form: Form, batch: str) -> Sizes:
    """The array's strides along the tensor's axes. Post operands and a batch may broadcast."""
    missing = len(axes) - len(form.shape)
    sizes, strides = (1,) * missing + form.shape, (0,) * missing + form.strides
    is_operand = _is_post_operand(tensor) or tensor.name == "c"
    if missing < 0 or not all(
        size == wanted or (size == 1 and not tensor.is_output and (is_operand or letters == batch))
        for size, wanted, letters in zip(sizes, shape, axes, strict=True)
    ):
        raise ValueError(f"{tensor.name} must have shape {shape}, not {form.shape}")
    view = list(tensor.strides)
    for letters, size, stride in zip(axes, sizes, strides, strict=True):
        for axis in map(tensor.axes.index, reversed(letters)):
            if tensor.shape[axis] > 1:
                view[axis] = stride if size > 1 else 0
            stride *= tensor.shape[axis]
    return tuple(view)


def _is_packed_inside(tensor: Tensor, strides: Sizes) -> bool:
    """The library takes an innermost stride of 0 too, but is quicker on a copy."""
    return [s for s, extent in zip(strides, tensor.shape, strict=True) if extent > 1][-1] == 1


def bind(
    task: Task, library: Library, threads: int, forms: Forms, aligned: bool, will_pack: bool = False
) -> Call:
    """The prepared plan for arrays of these forms. An output that is None will be made."""
    gpu, type, *_ = given(forms[0])
    if type in (None, "I32"):
        raise TypeError(f"the input must be one of {', '.join(list(DTYPES.values())[:-1])}")
    request, options = task.describe(forms, task.settings), task.options
    out = forms[request.inputs]
    out_type = options.out_type or (out and out.type) or type
    problem = f"{request.problem} post={options.post} out={out_type} {options.keys}"
    if given_view := re.search(r"\S*(strides|plane)=", problem, re.IGNORECASE):
        raise ValueError(f"keys cannot hold {given_view[0]}: pass an array's view, or use a Plan")
    make_plan = functools.partial(
        Plan,
        f"{request.name}/{type}",
        gpu=gpu,
        threads=threads if gpu == CPU else 0,
        specialize=options.specialize,
        aligned_only=aligned,
        will_pack=will_pack,
    )
    plan = dense = make_plan(problem)
    check_count(dense, len(forms))
    fresh = []
    for index, (tensor, form) in enumerate(zip(dense.tensors, forms, strict=True)):
        axes = _array_axes(tensor, request)
        place = tensor.axes.index
        shape = tuple(math.prod(tensor.shape[place(a)] for a in letters) for letters in axes)
        if form or not tensor.is_output:
            tensor.check(given(form), gpu)
            strides = _view(tensor, axes, shape, given(form), request.batch)
            if strides == tensor.strides or 0 in tensor.shape:
                continue
            view = f" {tensor.name}.strides={'x'.join(map(str, strides))}"
            if _is_packed_inside(tensor, strides):
                with contextlib.suppress(ValueError):  # a view that the library refuses is copied
                    plan = make_plan(problem + view)
                    problem += view
                    continue
        strides = tuple(tensor.strides[place(letters[-1])] for letters in axes)
        fresh.append((index, library.maker(gpu, tensor.type, shape, strides)))
    plan.prepare()
    return Call(plan.handle, request.inputs, fresh)


@functools.lru_cache(maxsize=4096)
def _bound(task: Task, library: Library, threads: int, fingerprint: bytes) -> Call:
    return bind(task, library, threads, *read_forms(fingerprint))


def _run(bound: Call, library: Library, arrays: list[Array]) -> Array:
    plan, output, fresh = bound
    out = arrays[output]
    for index, make in fresh:
        source, arrays[index] = arrays[index], make()
        if index != output:
            library.copy(source, arrays[index])
    _core.run_plan(plan, arrays)
    if out is None:
        return arrays[output]
    if out is not arrays[output]:
        library.copy(arrays[output], out)
    library_of(type(out)).mark_changed(out)
    return out


def _call_on_copies(task: Task, arrays: list[Array]) -> Array:
    copies = [None if a is None else library_of(type(a)).plain_copy(a) for a in arrays]
    _core.fingerprint(copies)  # raises again where a copy is no better
    result = call(task, copies.copy())
    for array, copy in zip(arrays, copies, strict=True):
        if copy is result is not array:
            array[...] = result
            return array
    return result


def call(task: Task, arrays: list[Array], bind_packed: BindPacked | None = None) -> Array:
    """Takes arrays in the plan's order, and gives the output. It may change the list."""
    library = library_of(type(arrays[0]))
    try:
        fingerprint = _core.fingerprint(arrays)
    except BufferError:
        return _call_on_copies(task, arrays)
    if bind_packed:
        bound, arrays[1] = bind_packed(task, library, fingerprint, arrays[1])
    else:
        bound = _bound(task, library, library.threads(), fingerprint)
    return _run(bound, library, arrays)
