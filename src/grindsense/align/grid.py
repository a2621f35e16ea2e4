"""Putting channels on one clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from grindsense.core.arrays import Bools, Floats, Spans
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import GAP_STEPS, LOSS_STEPS, Channel
from grindsense.core.tiles import as_slice, collected, is_on_disk, per_tile, release, taken, tiles, where
from grindsense.dsp.smooth import filled

MAX_VALUES = 250_000_000
"""The most values (channels times samples) that resampling may make in memory: 2 GB."""

_NEAR, _FAR = 32, 1 << 16
"""The samples beside a tile that resampling reaches, and how far past missing ones it looks for a value."""


@dataclass(frozen=True, eq=False)
class Samples:
    """`values` [channels, n] at `times` [n], in seconds. The times are even, but for lost rows and gaps."""

    values: Floats = field(repr=False)
    times: Floats = field(repr=False)
    rate_hz: float

    def part(self, start: int, stop: int) -> "Samples":
        return Samples(self.values[:, start:stop], self.times[start:stop], self.rate_hz)


@dataclass(frozen=True, eq=False)
class Aligned:
    """Channels on one clock that are not yet copied into `Samples`. Those of a long file may lie on disk."""

    channels: Sequence[Floats] = field(repr=False)
    times: Floats = field(repr=False)
    rate_hz: float

    def part(self, start: int, stop: int) -> "Aligned":
        return Aligned([values[start:stop] for values in self.channels], self.times[start:stop], self.rate_hz)

    def whole(self) -> Samples:
        samples = Samples(np.stack(self.channels), np.require(self.times, requirements="W"), self.rate_hz)
        release(self.times, *self.channels)
        return samples

    def blocks(self, size: int) -> Iterator[Samples]:
        """At least one."""
        return (self.part(start, start + size).whole() for start in range(0, max(len(self.times), 1), size))


def gap_free(times: Floats, rate_hz: float) -> Spans:
    """The runs of samples between gaps."""
    if not len(times):
        return np.empty((0, 2), dtype=np.int64)
    edges = np.r_[0, np.flatnonzero(np.diff(times) > GAP_STEPS / rate_hz) + 1, len(times)]
    return np.column_stack([edges[:-1], edges[1:]])


def on_one_clock(channels: Sequence[Channel], *, owner: str) -> Samples:
    return aligned(channels, owner=owner).whole()


def aligned(channels: Sequence[Channel], *, owner: str) -> Aligned:
    """The channels on the clock of the fastest, at the times where every one of them has data."""
    rates = [clock_rate(channel, owner) for channel in channels]
    rate_hz = max(rates)
    fastest = channels[rates.index(rate_hz)]
    shares = [_same_clock(channel, fastest) for channel in channels]
    if all(shares):
        return Aligned([channel.values for channel in channels], fastest.times, rate_hz)

    if (count := len(channels) * len(fastest.values)) > MAX_VALUES and not is_on_disk(fastest.values):
        raise GrindsenseError(
            f'{owner}: at the {rate_hz:g} Hz of "{fastest.name}", its channels make {count:,} values, and the limit is '
            f"{MAX_VALUES:,}. Leave that channel out with --inputs, or split the recording."
        )
    times = fastest.times
    values = {channel: channel.values for channel, shared in zip(channels, shares, strict=True) if shared}
    others = {channel: replace(channel, stamps=channel.times) for channel in channels if channel not in values}
    for channel in others.values():
        keep = as_slice(where(partial(_covered, channel, owner=owner), times))
        times, values = taken(times, keep), {key: taken(row, keep) for key, row in values.items()}
        if not len(times):
            raise GrindsenseError(
                f'{owner}: "{channel.name}" has no data at the times when the other channels do. '
                "Check its clock, or leave it out with --inputs."
            )
    for key, channel in others.items():
        parts = (values_at(_near(channel, times[tile]), times[tile], rate_hz) for tile in tiles(times))
        values[key] = collected(parts, times)
    return Aligned([values[channel] for channel in channels], times, rate_hz)


def _near(channel: Channel, times: Floats) -> Channel:
    """As much of a channel with stamps as its values at these times depend on."""
    stamps, values = channel.times, channel.values
    if not len(times):
        return channel
    release(stamps, values)
    start, stop = np.searchsorted(stamps, times[[0, -1]]).tolist()
    start, stop = max(start - _NEAR, 0), stop + _NEAR
    before, after = values[max(start - _FAR, 0) : start + 1][::-1], values[stop - 1 : stop + _FAR]
    start, stop = start - _first_known(before), stop + _first_known(after)
    return replace(channel, values=values[start:stop], stamps=stamps[start:stop])


def _first_known(values: Floats) -> int:
    return int(np.isfinite(values).argmax()) if len(values) else 0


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
        # Midway between two samples, rounding errors must not choose which is nearest.
        known = np.isfinite(run[(positions + 0.5001).astype(np.int64)])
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
    return all(per_tile(np.array_equal, one.times, other.times))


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
    for _, _, first, last in _runs_over(_near(channel, times), times, owner):
        covered[first:last] = True
    return covered
