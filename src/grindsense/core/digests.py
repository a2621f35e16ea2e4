"""Digests that tell whether two inputs, or two installations, are the same."""

import json
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
from xxhash import xxh3_128

from grindsense.core.frozen import Frozen


def digest(parts: Iterable[object]) -> str:
    """128 bits of arrays, `Frozen` objects, and plain values whose `repr` holds all of them."""
    state = xxh3_128()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype.str}{part.shape}".encode())
            # The rows of a slice of channels x samples are contiguous, though the slice is not.
            for block in part if part.ndim > 1 and not part.flags.c_contiguous else [part]:
                state.update(np.ascontiguousarray(block).reshape(-1).view(np.uint8).data)
        elif isinstance(part, Frozen):
            state.update(json.dumps(part.model_dump(), default=lambda array: digest([array])).encode())
        else:
            state.update(f"{part!r}\0".encode())
    return state.hexdigest()


@cache
def package_digest() -> str:
    """All of grindsense's source, so that no way of importing a module can hide a change to it."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    return digest(file.read_text("utf-8") for file in files)


def code_digest() -> str:
    """What computed numbers depend on, beside their inputs."""
    return digest([package_digest(), np.__version__, metadata.version("numba")])
