"""Spreading work over cores. Only the outermost level spreads, so threads never oversubscribe."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from threadpoolctl import threadpool_limits

from grindsense.core.progress import progress

T = TypeVar("T")
R = TypeVar("R")

_thread = threading.local()


def cores() -> int:
    """How many threads the caller may use: one inside a worker, else `GRINDSENSE_THREADS` or every core."""
    if getattr(_thread, "is_worker", False):
        return 1
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = os.environ.get("GRINDSENSE_THREADS", "")
    return max(1, int(wanted)) if wanted.isdigit() else available


def become_worker() -> None:
    _thread.is_worker = True


@contextmanager
def _pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(workers, initializer=become_worker)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def thread_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`function` of each item, in order. For the tiles of one computation."""
    todo = list(items)
    workers = min(cores(), len(todo))
    if workers <= 1:
        return [function(item) for item in todo]
    with _pool(workers) as pool:
        return list(pool.map(function, todo))


def each(function: Callable[[T], R], items: Iterable[T], label: str) -> list[R]:
    """Like `thread_map`, for whole jobs such as files and folds: with a progress bar, and one BLAS thread a job."""
    todo = list(items)
    if len(todo) <= 1 or getattr(_thread, "is_worker", False):
        return [function(item) for item in todo]
    with threadpool_limits(1), _pool(min(cores(), len(todo))) as pool:
        return list(progress(pool.map(function, todo), label, len(todo)))
