"""The front end of force, state and activity: samples in, described windows out."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from grindsense.core.arrays import Floats, Ints
from grindsense.features.extractor import Extractor
from grindsense.frontends.base import BaseFrontEnd
from grindsense.frontends.causes import Cause
from grindsense.frontends.conditioning import Conditioner, Signal
from grindsense.frontends.mending import MOST_MENDED, Guard, bridged, commonest_fault, longest_bridge, lost_before
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.sensors import Sensor
from grindsense.frontends.time_scale import TimeScale

MOST_WINDOW_SAMPLES = 10_000_000


class Windows(BaseFrontEnd):
    """Windows of `size` samples, `hop` samples apart.

    With a `scale` they make a timeline, which covers every recorded moment: a last window ends where the samples do,
    and only a gap too short to spoil a window is bridged.
    """

    kind: Literal["windows"] = "windows"
    signal: Signal
    size: int = Field(ge=4, le=MOST_WINDOW_SAMPLES)
    hop: int = Field(ge=1)
    scale: TimeScale | None = None

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        return self.signal.sensors

    @property
    def signals(self) -> tuple[Signal, ...]:
        return (self.signal,)

    @property
    def window_s(self) -> float:
        return self.size / self.signal.rate_hz

    @property
    def hop_s(self) -> float:
        return self.hop / self.signal.rate_hz

    @property
    def time_scale(self) -> TimeScale | None:
        return self.scale

    @property
    def delay_s(self) -> float:
        """From the end of a window to its estimate."""
        return self.scale.delay * self.hop_s if self.scale else 0.0

    def longest_bridge(self, rate_hz: float) -> int:
        return longest_bridge(rate_hz, self.window_s, 0) if self.scale else longest_bridge(rate_hz, self.window_s)


class WindowCutter:
    """Cuts and describes windows as samples arrive.

    A short gap is bridged with missing samples. After a longer one, the next window starts with the next sample.
    A clock that goes back starts a new recording.
    """

    def __init__(self, front: Windows, features: Sequence[str], source_hz: float, *, raw: bool = False) -> None:
        self._front, self._features, self._raw = front, tuple(features), raw
        self.source_hz = source_hz
        self._extractor = Extractor(front.channels, features, front.size, front.signal.rate_hz)
        self._longest_bridge = front.longest_bridge(source_hz)
        self._last_time: float
        self._start_recording()

    def push(self, values: Floats, times: Floats) -> FeatureRows:
        """`values` is [sensors, samples], and `times` has each sample's time in seconds."""
        if not len(times):
            return self._cut(self._values[:, :0], times)
        lost = lost_before(times, self._last_time, self.source_hz)
        if not lost.any():
            self._last_time = times[-1]
            return self._take(values, times)
        breaks = np.flatnonzero((lost < 0) | (lost > self._longest_bridge))
        parts = []
        for run, (start, stop) in enumerate(pairwise([0, *breaks, len(times)])):
            if run:
                parts.append(self.finish() if lost[start] < 0 else self._pause(int(lost[start])))
                lost[start] = 0
            if stop > start:
                pieces = bridged(values[:, start:stop], times[start:stop], lost[start:stop], self.source_hz)
                parts += [self._take(*piece) for piece in pieces]
        self._last_time = times[-1]
        return FeatureRows.joined(parts)

    def finish(self) -> FeatureRows:
        """End the recording, and give its last windows."""
        rows = self._cut(*self._conditioner.finish(), ends_run=True)
        self._start_recording()
        return rows

    def whole(self, values: Floats, times: Floats) -> FeatureRows:
        rows, tail = self.push(values, times), self.finish()
        return FeatureRows.joined([rows, tail]) if len(tail) else rows

    def samples_without_window(self) -> int:
        """How many more of the source's samples are sure to complete no window, unless there is a gap."""
        spare, ratio = self._next_start + self._front.size - len(self._times) - 1, self._conditioner.ratio
        return spare if ratio == 1 else max(int(spare * ratio) - 1, 0)

    def _start_recording(self) -> None:
        self._guard = Guard(self._front.sensors, self.source_hz)
        self._last_time, self._is_fresh, self._missed = np.nan, True, 0
        self._start_run()

    def _pause(self, lost: int) -> FeatureRows:
        rows = self._cut(*self._conditioner.finish(), ends_run=True)
        self._missed += math.ceil(lost / (self._conditioner.ratio * self._front.hop))
        self._start_run()
        return rows

    def _start_run(self) -> None:
        self._conditioner = Conditioner(self._front.signal, self.source_hz)
        self._values: Floats = np.empty((len(self._front.channels), 0))
        self._times: Floats = np.empty(0)
        # Faults are those of the source's samples, from the one at the first held value on.
        self._faults: Ints = np.empty(0, np.int32)
        self._dropped = self._next_start = 0

    def _take(self, values: Floats, times: Floats) -> FeatureRows:
        values, faults = self._guard.push(values)
        self._faults = np.concatenate([self._faults, faults])
        return self._cut(*self._conditioner.push(values, times))

    def _cut(self, values: Floats, times: Floats, *, ends_run: bool = False) -> FeatureRows:
        if len(self._times):
            values, times = np.hstack([self._values, values]), np.concatenate([self._times, times])
        hop, latest = self._front.hop, len(times) - self._front.size
        starts = np.arange(self._next_start, latest + 1, hop)
        self._next_start += hop * len(starts)
        if self._front.scale and ends_run and latest >= max(self._next_start - hop + 1, 0):
            starts = np.append(starts, latest)
        x = self._extractor(values, starts) if len(starts) else np.empty((0, len(self._features)))
        rows = FeatureRows.of(self._features, x, times[starts], times[starts] + self._front.window_s)
        if self._raw:
            rows = replace(rows, windows=self._raw_windows(values, starts))
        if len(starts):
            rows = self._checked(rows, starts)
            if self._is_fresh or self._missed:
                is_first = starts == starts[0]
                rows = replace(rows, fresh=is_first & self._is_fresh, missed=is_first * self._missed)
            self._is_fresh, self._missed = False, 0

        used = min(self._next_start, max(latest, 0) if self._front.scale else len(times))
        self._values, self._times = values[:, used:].copy(), times[used:].copy()
        self._faults = self._faults[self._in_source(used) :].copy()
        self._dropped, self._next_start = self._dropped + used, self._next_start - used
        return rows

    def _in_source(self, places: Any) -> Any:
        """The places in `_faults` of these held values."""
        ratio = self._conditioner.ratio
        return np.int64((self._dropped + places) * ratio) - int(self._dropped * ratio)

    def _checked(self, rows: FeatureRows, starts: Ints) -> FeatureRows:
        if self._faults.any():
            first = self._in_source(starts)
            last = np.minimum(self._in_source(starts + self._front.size), len(self._faults))
            counts = np.concatenate([[0], np.cumsum(self._faults > 0)])
            cause, channel = rows.cause.copy(), rows.channel.copy()
            for row in np.flatnonzero((counts[last] - counts[first]) / np.maximum(last - first, 1) > MOST_MENDED):
                cause[row], channel[row] = commonest_fault(self._faults[first[row] : last[row]])
            rows = replace(rows, cause=cause, channel=channel)
        return rows.refusing(np.asarray(~np.isfinite(rows.x).all(axis=1)), Cause.CORRUPT)

    def _raw_windows(self, values: Floats, starts: Ints) -> Floats:
        if not len(starts):
            return np.empty((0, len(values), self._front.size), np.float32)
        every = sliding_window_view(values.astype(np.float32), self._front.size, axis=1)
        return np.ascontiguousarray(every.transpose(1, 0, 2)[starts])
