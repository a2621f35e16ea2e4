"""Named features of windows of a recording."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.features.catalogue import IN_NUMPY, check_window
from grindsense.features.kernels import correlate, describe, prepare_for
from grindsense.features.moments import LARGEST
from grindsense.features.plan import SPECTRUM, make_plan
from grindsense.parallel.simd import LANES
from grindsense.parallel.threads import thread_map
from grindsense.runtime.tiles import row_tiles

TILE_SAMPLES = 1 << 18
"""About how many samples one thread works on at a time."""

Statistic = Callable[[Floats, float], Floats]
_UNUSED: Floats = np.empty((0, 0, 0))


class Extractor:
    """Computes `features` for windows of `size` samples. It plans once, and threads may share it.

    A window's features are the same to the last bit, whichever other windows and features are asked for. They are
    finite, unless the channel has a sample in that window that is not: then they are NaN.
    """

    def __init__(self, channels: Sequence[str], features: Sequence[str], size: int, rate_hz: float) -> None:
        check_window(size, rate_hz)
        self.channels, self.features = tuple(channels), tuple(features)
        self.size, self.rate_hz = int(size), float(rate_hz)
        self._plan, self._pairs = make_plan(self.channels, self.features, self.size, self.rate_hz)
        self._paired = np.array(sorted(set(self._pairs[:, :2].ravel().tolist())), np.int64)
        self._pairs[:, :2] = np.searchsorted(self._paired, self._pairs[:, :2])
        self._in_numpy = _in_numpy(self.channels, self.features)
        prepare_for(self._plan, correlations=bool(len(self._pairs)))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Another process plans again, since a plan belongs to one version of the kernels."""
        return type(self), (self.channels, self.features, self.size, self.rate_hz)

    def __call__(self, values: Floats, starts: Ints) -> Floats:
        """[windows, features] from `values` [channels, samples] and the first sample of each window."""
        values, starts = _read_only(values, np.float64), _read_only(starts, np.int64)
        if values.ndim != 2 or len(values) != len(self.channels):
            raise GrindsenseError(f"The samples have shape {values.shape}. Give {len(self.channels)} rows of channels.")
        out = np.empty((len(starts), len(self.features)))
        if not out.size:
            return out
        if starts.min() < 0 or starts.max() > values.shape[1] - self.size:
            raise GrindsenseError(f"A window of {self.size} samples lies outside the {values.shape[1]} that are given.")

        def fill(tile: tuple[slice, slice | None]) -> None:
            windows, jobs = tile
            if jobs is None:
                correlate(values, starts[windows], self.size, self._paired, self._pairs, out[windows])
            else:
                self._describe(values, starts[windows], self._plan.jobs[jobs], out[windows])

        def fill_by_numpy(rows: slice) -> None:
            for channel, statistic, column in self._in_numpy:
                windows = np.nan_to_num(sliding_window_view(values[channel], self.size)[starts[rows]], copy=False)
                out[rows, column] = statistic(windows.clip(-LARGEST, LARGEST), self.rate_hz) + 0 * out[rows, column]

        if len(starts) * self.size * len(values) > TILE_SAMPLES:
            thread_map(fill, self._tiles(len(starts)))
        else:
            # Starting threads would take longer than a stream's few windows do.
            for tile in self._tiles(len(starts)):
                fill(tile)
        if self._in_numpy:
            thread_map(fill_by_numpy, row_tiles(len(starts), self.size, TILE_SAMPLES))
        return out

    def _tiles(self, count: int) -> list[tuple[slice, slice | None]]:
        """Runs of windows, each with runs of channels that fill the lanes, and with None for the correlations."""
        jobs = len(self._plan.jobs)
        rows = max(TILE_SAMPLES // max(self.size, 64), LANES)
        windows = min(max(rows // max(jobs, len(self._paired)) // LANES, 1) * LANES, count)
        channels = max(rows // windows, 1)
        parts: list[slice | None] = [slice(first, first + channels) for first in range(0, jobs, channels)]
        if len(self._pairs):
            parts.append(None)
        return list(product((slice(first, first + windows) for first in range(0, count, windows)), parts))

    def _describe(self, values: Floats, starts: Ints, jobs: Ints, out: Floats) -> None:
        spectrum = _UNUSED
        if not len(self._plan.twiddles) and len(channels := jobs[jobs[:, 1] & SPECTRUM > 0, :1]):
            spectrum = _spectrum(sliding_window_view(values, self.size, axis=1)[channels, starts])
        describe(values, starts, jobs, spectrum, out, *self._plan[1:])


@lru_cache(maxsize=64)
def _in_numpy(channels: tuple[str, ...], features: tuple[str, ...]) -> list[tuple[int, Statistic, int]]:
    """The channel, function and column of each feature that has no kernel."""
    parts = (feature.rpartition(":") for feature in features)
    return [
        (channels.index(channel), resolve_name(f"{__package__}.{IN_NUMPY[stat]}:{stat}"), column)
        for column, (channel, _, stat) in enumerate(parts)
        if stat in IN_NUMPY
    ]


def _spectrum(scratch: Floats) -> Floats:
    scratch.clip(-LARGEST, LARGEST, out=scratch)
    # Bin 0 is not used, so any sample serves to remove the offset.
    scratch -= scratch[..., :1].copy()
    return np.fft.rfft(scratch).view(np.float64)


def _read_only(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    """numba compiles anew for each type, layout and write flag, so the kernels only ever see one."""
    view: NDArray[Any] = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view
