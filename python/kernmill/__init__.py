"""Generated convolution, GEMM and reduction kernels for NumPy arrays and DLPack tensors."""

import importlib
from types import ModuleType

from . import _core
from ._ops import conv, conv_backward_data, conv_backward_weight, gemm, reduce
from ._plan import Plan, Tensor

__all__ = [
    "Plan",
    "Tensor",
    "conv",
    "conv_backward_data",
    "conv_backward_weight",
    "gemm",
    "names",
    "reduce",
]
__version__ = _core.version


def names(query: str = "") -> list[str]:
    """The full names of the kernels that a query matches."""
    return _core.names(query)


def __getattr__(name: str) -> ModuleType:
    if name == "torch":  # imported on first use, since PyTorch is optional and slow to load
        return importlib.import_module(".torch", __name__)
    raise AttributeError(f"module 'kernmill' has no attribute {name!r}")
