"""Running the jobs of `each` on a Dask cluster."""

import pickle
import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from grindsense.core.digests import package_digest
from grindsense.core.errors import GrindsenseError, optional
from grindsense.parallel.parcels import SAME_CODE, Common, Shipment, run_parcel
from grindsense.parallel.threads import JOBS_AHEAD, remote_map

_POLL_S = 1.0


@contextmanager
def cluster(address: str, *, timeout_s: float = 30) -> Iterator[None]:
    """Inside this block, reading, features, folds and `predict` run on the workers of the Dask scheduler at `address`.

    `timeout_s` is how long to wait for the scheduler to answer, and for a worker whenever there is none.
    """
    distributed = optional("distributed", extra="cluster", purpose="--cluster")
    unreachable = f'no Dask scheduler answers at "{address}". Give the address that `dask scheduler` printed.'
    # With no address, Dask would start a cluster of its own.
    if not address:
        raise GrindsenseError(unreachable)
    try:
        client = distributed.Client(address, timeout=timeout_s, set_as_default=False, name="grindsense")
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise GrindsenseError(unreachable) from error
    with client:
        workers = _Workers(client, address, timeout_s)
        workers.check_code()
        token = remote_map.set(workers.map)
        try:
            yield
        finally:
            remote_map.reset(token)


class _Workers:
    def __init__(self, client: Any, address: str, timeout_s: float) -> None:
        self._client, self._address, self._timeout_s = client, address, timeout_s
        self._threads: dict[str, int] = {}
        self._counted_at = -_POLL_S

    def check_code(self) -> None:
        # A nested function is sent whole, so it also runs where grindsense is missing.
        def installed() -> tuple[str, str]:
            try:
                from grindsense.core.digests import package_digest
                from grindsense.core.version import __version__
            except ImportError:
                return "no usable grindsense", ""
            return f"another grindsense, a build of {__version__}", package_digest()

        with self._connected():
            self._count()
            found = {
                f"the worker at {name}": build for name, build in self._client.run(installed, on_error="ignore").items()
            }
            found[f"the scheduler at {self._address}"] = self._client.run_on_scheduler(installed)
        for machine, (what, code) in found.items():
            if code != package_digest():
                raise GrindsenseError(f"{machine} has {what}. {SAME_CODE}")

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Generator[Any, None, None]:
        """Dask runs a lost job again. The shared part is a job too, since scattered data would die with its workers."""
        shipment = Shipment(function, items)
        started: deque[tuple[Any, str]] = deque()
        common = self._submit(_as_it_is, shipment.common)
        try:
            for item in items:
                # Left to itself, Dask would queue all jobs on the one worker that has the shared part.
                worker = self._least_busy(Counter(name for future, name in started if not future.done()))
                future = self._submit(run_parcel, common, shipment.parcel(item), workers=[worker])
                started.append((future, worker))
                if len(started) >= JOBS_AHEAD * sum(self._threads.values()):
                    yield pickle.loads(self._reply(started.popleft()[0]))
            while started:
                yield pickle.loads(self._reply(started.popleft()[0]))
        finally:
            for future in (common, *(future for future, _ in started)):
                future.release()

    def _submit(self, function: Callable[..., Any], *arguments: Any, workers: list[str] | None = None) -> Any:
        if self._client.status != "running":
            raise self._lost()
        with self._connected(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(
                function, *arguments, pure=False, workers=workers, allow_other_workers=workers is not None
            )

    def _least_busy(self, jobs: Counter[str]) -> str:
        with self._connected():
            self._count()
        return min(self._threads, key=lambda name: (jobs[name] + 1) / self._threads[name])

    def _reply(self, future: Any) -> bytes:
        from distributed import KilledWorker

        fetch_s = self._timeout_s
        with self._connected():
            while future.status != "error":
                with suppress(TimeoutError):
                    if future.exception(timeout=_POLL_S) is None:
                        # A finished result may be lost with its worker, or may only be large.
                        fetch_s *= 2
                        reply: bytes = future.result(timeout=fetch_s)
                        return reply
                self._count()
        error = future.exception()
        if isinstance(error, KilledWorker):
            raise GrindsenseError(
                f"{error.allowed_failures + 1} workers died on one job, the last at {error.last_worker.address}. "
                "See their logs, and give each thread more memory."
            ) from error
        raise error

    def _count(self) -> None:
        """Learn which workers there are, and wait for one if there is none."""
        asked_at = time.monotonic()
        if asked_at < self._counted_at + _POLL_S:
            return
        while not (threads := self._client.nthreads()):
            if time.monotonic() > asked_at + self._timeout_s:
                raise GrindsenseError(
                    f"the cluster at {self._address} has no workers. Start some with: dask worker {self._address}"
                )
            time.sleep(_POLL_S / 10)
        self._threads, self._counted_at = threads, time.monotonic()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # A client that has given up on its scheduler fails in all sorts of ways.
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                raise self._lost() from error
            raise

    def _lost(self) -> GrindsenseError:
        return GrindsenseError(f"the scheduler at {self._address} has gone. Start it, and run this again.")


def _as_it_is(common: Common) -> Common:
    return common
