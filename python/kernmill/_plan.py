"""Plans as the C API has them."""

import functools
import itertools
import operator
import os
from collections.abc import Sequence
from typing import Literal, NamedTuple

from . import _core
from ._arrays import (
    CPU,
    DTYPES,
    Array,
    Form,
    Sizes,
    given,
    library_of,
    place_name,
    read_forms,
)

Specialize = Literal["shape", "none"] | None
_SPECIALIZE = (None, "shape", "none")

_device = functools.cache(_core.open_device)


def specialize_code(specialize: Specialize) -> int:
    if specialize not in _SPECIALIZE:
        raise ValueError(f"specialize must be 'shape', 'none' or None, not {specialize!r}")
    return _SPECIALIZE.index(specialize)


class Tensor(NamedTuple):
    name: str
    role: str  # "input", "constant" or "output"
    type: str
    axes: str
    shape: Sizes
    strides: Sizes

    @property
    def is_output(self) -> bool:
        return self.role == "output"

    def check(self, form: Form, gpu: int) -> None:
        """Raises unless an array of this form has the right device, type and access."""
        if form.gpu != gpu:
            here, there = place_name(form.gpu), place_name(gpu)
            raise ValueError(f"{self.name} is on {here}, but must be on {there}")
        if form.type != self.type:
            instead = f", not {DTYPES[form.type]}" if form.type else ""
            raise TypeError(f"{self.name} must be {DTYPES[self.type]}{instead}")
        if self.is_output and not form.writable:
            raise ValueError(f"{self.name} is read-only")


def _runs(shape: Sizes, strides: Sizes) -> list[tuple[int, int]]:
    """Extents and strides once unit axes are dropped and dense neighbours merged."""
    runs: list[tuple[int, int]] = []
    for extent, stride in zip(shape, strides, strict=True):
        if runs and runs[-1][1] == extent * stride:
            runs[-1] = (runs[-1][0] * extent, stride)
        elif extent != 1:
            runs.append((extent, stride))
    return [] if 0 in shape else runs or [(1, 1)]


class Plan:
    """One problem under one op, layout and type, as `kernmill run` takes them.

    It runs on the CPU, or on the HIP or CUDA device numbered `gpu`.
    """

    def __init__(
        self,
        query: str,
        problem: str,
        *,
        gpu: int | None = None,
        threads: int = 0,
        specialize: Specialize = None,
        tuning: str | os.PathLike[str] | None = None,
        aligned_only: bool = False,
        will_pack: bool = False,
    ) -> None:
        self.gpu = CPU if gpu is None else gpu
        self.handle = _core.create_plan(
            _device(self.gpu, threads),
            query,
            problem,
            specialize_code(specialize),
            None if tuning is None else os.fspath(tuning),
            aligned_only,
            will_pack,
        )
        self.name, self.problem, self.workspace_bytes, tensors = _core.describe_plan(self.handle)
        self.tensors = tuple(Tensor(*tensor) for tensor in tensors)
        self._outputs = [i for i, tensor in enumerate(self.tensors) if tensor.is_output]
        self._checked = b""

    def __repr__(self) -> str:
        return f"Plan({self.name!r}, {self.problem!r})"

    def prepare(self) -> None:
        """Compiles or loads the kernels now, not on the first run. Threads compile in parallel."""
        _core.prepare_plan(self.handle)

    def pack(self, weights: Array) -> None:
        """Rearranges the constant tensor once, in place of at each run. Pack again if it changes.

        Not to be called while another thread runs the plan.
        """
        constants = [tensor for tensor in self.tensors if tensor.role == "constant"]
        if not constants:
            raise ValueError(f"{self.name} has no constant tensor to pack")
        self._check(constants, _core.fingerprint([weights]))
        self.prepare()
        _core.pack_plan(self.handle, weights)

    def run(self, *arrays: Array) -> None:
        """Takes an array for each of `tensors`, with the layout's axes in order, or merged."""
        listed = list(arrays)
        if (fingerprint := _core.fingerprint(listed)) != self._checked:
            check_count(self, len(arrays))
            self._check(self.tensors, fingerprint)
            self.prepare()
            self._checked = fingerprint
        _core.run_plan(self.handle, listed)
        for index in self._outputs:
            library_of(type(arrays[index])).mark_changed(arrays[index])

    def _check(self, tensors: Sequence[Tensor], fingerprint: bytes) -> None:
        forms, _ = read_forms(fingerprint)
        for tensor, form in zip(tensors, map(given, forms), strict=True):
            tensor.check(form, self.gpu)
            lies_alike = _runs(form.shape, form.strides) == _runs(tensor.shape, tensor.strides)
            if not lies_alike or not _merges_to(tensor.shape, form.shape):
                raise ValueError(
                    f"{tensor.name} must have axes {tensor.axes}, shape {tensor.shape} and strides "
                    f"{tensor.strides}, not shape {form.shape} and strides {form.strides}"
                )


def _merges_to(shape: Sizes, merged: Sizes) -> bool:
    """Whether `merged` only joins neighbouring axes of `shape`."""
    ends = {1, *itertools.accumulate(shape, operator.mul)}
    return ends.issuperset(itertools.accumulate(merged, operator.mul))


def check_count(plan: Plan, count: int) -> None:
    if count != len(plan.tensors):
        names = ", ".join(tensor.name for tensor in plan.tensors)
        raise TypeError(f"the problem has {len(plan.tensors)} tensors ({names}), not {count}")
