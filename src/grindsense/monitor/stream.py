"""A model on samples as they arrive. It gives what `predict` gives for them all at once, in constant memory."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from grindsense.align.grid import Samples
from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError, listing, no_such
from grindsense.core.index import Index
from grindsense.core.names import find
from grindsense.cut.passes import LONGEST_PASS_S, PassFinder
from grindsense.monitor.context import AGE_COLUMN, STEP_COLUMN
from grindsense.monitor.estimator import Estimator
from grindsense.monitor.model import Model
from grindsense.monitor.passes import Passes
from grindsense.monitor.rows import LIFE, Rows
from grindsense.monitor.windows import WindowCutter, Windows


class Stream:
    """`index` has one row, with the settings and, for wear, the first pass's order."""

    def __init__(self, model: Model, index: Index, rate_hz: float | None, limit: float | None) -> None:
        front = model.front
        if not isinstance(front, Windows | Passes):
            raise GrindsenseError("this model was trained on a feature table, so it takes rows and not samples.")
        self.model, self._front, self._index = model, front, index
        self.rate_hz = max(sensor.rate_hz for sensor in front.sensors) if rate_hz is None else rate_hz
        for sensor in front.sensors:
            sensor.check("the stream", "", self.rate_hz)
        self._estimator = Estimator(model, limit=limit)
        self._settings = model.context.setting_values(index)
        self._count = 0

    @property
    def channels(self) -> list[str]:
        """The columns of an array of samples."""
        return [sensor.name for sensor in self._front.sensors]

    def push(self, samples: Any, times: Any = None) -> pl.DataFrame:
        """The estimates that these samples complete.

        `samples` is an array [samples, channels], or a frame or dict with the channels by name. `times`, in seconds,
        reveal gaps and label the estimates; without them the samples follow each other at the stream's rate.
        """
        values = self._values(samples)
        count = values.shape[1]
        stamps = (self._count + np.arange(count)) / self.rate_hz if times is None else np.asarray(times, float)
        if stamps.shape != (count,):
            raise GrindsenseError(f"there are {count} samples and {stamps.size} times. Give a time for each sample.")
        self._count += count
        return self._take(values, stamps)

    def finish(self) -> pl.DataFrame:
        """The estimates that the end of the samples completes. More may be pushed after it, as after a gap."""
        raise NotImplementedError

    def _take(self, values: Floats, times: Floats) -> pl.DataFrame:
        raise NotImplementedError

    def _values(self, samples: Any) -> Floats:
        names = list(samples) if isinstance(samples, Mapping) else getattr(samples, "columns", None)
        if names is not None:
            known = [str(name) for name in names]
            if missing := [name for name in self.channels if find(name, known) is None]:
                raise no_such("the stream", "channel", missing[0], known)
            return np.array([np.atleast_1d(samples[find(name, known)]) for name in self.channels], float)
        values = np.asarray(samples, float)
        if values.ndim == 1 and len(self.channels) in (1, len(values)):
            values = values.reshape(-1, len(self.channels))
        if values.ndim != 2 or values.shape[1] != len(self.channels):
            raise GrindsenseError(f"the samples have shape {values.shape}. Give the columns {listing(self.channels)}.")
        return np.ascontiguousarray(values.T)

    def _estimate(self, rows: Rows) -> pl.DataFrame:
        settings = np.repeat(self._settings, len(rows), axis=0)
        return self._estimator.push(rows.with_columns(self.model.context.setting_columns, settings))


class WindowStream(Stream):
    def __init__(self, model: Model, index: Index, rate_hz: float | None, limit: float | None) -> None:
        super().__init__(model, index, rate_hz, limit)
        assert isinstance(model.front, Windows)
        self._cutter = WindowCutter(model.front, model.features, self.rate_hz, raw=model.reads_windows)
        self._nothing = self._estimate(self._cutter.finish())

    def finish(self) -> pl.DataFrame:
        return self._estimate(self._cutter.finish())

    def _take(self, values: Floats, times: Floats) -> pl.DataFrame:
        rows = self._cutter.push(values, times)
        return self._estimate(rows) if len(rows) else self._nothing.clone()


