"""Kernels: functions that numba compiles. They release the GIL, so threads run them in parallel."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numba
from numba.extending import typeof_impl

from grindsense.parallel.kernel_cache import KernelFolder

F = TypeVar("F", bound=Callable[..., Any])

_opening = threading.Lock()


def compiled(function: F) -> F:
    return cast(F, Kernel(function, fastmath=()))


def vectorised(function: F) -> F:
    """Like `compiled`, but sums may be reordered, so that loops use SIMD. NaN and infinity keep their meaning."""
    return cast(F, Kernel(function, fastmath=("reassoc", "contract", "arcp", "nsz")))


def inlined(function: F) -> F:
    """A small piece of a kernel."""
    return cast(F, numba.njit(function, inline="always", error_model="numpy"))


class Kernel:
    """A function that is compiled, or loaded from disk, when it is first called.

    Only a call from Python uses the disk. A call from another kernel becomes part of that kernel's machine code.
    """

    def __init__(self, function: Callable[..., Any], fastmath: tuple[str, ...]) -> None:
        update_wrapper(self, function)
        self.py_func, self.fastmath = function, fastmath
        self._dispatcher: Any = None
        self._folder: KernelFolder | None = None
        self._sealed_signatures = 0

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        dispatcher = self._dispatcher or self._open()
        try:
            result = dispatcher(*arguments, **keywords)
        except OSError:
            # Kernels touch no files, so this is numba's cache: a full disk, or a folder that has gone.
            self._dispatcher, self._folder = self.uncached, None
            return self.uncached(*arguments, **keywords)
        if (folder := self._folder) and (signatures := len(dispatcher.overloads)) != self._sealed_signatures:
            self._sealed_signatures = signatures
            with suppress(OSError):
                folder.seal()
        return result

    @property
    def signatures(self) -> list[Any]:
        """The types that Python has called it with. Each costs a compilation."""
        return list(self._dispatcher.signatures) if self._dispatcher else []

    @cached_property
    def uncached(self) -> Any:
        return self._jit(cache=False)

    def _open(self) -> Any:
        with _opening:
            if self._dispatcher is None:
                try:
                    folder = KernelFolder(self)
                    if not folder.open():
                        _note_compiling()
                    with folder.given_to_numba():
                        self._folder, self._dispatcher = folder, self._jit(cache=True)
                except (OSError, RuntimeError):
                    # No folder can be written, or there is no home to find one in, so every run compiles.
                    self._dispatcher = self.uncached
            return self._dispatcher

    def _jit(self, *, cache: bool) -> Any:
        fastmath = set(self.fastmath) or False
        return numba.njit(self.py_func, nogil=True, error_model="numpy", fastmath=fastmath, cache=cache)


typeof_impl.register(Kernel)(lambda kernel, context: numba.typeof(kernel.uncached))


@cache
def _note_compiling() -> None:
    logging.getLogger("grindsense").info("note: compiling for this processor. Later runs do not wait for this.")
