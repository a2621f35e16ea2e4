"""A wear model on a stream: each pass is judged as it ends."""

from collections import deque

import numpy as np
import polars as pl

from grindsense.align.grid import Samples
from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.cut.passes import LONGEST_PASS_S, PassFinder
from grindsense.frontends.passes import Passes
from grindsense.frontends.rows import FeatureRows
from grindsense.model.model import Model
from grindsense.monitor.estimates import pass_rows
from grindsense.monitor.stream import SampleStream
from grindsense.monitor.stream_lives import Lives


class PassStream(SampleStream):
    """With `detect` it finds the passes, and without it all that is pushed before each `finish` is one pass.

    With None it decides as `predict` does, by whether the samples outlast twice the longest pass in training.
    `index` has one row, with the settings and the first pass's order or `dressed`.
    """

    lives: Lives

    def __init__(
        self, model: Model, index: Index, rate_hz: float | None, limit: float | None, *, detect: bool | None
    ) -> None:
        assert isinstance(model.front, Passes)
        if detect and model.front.levels is None:
            raise GrindsenseError(
                "this model's passes showed no idle level, so their ends cannot be found in a stream. "
                "Give it a file per pass, or train on passes that start and end unloaded."
            )
        self._front = model.front
        self._detect = False if model.front.levels is None else detect
        self._patience_s = 2 * model.front.longest_s if detect is None and not model.study.split else 0
        super().__init__(model, index, rate_hz)
        context, columns = model.context, index.table.columns
        self.lives = Lives(model, limit, follows=context.has_lives or "dressed" in columns)
        self._order = context.order_of(index)[0] if context.order in columns else np.nan
        self._is_dressed = "dressed" in columns and bool(index.flags("dressed")[0])

    def judge(self, rows: FeatureRows) -> pl.DataFrame:
        """The estimates for passes that are already described."""
        order, dressed = np.full(len(rows), np.nan), np.zeros(len(rows), bool)
        # What was set is about the first pass, so a history that was restored outweighs it.
        if self.lives.is_new:
            order[:1], dressed[:1] = self._order, self._is_dressed
        self._order, self._is_dressed = np.nan, False
        return self.lives.judge(self._with_settings(rows), order, dressed)

    def estimates_of(self, piece: pl.DataFrame) -> pl.DataFrame:
        return self.judge(pass_rows(self.model, piece))

    def _end(self) -> pl.DataFrame:
        frame = self._ended(self._finder.finish() if self._finder else [(0, self._seen)] * bool(self._seen))
        self._start()
        return frame

    def _start(self) -> None:
        self._finder: PassFinder | None = None
        self._held: deque[Floats] = deque()
        self._first = self._seen = 0

    def _take(self, values: Floats, times: Floats) -> pl.DataFrame:
        if not len(times):
            return self.lives.nothing.clone()
        values[np.isinf(values)] = np.nan
        self._held.append(np.vstack([values, times]))
        self._seen += len(times)
        if self._finder is None:
            seconds = self._seen / self.rate_hz
            if self._detect is False or seconds <= self._patience_s:
                return self._end() if seconds > max(LONGEST_PASS_S, self._patience_s) else self.lives.nothing.clone()
            assert self._front.levels is not None
            self._finder, values = PassFinder(self.rate_hz, *self._front.levels), np.hstack(self._held)
        frame = self._ended(self._finder.push(self._front.load_of(values)))
        while self._held and self._first + self._held[0].shape[1] <= self._finder.keep_from:
            self._first += self._held.popleft().shape[1]
        return frame

    def _ended(self, spans: list[tuple[int, int]]) -> pl.DataFrame:
        if not spans:
            return self.lives.nothing.clone()
        edges = np.cumsum([len(file.signal.sensors) for file in self._front.files])
        held, described = np.hstack(self._held), []
        for start, stop in spans:
            *files, times = np.split(held[:, start - self._first : stop - self._first], edges)
            parts = [Samples(values, times[0], self.rate_hz) for values in files]
            described.append(self._front.describe(parts, self.model.features)[0])
        return self.judge(FeatureRows.joined(described))
