from ._arrays import Array, Sizes

version: str

def names(query: str, /) -> list[str]: ...
def open_device(gpu: int, threads: int, /) -> object: ...
def create_plan(
    device: object,
    query: str,
    problem: str,
    specialize: int,
    tuning: str | None,
    aligned: bool,
    will_pack: bool,
    /,
) -> object: ...
def describe_plan(
    plan: object, /
) -> tuple[str, str, int, list[tuple[str, str, str, str, Sizes, Sizes]]]: ...
def prepare_plan(plan: object, /) -> None: ...
def pack_plan(plan: object, weights: Array, /) -> None: ...

# Queues the work where the first array's library tells its stream, and else runs it to the end.
def run_plan(plan: object, arrays: list[Array], /) -> None: ...

# The arrays apart from their contents and addresses, as `_arrays.read_forms` reads it.
# Raises BufferError for an array that kernels cannot read as it is.
def fingerprint(arrays: list[Array], /) -> bytes: ...
