"""What kernmill needs from an array library: addresses, new arrays, threads and streams."""

import sys
from typing import Any

import numpy as np

from . import _core

Array = Any
Sizes = tuple[int, ...]
# An array apart from its contents: GPU index or CPU, type, shape, element strides, writable.
Form = tuple[int, str | None, Sizes, Sizes, bool]
CPU = -1

DTYPES = {
    "FP32": "float32",
    "FP16": "float16",
    "BF16": "bfloat16",
    "FP8": "float8_e4m3fn",
    "FP8_FNUZ": "float8_e4m3fnuz",
    "I8": "int8",
    "U8": "uint8",
    "I32": "int32",
}
_TYPES: dict[object, str | None] = {}


def is_torch(array: Array) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def torch_type(dtype: object) -> str | None:
    if dtype not in _TYPES:
        _TYPES[dtype] = next(
            (t for t, name in DTYPES.items() if str(dtype) == f"torch.{name}"), None
        )
    return _TYPES[dtype]


def inspect(array: Array, holders: list[object]) -> tuple[int, Form]:
    """An array's address and form. The address is good while `holders` lives."""
    if is_torch(array):  # several times quicker than its __dlpack__, which refuses parameters
        if not (array.is_cpu or array.is_cuda):
            raise ValueError(f"a tensor must be on the CPU, CUDA or ROCm, not {array.device}")
        form = array.get_device(), torch_type(array.dtype), array.shape, array.stride(), True
        return array.data_ptr(), form
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"expected a NumPy array or a DLPack tensor, not {type(array).__name__}")
    try:
        holders.append(array.__dlpack__(max_version=(1, 0)))
    except TypeError:  # a library from before DLPack 1.0
        holders.append(array.__dlpack__())
    return _core.read_dlpack(holders[-1])


def empty(like: Array, gpu: int, type: str, shape: Sizes, strides: Sizes) -> Array:
    """A new array with dense strides in any order: PyTorch's beside its tensors, else NumPy's."""
    if is_torch(like):
        dtype = getattr(sys.modules["torch"], DTYPES[type])
        return like.new_empty_strided(shape, strides, dtype=dtype)
    if gpu != CPU or not hasattr(np, DTYPES[type]):
        raise ValueError(
            f"cannot make a {type} array beside a {like.__class__.__name__}: "
            "pass out=, and inputs whose innermost stride is 1"
        )
    flat = np.empty(shape, DTYPES[type])
    return np.ndarray(shape, flat.dtype, flat, strides=[s * flat.itemsize for s in strides])


def address(made: Array) -> int:
    """Of an array that `empty` made."""
    return inspect(made, [])[0] if isinstance(made, np.ndarray) else int(made.data_ptr())


def copy(source: Array, target: Array) -> None:
    if is_torch(target):
        target.detach().copy_(sys.modules["torch"].as_tensor(source).detach())
    else:
        np.from_dlpack(target)[...] = np.from_dlpack(source)


def threads(like: Array) -> int:
    """PyTorch's count for its CPU tensors; else 0, which is OpenMP's."""
    return sys.modules["torch"].get_num_threads() if is_torch(like) and like.is_cpu else 0


def run(plan: object, addresses: list[int], workspace_bytes: int, like: Array) -> None:
    """Queues PyTorch's GPU tensors on its current stream. For other arrays, runs to the end."""
    if not (is_torch(like) and like.is_cuda):
        _core.run_plan(plan, addresses)
        return
    torch = sys.modules["torch"]
    workspace = like.new_empty(workspace_bytes, dtype=torch.uint8) if workspace_bytes else None
    stream = torch._C._cuda_getCurrentRawStream(like.get_device())
    _core.run_plan(plan, addresses, 0 if workspace is None else workspace.data_ptr(), stream)
