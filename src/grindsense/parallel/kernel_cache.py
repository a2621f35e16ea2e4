"""The folders in which numba's cache keeps compiled kernels between runs.

numba watches only a kernel's file, so it would run stale code after a change to a function or constant in another one.
It also trusts whatever it reads. So each kernel gets a folder that is named by all that goes into its machine code, and
a seal with a digest of the folder's files. A folder whose seal does not match is emptied.
"""

import inspect
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import EnumMeta
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from platformdirs import user_cache_path

from grindsense.core.digests import digest

_NAME_DIGITS = 12


class KernelFolder:
    """One version of one kernel of one installation, below `NUMBA_CACHE_DIR` or the user's cache folder."""

    def __init__(self, kernel: Any) -> None:
        root = Path(numba.config.CACHE_DIR or user_cache_path("grindsense")).absolute() / "kernels"
        source = inspect.getfile(kernel.py_func)
        self._name = f"{kernel.__name__}-{digest([sys.prefix, source])[:_NAME_DIGITS]}"
        version = digest([numba.__version__, np.__version__, *_ingredients(kernel, set())])
        self.path = root / f"{self._name}-{version[:_NAME_DIGITS]}"
        self._seal = self.path / "seal"

    def open(self) -> bool:
        """Whether the folder holds sound machine code. If not, it is emptied, and the kernel's other versions go."""
        if self._seal.is_file() and self._seal.read_bytes() == self._digest():
            # This fails if numba could not write here, in which case it would choose a folder that has no seal.
            self._seal.touch()
            return True
        for version in self.path.parent.glob(f"{self._name}-*"):
            shutil.rmtree(version, ignore_errors=True)
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._seal.write_bytes(b"")
        return False

    def seal(self) -> None:
        """Vouch for what numba has just written."""
        if self._seal.read_bytes() != (current := self._digest()):
            self._seal.write_bytes(current)

    @contextmanager
    def given_to_numba(self) -> Iterator[None]:
        """numba reads these settings when it wraps a function, so the program's other functions keep theirs."""
        config = numba.config
        before = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = str(self.path), "UserProvidedCacheLocator"
        try:
            yield
        finally:
            config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = before

    def _digest(self) -> bytes:
        files = sorted(self.path.glob("*/*.nb[ic]"))
        return digest(part for file in files for part in (file.name, np.fromfile(file, np.uint8))).encode()


def _ingredients(value: Any, seen: set[int]) -> Iterator[object]:
    """All that a kernel's machine code is made from: its code, and every function and constant that this names.

    These are the loaded objects and not their files, which may have changed since, and which hold much else.
    """
    if isinstance(function := getattr(value, "py_func", None), FunctionType):
        yield function.__module__, function.__qualname__, getattr(value, "fastmath", ())
        if id(function) not in seen:
            seen.add(id(function))
            names = sorted(_names(function.__code__))
            used = _named(function.__globals__, names)
            used += [part for module in used if _is_ours(module, function) for part in _named(vars(module), names)]
            for part in (function.__code__, function.__defaults__, *function.__annotations__.values(), *used):
                yield from _ingredients(part, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from _ingredients(value.co_consts, seen)
    elif isinstance(value, FunctionType):
        # An extension of numba, such as a SIMD operation. Its whole file says how it compiles.
        if id(value.__globals__) not in seen:
            seen.add(id(value.__globals__))
            yield Path(inspect.getfile(value)).read_bytes()
        yield value.__qualname__
    elif isinstance(value, tuple):
        yield len(value)
        for part in value:
            yield from _ingredients(part, seen)
    elif isinstance(value, EnumMeta):
        yield list(value)
    elif isinstance(value, type):
        yield value, getattr(value, "_fields", ())
    elif isinstance(value, frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, int | float | complex | str | bytes | np.generic | np.ndarray | None):
        yield value
    else:
        yield getattr(value, "__name__", type(value).__name__)


def _names(code: CodeType) -> set[str]:
    """The globals and attributes that the code names, with those of its inner functions."""
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _named(namespace: dict[str, Any], names: list[str]) -> list[Any]:
    return [namespace[name] for name in names if name in namespace]


def _is_ours(value: object, function: FunctionType) -> bool:
    """Whether `value` is a module of the function's package."""
    return isinstance(value, ModuleType) and value.__name__.partition(".")[0] == function.__module__.partition(".")[0]