class PassStream(Stream):
    """Finds each pass as it ends or, without `detect`, takes all that is pushed before each `finish` as one pass."""

    def __init__(self, model: Model, index: Index, rate_hz: float | None, limit: float | None, *, detect: bool) -> None:
        super().__init__(model, index, rate_hz, limit)
        assert isinstance(model.front, Passes)
        self._passes, self._detect = model.front, detect
        if detect and model.front.levels is None:
            raise GrindsenseError(
                "this model's passes showed no idle level, so their ends cannot be found in a stream. "
                "Give it a file per pass, or train on passes that start and end unloaded."
            )
        context, columns = model.context, index.table.columns
        order = float(context.order_of(index)[0]) if context.order in columns else None
        is_fresh = "dressed" in columns and bool(index.flags("dressed")[0])
        first_age, known = context.clock.start(order, is_fresh) if context.clock else (np.nan, LIFE)
        # The age at the life's first pass, the passes since, and what is known of the life.
        self._life = np.array([first_age, 0, known], float)
        self._nothing = self._judge(Rows.of(model.features, np.empty((0, len(model.features))), *np.empty((2, 0))))
        self._restart()

    @property
    def state(self) -> dict[str, Floats]:
        """What is remembered of the tool's life. Writing into these arrays restores it."""
        return {"life": self._life, **self._estimator.state}

    def dressed(self) -> None:
        """The next pass is a fresh tool's first."""
        clock = self.model.context.clock
        self._life[:] = clock.step if clock else np.nan, 0, LIFE

    def judge(self, parts: list[Samples]) -> pl.DataFrame:
        """The estimate for one whole pass, given as the samples of each of the model's files."""
        return self._judge(self._passes.describe(parts, self.model.features)[0])

    def finish(self) -> pl.DataFrame:
        held = self._count_held + self._first
        frame = self._ended(self._finder.finish() if self._finder else [(self._first, held)] * (held > self._first))
        self._restart()
        return frame

    def _restart(self) -> None:
        levels = self._passes.levels
        self._finder = PassFinder(self.rate_hz, *levels) if self._detect and levels else None
        self._held: list[Floats] = []
        self._first = self._count_held = 0

    def _take(self, values: Floats, times: Floats) -> pl.DataFrame:
        self._held.append(np.vstack([values, times]))
        self._count_held += len(times)
        if self._finder is None:
            return self.finish() if self._count_held > LONGEST_PASS_S * self.rate_hz else self._nothing.clone()
        frame = self._ended(self._finder.push(self._passes.load_of(values)))
        while self._held and self._first + self._held[0].shape[1] <= self._finder.keep_from:
            dropped = self._held.pop(0).shape[1]
            self._first, self._count_held = self._first + dropped, self._count_held - dropped
        return frame

    def _ended(self, spans: list[tuple[int, int]]) -> pl.DataFrame:
        frames = [self._nothing]
        edges = np.cumsum([len(file.signal.sensors) for file in self._passes.files])
        held = np.hstack(self._held) if spans else np.empty((0, 0))
        for start, stop in spans:
            *parts, times = np.split(held[:, start - self._first : stop - self._first], edges)
            frames.append(self.judge([Samples(values, times[0], self.rate_hz) for values in parts]))
        return pl.concat(frames)

    def _judge(self, rows: Rows) -> pl.DataFrame:
        first_age, passes, known = self._life
        alone = not self.model.context.has_lives
        rows = replace(rows, fresh=np.full(len(rows), passes == 0 or alone), known=np.full(len(rows), int(known)))
        if clock := self.model.context.clock:
            ages = np.tile([first_age + passes * clock.step, clock.step], (len(rows), 1))
            rows = rows.with_columns([AGE_COLUMN, STEP_COLUMN], ages)
        self._life[1] += len(rows)
        return self._estimate(rows)
