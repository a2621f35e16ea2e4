"""A model on samples as they arrive. It gives what `predict` gives for them all at once, in constant memory."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, cast

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError, listing, no_such
from grindsense.core.index import Index
from grindsense.core.names import find
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.windows import WindowCutter, Windows
from grindsense.model.model import Model
from grindsense.model.predictor import Predictor
from grindsense.model.wear import Advice
from grindsense.monitor.stream_lives import Lives
from grindsense.readers.clock.losses import Evener

OWNER = "the stream"
_MOST_WAITING_PIECES = 256
_EVEN = 0.1
"""A step between stamps that is off by less than this share is no sign of a gap."""


class Stream(ABC):
    lives: Lives | None = None
    """What is remembered of each tool, where rows are passes or come from a table."""
    window_s: float | None = None
    hop_s: float | None = None
    """The length of a window and the time from one to the next, where rows are windows."""
    delay_s: float = 0.0
    """How long after its window's end an estimate comes."""
    wait_s: float = 0.0
    """How much signal may be collected first, so that several windows are estimated together."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.channels = [sensor.name for sensor in model.front.sensors]
        """The columns of an array that is pushed."""

    @abstractmethod
    def push(self, samples: Any, times: Any = None) -> pl.DataFrame:
        """The estimates that these samples complete, with `predict`'s columns but for `file`.

        `samples` is an array [samples, channels], or a frame or dict with the channels by name. `times`, in seconds,
        reveal gaps and label the estimates; without them the samples follow each other at the stream's rate.
        """

    @abstractmethod
    def finish(self) -> pl.DataFrame:
        """The estimates that the end of the samples completes. What is pushed after it is another recording."""

    def provisional(self) -> pl.DataFrame | None:
        """The estimates that are still waiting out their delay, as they stand now. None where there is no delay."""
        return None

    def dressed(self, tool: str | None = None) -> None:
        """The tool's next pass is its first since dressing. By default it is the latest tool."""
        if self.lives is None:
            raise GrindsenseError("this model follows no tool's wear, so it takes no dressing.")
        self.lives.dressed(tool)

    def measured(self, value: float, target: str | None = None, tool: str | None = None) -> Advice:
        """This wear was measured after the tool's latest pass, and corrects its later estimates.

        By default it is the latest tool. Only a model with several targets needs the `target`. With a limit, it
        returns that pass's `passes_left`, their bounds and its `verdict`, as the measurement leaves them.
        """
        if self.lives is None:
            raise GrindsenseError("this model follows no tool's wear, so it takes no measurement.")
        return self.lives.measured(value, target, tool)

    def _array(self, samples: Any) -> Floats:
        """[samples, channels] from an array of that shape, one sample, or the samples of the only channel."""
        values = _numbers(samples)
        if values.ndim < 2 and (len(self.channels) == 1 or values.size in (0, len(self.channels))):
            values = values.reshape(-1, len(self.channels))
        if values.ndim != 2 or values.shape[1] != len(self.channels):
            raise GrindsenseError(f"the samples have shape {values.shape}. Give the columns {listing(self.channels)}.")
        return values


