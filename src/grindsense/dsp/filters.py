"""Filters. The functions look ahead and suit whole recordings. The classes are causal and suit streams."""

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.dsp.smooth import filled
from grindsense.parallel.compiling import compiled, entry


def low_pass(values: Floats, rate_hz: float, cutoff_hz: float, order: int) -> Floats:
    """A Butterworth filter run both ways along the last axis: no delay, and a gain of 1 / (1 + (f / cutoff)^2·order).

    Missing samples stay missing and do not spread. A cut-off at or over half of the rate changes nothing.
    """
    n = values.shape[-1]
    if cutoff_hz >= rate_hz / 2 or n < 2:
        return values
    # Imported here, since it is slow to load and most models never filter.
    from scipy.signal import butter, sosfiltfilt

    sections = butter(order, cutoff_hz, fs=rate_hz, output="sos")
    settling = round(order * rate_hz / cutoff_hz)
    smooth = sosfiltfilt(sections, filled(values), padtype="even", padlen=min(n - 1, settling))
    return np.where(np.isfinite(values), smooth, np.nan)


def remove_drift(values: Floats, rate_hz: float) -> Floats:
    """Subtract the least-squares line through the first and last second (or quarter, of a run under 4 s)."""
    n = values.shape[-1]
    if n < 2:
        return values - values
    edge = max(1, min(round(rate_hz), n // 4))
    time = np.arange(n) - (n - 1) / 2
    ends = np.r_[:edge, n - edge : n]
    idle = filled(values)[..., ends]
    level = idle.mean(axis=-1, keepdims=True)
    slope = ((idle - level) * time[ends]).sum(axis=-1, keepdims=True) / (time[ends] ** 2).sum()
    return np.asarray(values - level - slope * time)


def spectrum(values: Floats, rate_hz: float) -> tuple[Floats, Floats]:
    """Frequencies, and Welch's estimate along the last axis, scaled so that a sine reads as its amplitude."""
    n = values.shape[-1]
    size = min(n, max(256, min(n // 4, 2048)))
    segments = np.lib.stride_tricks.sliding_window_view(filled(values), size, axis=-1)[..., :: size - size // 2, :]
    hann = np.hanning(size + 1)[:-1] if size > 1 else np.ones(1)
    power = np.abs(np.fft.rfft((segments - segments.mean(axis=-1, keepdims=True)) * hann)) ** 2
    # Every line but those at 0 Hz and at half of the rate has a mirror image.
    power[..., 1 : (size + 1) // 2] *= 2
    return np.fft.rfftfreq(size, 1 / rate_hz), np.sqrt(2 * power.mean(axis=-2)) / hann.sum()


class _Past:
    """Puts the last `count` samples in front of each chunk. Before the first sample, the first sample stands in."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._held: Floats | None = None

    def before(self, values: Floats) -> Floats:
        if self._held is None:
            self._held = np.repeat(values[:, :1], self._count, axis=1)
        both = np.ascontiguousarray(np.concatenate([self._held, values], axis=1), dtype=np.float64)
        self._held = both[:, values.shape[1] :].copy()
        return both


class RollingMean:
    """The mean of each sample and the `samples - 1` before it. A NaN spoils the means that hold it, and no others."""

    def __init__(self, samples: int) -> None:
        self.samples = samples
        self._past = _Past(samples - 1)

    def push(self, values: Floats) -> Floats:
        n = values.shape[1]
        if not n:
            return values
        both = self._past.before(values)
        # Each mean is summed afresh, oldest first: a running sum would never forget one huge value.
        total = both[:, :n].copy()
        for lag in range(1, self.samples):
            total += both[:, lag : lag + n]
        return total / self.samples


class OutlierClip:
    """Holds each sample within the range of the `WINDOW` raw samples before it, widened by `FENCE` times that range.

    The range leaves out the `TRIM` lowest and highest, so that earlier outliers do not widen it, and a real step
    passes after `TRIM + 1` samples. Where the range is zero nothing is clipped, and a NaN passes through.
    """

    WINDOW = 15
    TRIM = 2
    FENCE = 3.0

    def __init__(self) -> None:
        self._past = _Past(self.WINDOW)

    def push(self, values: Floats) -> Floats:
        if not values.shape[1]:
            return values
        return _clip(self._past.before(values), self.WINDOW, self.TRIM, self.FENCE)


@entry("f8[,] i8 i8 f8")
@compiled
def _clip(both: Floats, window: int, trim: int, fence: float) -> Floats:
    out = np.empty((both.shape[0], both.shape[1] - window))
    ranked = np.empty(window)
    for channel in range(out.shape[0]):
        for i in range(out.shape[1]):
            count = 0
            for past in both[channel, i : i + window]:
                if past == past:
                    place = count
                    while place > 0 and ranked[place - 1] > past:
                        ranked[place] = ranked[place - 1]
                        place -= 1
                    ranked[place] = past
                    count += 1
            value = both[channel, i + window]
            if count > 2 * trim:
                low, high = ranked[trim], ranked[count - 1 - trim]
                reach = fence * (high - low)
                if reach > 0 and value > high + reach:
                    value = high + reach
                elif reach > 0 and value < low - reach:
                    value = low - reach
            out[channel, i] = value
    return out
