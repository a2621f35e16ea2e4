"""A recording: channels, each with its own clock and unit, and what was noticed while reading them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from grindsense.core.arrays import Floats
from grindsense.core.errors import no_such
from grindsense.core.frozen import Frozen
from grindsense.core.names import expand, find
from grindsense.core.tiles import by_row

if TYPE_CHECKING:
    import polars as pl
    from plotly.graph_objects import Figure

LOSS_STEPS = 1.5
"""Where a step lasts this many periods or more, `round(step * rate) - 1` samples were lost. Elsewhere none were."""

GAP_STEPS = 5
"""A step of more than this many periods is a gap."""

SAME_RATE = 0.1
"""Rates within this share of each other are one rate."""


class Reading(Frozen):
    """What a file does not say about itself."""

    rate: Annotated[float, Field(gt=0, le=1e9)] | None = None
    time: str | None = None
    time_unit: Literal["s", "ms", "us", "ns", "min", "h", "d"] | None = None
    columns: tuple[str, ...] | None = None
    sheet: str | None = None
    tags: tuple[str, ...] | None = None

    @property
    def tag_columns(self) -> tuple[str, ...]:
        """The columns that say which sensor each row is from. `none` says that there are none."""
        return tuple(name for name in self.tags or () if name.casefold() != "none")


@dataclass(frozen=True)
class Finding:
    """Something that a user should know about a file. `message` is a whole sentence without the file's name."""

    kind: str
    message: str
    channel: str | None = None


@dataclass(frozen=True, eq=False)
class Channel:
    """Samples as float64, with NaN where one is missing.

    `rate_hz` is the logger's rate, which lost rows do not lower, or None when the file holds no clock. `stamps` are
    the times of the samples in seconds from the recording's first sample: even, but for lost rows and gaps (see
    `LOSS_STEPS`). Without them, samples are evenly spaced from 0 s. Channels on one clock share one `stamps` array.
    """

    name: str
    values: Floats = field(repr=False)
    rate_hz: float | None
    unit: str = ""
    stamps: Floats | None = field(default=None, repr=False)

    @property
    def times(self) -> Floats:
        if self.stamps is not None:
            return self.stamps
        if self.rate_hz is None:
            raise ValueError(f"{self.name} has no clock")
        return by_row(lambda rows, _: rows / self.rate_hz, self.values)


@dataclass(frozen=True, eq=False)
class Recording:
    """`name` is what messages call it: usually the file's path as the user gave it.

    Where a logger restarted, each run is a recording that is `part_of` the whole of that name.
    """

    name: str
    channels: tuple[Channel, ...]
    findings: tuple[Finding, ...] = ()
    part_of: str | None = None

    @property
    def names(self) -> list[str]:
        return [channel.name for channel in self.channels]

    def __getitem__(self, name: str) -> Channel:
        found = find(name, self.names)
        if found is None:
            raise no_such(self.name, "channel", name, self.names)
        return self.channels[self.names.index(found)]

    def to_frame(self, channels: str | Sequence[str] | None = None) -> "pl.DataFrame":
        """A Polars table with `time_s`, if there is a clock, and a column for each channel, such as "acc*".

        Nothing is resampled: a channel is null where it has no sample at a row's time.
        """
        from grindsense.core.recording_views import frame_of

        return frame_of(self._chosen(channels), self.name)

    def plot(self, channels: str | Sequence[str] | None = None, *, start: float = -inf, end: float = inf) -> "Figure":
        """A plotly figure with a panel for each channel, such as "acc*", from `start` to `end` in seconds.

        A long channel is thinned to its extremes, and its heading says so. Narrow the time to see every sample.
        """
        from grindsense.core.recording_views import figure_of

        return figure_of(self._chosen(channels), start, end)

    def _chosen(self, channels: str | Sequence[str] | None) -> Sequence[Channel]:
        if channels is None:
            return self.channels
        if isinstance(channels, str):
            channels = [channels] if find(channels, self.names) else [name.strip() for name in channels.split(",")]
        return [self[name] for name in expand(channels, self.names, owner=self.name, kind="channel")]

    def __repr__(self) -> str:
        lines = [f"<Recording: {self.name}>"]
        for channel in self.channels:
            clock = f" at {channel.rate_hz:.4g} Hz" if channel.rate_hz else ", no clock"
            unit = f" [{channel.unit}]" if channel.unit else ""
            lines.append(f"  {channel.name}{unit}: {len(channel.values):,} samples{clock}")
        return "\n".join([*lines, *(f"  {found.message}" for found in self.findings)])
