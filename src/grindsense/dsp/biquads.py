"""Causal filters as cascades of second-order sections, each a row `b0, b1, b2, 1, a1, a2` as SciPy writes it."""

from collections.abc import Sequence

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.parallel.compiling import compiled, entry

_NOT_QUITE_ZERO = 1e-200
"""A state that decays towards zero would end in subnormal numbers, which are a hundred times as slow."""


class Biquads:
    """Filters samples [channels, n] as they arrive. Before the first sample, the input was 0."""

    def __init__(self, sections: Floats, channels: int) -> None:
        self._sections = np.ascontiguousarray(sections, np.float64)
        self._state = np.zeros((channels, len(sections), 2))

    def push(self, values: Floats) -> Floats:
        filtered = np.array(values, np.float64, order="C")
        _run(self._sections, self._state, filtered)
        return filtered


@entry("f8[,] f8[,,] f8[,]")
@compiled
def _run(sections: Floats, state: Floats, values: Floats) -> None:
    """The transposed direct form II, in place. It saves prediction the second that `scipy.signal` takes to load."""
    for at in range(values.shape[1]):
        for channel in range(len(values)):
            y = values[channel, at]
            for k in range(len(sections)):
                x = y + _NOT_QUITE_ZERO
                y = sections[k, 0] * x + state[channel, k, 0]
                state[channel, k, 0] = sections[k, 1] * x - sections[k, 4] * y + state[channel, k, 1]
                state[channel, k, 1] = sections[k, 2] * x - sections[k, 5] * y
            values[channel, at] = y


def gain(sections: Floats, cycles_per_sample: Floats) -> Floats:
    delays = np.exp(-2j * np.pi * np.outer(np.arange(3), cycles_per_sample))
    gains: Floats = np.abs(sections[:, :3] @ delays / (sections[:, 3:] @ delays)).prod(axis=0)
    return gains


class Butterworth:
    """A "lowpass", "highpass" or "bandpass" of order 4 at each edge. Before the first sample, the first stands in."""

    def __init__(self, kind: str, edges_hz: Sequence[float], rate_hz: float) -> None:
        # Imported here, since it is slow to load and most models never filter.
        from scipy.signal import butter

        self.sections: Floats = butter(4, np.squeeze(edges_hz), kind, fs=rate_hz, output="sos")
        self.keeps_level = kind == "lowpass"
        self._biquads = Biquads(self.sections, 1)
        self._first: float | None = None

    def push(self, values: Floats) -> Floats:
        if self._first is None:
            self._first = float(values[0])
        filtered: Floats = self._biquads.push(values[None] - self._first)[0] + self._first * self.keeps_level
        return filtered
