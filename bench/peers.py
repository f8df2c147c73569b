"""The libraries that kernmill is timed against."""

import functools
import importlib
import math
import sys
from contextlib import ExitStack
from typing import Any

from cases import Case, Peer, Timer, UnsupportedError

PEERS = {
    "onednn": ("onednn_peer", "OneDnn"),
    "xnnpack": ("xnnpack_peer", "Xnnpack"),
    "pytorch": ("torch_peer", "PyTorch"),
    "clblast": ("clblast_peer", "ClBlast"),
}
MAIN_PEERS = {"c": "onednn", "hip": "pytorch", "opencl": "clblast"}


@functools.cache
def open_peer(name: str, threads: int, milliseconds: float) -> Any:
    module, kind = PEERS[name]
    try:
        peer = getattr(importlib.import_module(module), kind)(threads, milliseconds)
    except (ImportError, OSError) as error:
        sys.exit(f"cannot load {name}, see bench/README.md: {error}")
    print(f"# {peer.description}", flush=True)
    return peer


def attempt(peer: Peer, case: Case, cleanup: ExitStack) -> Timer:
    """A timer that gives NaN, and says why, where the peer cannot run the case."""
    prepared: list[Timer] = []

    def measure() -> float:
        try:
            prepared[:] = prepared or [peer.prepare(case, cleanup)]
            return prepared[0]()
        except UnsupportedError as error:
            print(f"# no peer for {case.name} {case.label}: {error}", file=sys.stderr)
            return math.nan

    return measure
