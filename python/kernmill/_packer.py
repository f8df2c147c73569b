"""Keeps a PyTorch layer's weights packed for as long as they stay the same."""

import functools
import weakref
from typing import Any, NamedTuple

from torch import Tensor
from torch._compile import _disable_dynamo
from torch.optim import Optimizer
from torch.optim.optimizer import register_optimizer_step_post_hook

from . import _core
from ._arrays import Library, read_forms
from ._call import Call, Task, bind


class _Packed(NamedTuple):
    key: object
    weights: Tensor  # held, so that no others can get their address
    bound: tuple[Call, Tensor]


class Packer:
    """Keeps one layer's latest plan, packed with its weights."""

    def __init__(self) -> None:
        self.latest: _Packed | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Packer, ()

    def __call__(
        self, task: Task, library: Library, fingerprint: bytes, w: Tensor
    ) -> tuple[Call, Tensor]:
        threads, latest = library.threads(), self.latest
        version = None if w.is_inference() else w._version
        key = task, threads, fingerprint, id(w), w.data_ptr(), version
        if latest and latest.key == key:
            return latest.bound
        bound = bind(task, library, threads, *read_forms(fingerprint), will_pack=True)
        kept = laid_out = w.detach()
        fresh = dict(bound.fresh)
        if make := fresh.pop(1, None):
            library.copy(w, laid_out := make())
        _core.pack_plan(bound.plan, laid_out)
        found = bound._replace(fresh=list(fresh.items())), laid_out
        self.latest = _Packed(key, kept, found)
        _watch_optimizers()
        _weight_ids[self] = id(w)
        return found


_weight_ids = weakref.WeakKeyDictionary[Packer, int]()


def _forget_stepped(optimizer: Optimizer, *_: Any) -> None:
    """A fused optimizer changes weights and leaves their version as it was."""
    stepped = {id(w) for group in optimizer.param_groups for w in group["params"]}
    for reference in _weight_ids.keyrefs():  # a list, since other threads may be packing
        if (packer := reference()) and _weight_ids[packer] in stepped:
            packer.latest = None


@functools.cache
def _watch_optimizers() -> None:
    register_optimizer_step_post_hook(_disable_dynamo(_forget_stepped))
