"""Several stations in one process. Each has its own thread, so that none can hold up or stop another."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from grindsense.core.errors import GrindsenseError, counted, listing, no_such
from grindsense.live.freshness import Freshness
from grindsense.live.outputs.board import Board, Facts
from grindsense.live.sources.feed import TICK_S, log
from grindsense.live.station import Station
from grindsense.live.tools import Change

_RETRY_S = 30.0
_MOST_STEPS_HZ, _LONGEST_STEP_S = 100, 0.5
"""A step costs about as much for five windows as for one, so the stations of a large site take fewer, longer steps."""


@dataclass(frozen=True)
class Plan:
    """How to `open` a station. One without a `name` is watched alone, and its fault is the command's."""

    name: str
    source: str
    open: Callable[[], Station]


class Site:
    """A station that fails is opened again, while any other runs, unless it would repeat its estimates."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self.stop = threading.Event()
        self._plans = plans
        self._stations: dict[str, Station] = {}
        self._boards: dict[str, Board] = {}
        self._faults: dict[str, str] = {}
        self._fatal: Exception | None = None
        for plan in plans:
            self._open(plan)
            if self._fatal:
                raise self._fatal

    @property
    def boards(self) -> list[Board]:
        return list(self._boards.values())

    def request(self, change: Change) -> Future[None]:
        if (station := self._stations.get(change.station)) is None:
            raise no_such("the site", "running station", change.station, self._stations.copy())
        return station.request(change)

    def run(self) -> None:
        """Until no station is running, or `stop` is set."""
        threads = [threading.Thread(target=self._keep, args=(plan,), daemon=True) for plan in self._plans]
        for thread in threads:
            thread.start()
        while self._stations and not self.stop.wait(TICK_S):
            pass
        self.stop.set()
        for thread in threads:
            thread.join()
        if self._fatal:
            raise self._fatal
        if self._faults:
            stations = counted(len(self._faults), "station")
            raise GrindsenseError(f"{stations} failed: {listing(self._faults)}. See above for why.")

    def _keep(self, plan: Plan) -> None:
        step_s = min(len(self._plans) / _MOST_STEPS_HZ, _LONGEST_STEP_S)
        while True:
            if station := self._stations.get(plan.name):
                try:
                    station.run(self.stop, step_s if step_s >= TICK_S else 0)
                except Exception as fault:
                    self._fail(plan, fault)
                else:
                    self._faults.pop(plan.name, None)
                    return
                finally:
                    del self._stations[plan.name]
                if not station.can_resume:
                    return
            if self.stop.wait(_RETRY_S):
                return
            self._open(plan)

    def _open(self, plan: Plan) -> None:
        try:
            station = plan.open()
        except Exception as fault:
            self._boards.setdefault(plan.name, Board(plan.name, plan.source, Facts(), Freshness(), {}))
            self._fail(plan, fault)
        else:
            self._stations[plan.name], self._boards[plan.name] = station, station.board

    def _fail(self, plan: Plan, fault: Exception) -> None:
        is_foreseen = isinstance(fault, GrindsenseError | OSError)
        why = str(fault) if is_foreseen else repr(fault)
        self._boards[plan.name].end("failed", why)
        # With standard output closed, no station has anywhere to write.
        if not plan.name or isinstance(fault, BrokenPipeError):
            self._fatal = fault
            self.stop.set()
        elif why != self._faults.get(plan.name):
            log.warning(f"error: {plan.name}: {why}", exc_info=None if is_foreseen else fault)
            self._faults[plan.name] = why
