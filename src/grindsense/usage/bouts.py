"""Stretches of time in which one thing was done, from estimates that arrive in pieces, and what they add up to."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from grindsense.core.arrays import Floats
from grindsense.monitor.timeline import timeline

CONTACT, IDLE, NO_ESTIMATE = "contact", "idle", "no estimate"


class Stretches(NamedTuple):
    """In their order. One may go on where the one before it ends, with the same label."""

    start_s: Floats
    end_s: Floats
    labels: NDArray[np.str_]


NO_STRETCHES = Stretches(np.empty(0), np.empty(0), np.empty(0, str))


@dataclass
class Bouts:
    seconds: float = 0.0
    count: int = 0
    longest_s: float = 0.0

    def add(self, other: "Bouts") -> None:
        self.seconds, self.count = self.seconds + other.seconds, self.count + other.count
        self.longest_s = max(self.longest_s, other.longest_s)


class BoutCounter:
    """Adds one recording's stretches to the `totals` by label. A break of up to `break_s` does not end a bout."""

    def __init__(self, totals: defaultdict[str, Bouts], break_s: float) -> None:
        self._totals, self._break_s = totals, break_s + 1e-6
        self._latest: dict[str, tuple[float, float]] = {}
        """When each label's latest bout ended, and its seconds."""

    def push(self, stretches: Stretches) -> None:
        for label in np.unique(stretches.labels).tolist():
            start_s, end_s = stretches.start_s[stretches.labels == label], stretches.end_s[stretches.labels == label]
            until_s, so_far_s = self._latest.get(label, (-np.inf, 0.0))
            bout = np.cumsum(start_s - np.r_[until_s, end_s[:-1]] > self._break_s)
            lengths = np.bincount(np.r_[0, bout], np.r_[so_far_s, end_s - start_s])
            self._totals[label].add(Bouts(float((end_s - start_s).sum()), int(bout[-1]), float(lengths.max())))
            self._latest[label] = end_s[-1], lengths[-1]


class ClassStretches:
    """The `timeline` of one recording. Its last window is kept, since the next one decides where that ends."""

    def __init__(self) -> None:
        self._last: list[pl.DataFrame] = []
        self._until_s = -np.inf

    def push(self, estimates: pl.DataFrame) -> Stretches:
        if estimates.is_empty():
            return NO_STRETCHES
        windows, self._last = pl.concat([*self._last, estimates]), [estimates[-1]]
        return self._up_to(windows, (estimates["start_s"][-1] + estimates["end_s"][-1]) / 2)

    def finish(self) -> Stretches:
        return self._up_to(self._last[0], np.inf) if self._last else NO_STRETCHES

    def _up_to(self, windows: pl.DataFrame, until_s: float) -> Stretches:
        found = timeline(windows.with_columns(file=pl.lit(""))).filter(pl.col("estimate") != "bad-data")
        start_s, end_s = (found[edge].to_numpy().clip(self._until_s, until_s) for edge in ("start_s", "end_s"))
        self._until_s, lasts = until_s, end_s > start_s
        return Stretches(start_s[lasts], end_s[lasts], found["estimate"].to_numpy().astype(str)[lasts])
