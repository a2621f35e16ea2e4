"""A wear model on a stream: each pass is judged as it ends."""

from collections import deque
from collections.abc import Mapping
from typing import cast

import numpy as np
import polars as pl

from grindsense.align.grid import Samples
from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.cut.passes import LONGEST_PASS_S, PassFinder
from grindsense.frontends.passes import Passes
from grindsense.frontends.rows import FeatureRows
from grindsense.model.model import Model
from grindsense.monitor.stream import SampleStream
from grindsense.monitor.stream_lives import Lives


class PassStream(SampleStream):
    """With `detect` it finds the passes, and without it all that is pushed before each `finish` is one pass.

    With None it decides as `predict` does, by whether the samples outlast twice the longest pass in training.
    `values` has the settings and the first pass's order or `dressed`.
    """

    lives: Lives

    def __init__(
        self,
        model: Model,
        values: Mapping[str, object],
        rate_hz: float | None,
        limit: float | None,
        *,
        detect: bool | None,
    ) -> None:
        self._front = front = cast(Passes, model.front)
        if detect and front.levels is None:
            raise GrindsenseError(
                "this model's passes showed no idle level, so their ends cannot be found in a stream. "
                "Give it a file per pass, or train on passes that start and end unloaded."
            )
        self._detect = False if front.levels is None else detect
        self._patience_s = 2 * front.longest_s if detect is None and not model.study.split else 0
        first = model.context.given_alone(values, model.measurement_headings.values())
        super().__init__(model, first, rate_hz)
        self.lives = Lives(model, first, limit, follows=model.context.has_lives or "dressed" in first.table.columns)

    def estimates_of(self, piece: pl.DataFrame) -> pl.DataFrame:
        return self._estimate(FeatureRows.from_frame(self.model.features, piece))

    def _estimate(self, rows: FeatureRows) -> pl.DataFrame:
        return self.lives.estimate(self._with_settings(rows), np.full(len(rows), np.nan), np.zeros(len(rows), bool))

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
            self._load_of = self._front.load_follower(self.rate_hz)
        frame = self._ended(self._finder.push(self._load_of(values)))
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
        return self._estimate(FeatureRows.joined(described))
