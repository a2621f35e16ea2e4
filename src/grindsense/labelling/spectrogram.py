"""A channel's power spectral density over any span of time, a column of the screen at a time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from grindsense.core.arrays import Floats
from grindsense.labelling.traces import Trace

SIZES = (16, 32, 64, 128, 256, 512, 1024, 2048)

_MOST_SAMPLES = 1 << 22
"""For one picture. Beyond this, the frames of a column lie apart."""

_MOST_MISSING = 0.1
_TILE_SAMPLES = 1 << 17


def usual_size(rate_hz: float) -> int:
    """A frame of about 3 s at 10 Hz, 0.25 s at 1 kHz and 0.02 s for sound."""
    return int(np.clip(2 ** round(np.log2(8 * np.sqrt(rate_hz))), 32, 1024))


def decibels(trace: Trace, start_s: float, end_s: float, columns: int, size: int) -> Floats:
    """[columns, size / 2 + 1] in dB re 1 unit²/Hz: the mean over Hann frames that are spread evenly in each column.

    A frame over a gap or an end, or with many missing samples, is left out. A column with no frame is NaN.
    """
    out = np.full((columns, size // 2 + 1), np.nan)
    if len(trace.values) < size:
        return out
    wanted = np.ceil(2 * (end_s - start_s) * trace.rate_hz / columns / size)
    frames = int(np.clip(wanted, 1, max(_MOST_SAMPLES // (columns * size), 1)))
    centres = np.linspace(start_s, end_s, 2 * columns * frames + 1)[1::2].reshape(columns, frames)
    step = max(_TILE_SAMPLES // (frames * size), 1)
    with np.errstate(all="ignore"):
        for first in range(0, columns, step):
            out[first : first + step] = 10 * np.log10(_density(trace, centres[first : first + step], size))
    return out


def colour_range(trace: Trace, size: int) -> tuple[float, float]:
    """The decibels that the colours span. They come from the whole channel, so that panning changes no colour."""
    if len(trace.values) < size:
        return 0.0, 1.0
    firsts = np.linspace(0, len(trace.values) - size, 256).astype(int)
    frames, (least, most) = sliding_window_view(trace.values, size)[firsts], trace.plausible or (-np.inf, np.inf)
    sound = firsts[~((frames < least) | (frames > most)).any(axis=1)]
    with np.errstate(all="ignore"):
        levels = 10 * np.log10(_density(trace, trace.times[sound + size // 2, None], size))
    levels = levels[np.isfinite(levels)]
    if not len(levels):
        return 0.0, 1.0
    low, high = np.percentile(levels, [5, 99.8])
    return float(np.clip(low, high - 80, high - 10)), float(high)


def _density(trace: Trace, centres: Floats, size: int) -> Floats:
    """The mean one-sided density of the frames about each row of `centres`."""
    times = trace.times
    nearest = np.searchsorted(times, centres - 0.5 / trace.rate_hz)
    firsts = np.clip(nearest - size // 2, 0, len(times) - size)
    frames = sliding_window_view(trace.values, size)[firsts]
    usable = firsts == nearest - size // 2
    usable &= np.searchsorted(trace.gaps, firsts) == np.searchsorted(trace.gaps, firsts + size - 1)
    means = frames.mean(axis=2, keepdims=True)
    if not np.isfinite(means).all():
        known = np.isfinite(frames)
        usable &= known.mean(axis=2) >= 1 - _MOST_MISSING
        means = np.where(known, frames, 0).sum(axis=2, keepdims=True) / np.maximum(known.sum(axis=2, keepdims=True), 1)
        frames = np.where(known, frames, means)
    window = np.hanning(size + 1)[:-1]
    frames -= means
    frames *= window
    spectra = rfft(frames, overwrite_x=True)
    power = np.einsum("cfk,cf->ck", spectra.real**2 + spectra.imag**2, usable / usable.sum(axis=1, keepdims=True))
    power[:, 1:-1] *= 2
    return np.asarray(power / (trace.rate_hz * (window**2).sum()))
