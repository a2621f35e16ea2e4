"""Sharpening a rough match into a line from one clock to the other.

Short segments are cross-correlated near the present line, and the new line is the one along which their sum is
highest. It is the envelope of the correlation that counts. That ignores sign and phase, so a shaft's tone, which
matches at every turn, still gives the offset through its changes of speed.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import scipy  # Its parts are imported when first used, and most studies align nothing.
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from grindsense.align.search import SURE_Z
from grindsense.align.traces import Traces
from grindsense.core.arrays import Floats

MOST_DRIFT = 1.5e-3

Complexes: TypeAlias = NDArray[np.complex128]

_DRIFT_GAIN = 1.25
_BLOCK = 48
_VOTERS = 16
_CAP = 0.9
_MARGIN = 12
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

    def overlap_s(self, first: Traces, second: Traces) -> tuple[float, float]:
        """When both run, on the first clock."""
        start_s, stop_s = (second.times[[0, -1]] - self.offset_s) / (1 + self.drift)
        return max(first.start_s, start_s), min(first.start_s + first.length_s, stop_s)


def refined(line: Line, first: Traces, second: Traces, bin_s: float, *, reach_s: float, swing_s: float) -> Line | None:
    """A better line, moved by up to `reach_s` at the pivot and `swing_s` more at the ends, if there is one."""
    start_s, stop_s = line.overlap_s(first, second)
    arm_s = max(stop_s - line.pivot_s, line.pivot_s - start_s)
    doubt_s, swing_s = swing_s, min(swing_s, MOST_DRIFT * arm_s)
    # Segments are short enough that the swing moves a lag by under a bin within one.
    count = max(8, int(2 * swing_s / bin_s))
    size, most = int((stop_s - start_s) / bin_s) // count, int((reach_s + swing_s) / bin_s) + _MARGIN + 2
    if not size:
        return None
    ours = first.detail(start_s + np.arange(count * size + 2) * bin_s)
    theirs = second.detail(line(start_s + np.arange(-most, count * size + 2 + most) * bin_s))
    sums = _segment_sums(ours, theirs, count, most)
    # The same sums far from the match show what chance gives.
    chance = _segment_sums(ours, np.roll(theirs, theirs.shape[1] // 3, axis=1), count, 8)
    sums /= np.sqrt((chance**2).mean(axis=3).sum(axis=2) + 1e-9)[:, :, None, None]

    pairs = sums.reshape(-1, count, 2 * most + 1)
    voters = _analytic(pairs[np.argsort(-np.abs(pairs.sum(axis=1)).max(axis=1))[:_VOTERS]])
    arms = (start_s + (np.arange(count) + 0.5) * size * bin_s - line.pivot_s) / arm_s
    reach = round(reach_s / bin_s * _STEPS)
    swing, gain = _best_swing(voters[0], arms, reach, int(swing_s / bin_s * _STEPS))
    shift = _agreed_shift(_along(voters, swing * arms, reach))
    if shift is None:
        return None
    # The best swing always helps to place the pivot, but counts as a drift only if it makes the match much better.
    drift = swing / _STEPS * bin_s / arm_s if line.drift or gain > _DRIFT_GAIN else 0.0
    shift_s = shift / _STEPS * bin_s
    # Under a false drift, a tone that changes speed matches far away. So a line may turn or leap, but not both.
    if gain > _DRIFT_GAIN and abs(shift_s) > 4 * doubt_s:
        return None
    return Line(line.offset_s + shift_s - drift * line.pivot_s, line.drift + drift, line.pivot_s)


def _segment_sums(ours: Floats, theirs: Floats, count: int, most: int) -> Floats:
    """Sums of products as [our rows, their rows, segments, lags].

    A segment is cut into blocks about as long as the lags reach, whose cross-spectra add up.
    """
    size, lags = ours.shape[1] // count, 2 * most + 1
    length = scipy.fft.next_fast_len(min(size, max(lags, _BLOCK)) + lags - 1, real=True)
    block = length - lags + 1
    padded = -(-size // block) * block
    left = np.pad(ours.reshape(len(ours), count, size), ((0, 0), (0, 0), (0, padded - size)))
    starts = size * np.arange(count)[:, None] + np.arange(0, padded, block)
    right = sliding_window_view(np.pad(theirs, ((0, 0), (0, length))), length, axis=1)[:, starts]
    our_spectra = scipy.fft.rfft(left.reshape(len(ours), count, -1, block), length).conj().transpose(1, 3, 0, 2)
    their_spectra = scipy.fft.rfft(right).transpose(1, 3, 2, 0)
    spectra = np.ascontiguousarray(our_spectra) @ np.ascontiguousarray(their_spectra)
    return np.ascontiguousarray(scipy.fft.irfft(spectra, length, axis=1)[:, :lags].transpose(2, 3, 0, 1))


def _analytic(sums: Floats) -> Complexes:
    """The analytic signal along the lags, in `_STEPS` to a bin. The margins fade out, so that the ends do not ring."""
    lags = sums.shape[-1]
    fade = np.sin(np.pi / 2 * np.minimum(np.minimum(np.arange(lags), np.arange(lags)[::-1]) / _MARGIN, 1)) ** 2
    spectrum = np.fft.rfft(sums * fade)
    spectrum[..., 1:] *= 2
    return np.fft.ifft(spectrum, lags * _STEPS)[..., : (lags - 1) * _STEPS + 1] * _STEPS


def _along(sums: Complexes, lags: Floats, reach: int) -> Floats:
    """z of `sums` [..., segments, lags] along the line through `lags`, shifted by each of -reach to reach."""
    at = sums.shape[-1] // 2 + np.rint(lags).astype(np.intp)[:, None] + np.arange(-reach, reach + 1)
    return np.asarray(np.abs(sums[..., np.arange(len(lags))[:, None], at].sum(axis=-2)))


def _best_swing(sums: Complexes, arms: Floats, reach: int, most: int) -> tuple[int, float]:
    """How far the ends of the best line move, and by what factor that raises z."""
    z = np.array([_along(sums, swing * arms, reach).max() for swing in range(-most, most + 1)])
    return (int(z.argmax()) - most, float(z.max() / z[most])) if z.max() > SURE_Z else (0, 1.0)


def _agreed_shift(z: Floats) -> float | None:
    """The median of the peaks of `z` [pairs, shifts], weighted by z². A steady tone has no peak, and so no vote."""
    peaks = z.max(axis=1)
    ends = z[:, [0, -1]].max(axis=1)
    clear = (peaks >= max(SURE_Z, 0.5 * peaks.max())) & (ends < 0.85 * peaks)
    if not clear.any():
        return None
    # A broad peak is placed better by the centre of its cap than by its rippled top.
    caps = np.maximum(z - np.maximum(_CAP * peaks, ends)[:, None], 0)[clear]
    centres = caps @ np.arange(z.shape[1]) / caps.sum(axis=1) - z.shape[1] // 2
    return float(np.quantile(centres, 0.5, weights=peaks[clear] ** 2, method="inverted_cdf"))
