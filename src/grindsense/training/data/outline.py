"""What is noted of a recording while it is read, so that inputs and checks can be learned without its samples."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.digests import digest
from grindsense.core.errors import no_such
from grindsense.core.names import find
from grindsense.core.recording import LOSS_STEPS, Channel, Recording
from grindsense.core.tiles import release, where
from grindsense.frontends.sensors import LARGEST
from grindsense.training.data.stillness import Stillness, stillness_of
from grindsense.training.data.truth import Truth

_SAMPLE, _GLANCE = 4000, 256


@dataclass(frozen=True, eq=False)
class Runs:
    """A clock as its runs of even samples: the `numbers` and `times` [runs, 2] of each one's first and last sample."""

    rate_hz: float
    numbers: Ints
    times: Floats

    @classmethod
    def of(cls, channel: Channel) -> Self:
        rate_hz, stamps = channel.rate_hz or 1.0, channel.stamps

        def is_break(earlier: Floats, later: Floats) -> Bools:
            return later - earlier >= LOSS_STEPS / rate_hz

        breaks = np.arange(0) if stamps is None else where(is_break, stamps[:-1], stamps[1:])
        numbers = np.column_stack([np.r_[0, breaks + 1], np.r_[breaks, max(len(channel.values) - 1, 0)]])
        return cls(rate_hz, numbers, numbers / rate_hz if stamps is None or not len(stamps) else stamps[numbers])

    @property
    def end_s(self) -> float:
        return float(self.times[-1, 1]) + 1 / self.rate_hz

    def recorded_s(self, times: Floats) -> Floats:
        """How much was recorded before each of the times: the clock with its losses and gaps taken out."""
        numbers = np.interp(times - 1e-6, self.times.ravel(), self.numbers.ravel(), right=self.numbers[-1, 1] + 1)
        recorded: Floats = np.ceil(numbers) / self.rate_hz
        return recorded

    def time_of(self, recorded_s: Floats) -> Floats:
        """The inverse of `recorded_s`."""
        times = np.interp(recorded_s * self.rate_hz, self.numbers.ravel(), self.times.ravel(), right=self.end_s)
        return np.asarray(times)


@dataclass(frozen=True, eq=False)
class ChannelOutline:
    """`landmarks` are the least value, the quantiles 0.005, 0.5 and 0.995, and the greatest, or NaN.

    It is a counter if it rises by even steps, and `copies` the targets that it is but for offset and scale.
    """

    name: str
    unit: str
    rate_hz: float | None
    runs: Runs
    has_missing: bool
    landmarks: Floats
    stillness: Stillness
    digest: str
    is_counter: bool
    copies: tuple[str, ...]

    @classmethod
    def of(cls, channel: Channel, runs: Runs, truth: Truth | None) -> Self:
        values = channel.values
        sample = values[:: len(values) // _SAMPLE + 1]
        ranked = np.sort(sample[np.abs(sample) < LARGEST])
        core = ranked[[len(ranked) // 200, len(ranked) // 2, -1 - len(ranked) // 200]] if len(ranked) else [np.nan] * 3
        targets = zip(truth.targets.names, truth.values, strict=True) if truth else ()
        return cls(
            name=channel.name,
            unit=channel.unit,
            rate_hz=channel.rate_hz,
            runs=runs,
            has_missing=bool(np.isnan(values).any()),
            landmarks=np.array([np.fmin.reduce(values, initial=np.nan), *core, np.fmax.reduce(values, initial=np.nan)]),
            stillness=stillness_of(values, runs.rate_hz),
            digest=digest([values]),
            is_counter=is_flat(np.diff(values[:_GLANCE])) and is_flat(np.diff(values)),
            copies=tuple(name for name, target in targets if _may_be_copy(values, target) and is_copy(values, target)),
        )


@dataclass(frozen=True, eq=False)
class Outline:
    """A recording without its samples. It `has_empty` columns if its reader skipped some that had no values."""

    name: str
    channels: tuple[ChannelOutline, ...]
    has_empty: bool

    @classmethod
    def of(cls, recording: Recording, truth: Truth | None) -> Self:
        clocks: dict[object, Runs] = {}
        channels = []
        for channel in recording.channels:
            if (clock := (id(channel.stamps), channel.rate_hz, len(channel.values))) not in clocks:
                clocks[clock] = Runs.of(channel)
            channels.append(ChannelOutline.of(channel, clocks[clock], truth))
            release(channel.values)
        return cls(recording.name, tuple(channels), any(found.kind == "empty" for found in recording.findings))

    @property
    def names(self) -> list[str]:
        return [channel.name for channel in self.channels]

    def __getitem__(self, name: str) -> ChannelOutline:
        if (found := find(name, self.names)) is None:
            raise no_such(self.name, "channel", name, self.names)
        return self.channels[self.names.index(found)]

    def with_empty(self, names: list[str]) -> Self:
        """Readers skip a column with no values. Where other recordings have that channel, it is missing data."""
        if not (self.channels and self.has_empty):
            return self
        first = self.channels[0]
        blank = ChannelOutline.of(Channel("", np.full(1, np.nan), first.rate_hz), first.runs, None)
        blanks = [replace(blank, name=name) for name in names if find(name, self.names) is None]
        return replace(self, channels=(*self.channels, *blanks))

    def filled_in(self, recording: Recording) -> Recording:
        """The recording that this outlines, with the channels that `with_empty` added."""
        if not (missing := self.names[len(recording.channels) :]):
            return recording
        first = recording.channels[0]
        blank = replace(first, unit="", values=np.full(len(first.values), np.nan))
        return replace(recording, channels=(*recording.channels, *(replace(blank, name=name) for name in missing)))


def is_flat(values: Floats) -> bool:
    return not len(values) or not np.fmax.reduce(values) > np.fmin.reduce(values)


def is_copy(one: Floats, other: Floats, tolerance: float = 1e-8) -> bool:
    """Whether one is the other but for offset and scale."""
    if len(one) != len(other):
        return False
    both = (np.abs(one) < LARGEST) & (np.abs(other) < LARGEST)
    if both.sum() < 8 or is_flat(one[both]) or is_flat(other[both]):
        return False
    return bool(1 - abs(np.corrcoef(one[both], other[both])[0, 1]) < tolerance)


def _may_be_copy(one: Floats, other: Floats) -> bool:
    """A glance at a few samples rules most channels out."""
    step = len(one) // _GLANCE + 1
    return is_flat(other[::step]) or is_copy(one[::step], other[::step], 0.01)
