"""The front end of force, state and activity: samples in, described windows out."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from grindsense.core.arrays import Floats, Ints
from grindsense.core.frozen import Frozen
from grindsense.core.recording import GAP_STEPS
from grindsense.features.extractor import Extractor
from grindsense.frontends.conditioning import Conditioner, Signal
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.sensors import Sensor

MOST_MENDED = 0.1
"""A window or pass in which more than this share of the samples was missing is bad data."""

MOST_WINDOW_SAMPLES = 10_000_000


class Windows(Frozen):
    """Windows of `size` samples, `hop` samples apart."""

    kind: Literal["windows"] = "windows"
    signal: Signal
    size: int = Field(ge=4, le=MOST_WINDOW_SAMPLES)
    hop: int = Field(ge=1)

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        return self.signal.sensors

    @property
    def channels(self) -> list[str]:
        return self.signal.channels


class WindowCutter:
    """Cuts and describes windows as samples arrive. A window never spans a gap."""

    def __init__(self, front: Windows, features: Sequence[str], source_hz: float, *, raw: bool = False) -> None:
        self._front, self._features, self._source_hz, self._raw = front, tuple(features), source_hz, raw
        self._extractor = Extractor(front.channels, features, front.size, front.signal.rate_hz)
        self._last_time: float
        self._restart()

    def push(self, values: Floats, times: Floats) -> FeatureRows:
        """`values` is [sensors, samples], and `times` has each sample's time in seconds."""
        steps = times - np.concatenate([[self._last_time], times[:-1]])
        gaps = np.flatnonzero(np.abs(steps) > GAP_STEPS / self._source_hz)
        parts = []
        for run, (start, stop) in enumerate(pairwise([0, *gaps, len(times)])):
            if run:
                parts.append(self.finish())
            if stop > start:
                parts.append(self._cut(*self._conditioner.push(values[:, start:stop], times[start:stop])))
                self._last_time = times[stop - 1]
        return FeatureRows.joined(parts) if parts else self._cut(self._values[:, :0], times, times)

    def finish(self) -> FeatureRows:
        """End the run: give its last windows, and start afresh with the next sample."""
        rows = self._cut(*self._conditioner.finish())
        self._restart()
        return rows

    def whole(self, values: Floats, times: Floats) -> FeatureRows:
        rows, tail = self.push(values, times), self._conditioner.finish()
        if len(tail[1]):
            rows = FeatureRows.joined([rows, self._cut(*tail)])
        self._restart()
        return rows

    def _restart(self) -> None:
        self._conditioner = Conditioner(self._front.signal, self._source_hz)
        self._values: Floats = np.empty((len(self._front.channels), 0))
        self._times: Floats = np.empty(0)
        self._mended: Floats = np.empty(0)
        self._next_start = 0
        self._last_time = np.nan
        self._is_fresh = True

    def _cut(self, values: Floats, times: Floats, mended: Floats) -> FeatureRows:
        size, hop = self._front.size, self._front.hop
        if len(self._times):
            values = np.hstack([self._values, values])
            times, mended = np.concatenate([self._times, times]), np.concatenate([self._mended, mended])
        starts = np.arange(self._next_start, len(times) - size + 1, hop)
        x = self._extractor(values, starts) if len(starts) else np.empty((0, len(self._features)))
        start_s = times[starts]
        bad = np.asarray(~np.isfinite(x).all(axis=1))
        if len(starts) and mended.any():
            bad |= sliding_window_view(mended, size)[starts].mean(axis=1) > MOST_MENDED
        rows = FeatureRows.of(self._features, x, start_s, start_s + size / self._front.signal.rate_hz)
        fresh = (np.arange(len(starts)) == 0) & self._is_fresh
        rows = replace(rows, bad=bad, fresh=fresh, windows=self._raw_windows(values, starts) if self._raw else None)

        self._is_fresh &= not len(starts)
        self._next_start += hop * len(starts)
        used = min(self._next_start, len(times))
        self._values, self._times, self._mended = values[:, used:].copy(), times[used:].copy(), mended[used:].copy()
        self._next_start -= used
        return rows

    def _raw_windows(self, values: Floats, starts: Ints) -> Floats:
        if not len(starts):
            return np.empty((0, len(values), self._front.size), np.float32)
        every = sliding_window_view(values.astype(np.float32), self._front.size, axis=1)
        return np.ascontiguousarray(every.transpose(1, 0, 2)[starts])
