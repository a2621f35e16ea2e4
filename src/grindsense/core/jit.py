"""How every numba kernel is compiled: cached on disk, and free of the GIL so that threads run it in parallel."""

import hashlib
import logging
import re
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.environment import Environment
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]


def compiled(function: F) -> F:
    return _cached(function, fastmath=False)


def vectorised(function: F) -> F:
    """Like `compiled`, but sums may be reordered, so that loops use SIMD. NaN and infinity keep their meaning."""
    return _cached(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


def inlined(function: F) -> F:
    """A small piece of a kernel."""
    return cast(F, numba.njit(function, inline="always", error_model="numpy"))


def prepare_runtime() -> None:
    """numba builds its runtime in every process. Another core can do that while this one imports."""
    threading.Thread(target=rtsys.initialize, args=[cpu_target.target_context], daemon=True).start()


def _cached(function: F, fastmath: object) -> F:
    kernel = numba.njit(function, nogil=True, error_model="numpy", fastmath=fastmath)
    kernel._cache = _Cache(function)
    return cast(F, kernel)


class _Entries(CompileResultCacheImpl):  # type: ignore[misc]
    def reduce(self, result: Any) -> tuple[Any, ...]:
        """Each helper's environment names its module, and loading would import it. Compiled code reads no globals."""
        *parts, environments = super().reduce(result)
        light = [Environment({"__name__": "builtins"}) for _ in environments]
        for stand_in, environment in zip(light, environments, strict=True):
            stand_in.consts[:], stand_in.env_name = environment.consts, environment.env_name
        return *parts, tuple(light)


class _Cache(FunctionCache):  # type: ignore[misc]
    """What `cache=True` gives, but safer and sooner. It rests on internals, so numba's version is bounded."""

    _impl_class = _Entries

    def __init__(self, function: Callable[..., Any]) -> None:
        # Most kernels are not called in a given run, so the search for a writable folder waits for the first call.
        self._unopened = [function]

    def load_overload(self, signature: object, context: object) -> Any:
        while self._unopened:
            self._open(self._unopened.pop())
        if not self._enabled:
            return None
        # numba would first import its whole compiler, and SciPy. Code that is already compiled needs only the runtime.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _open(self, function: Callable[..., Any]) -> None:
        try:
            super().__init__(function)
        except RuntimeError:
            # Neither the package's folder nor the user's can be written, so every run compiles.
            self.disable()
            return
        # numba watches only the kernel's own file, and would run stale code after a change to one that it calls.
        self._cache_file._source_stamp = source_digest(function.__module__)


@cache
def source_digest(module: str) -> str:
    """A digest of one of our modules and of all of ours that it imports."""
    source = _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py").read_text("utf-8")
    imported = []
    for home, names in re.findall(r"^from (grindsense\.[\w.]+) import (.*)", source, re.MULTILINE):
        is_package = _PACKAGE.joinpath(*home.split(".")[1:]).is_dir()
        imported += [f"{home}.{name}" for name in names.split(", ")] if is_package else [home]
    return hashlib.sha256("".join([source, *map(source_digest, imported)]).encode()).hexdigest()


@cache
def _say_why() -> None:
    logging.getLogger("grindsense").info("note: compiling for this processor. Later runs do not wait for this.")


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("grindsense"):
            _say_why()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
