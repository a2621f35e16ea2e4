"""Before numba loads a kernel, it imports SciPy's BLAS to see whether there is one. No kernel of ours uses it."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_BLAS = "scipy.linalg.cython_blas"

_may_hide = False


def runs_only_our_kernels() -> None:
    """Say that no other code in this process needs numba to find BLAS."""
    global _may_hide
    _may_hide = True


@contextmanager
def blas_hidden() -> Iterator[None]:
    """Python fails an import whose entry in `sys.modules` is None. Another thread might need it meanwhile."""
    if not _may_hide or _BLAS in sys.modules or threading.active_count() > 1:
        yield
        return
    sys.modules[_BLAS] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[_BLAS]
