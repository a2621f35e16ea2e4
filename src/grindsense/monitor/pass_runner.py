"""Running a model on passes. Each is described on its own, and estimated once its tool's life is whole."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import cast

import numpy as np
import polars as pl

from grindsense.frontends.passes import Passes
from grindsense.frontends.rows import FeatureRows
from grindsense.model.model import Model
from grindsense.monitor.entries import Entry, aligned_passes
from grindsense.monitor.estimates import Outcome, Piece, RecordingRunner, attempt
from grindsense.monitor.stream_passes import PassStream


class PassRunner(RecordingRunner):
    gives_estimates = False

    @staticmethod
    def stream(
        model: Model, values: Mapping[str, object], *, rate_hz: float | None, limit: float | None, detect: bool | None
    ) -> PassStream:
        return PassStream(model, values, rate_hz, limit, detect=detect)

    def outcomes(self, entries: Sequence[Entry]) -> list[Outcome]:
        return [attempt(entry, partial(self._pieces, entry)) for entry in entries]

    def unusable(self, name: str, row: int) -> pl.DataFrame:
        return self._unusable_row().to_frame(name)

    def joined(self, frames: Sequence[pl.DataFrame], rows: Sequence[int]) -> pl.DataFrame:
        model, passes = self.job.model, pl.concat(frames)
        origin = np.repeat(rows, [len(frame) for frame in frames])
        names = passes["file"].gather(np.repeat(np.arange(len(passes)), len(model.targets)))
        estimates = self.job.estimates_along_lives(FeatureRows.from_frame(model.features, passes), origin)
        return estimates.insert_column(0, names)

    def _pieces(self, entry: Entry) -> list[Piece]:
        model, pieces = self.job.model, []
        front, split = cast(Passes, model.front), self.job.split or model.study.split or None
        for name, recordings in entry.read(model):
            found = aligned_passes(front, recordings, entry.stretches, entry.name, split=split)
            for number, passes in enumerate(found):
                described = (front.describe([file.whole() for file in files], model.features) for files in passes)
                rows = FeatureRows.joined([row for row, _ in described])
                pieces.append(Piece(number, rows.to_frame(name)))
        return pieces
