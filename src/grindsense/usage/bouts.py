"""Stretches of time in which one thing was done, from estimates that arrive in pieces, and what they add up to."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from grindsense.core.arrays import Floats
from grindsense.monitor.timeline import WITHOUT_CLASS, own_spans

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
    """One recording's `timeline`, window by window. The last is kept, since the next decides where it ends."""

    def __init__(self) -> None:
        self._last, self._until_s = NO_STRETCHES, -np.inf

    def push(self, estimates: pl.DataFrame) -> Stretches:
        status, classes = (np.array(estimates[name].to_list(), str) for name in ("status", "estimate"))
        labels = np.where(np.isin(status, WITHOUT_CLASS), status, classes)
        given = estimates["start_s"].to_numpy(), estimates["end_s"].to_numpy(), labels
        windows = Stretches._make(map(np.concatenate, zip(self._last, given, strict=True)))
        self._last = Stretches._make(part[-1:] for part in windows)
        return self._up_to(windows, (windows.start_s[-1] + windows.end_s[-1]) / 2)

    def finish(self) -> Stretches:
        return self._up_to(self._last, np.inf)

    def _up_to(self, windows: Stretches, until_s: float) -> Stretches:
        start_s, end_s = np.clip(own_spans(windows.start_s, windows.end_s)[:2], self._until_s, until_s)
        self._until_s, counts = until_s, (end_s > start_s) & (windows.labels != "bad-data")
        return Stretches(start_s[counts], end_s[counts], windows.labels[counts])
