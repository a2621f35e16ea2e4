"""Putting channels on one clock."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from grindsense.core.arrays import Bools, Floats, Spans
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import GAP_STEPS, LOSS_STEPS, Channel
from grindsense.dsp.smooth import filled

MAX_VALUES = 250_000_000
"""The most values (channels times samples) that resampling may make: 2 GB."""


@dataclass(frozen=True, eq=False)
class Samples:
    """`values` [channels, n] at `times` [n], in seconds. The times are even, but for lost rows and gaps."""

    values: Floats = field(repr=False)
    times: Floats = field(repr=False)
    rate_hz: float


def gap_free(times: Floats, rate_hz: float) -> Spans:
    """The runs of samples between gaps."""
    if not len(times):
        return np.empty((0, 2), dtype=np.int64)
    edges = np.r_[0, np.flatnonzero(np.diff(times) > GAP_STEPS / rate_hz) + 1, len(times)]
    return np.column_stack([edges[:-1], edges[1:]])


def on_one_clock(channels: Sequence[Channel], *, owner: str) -> Samples:
    """The channels on the clock of the fastest, at the times where every one of them has data."""
    rates = [clock_rate(channel, owner) for channel in channels]
    rate_hz = max(rates)
    fastest = channels[rates.index(rate_hz)]
    shares = [_same_clock(channel, fastest) for channel in channels]
    if all(shares):
        return Samples(np.stack([channel.values for channel in channels]), fastest.times, rate_hz)

    if (count := len(channels) * len(fastest.values)) > MAX_VALUES:
        raise GrindsenseError(
            f'{owner}: at the {rate_hz:g} Hz of "{fastest.name}", its channels make {count:,} values, and the limit is '
            f"{MAX_VALUES:,}. Leave that channel out with --inputs, or split the recording."
        )
    times = fastest.times
    keep = np.ones(len(times), dtype=bool)
    for channel, shared in zip(channels, shares, strict=True):
        if not shared:
            keep &= _covered(channel, times, owner)
        if not keep.any():
            raise GrindsenseError(
                f'{owner}: "{channel.name}" has no data at the times when the other channels do. '
                "Check its clock, or leave it out with --inputs."
            )
    times = times[keep]
    values = np.empty((len(channels), len(times)))
    for row, channel, shared in zip(values, channels, shares, strict=True):
        row[:] = channel.values[keep] if shared else values_at(channel, times, rate_hz)
    return Samples(values, times, rate_hz)


def values_at(channel: Channel, times: Floats, rate_hz: float) -> Floats:
    """The channel at rising `times`, without what `rate_hz` cannot carry.

    NaN outside its span, in its gaps, and where its nearest sample is missing or lost.
    """
    # Imported here, since it loads numba and most recordings have one clock.
    from grindsense.dsp.resample import sample_at

    ratio = clock_rate(channel, "the recording") / rate_hz
    stamps = channel.times
    out = np.full(len(times), np.nan)
    for start, stop, first, last in _runs_over(channel, times, "the recording"):
        steps = np.diff(stamps[start:stop]) * clock_rate(channel, "the recording")
        places = np.r_[0, np.cumsum(np.where(steps >= LOSS_STEPS, np.rint(steps), 1))].astype(np.int64)
        run = np.full(places[-1] + 1, np.nan)
        run[places] = channel.values[start:stop]
        positions = np.interp(times[first:last], stamps[start:stop], places)
        known = np.isfinite(run[np.rint(positions).astype(np.int64)])
        out[first:last] = np.where(known, sample_at(filled(run)[None], positions, ratio)[0], np.nan)
    return out


def clock_rate(channel: Channel, owner: str) -> float:
    if channel.rate_hz is None:
        raise GrindsenseError(f'{owner} has no clock for "{channel.name}". Give its sample rate with --rate HZ.')
    return channel.rate_hz


def _same_clock(one: Channel, other: Channel) -> bool:
    if len(one.values) != len(other.values):
        return False
    if one.stamps is other.stamps:
        return one.stamps is not None or one.rate_hz == other.rate_hz
    return np.array_equal(one.times, other.times)


def _runs_over(channel: Channel, times: Floats, owner: str) -> Spans:
    """For each gap-free run that holds some of `times`: its `start, stop`, then theirs."""
    stamps, rate_hz = channel.times, clock_rate(channel, owner)
    runs = gap_free(stamps, rate_hz)
    rounding_s = 1e-6 / rate_hz
    first = np.searchsorted(times, stamps[runs[:, 0]] - rounding_s)
    last = np.searchsorted(times, stamps[runs[:, 1] - 1] + rounding_s)
    return np.column_stack([runs, first, last])[last > first]


def _covered(channel: Channel, times: Floats, owner: str) -> Bools:
    covered = np.zeros(len(times), dtype=bool)
    for _, _, first, last in _runs_over(channel, times, owner):
        covered[first:last] = True
    return covered
