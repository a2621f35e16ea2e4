"""Choosing a timeline's window, hop, reach and delay from the lengths of its labelled stretches."""

import math
from collections.abc import Sequence

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.recording import GAP_STEPS
from grindsense.frontends.mending import MOST_MENDED
from grindsense.frontends.time_scale import MOST_HOPS, TimeScale
from grindsense.training.data.outline import Runs
from grindsense.training.data.stretches import Span

HOPS_PER_WINDOW = 4
_WINDOWS_PER_STRETCH, _MOST_WINDOWS_PER_STRETCH = 6, 24
_LONGEST_WINDOW_S, _FEWEST_SAMPLES = 2.5, 6
_REACHES, _LAG = (0.75, 2.25, 7), 2
"""In windows of the length that `window_for` gives."""

_MOST_DELAY_S = 10.0
"""Unless the user allows more."""

_SHORT_RUNS, _SHORTEST_RUNS = 0.03, 0.01
"""Shares of the recorded time."""


def window_for(timelines: Sequence[Sequence[Span]], clocks: Sequence[Runs], rate_hz: float) -> float:
    """A sixth of the median stretch, in seconds, and at most 2.5 s.

    It is shorter where some class's usual stretch is, or where gaps leave many a piece of a recording that would
    hold no window. A recording of one class says little about how quickly classes change, so it counts last.
    """
    changing = [spans for spans in timelines if len(spans) > 1] or timelines
    starts, ends, labels = np.array([span for spans in changing for span in spans] or [(0, np.inf, 0)]).T
    lengths, median_s = ends - starts, float(np.median(ends - starts))
    usual_s = min(median_s / _WINDOWS_PER_STRETCH, _LONGEST_WINDOW_S)
    briefest_s = min(float(np.median(lengths[labels == label])) for label in np.unique(labels))
    fitting_s = min(usual_s, briefest_s, _run_s(clocks, usual_s, _SHORT_RUNS))
    window_s = max(fitting_s, usual_s * _WINDOWS_PER_STRETCH / _MOST_WINDOWS_PER_STRETCH)
    # An even number of samples has the quickest transform.
    return max(2 * round(window_s * rate_hz / 2), _FEWEST_SAMPLES) / rate_hz


def time_scale(
    chosen_s: float, window_s: float, hop_s: float, delay_s: float | None, clocks: Sequence[Runs]
) -> TimeScale:
    """The reach follows the `chosen_s` of `window_for`, also where the user gave another window."""

    def hops(windows: float) -> int:
        return min(max(round(windows * chosen_s / hop_s), 1), MOST_HOPS)

    reaches, lag = tuple(sorted(set(map(hops, _REACHES)))), hops(_LAG)
    allowed = math.floor((_MOST_DELAY_S if delay_s is None else delay_s) / hop_s + 1e-6)
    ahead = min(reaches[-1], allowed - min(lag, allowed // 4))
    # Every recording has edges, where only one side is there to be seen.
    in_a_run = int((_run_s(clocks, window_s, _SHORTEST_RUNS) - window_s) / hop_s) + 1
    fewest = max(min(in_a_run, 3 * (max(ahead, reaches[len(reaches) // 2]) + 1) // 4), 1)
    return TimeScale(reaches=reaches, ahead=ahead, lag=min(lag, allowed - ahead), fewest=fewest)


def _run_s(clocks: Sequence[Runs], window_s: float, share: float) -> float:
    """That share of the recorded time lies in gap-free runs up to this long."""
    lengths: Floats = np.sort(np.concatenate([_runs_s(clock, window_s) for clock in clocks]))
    return float(lengths[np.searchsorted(np.cumsum(lengths), share * lengths.sum())])


def _runs_s(clock: Runs, window_s: float) -> Floats:
    step_s = 1 / clock.rate_hz
    starts, ends = clock.times.T
    breaks = np.flatnonzero(starts[1:] - ends[:-1] > step_s + max(MOST_MENDED * window_s, GAP_STEPS * step_s))
    lengths: Floats = ends[np.r_[breaks, -1]] - starts[np.r_[0, breaks + 1]] + step_s
    return lengths
