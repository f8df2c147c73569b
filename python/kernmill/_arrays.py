"""What kernmill needs from an array library besides DLPack: new arrays, copies and threads."""

import functools
import itertools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Array = Any
Sizes = tuple[int, ...]
CPU = -1


class Form(NamedTuple):
    """An array apart from its contents."""

    gpu: int  # or CPU
    type: str | None  # None for one that kernmill lacks
    shape: Sizes
    strides: Sizes  # in elements
    writable: bool


Forms = tuple[Form | None, ...]

# In the order of km_type.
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


def read_forms(fingerprint: bytes) -> tuple[Forms, bool]:
    """Each array's form, or None for None; and whether all start at multiples of 16 bytes."""
    words = iter(memoryview(fingerprint).cast("q"))
    aligned, forms = bool(next(words)), list[Form | None]()
    for rank in words:
        if rank < 0:
            forms.append(None)
            continue
        gpu, type, writable, *sizes = itertools.islice(words, 3 + 2 * rank)
        name = [*DTYPES, None][type]
        forms.append(Form(gpu, name, tuple(sizes[:rank]), tuple(sizes[rank:]), bool(writable)))
    return tuple(forms), aligned


def given(form: Form | None) -> Form:
    if form is None:
        raise TypeError("expected a NumPy array or a DLPack tensor, not None")
    return form


def type_name(dtype: object) -> str:
    """kernmill's name for a NumPy or PyTorch type. Anything else stays as it is spelled."""
    spelled = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
    return next((name for name, theirs in DTYPES.items() if theirs == spelled), spelled)


def place_name(gpu: int) -> str:
    return "the CPU" if gpu == CPU else f"GPU {gpu}"


def _as_numpy(array: Array) -> Array:
    """NumPy's own arrays stay as they are: through DLPack, NumPy 2.1 makes them read-only."""
    if isinstance(array, np.ndarray):
        return np.asarray(array)
    return np.from_dlpack(array.detach() if hasattr(array, "detach") else array)


class Library:
    """NumPy, which also serves for any library but PyTorch."""

    def __init__(self) -> None:
        self.threads: Callable[[], int] = int  # 0, which is OpenMP's count

    def maker(self, gpu: int, type: str, shape: Sizes, strides: Sizes) -> Callable[[], Array]:
        """What makes new arrays of this form, whose strides are dense in some order."""
        if gpu != CPU or not hasattr(np, DTYPES[type]):
            raise ValueError(
                f"only PyTorch can make a {DTYPES[type]} array on {place_name(gpu)}: "
                "pass out=, and inputs whose innermost stride is 1"
            )
        dtype = np.dtype(DTYPES[type])
        byte_strides = tuple(stride * dtype.itemsize for stride in strides)
        return lambda: np.ndarray(shape, dtype, None, 0, byte_strides)

    def copy(self, source: Array, target: Array) -> None:
        _as_numpy(target)[...] = _as_numpy(source)

    def plain_copy(self, array: Array) -> Array:
        """Aligned, in the machine's byte order, and with nothing put off."""
        is_numpy = isinstance(array, np.ndarray)
        return np.array(array, array.dtype.newbyteorder("=")) if is_numpy else array

    def mark_changed(self, array: Array) -> None:
        pass


class Torch(Library):
    def __init__(self) -> None:
        self.torch = sys.modules["torch"]
        self.threads = self.torch.get_num_threads
        if not hasattr(self.torch.Tensor, "__dlpack_c_exchange_api__"):
            raise RuntimeError(f"kernmill needs PyTorch 2.11, not {self.torch.__version__}")

    def maker(self, gpu: int, type: str, shape: Sizes, strides: Sizes) -> Callable[[], Array]:
        device = self.torch.device("cpu" if gpu == CPU else f"cuda:{gpu}")
        dtype = getattr(self.torch, DTYPES[type])
        return functools.partial(
            self.torch.empty_strided, shape, strides, dtype=dtype, device=device
        )

    def copy(self, source: Array, target: Array) -> None:
        if isinstance(source, np.ndarray) or isinstance(target, np.ndarray):
            super().copy(source, target)  # PyTorch has no negative strides
        else:
            self._tensor(target).copy_(self._tensor(source))

    def plain_copy(self, array: Array) -> Array:
        is_freed = not array.data_ptr() and not array._is_zerotensor()  # PyTorch would crash
        return array if is_freed else array.detach().clone()

    def mark_changed(self, array: Array) -> None:
        """So that autograd refuses to use the old values that it may have saved."""
        self.torch.autograd.graph.increment_version(array)

    def _tensor(self, array: Array) -> Array:
        is_tensor = isinstance(array, self.torch.Tensor)
        return array.detach() if is_tensor else self.torch.from_dlpack(array)


_one_of = functools.cache(lambda library: library())


def _find_library(kind: type) -> Library:
    torch = sys.modules.get("torch")
    library: Library = _one_of(Torch if torch and issubclass(kind, torch.Tensor) else Library)
    return library


library_of: Callable[[type], Library] = functools.cache(_find_library)
