"""How every numba kernel is compiled: cached on disk, and free of the GIL so that threads run it in parallel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    return cast(F, numba.njit(function, cache=True, nogil=True, error_model="numpy"))


def vectorised(function: F) -> F:
    """Like `compiled`, but sums may be reordered, so that loops use SIMD. NaN and infinity keep their meaning."""
    flags = {"reassoc", "contract", "arcp", "nsz"}
    return cast(F, numba.njit(function, cache=True, nogil=True, error_model="numpy", fastmath=flags))


def inlined(function: F) -> F:
    """A small piece of a kernel."""
    return cast(F, numba.njit(function, inline="always", error_model="numpy"))
