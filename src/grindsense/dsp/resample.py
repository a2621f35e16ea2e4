"""Changing the rate of a signal, by any ratio, without aliasing.

    y(p) = x[⌊p⌋] + Σₖ h(k - p) (x[k] - x[⌊p⌋])

`h` is a sinc under a Kaiser window, scaled to sum to one. Summing differences makes a constant come out exactly,
however large it is. Beyond either end the edge sample is held. A NaN spoils every output that it reaches.
"""

import math
from functools import lru_cache

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.parallel.compiling import entry, vectorised

SAME_CLOCK = 0.005
"""Rates within this share of each other need no resampling."""

REACH = 24
"""How far the kernel reaches to each side, in samples of the slower rate."""

MAX_RATIO = 100_000
"""The most source samples for one output. The kernel's memory grows with it."""

# With this reach, the gain is flat to 0.41 of the slower rate and 70 dB down from 0.5 of it.
_KAISER_BETA = 7.0
_CUTOFF = 0.91
_PHASES = 512


@lru_cache(maxsize=8)
def _kernel(ratio: float) -> Floats:
    """The weights, a row for each of some evenly spaced fractions of a sample from 0 to 1."""
    if ratio > MAX_RATIO:
        raise GrindsenseError(f"one rate is over {MAX_RATIO:,} times the other. Check --rate and --time-unit.")
    stretch, cutoff = (ratio, _CUTOFF) if ratio > 1 + SAME_CLOCK else (1.0, 1.0)
    half = math.ceil(REACH * stretch)
    fractions = np.linspace(0, 1, math.ceil(_PHASES / stretch) + 1)
    distance = np.arange(1 - half, half + 1) - fractions[:, None]
    weights = np.sinc(distance * cutoff / stretch) * np.i0(_KAISER_BETA * np.sqrt(1 - (distance / half) ** 2))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


@entry("f8[,] i8[] f8[] f8[,] f8[,]")
@vectorised
def _convolve(values: Floats, whole: Ints, fraction: Floats, kernel: Floats, out: Floats) -> None:
    phases, taps = kernel.shape[0] - 1, kernel.shape[1]
    last = values.shape[1] - 1
    weights, edge = np.empty(taps), np.empty(taps)
    for i in range(len(whole)):
        if i == 0 or fraction[i] != fraction[i - 1]:
            phase = min(int(fraction[i] * phases), phases - 1)
            share = fraction[i] * phases - phase
            below, above = kernel[phase], kernel[phase + 1]
            for k in range(taps):
                weights[k] = below[k] + share * (above[k] - below[k])
        first = whole[i] + 1 - taps // 2
        for channel in range(values.shape[0]):
            row = values[channel]
            if first >= 0 and first + taps <= last + 1:
                near = row[first : first + taps]
            else:
                for k in range(taps):
                    edge[k] = row[min(max(first + k, 0), last)]
                near = edge
            centre = near[taps // 2 - 1]
            total = 0.0
            for k in range(taps):
                total += weights[k] * (near[k] - centre)
            out[channel, i] = centre + total


def sample_at(values: Floats, positions: Floats, ratio: float) -> Floats:
    """`values` [channels, n] at fractional indices, without what outputs `ratio` samples apart cannot carry."""
    out = np.empty((len(values), len(positions)))
    whole = np.floor(positions)
    source = np.require(values, np.float64, ["C", "W"])
    _convolve(source, whole.astype(np.int64), (positions - whole).astype(np.float64), _kernel(ratio), out)
    return out


class Resampler:
    """Resamples one gap-free run as it arrives, with the same result however it is chunked.

    Output k lies at source index k · `ratio`. It comes out once the samples within the kernel's reach are in.
    """

    def __init__(self, source_hz: float, target_hz: float) -> None:
        self.passes_through = abs(source_hz / target_hz - 1) <= SAME_CLOCK
        self.ratio = 1.0 if self.passes_through else source_hz / target_hz
        self._half = 0 if self.passes_through else _kernel(self.ratio).shape[1] // 2
        self._held: Floats = np.empty((0, 0))
        self._seen = 0
        self._made = 0

    def push(self, values: Floats) -> tuple[Floats, Floats]:
        """The outputs [channels, m] that these samples complete, and the source index [m] of each."""
        self._seen += values.shape[1]
        self._held = np.concatenate([self._held, values], axis=1) if self._held.size else values
        return self._emit(self._seen - self._half)

    def finish(self) -> tuple[Floats, Floats]:
        """The outputs that are still owed when the run ends. In all, n samples give ⌈n / ratio⌉."""
        return self._emit(self._seen)

    def _emit(self, before: int) -> tuple[Floats, Floats]:
        positions = np.arange(self._made, math.ceil(before / self.ratio) + 1) * self.ratio
        # The margin keeps rounding from adding an output at the very end.
        positions = positions[positions < before - 1e-6]
        self._made += len(positions)
        first = self._seen - self._held.shape[1]
        out = self._held if self.passes_through else sample_at(self._held, positions - first, self.ratio)
        spent = max(0, math.floor(self._made * self.ratio) - self._half - first)
        self._held = self._held[:, spent:].copy()
        return out, positions