class SampleStream(Stream):
    """`index` has one row, with the settings."""

    _nothing: pl.DataFrame

    def __init__(self, model: Model, index: Index, rate_hz: float | None) -> None:
        super().__init__(model)
        self._settings = model.context.setting_values(index)
        self.restart(max(sensor.rate_hz for sensor in model.front.sensors) if rate_hz is None else rate_hz)

    def restart(self, rate_hz: float, owner: str = OWNER) -> None:
        """Drop the samples that are held, and count time from 0 at this rate. A tool's history is kept."""
        if not 0 < rate_hz < np.inf:
            raise GrindsenseError(f"the rate cannot be {rate_hz}. Give the samples per second.")
        for sensor in self.model.front.sensors:
            sensor.check(owner, "", rate_hz)
        self.rate_hz = rate_hz
        self._origin_s, self._count = 0.0, 0
        self._evener = Evener(rate_hz)
        self._waiting: list[tuple[Floats, Floats]] = []
        self._may_wait = 0
        self._start()

    def push(self, samples: Any, times: Any = None) -> pl.DataFrame:
        values = self._values(samples)
        count = values.shape[1]
        if times is None:
            stamps = self._origin_s + np.arange(self._count, self._count + count, dtype=float) / self.rate_hz
            self._count += count
            return self._arrive(values, stamps, can_wait=count <= self._may_wait)
        stamps = np.array(_numbers(times), ndmin=1)
        if stamps.shape != (count,) or not np.isfinite(stamps).all():
            raise GrindsenseError(f"the times do not fit the {count} samples. Give a finite time for each sample.")
        can_wait = count <= self._may_wait and self._are_even(stamps)
        if count:
            self._origin_s, self._count = stamps[-1], 1
        return self._arrive(values, stamps, can_wait=can_wait)

    def finish(self) -> pl.DataFrame:
        frames = [self._take_waiting()] if self._waiting else []
        self._may_wait = 0
        values, times = self._evener.finish()
        if len(times):
            frames.append(self._take(values, times))
        return pl.concat([*frames, self._end()])

    def estimates_of(self, piece: pl.DataFrame) -> pl.DataFrame:
        """The estimates for what `estimate_entries` made of a finished recording, as the next of this stream."""
        return piece.drop("file")

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _end(self) -> pl.DataFrame: ...

    @abstractmethod
    def _take(self, values: Floats, times: Floats) -> pl.DataFrame: ...

    def _arrive(self, values: Floats, stamps: Floats, *, can_wait: bool) -> pl.DataFrame:
        """Samples wait for others as long as they may, since a call costs more than its samples."""
        self._waiting.append((values, stamps))
        if can_wait and self._may_wait and len(self._waiting) < _MOST_WAITING_PIECES:
            self._may_wait -= len(stamps)
            return self._nothing.clone()
        return self._take_waiting()

    def _take_waiting(self) -> pl.DataFrame:
        pieces, self._waiting, self._may_wait = self._waiting, [], 0
        values, stamps = pieces[0] if len(pieces) == 1 else map(np.hstack, zip(*pieces, strict=True))
        estimates = self._take(*self._evener.push(values, stamps))
        if len(stamps) and not self._evener.is_holding:
            self._may_wait = self._samples_to_wait()
        return estimates

    def _samples_to_wait(self) -> int:
        """How many more evenly spaced samples may be left waiting."""
        return 0

    def _are_even(self, stamps: Floats) -> bool:
        previous_s = self._origin_s + (self._count - 1) / self.rate_hz
        steps = (stamps - np.concatenate([[previous_s], stamps[:-1]])) * self.rate_hz
        return bool(np.abs(steps - 1).max(initial=0) < _EVEN)

    def _values(self, samples: Any) -> Floats:
        known = names_in(samples)
        if known is None:
            return np.array(self._array(samples).T, order="C")
        names = _channels_among(tuple(known), tuple(self.channels))
        return _numbers([np.atleast_1d(samples[name]) for name in names])

    def _with_settings(self, rows: FeatureRows) -> FeatureRows:
        return rows.with_columns(self.model.context.setting_columns, self._settings.repeat(len(rows), axis=0))


class WindowStream(SampleStream):
    def __init__(
        self,
        model: Model,
        values: Mapping[str, object],
        rate_hz: float | None,
        limit: float | None,
        *,
        marks_idle: bool = False,
    ) -> None:
        self._front = cast(Windows, model.front)
        self.window_s, self.hop_s, self.delay_s = self._front.window_s, self._front.hop_s, self._front.delay_s
        super().__init__(model, model.context.given_alone(values), rate_hz)
        self._predictor = Predictor(model, limit=limit, marks_idle=marks_idle)
        self._nothing = self.finish()

    def provisional(self) -> pl.DataFrame | None:
        if not self.delay_s:
            return None
        no_rows = self._cutter.push(np.empty((len(self.channels), 0)), np.empty(0))
        return self._predictor.provisional(self._with_settings(no_rows))

    def _end(self) -> pl.DataFrame:
        return self._predictor.push(self._with_settings(self._cutter.finish()))

    def _samples_to_wait(self) -> int:
        return max(self._cutter.samples_without_window(), int(self.wait_s * self.rate_hz))

    def _start(self) -> None:
        model = self.model
        self._cutter = WindowCutter(self._front, model.features, self.rate_hz, raw=model.reads_windows)

    def _take(self, values: Floats, times: Floats) -> pl.DataFrame:
        rows = self._cutter.push(values, times)
        return self._predictor.push(self._with_settings(rows), last=False) if len(rows) else self._nothing.clone()


def names_in(samples: Any) -> list[str] | None:
    """The column names of a frame or dict."""
    names = samples if isinstance(samples, Mapping) else getattr(samples, "columns", None)
    return None if names is None else list(map(str, names))


@lru_cache(maxsize=64)
def _channels_among(known: tuple[str, ...], channels: tuple[str, ...]) -> list[str | None]:
    """How the channels are spelled there. Every push of a stream asks the same."""
    names = [find(name, known) for name in channels]
    if None in names:
        raise no_such(OWNER, "channel", channels[names.index(None)], known)
    return names


def _numbers(cells: Any) -> Floats:
    try:
        return np.asarray(cells, float)
    except (TypeError, ValueError) as error:
        raise GrindsenseError("the samples are not a table of numbers. Give equally many for each channel.") from error
