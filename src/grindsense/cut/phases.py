"""The parts of one pass: where the feed moves, and entry, steady cutting and exit."""

from dataclasses import dataclass

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.dsp.smooth import centred_mean, filled

FEWEST = 4
"""The fewest samples in a phase."""

EDGE_SHARE = 0.2
"""The share of a pass that stands in for an entry or exit that cannot be found."""

_ABOUT_AS_CLEAR = 0.8
_SMOOTHING = 0.012
_FLAT = 0.15


@dataclass(frozen=True)
class Phases:
    """`[start, stop)` of each phase. `clear` is false when the entry or the exit is a fixed share of the pass."""

    entry: tuple[int, int]
    steady: tuple[int, int]
    exit: tuple[int, int]
    clear: bool


def moving_span(position: Floats, rate_hz: float, threshold: float | None = None) -> tuple[int, int]:
    """From the first to the last sample at which the axis is faster than `threshold`, in its units a second.

    The default is half of the median speed while it moves. An axis that never moves gives the whole recording.
    """
    n = len(position)
    if n < 3 * FEWEST:
        return 0, n
    position, half = filled(position), max(1, n // 200)
    # Near the ends the mean is over fewer samples and reads too slow, so the nearest full one stands in.
    speed = np.pad(np.abs(np.gradient(centred_mean(position, half)[half:-half])), half, mode="edge") * rate_hz
    if threshold is None:
        # What noise in the position alone would read as speed. Second differences have √6 times its sd.
        jitter = 6 * np.abs(np.diff(position, 2)).mean() / np.sqrt(6) * rate_hz / half
        moving = speed[speed > max(jitter, 0.01 * speed.max())]
        threshold = max(jitter, 0.5 * np.median(moving)) if len(moving) else np.inf
    fast = np.flatnonzero(speed > threshold)
    return (int(fast[0]), int(fast[-1]) + 1) if len(fast) and fast[-1] - fast[0] >= 3 * FEWEST else (0, n)


def find_phases(load: Floats, rate_hz: float, slope: float | None = None) -> Phases:
    """Entry and exit are where the smoothed load changes faster than `slope`, in its units a second.

    The default for each is 0.15 of its own mean slope between 20% and 80% of the load. The load may have either sign.
    """
    if len(load) < 3 * FEWEST:
        raise GrindsenseError(f"a pass of {len(load)} samples is too short: its three phases need {3 * FEWEST}.")
    return _phases(filled(load), rate_hz, slope)[0]


def load_channel(values: Floats, rate_hz: float) -> int:
    """The row of `values` [channels, n] whose entry and exit stand highest over its steady ripple.

    Of rows that are about as good, such as a motor's three currents, it is the first, so that noise does not decide.
    """
    if values.shape[1] < 3 * FEWEST:
        return 0
    clarity = np.array([_phases(row, rate_hz, None)[1] for row in filled(values)])
    return int(np.argmax(clarity >= _ABOUT_AS_CLEAR * clarity.max()))


def _phases(load: Floats, rate_hz: float, slope: float | None) -> tuple[Phases, float]:
    """The phases, and how clearly they show: 0 when neither entry nor exit was found."""
    n = len(load)
    half = max(1, round(_SMOOTHING * n))
    smooth = centred_mean(centred_mean(load, half), half)
    idle, height = _idle_and_height(smooth)
    noise = float(np.abs(load - smooth).mean())
    entry = leaving = None
    if abs(height) > 10 * noise / np.sqrt(half):
        share = (smooth - idle) / height
        step = None if slope is None else abs(slope / height) / rate_hz
        entry, leaving = _rise(share, step), _rise(share[::-1], step)

    edge = max(FEWEST, round(EDGE_SHARE * n))
    (start, settled), (after, before) = entry or (0, edge), leaving or (0, edge)
    found = (entry is not None) + (leaving is not None)
    if n - before - settled < max(FEWEST, half):
        start, settled, after, before, found = 0, edge, 0, edge, 0
    phases = Phases((start, settled), (settled, n - before), (n - before, n - after), clear=found == 2)
    ripple = float(load[settled : n - before].std()) + noise
    return phases, found * abs(height) / ripple if found else 0.0


def _idle_and_height(smooth: Floats) -> tuple[float, float]:
    """The level of the end that is idle, and the signed step from it to the working level."""
    first, last = smooth[0], smooth[-1]
    # A pass bulges past both ends. If it is cut short there is no bulge, and the start is taken as idle.
    up, down = smooth.max() - max(first, last), min(first, last) - smooth.min()
    sign = np.sign(up - down) if max(up, down) > 0.3 * abs(last - first) else np.sign(last - first)
    idle = min(first, last) if sign > 0 else max(first, last)
    load = sign * (smooth - idle)
    return float(idle), float(sign * np.median(load[load >= 0.5 * load.max()]))


def _rise(share: Floats, step: float | None) -> tuple[int, int] | None:
    """Where a load that goes from 0 to 1 first climbs by more than `step` a sample, or None if it starts high."""
    low, middle, high = (int(np.argmax(share > mark)) for mark in (max(0.2, share[0] + 0.05), 0.6, 0.8))
    if share[0] > 0.5:
        return None
    if step is None:
        step = _FLAT * (share[high] - share[low - 1]) / (high - low + 1)
    flat = np.gradient(share) < step
    before, after = np.flatnonzero(flat[:low]), np.flatnonzero(flat[high:])
    if not len(after) or flat[low : max(middle, high) + 1].all():
        return None
    start = int(before[-1]) if len(before) else 0
    return start, max(high + int(after[0]), start + FEWEST)
