"""Before numba loads a stored kernel, it imports all that it would need to compile one, and SciPy's BLAS with it."""

from collections.abc import Iterator
from contextlib import contextmanager

from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys


@contextmanager
def without_compiler() -> Iterator[None]:
    """For loading one kernel, which needs only numba's runtime.

    The cache is the first to ask for the compiler. If it then has nothing, the compilation asks again, and gets it.
    """
    context = cpu_target.target_context

    def start_runtime() -> None:
        del context.refresh
        rtsys.initialize(context)

    with global_compiler_lock:
        context.refresh = start_runtime
        try:
            yield
        finally:
            vars(context).pop("refresh", None)
