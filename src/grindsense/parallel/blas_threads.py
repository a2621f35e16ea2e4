"""NumPy, SciPy and torch each bring a pool of threads. On small matrices, or inside folds, they only get in the way."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

_READ_ON_LOADING = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS")

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the first thread in sets it and the last one out lifts it."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_limited())
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@contextmanager
def _limited() -> Iterator[None]:
    """A library that is loaded meanwhile starts with one thread, and afterwards gets as many as the others have."""
    loaded, torch = _libraries(len(sys.modules)), sys.modules.get("torch")
    usual = max((library.num_threads for library in loaded.lib_controllers), default=os.cpu_count() or 1)
    torch_usual = torch.get_num_threads() if torch else usual
    environment = {name: os.environ.get(name) for name in _READ_ON_LOADING}
    with loaded.limit(limits=1):
        os.environ.update(dict.fromkeys(environment, "1"))
        if torch:
            torch.set_num_threads(1)
        yield
        for name, value in environment.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})
        known = {library.filepath for library in loaded.lib_controllers}
        for library in _libraries(len(sys.modules)).lib_controllers:
            if library.filepath not in known:
                library.set_num_threads(usual)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(torch_usual)


@lru_cache(maxsize=1)
def _libraries(imported_modules: int) -> Any:
    """The search takes milliseconds, and finds nothing new until a module has been imported."""
    return ThreadpoolController().select(user_api="blas")
