"""Rows from a server that reports each variable by itself, and only when it changes."""

import math
from collections import deque
from typing import Any

import numpy as np

LAG_S, MOST_LAG_S = 1.0, 10.0
"""How long a report may take. Until then, a variable that has sent none is not known to be unchanged."""
_SAME_SCAN = 0.75
_FEWEST_REPORTS = 20

Scan = tuple[float, list[Any]]
"""A stamp in seconds, and each variable's value then, or None."""


class Scans:
    """Reports whose stamps are less than a `step_s` apart make one row, in which the other variables keep their values.

    Without a `step_s`, it is that of the variable which changes fastest. If it `fills`, the scans in which nothing
    changed get rows too, so that a machine at rest is still seen. Stamps count from 0, and never go back.
    """

    def __init__(self, count: int, step_s: float | None, *, fills: bool) -> None:
        self._count, self._step_s, self._fills = count, step_s, fills
        self._lag_s = LAG_S
        self._shift_s: float | None = None
        self._last_s = -math.inf
        self._rows: list[Scan] = []
        self._is_running: bool
        self._anchor: tuple[float, float]
        self._start()

    def interrupt(self) -> None:
        """The connection is lost. Nothing is known of the time until the next report."""
        self._release(math.inf)
        self._start()

    def add(self, place: int, stamp_s: float, value: Any, now_s: float, *, follows_loss: bool = False) -> None:
        """`now_s` is this machine's clock. `follows_loss` says that the server has dropped reports before this one."""
        if place not in self._newest:
            # A subscription begins with the value that a variable has had for who knows how long.
            self._held[place], self._newest[place] = value, -math.inf
            return
        self._shift_s = -stamp_s if self._shift_s is None else self._shift_s
        at_s = stamp_s + self._shift_s
        if at_s < self._last_s - MOST_LAG_S or (at_s <= self._last_s and not self._is_running):
            # The server's clock was set back.
            self._release(math.inf)
            at_s = self._last_s + 2 * MOST_LAG_S
            self._shift_s, self._is_running = at_s - stamp_s, False
        elif at_s <= self._last_s:
            self._held[place] = value
            self._lag_s = max(self._lag_s, min(2 * (self._server_time(now_s) - at_s), MOST_LAG_S))
            return
        if follows_loss and self._step_s and -math.inf < self._newest[place] < at_s - 1.5 * self._step_s:
            self._waiting.append((max(self._newest[place], self._last_s) + self._step_s, place, None))
        self._waiting.append((at_s, place, value))
        self._newest[place], self._anchor = at_s, max(self._anchor, (at_s, now_s))

    def take(self, now_s: float) -> list[Scan]:
        """The rows that are complete, given that the server was there at `now_s`."""
        until_s = self._server_time(now_s) - self._lag_s
        all_reported_s = min(self._newest.get(place, -math.inf) for place in range(self._count))
        self._release(max(until_s, all_reported_s))
        if self._step_s and self._is_running and not self._waiting:
            self._fill(self._last_s + self._step_s * math.floor((until_s - self._last_s) / self._step_s))
        rows, self._rows = self._rows, []
        return rows

    def _start(self) -> None:
        self._held: list[Any] = [None] * self._count
        self._newest: dict[int, float] = {}
        self._waiting: list[tuple[float, int, Any]] = []
        self._anchor = -math.inf, 0.0
        self._is_running = False

    def _server_time(self, now_s: float) -> float:
        return self._anchor[0] + now_s - self._anchor[1]

    def _release(self, until_s: float) -> None:
        self._step_s = self._step_s or self._fastest_step()
        if self._step_s is None:
            return
        waiting = deque(sorted(self._waiting, key=lambda report: report[0]))
        while waiting and (end_s := waiting[0][0] + _SAME_SCAN * self._step_s) <= until_s:
            at_s, changed = waiting[0][0], set()
            self._fill(at_s)
            while waiting and waiting[0][0] < end_s and waiting[0][1] not in changed:
                _, place, value = waiting.popleft()
                self._held[place] = value
                changed.add(place)
            self._rows.append((at_s, self._held.copy()))
            self._last_s, self._is_running = at_s, True
        self._waiting = list(waiting)

    def _fill(self, before_s: float) -> None:
        """Rows of unchanged values. A span that is too long for a late report is a jump of the clock, and a gap."""
        if self._fills and self._is_running and self._step_s and 0 < before_s - self._last_s < 1.5 * MOST_LAG_S:
            steps = max(round((before_s - self._last_s) / self._step_s), 1)
            for at_s in np.linspace(self._last_s, before_s, steps + 1)[1:-1].tolist():
                self._rows.append((at_s, self._held.copy()))
                self._last_s = at_s

    def _fastest_step(self) -> float | None:
        """A value may stay the same for some scans, so only the shortest steps count."""
        usual = []
        for place in range(self._count):
            steps = np.diff(sorted({at_s for at_s, reporter, _ in self._waiting if reporter == place}))
            if len(steps) >= _FEWEST_REPORTS:
                usual.append(float(np.median(steps[steps < 1.75 * np.quantile(steps, 0.2)])))
        return min(usual, default=None)
