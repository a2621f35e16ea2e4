"""A channel over any span of time, in no more points than a screen can show."""

from functools import cached_property

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.core.recording import GAP_STEPS, Channel
from grindsense.parallel.compiling import compiled, entry

_BLOCK = 64
_OUTLIERS, _FAR_RANGES = 8, 3


class Trace:
    """A channel with the extremes of each block of samples, so that an hour costs little more than a second."""

    def __init__(self, channel: Channel, times: Floats, rate_hz: float) -> None:
        self.name, self.unit, self.times, self.rate_hz = channel.name, channel.unit, times, rate_hz
        self.values = np.ascontiguousarray(channel.values).view()
        # numba compiles anew for an array that can be written.
        self.values.flags.writeable = False
        self.gap_s = GAP_STEPS / rate_hz

    @cached_property
    def gaps(self) -> Ints:
        """The last sample before each gap."""
        return np.flatnonzero(np.diff(self.times) > self.gap_s)

    @cached_property
    def plausible(self) -> tuple[float, float] | None:
        """The values that may set an axis: all but a few that lie far from the rest, and would flatten them."""
        some = self._blocks.ravel() if len(self.values) > _BLOCK * 1000 else self.values
        some = np.sort(some[np.isfinite(some)])
        low, high = (some[_OUTLIERS], some[-1 - _OUTLIERS]) if len(some) > 10 * _OUTLIERS else (0, 0)
        margin = _FAR_RANGES * (high - low)
        return (float(low - margin), float(high + margin)) if 0 < margin < np.inf else None

    def points(self, start_s: float, end_s: float, columns: int) -> tuple[Floats, bool]:
        """[time, least, greatest] for each column that has samples, and False. Or the samples themselves, and True.

        The samples include one beyond each end, so that the line runs to the edge.
        """
        borders = np.linspace(start_s, end_s, columns + 1)
        edges = np.searchsorted(self.times, borders)
        if edges[-1] - edges[0] <= 2 * columns:
            part = slice(max(edges[0] - 1, 0), edges[-1] + 1)
            return np.column_stack([self.times[part], self.values[part], self.values[part]]), True
        extremes = _extremes(self.values, self._blocks, edges)
        return np.column_stack([(borders[:-1] + borders[1:]) / 2, extremes])[edges[1:] > edges[:-1]], False

    @cached_property
    def _blocks(self) -> Floats:
        return _extremes(self.values, np.empty((0, 2)), np.arange(0, len(self.values) + 1, _BLOCK))


@entry("f8[]! f8[,] i8[]")
@compiled
def _extremes(values: Floats, blocks: Floats, edges: Ints) -> Floats:
    """The least and greatest value between each two edges, or NaN where all are missing. `blocks` may be empty."""
    out = np.empty((len(edges) - 1, 2))
    for column in range(len(out)):
        low, high, at, stop = np.inf, -np.inf, edges[column], edges[column + 1]
        while at < stop:
            if at % _BLOCK == 0 and at + _BLOCK <= stop and len(blocks):
                least, greatest, step = blocks[at // _BLOCK, 0], blocks[at // _BLOCK, 1], _BLOCK
            else:
                least, greatest, step = values[at], values[at], 1
            low, high, at = least if least < low else low, greatest if greatest > high else high, at + step
        out[column, 0], out[column, 1] = (low, high) if low <= high else (np.nan, np.nan)
    return out
