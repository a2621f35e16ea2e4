"""Kernels: functions that numba compiles. They release the GIL, so threads run them in parallel."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

from grindsense.parallel.kernel_cache import KernelFolder
from grindsense.parallel.linking import argument_types, link
from grindsense.parallel.numba_start import without_compiler
from grindsense.parallel.side_by_side import compile_all

F = TypeVar("F", bound=Callable[..., Any])

ENTRIES: list["Kernel"] = []
"""The kernels of the imported modules whose types are declared, so that they can be compiled before they are called."""

_opening = threading.RLock()


def compiled(function: F) -> F:
    return cast(F, Kernel(function, fastmath=()))


def vectorised(function: F) -> F:
    """Like `compiled`, but sums may be reordered, so that loops use SIMD. NaN and infinity keep their meaning."""
    return cast(F, Kernel(function, fastmath=("reassoc", "contract", "arcp", "nsz")))


def inlined(function: F) -> F:
    """A small piece of a kernel."""
    return cast(F, numba.njit(function, inline="always", error_model="numpy"))


def entry(arguments: str, *, usual: bool = False) -> Callable[[F], F]:
    """Declare the types that Python calls a kernel with, in the notation of `argument_types`.

    Most runs that import a `usual` kernel call it, so a first run compiles those together.
    """

    def declare(function: F) -> F:
        kernel = cast(Kernel, function)
        kernel.declared, kernel.is_usual = arguments, usual
        ENTRIES.append(kernel)
        return function

    return declare


def branch(arguments: str, returns: str = "") -> Callable[[F], F]:
    """A large piece of a kernel that is compiled apart from it, and only by the runs that `prepare` it.

    It cannot raise: on an error it returns zeros.
    """

    def declare(function: F) -> F:
        kernel = cast(F, Branch(function, returns))
        entry(arguments)(kernel)
        return kernel

    return declare


def expect(*functions: Callable[..., Any]) -> None:
    """This run is likely to call these kernels, so they count as usual. Nothing is loaded yet."""
    for function in functions:
        cast(Kernel, function).is_usual = True


def prepare(*functions: Callable[..., Any]) -> None:
    """Have these kernels ready. Those that have to be compiled are compiled together, and the usual ones with them."""
    kernels = cast(list[Kernel], [function for function in functions if not cast(Kernel, function).is_ready])
    if not kernels:
        return
    with _opening:
        if not all(kernel.is_at_hand() for kernel in kernels):
            wanted = dict.fromkeys([*kernels, *(kernel for kernel in ENTRIES if kernel.is_usual)])
            compile_all([kernel for kernel in wanted if not kernel.is_at_hand()])
        for kernel in kernels:
            kernel.load()


class Kernel:
    """A function that is compiled, or loaded from disk, when it is first called.

    Only a call from Python uses the disk. A call from another kernel becomes part of that kernel's machine code.
    """

    __name__: str
    declared: str | None = None
    is_usual = is_ready = False

    def __init__(self, function: Callable[..., Any], fastmath: tuple[str, ...]) -> None:
        update_wrapper(self, function)
        self.py_func, self.fastmath = function, fastmath
        self._options = {"error_model": "numpy", "fastmath": set(fastmath) or False}
        self._dispatcher: Any = None
        self._sealed_signatures = 0
        self._offer_to_kernels()

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if not self.is_ready:
            prepare(self)
        try:
            result = self._dispatcher(*arguments, **keywords)
        except OSError:
            # Kernels touch no files, so this is numba's cache: a full disk, or a folder that has gone.
            self._dispatcher, self._folder = self.uncached, None
            return self.uncached(*arguments, **keywords)
        if (signatures := len(self._dispatcher.overloads)) != self._sealed_signatures:
            self._sealed_signatures = signatures
            self._seal()
        return result

    @property
    def signatures(self) -> list[Any]:
        """The types that it has machine code for. Each costs a compilation."""
        return list(self._dispatcher.signatures) if self._dispatcher else []

    @cached_property
    def uncached(self) -> Any:
        return self._jit(cache=False)

    @property
    def size(self) -> int:
        """A rough measure of its time to compile: its code, with that of the kernels that it names."""
        code = self.py_func.__code__
        named = (self.py_func.__globals__.get(name) for name in code.co_names)
        return len(code.co_code) + sum(part.size for part in named if type(part) is Kernel)

    def is_at_hand(self) -> bool:
        """Whether it is loaded, or can be."""
        return self.is_ready or self.is_stored()

    def is_stored(self) -> bool:
        return self._folder is not None and self._folder.is_sealed()

    def can_be_stored(self) -> bool:
        with suppress(OSError):
            if self._folder:
                self._folder.open()
                return True
        return False

    def load(self) -> None:
        """Get the machine code for the declared types: from disk, or else by compiling it and storing it there."""
        with _opening:
            if self.is_ready:
                return
            try:
                if self._folder:
                    self._folder.open()
                    with self._folder.given_to_numba(), without_compiler():
                        self._dispatcher = self._jit(cache=True)
            except (OSError, RuntimeError):
                # No folder can be written, so every run compiles.
                self._folder = None
            self._dispatcher = self._dispatcher or self.uncached
            self._seal()
            self.is_ready = True

    @cached_property
    def _folder(self) -> KernelFolder | None:
        try:
            return KernelFolder(self)
        except (OSError, RuntimeError):
            # There is no home to find a folder in.
            return None

    def _seal(self) -> None:
        if self._folder:
            with suppress(OSError):
                self._folder.seal()

    def _jit(self, *, cache: bool) -> Any:
        dispatcher = numba.njit(self.py_func, nogil=True, cache=cache, no_cfunc_wrapper=True, **self._options)
        if self.declared is not None:
            dispatcher.compile(argument_types(self.declared))
        return dispatcher

    def _offer_to_kernels(self) -> None:
        # Unlike a jitted function, an overload gets no wrapper for Python, and no further copy for a constant argument.
        overload(self, jit_options=self._options, strict=False)(lambda *types: self.py_func)


class Branch(Kernel):
    """A kernel that other kernels call by its address."""

    declared: str

    def __init__(self, function: Callable[..., Any], returns: str) -> None:
        self.returns = returns
        super().__init__(function, fastmath=())

    def _jit(self, *, cache: bool) -> Any:
        function = numba.cfunc(self._signature(), cache=cache, **self._options)(self.py_func)
        self._address.value = function.address
        return function

    def _offer_to_kernels(self) -> None:
        self._address = link(self, self._signature)

    def _signature(self) -> Any:
        results = argument_types(self.returns)
        result = numba.types.Tuple(results) if len(results) > 1 else results[0] if results else numba.void
        return result(*argument_types(self.declared))
