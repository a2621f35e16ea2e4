"""Spreading work over cores or a cluster. Only the outermost level spreads, so threads never oversubscribe."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from grindsense.parallel.blas_threads import one_blas_thread
from grindsense.parallel.progress import progress

T = TypeVar("T")
R = TypeVar("R")

JOBS_AHEAD = 8
"""For each thread, how many jobs may be under way or done before their results are taken."""

remote_map: ContextVar[Callable[[Callable[[Any], Any], Sequence[Any]], Generator[Any, None, None]] | None]
remote_map = ContextVar("remote_map", default=None)
"""How jobs reach the cluster, while one is in use."""

_most_threads: ContextVar[int] = ContextVar("most_threads", default=sys.maxsize)
_thread = threading.local()


def cores() -> int:
    """How many threads the caller may use: one inside a worker, else all of the process's."""
    return 1 if _is_worker() else process_cores()


def process_cores() -> int:
    """`GRINDSENSE_THREADS`, or else every core."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = os.environ.get("GRINDSENSE_THREADS", "")
    return max(1, min(int(wanted) if wanted.isdigit() else available, _most_threads.get()))


@contextmanager
def at_most_threads(count: int) -> Iterator[None]:
    """For jobs that each take much memory."""
    token = _most_threads.set(min(count, _most_threads.get()))
    try:
        yield
    finally:
        _most_threads.reset(token)


def become_worker() -> None:
    _thread.is_worker = True


def thread_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`function` of each item, in order. For the tiles of one computation."""
    todo = list(items)
    if len(todo) <= 1 or (workers := min(cores(), len(todo))) == 1:
        return [function(item) for item in todo]
    with _pool(workers) as pool:
        return list(pool.map(function, todo))


def thread_stream(function: Callable[[T], R], items: Iterable[T], most: int) -> Generator[R, None, None]:
    """`thread_map` on at most `most` threads, for items that do not all fit in memory. Close it to drop the rest."""
    workers = min(cores(), most)
    yield from _in_order(function, items, workers, 1) if workers > 1 else map(function, items)


def each(function: Callable[[T], R], items: Iterable[T], label: str) -> list[R]:
    """Like `thread_map`, for whole jobs such as files and folds: with a progress bar, and one BLAS thread a job.

    On a cluster, a module's function, or a `partial` of one, runs on copies of its arguments. Only its result comes
    back. A closure always runs here, so it may write into its surroundings.
    """
    todo = list(items)
    return list(each_in_turn(function, todo, label, ahead=len(todo)))


def each_in_turn(
    function: Callable[[T], R], items: Sequence[T], label: str, *, ahead: int = JOBS_AHEAD
) -> Generator[R, None, None]:
    """`each`, one result at a time, so that only a few are ever held. Close it to drop the jobs that are left."""
    if len(items) <= 1 or _is_worker():
        yield from map(function, items)
        return
    remote = remote_map.get()
    results = remote(function, items) if remote and not _is_closure(function) else _on_threads(function, items, ahead)
    with closing(results):
        yield from progress(results, label, len(items))


def _on_threads(function: Callable[[T], R], items: Sequence[T], ahead: int) -> Generator[R, None, None]:
    with one_blas_thread():
        yield from _in_order(function, items, min(cores(), len(items)), ahead)


def _in_order(function: Callable[[T], R], items: Iterable[T], workers: int, ahead: int) -> Generator[R, None, None]:
    started: deque[Future[R]] = deque()
    with _pool(workers) as pool:
        for item in items:
            started.append(pool.submit(function, item))
            if len(started) > ahead * workers:
                yield _result(started.popleft())
        while started:
            yield _result(started.popleft())


def _result(future: Future[R]) -> R:
    # Ctrl-C does not end a wait without a timeout: not on Windows, nor under the signal handler of Polars.
    while not future.done():
        wait([future], timeout=0.2)
    return future.result()


@contextmanager
def _pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    pool, waits = ThreadPoolExecutor(workers, initializer=become_worker), True
    try:
        yield pool
    except (KeyboardInterrupt, GeneratorExit):
        waits = False
        raise
    finally:
        pool.shutdown(waits, cancel_futures=True)


def _is_worker() -> bool:
    return getattr(_thread, "is_worker", False)


def _is_closure(function: Callable[..., object]) -> bool:
    if isinstance(function, partial):
        return _is_closure(function.func)
    return "<" in getattr(function, "__qualname__", "")
