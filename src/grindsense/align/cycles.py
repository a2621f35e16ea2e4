"""Telling which cycle of a repeating load is which, from where the load starts, stops or changes.

Such a load matches once a cycle. Each of those offsets is judged by its worst cycle, where the misfit is the mean
squared difference of the two traces' changes, scaled so that a cycle which meets idle time gives 1. An offset is
settled only if it fits throughout and every other one plainly fails somewhere.
"""

from dataclasses import replace

import numpy as np
import scipy  # Its parts are imported when first used, and most studies align nothing.

from grindsense.align.search import Match
from grindsense.align.traces import Traces
from grindsense.core.arrays import Floats, Ints
from grindsense.dsp.smooth import centred_mean

_MOST_BINS = 4000
_STEPS = 4
"""Offsets are tried in this many steps to a bin."""

_ALIKE = 0.5
"""The least correlation at which an offset counts as one of the cycles."""

_FEWEST_CYCLES = 5
_FITS, _FAILS = 0.2, 0.6


def settled(matches: list[Match], first: Traces, second: Traces) -> Match | None:
    """The one offset at which a repeating load fits, if there is one."""
    shortest_s = max(first.length_s, second.length_s) / _MOST_BINS
    usable = [match for match in matches if match.bin_s >= shortest_s and match.correlation > _ALIKE]
    if not usable:
        return None
    match = max(usable, key=lambda match: match.correlation)
    step_s = match.bin_s / _STEPS
    ours, theirs = _changes(first, match.rows[0], step_s), _changes(second, match.rows[1], step_s)
    lags, overlaps = _cycles(ours, theirs)
    if len(lags) < _FEWEST_CYCLES:
        return None
    cycle = int(np.median(np.diff(lags)))
    misfits = np.array([_worst_cycle(ours, theirs, lag, cycle) for lag in lags])
    best, rival = np.argsort(misfits)[:2]
    # The first and last offsets are not settled: their neighbours, which might fit as well, overlap too little to tell.
    if best in (0, len(lags) - 1) or overlaps[best] < 0.5 or misfits[best] > _FITS or misfits[rival] < _FAILS:
        return None
    middle = (max(0, -lags[best]) + min(len(ours), len(theirs) - lags[best])) / 2 + _STEPS
    times_s = first.start_s + middle * step_s, second.start_s + (middle + lags[best]) * step_s
    return replace(match, times_s=times_s, rival=float(misfits[best] / misfits[rival]))


def _changes(traces: Traces, row: int, step_s: float) -> Floats:
    """The change from one bin to the next, starting at each step. Unlike the detail, it is small in idle time."""
    edges_s = traces.start_s + np.arange(int(traces.length_s / step_s) + 1) * step_s
    counts, sums = (np.interp(edges_s, traces.times, running) for running in (traces.counts, traces.sums[row]))
    counts, sums = counts[_STEPS:] - counts[:-_STEPS], sums[_STEPS:] - sums[:-_STEPS]
    levels = np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)
    return np.asarray(levels[_STEPS:] - levels[:-_STEPS])


def _cycles(ours: Floats, theirs: Floats) -> tuple[Ints, Floats]:
    """The lags at which the correlation peaks, with either sign, and the share of the shorter that overlaps."""
    ours, theirs = np.nan_to_num(ours), np.nan_to_num(theirs)
    m, n = len(ours), len(theirs)
    least, size = min(m, n) // 4, scipy.fft.next_fast_len(m + n, real=True)
    lags = np.arange(least - m, n - least + 1)
    start, stop = np.maximum(-lags, 0), np.minimum(m, n - lags)
    our_sums, their_sums = np.r_[0, np.cumsum(ours**2)], np.r_[0, np.cumsum(theirs**2)]
    power = (our_sums[stop] - our_sums[start]) * (their_sums[stop + lags] - their_sums[start + lags])
    products = scipy.fft.irfft(scipy.fft.rfft(theirs, size) * scipy.fft.rfft(ours, size).conj(), size)[lags]
    r = np.abs(products) / np.sqrt(power + 1e-6 * power.max() + 1e-30)
    peaks = 1 + np.flatnonzero((r[1:-1] > r[:-2]) & (r[1:-1] >= r[2:]) & (r[1:-1] > _ALIKE))
    return lags[peaks], (stop - start)[peaks] / min(m, n)


def _worst_cycle(ours: Floats, theirs: Floats, lag: int, cycle: int) -> float:
    """A gap in either file is no evidence, for or against."""
    pair = np.stack([ours[max(0, -lag) : len(theirs) - lag], theirs[max(0, lag) : lag + len(ours)]])
    pair[:, np.isnan(pair).any(axis=0)] = 0
    powers = centred_mean(pair**2, cycle)
    pair /= np.sqrt(powers.max(axis=1, keepdims=True) + 1e-30)
    return float(centred_mean((pair[0] - np.sign(pair[0] @ pair[1]) * pair[1]) ** 2, cycle // 2).max())
