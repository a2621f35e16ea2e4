"""The folders in which numba's cache keeps compiled kernels between runs.

numba watches only a kernel's file, so it would run stale code after a change to a function or constant in another one.
It also trusts whatever it reads. So each kernel gets a folder that is named by all that goes into its machine code, and
a seal with a digest of the folder's files. A folder whose seal does not match is emptied.
"""

import atexit
import inspect
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import EnumMeta
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from llvmlite import binding
from platformdirs import user_cache_path

from grindsense.core.digests import digest

_NAME_DIGITS = 12
_SETTINGS = ("fastmath", "declared", "returns")


def cache_folder() -> Path:
    """Where all kernels are kept: below `NUMBA_CACHE_DIR`, or the user's cache folder."""
    return Path(numba.config.CACHE_DIR or user_cache_path("grindsense")).absolute() / "kernels"


class KernelFolder:
    """One version of one kernel, of one installation and for one kind of processor."""

    def __init__(self, kernel: Any) -> None:
        source = inspect.getfile(kernel.py_func)
        self._name = f"{kernel.__name__}-{digest([sys.prefix, source, *_processor()])[:_NAME_DIGITS]}"
        version = digest([numba.__version__, np.__version__, Path(source).read_bytes(), *_ingredients(kernel, set())])
        self.path = cache_folder() / f"{self._name}-{version[:_NAME_DIGITS]}"

    def is_sealed(self) -> bool:
        """Whether the folder holds sound machine code."""
        try:
            return self._seal.read_bytes() == self._digest()
        except OSError:
            return False

    def open(self) -> None:
        """Empty the folder unless it is sealed. The kernel's other versions then go too."""
        if self.is_sealed():
            if not os.access(self.path, os.W_OK):
                # numba only reads where it could write, and an image's folder may belong to another user.
                spare = Path(mkdtemp(prefix="grindsense-"))
                atexit.register(shutil.rmtree, spare, ignore_errors=True)
                for file in (self._seal, *self._files()):
                    copy = spare / file.relative_to(self.path)
                    copy.parent.mkdir(exist_ok=True)
                    shutil.copyfile(file, copy)
                self.path = spare
            return
        for version in self.path.parent.glob(f"{self._name}-*"):
            shutil.rmtree(version, ignore_errors=True)
        self.path.mkdir(mode=0o755, parents=True, exist_ok=True)
        self._seal.write_bytes(b"")

    def seal(self) -> None:
        """Vouch for what numba has just written."""
        if self._files() and self._seal.read_bytes() != (current := self._digest()):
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

    @property
    def _seal(self) -> Path:
        return self.path / "seal"

    def _files(self) -> list[Path]:
        return sorted(self.path.glob("*/*.nb[ic]"))

    def _digest(self) -> bytes:
        return digest(part for file in self._files() for part in (file.name, np.fromfile(file, np.uint8))).encode()


@cache
def _processor() -> tuple[str, str]:
    """What numba compiles for."""
    name, features = numba.config.CPU_NAME, numba.config.CPU_FEATURES
    with suppress(RuntimeError):
        features = binding.get_host_cpu_features().flatten() if features is None else features
    return name or binding.get_host_cpu_name(), features


def _ingredients(value: Any, seen: set[int]) -> Iterator[object]:
    """All that a kernel's machine code is made from: its code, and every function and constant that this names.

    These are the loaded objects and not their files, which may have changed since, and which hold much else.
    """
    if isinstance(function := getattr(value, "py_func", None), FunctionType):
        yield function.__module__, function.__qualname__, *(getattr(value, key, ()) for key in _SETTINGS)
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
