"""Compiling several kernels at once. numba compiles one at a time, so further processes help, through its cache."""

import gc
import logging
import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pkgutil import resolve_name
from queue import Empty, SimpleQueue
from typing import Any

import numba

from grindsense.parallel.progress import progress
from grindsense.parallel.threads import process_cores

_MOST_PROCESSES = 4
"""Each takes about 200 MB. With more, all would wait for the largest kernel."""

_KERNELS_PER_PROCESS = 2
"""A process takes as long to start as a kernel to compile."""


def compile_all(kernels: Sequence[Any]) -> None:
    """Load each kernel here, or have another process store it. What that fails at is compiled when it is called."""
    _note_compiling()
    # The largest go first, so that all processes end together.
    waiting = deque(sorted(kernels, key=lambda kernel: -kernel.size))
    count = min(process_cores(), _MOST_PROCESSES, len(kernels) // _KERNELS_PER_PROCESS) - 1
    compilers: list[_Compiler] = []
    finished: SimpleQueue[Any] = SimpleQueue()

    def steps() -> Iterator[Any]:
        for _ in kernels:
            if finished.empty() and (kernel := _next(waiting)):
                kernel.load()
                finished.put(kernel)
            yield _awaited(finished)

    try:
        with suppress(OSError):
            compilers.extend(_Compiler(waiting, finished) for _ in range(count if kernels[0].can_be_stored() else 0))
        for _ in progress(steps(), "Compiling", len(kernels), any_thread=True):
            pass
    finally:
        for compiler in compilers:
            compiler.stop()


class _Compiler:
    """A process that takes kernels from `waiting`, stores them, and puts them into `finished`."""

    def __init__(self, waiting: deque[Any], finished: SimpleQueue[Any]) -> None:
        paths = os.pathsep.join(map(str, sys.path))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            env=os.environ | {"PYTHONPATH": paths, "NUMBA_CACHE_DIR": numba.config.CACHE_DIR},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self._feeder = threading.Thread(target=self._feed, args=[waiting, finished], daemon=True)
        self._feeder.start()

    def stop(self) -> None:
        self._process.kill()
        self._feeder.join()

    def _feed(self, waiting: deque[Any], finished: SimpleQueue[Any]) -> None:
        with self._process as process:
            assert process.stdin
            assert process.stdout
            is_free = process.stdout.readline()
            while is_free and (kernel := _next(waiting)):
                is_free = b""
                with suppress(OSError):
                    process.stdin.write(f"{kernel.__module__}:{kernel.__name__}\n".encode())
                    is_free = process.stdout.readline()
                finished.put(kernel)


def serve() -> None:
    """Store the kernel that each line of the input names. An empty line of output asks for the next."""
    gc.set_threshold(300_000)
    print(flush=True)
    for name in sys.stdin:
        resolve_name(name.strip()).load()
        print(flush=True)


def _next(waiting: deque[Any]) -> Any:
    with suppress(IndexError):
        return waiting.popleft()


def _awaited(finished: SimpleQueue[Any]) -> Any:
    # Ctrl-C does not end a wait without a timeout.
    while True:
        with suppress(Empty):
            return finished.get(timeout=0.2)


@cache
def _note_compiling() -> None:
    logging.getLogger("grindsense").info("note: compiling for this processor. Later runs do not wait for this.")
