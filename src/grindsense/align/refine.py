"""Sharpening a rough match into a line from one clock to the other.

Short segments are cross-correlated near the present line, and the new line is the one along which their sum is
highest. z² behaves as twice a log-likelihood, which tells whether a drift is supported.
"""

from dataclasses import dataclass

import numpy as np

from grindsense.align.search import LEAST_Z
from grindsense.align.traces import Traces
from grindsense.core.arrays import Floats

MOST_DRIFT = 1.5e-3

_DRIFT_EVIDENCE = 16.0
_STEPS = 8
"""Lags between whole bins are interpolated, in this many steps."""


@dataclass(frozen=True)
class Line:
    """second clock = `offset_s` + (1 + `drift`) · first clock. `pivot_s` is the first clock where it is surest."""

    offset_s: float
    drift: float
    pivot_s: float

    def __call__(self, times_s: Floats) -> Floats:
        return self.offset_s + (1 + self.drift) * times_s


def refined(line: Line, first: Traces, second: Traces, bin_s: float, *, reach_s: float, swing_s: float) -> Line | None:
    """A better line, moved by up to `reach_s` at the pivot and `swing_s` more at the ends. None if no trace shows one."""
    start_s = max(first.start_s, second.start_s - line.offset_s)
    stop_s = min(first.start_s + first.length_s, second.start_s + second.length_s - line.offset_s)
    arm_s = max(stop_s - line.pivot_s, line.pivot_s - start_s)
    swing_s = min(swing_s, MOST_DRIFT * arm_s)
    # Segments are short enough that the swing moves a lag by under a bin within one.
    count = max(8, int(2 * swing_s / bin_s))
    size, most = int((stop_s - start_s) / bin_s) // count, int((reach_s + swing_s) / bin_s) + 5
    ours = first.detail(start_s + np.arange(count * size + 2) * bin_s)
    theirs = second.detail(line(start_s + np.arange(-most, count * size + 2 + most) * bin_s))
    sums = _segment_sums(ours, theirs, count, most)
    # The same sums far from the match show what chance gives.
    chance = _segment_sums(ours, np.roll(theirs, theirs.shape[1] // 3, axis=1), count, min(most, 8))
    sums /= np.sqrt((chance**2).mean(axis=3).sum(axis=2) + 1e-9)[:, :, None, None]

    pairs = sums.reshape(-1, count, 2 * most + 1)
    arms = (start_s + (np.arange(count) + 0.5) * size * bin_s - line.pivot_s) / arm_s
    promising = np.argsort(-np.abs(pairs.sum(axis=1)).max(axis=1))[:4]
    fits = [_best_line(pairs[pair], arms, reach_s / bin_s, swing_s / bin_s, line.drift != 0) for pair in promising]
    z, shift, swing = max(fits)
    if z < LEAST_Z:
        return None
    drift = swing * bin_s / arm_s
    return Line(line.offset_s + shift * bin_s - drift * line.pivot_s, line.drift + drift, line.pivot_s)


def _segment_sums(ours: Floats, theirs: Floats, count: int, most: int) -> Floats:
    """Sums of products as [our rows, their rows, segments, lags]."""
    left = ours.reshape(len(ours), count, -1).transpose(1, 0, 2)
    shifted = (theirs[:, lag : lag + ours.shape[1]].reshape(len(theirs), count, -1) for lag in range(2 * most + 1))
    return np.stack([left @ right.transpose(1, 2, 0) for right in shifted], axis=3).transpose(1, 2, 0, 3)


def _best_line(sums: Floats, arms: Floats, reach: float, swing: float, drifts: bool) -> tuple[float, float, float]:
    """z, shift and swing, in bins, of the best line through `sums` [segments, lags]. z is 0 if it has a close rival."""
    count, lags = sums.shape
    fine = np.fft.irfft(np.fft.rfft(sums, axis=1), lags * _STEPS, axis=1) * _STEPS
    shifts = np.arange(-round(reach * _STEPS), round(reach * _STEPS) + 1)
    swings = np.arange(-int(swing * _STEPS), int(swing * _STEPS) + 1)
    z = np.zeros((len(swings), len(shifts)))
    for segment in range(count):
        z += fine[segment, lags // 2 * _STEPS + np.rint(swings * arms[segment]).astype(np.intp)[:, None] + shifts]
    z = np.abs(z)
    best = int(z.max(axis=1).argmax())
    level = len(swings) // 2
    if not drifts and z[best].max() ** 2 - z[level].max() ** 2 < _DRIFT_EVIDENCE:
        best = level
    at = int(z[best].argmax())
    # A tone matches at every period, so it says nothing about the offset.
    rival = z[best, np.abs(shifts - shifts[at]) > 3 * _STEPS].max(initial=0)
    return float(z[best, at]) * bool(rival < 0.7 * z[best, at]), shifts[at] / _STEPS, swings[best] / _STEPS
