"""A trained model, as users hold it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.index import Index
from grindsense.core.recording import Reading, Recording
from grindsense.monitor.batch import Job, predict_table, predict_takes
from grindsense.monitor.model import Files, Model
from grindsense.monitor.passes import Passes
from grindsense.monitor.store import load_model, save_model
from grindsense.monitor.stream import PassStream, Stream, WindowStream
from grindsense.monitor.table import Table
from grindsense.monitor.takes import Stretch, Take, takes_of, with_clock
from grindsense.readers.index import read_index
from grindsense.readers.memory import from_table
from grindsense.recipe.study import reading_from


@dataclass(frozen=True, repr=False)
class Monitor:
    model: Model

    @property
    def channels(self) -> list[str]:
        """The channels that a recording must have, and the columns of an array."""
        return [sensor.name for sensor in self.model.front.sensors]

    def predict(
        self,
        *recordings: Any,
        index: Any = None,
        values: Mapping[str, object] | None = None,
        limit: float | None = None,
        split: bool = False,
        probabilities: bool = False,
        on_error: Callable[[GrindsenseError], None] | None = None,
        **reading: Any,
    ) -> pl.DataFrame:
        """A row for every window, pass or table row, and every target, in input order.

        Give recordings (paths, arrays, frames or `Recording`s) or an `index` (a path or a frame). `values` holds
        settings, and for wear the first pass's order or `dressed`. `reading` takes the keys of `grindsense.read`.
        With `on_error`, a file that cannot be used is reported to it and the others go on.
        """
        model = self.model.but(files=self.files(**reading)) if any(reading.values()) else self.model
        if bool(recordings) == (index is not None):
            raise GrindsenseError("give either recordings or an index to estimate for.")
        job = Job(model, _bare_index(["data"]), limit, split, probabilities)
        if isinstance(model.front, Table):
            tables = [self._table(table, reading.get("sheet")) for table in recordings or [index]]
            return pl.concat(predict_table(replace(job, index=model.context.given(t, values or {}))) for t in tables)
        if index is not None:
            listed = model.context.given(read_index(_as_path(index)), values or {})
            if listed.is_table:
                raise GrindsenseError(f'{listed.name} has no "file" column. Give recordings without --index.')
            columns = [column for column in listed.file_columns if column in {"file", *model.files.readings}]
            return predict_takes(replace(job, index=listed), takes_of(listed, columns), on_error)

        sources = [self._source(_as_path(source), model.files) for source in recordings]
        names = [str(source) if isinstance(source, Path) else source.name for source in sources]
        takes = [
            Take(name, {"file": source} if isinstance(source, Path) else {}, (Stretch(row),))
            for row, (name, source) in enumerate(zip(names, sources, strict=True))
        ]
        held = {row: source for row, source in enumerate(sources) if isinstance(source, Recording)}
        listed = model.context.given(_bare_index(names), values or {})
        return predict_takes(replace(job, index=listed, starts_fresh=False, recordings=held), takes, on_error)

    def stream(
        self,
        *,
        rate: float | None = None,
        values: Mapping[str, object] | None = None,
        limit: float | None = None,
        detect: bool = True,
    ) -> Stream:
        """Something to `push` samples into. `rate` is theirs, by default the model's.

        A wear model finds the passes itself. Without `detect`, call `finish` at the end of each.
        """
        index = self.model.context.given(_bare_index(["stream"]), values or {})
        if isinstance(self.model.front, Passes):
            return PassStream(self.model, index, rate, limit, detect=detect)
        return WindowStream(self.model, index, rate, limit)

    def save(self, path: str | PathLike[str]) -> None:
        save_model(self.model, Path(path))

    def files(self, **reading: Any) -> Files:
        """How recordings are read: as in training, but for these reading flags."""
        files = self.model.files
        readings = files.readings | {"file": reading_from(reading, files.readings.get("file"))}
        return Files(readings=readings, rate_overrides=files.rate_overrides or reading.get("rate") is not None)

    def _source(self, source: Any, files: Files) -> Path | Recording:
        if isinstance(source, Path):
            return source
        reading = files.readings.get("file", Reading())
        if not isinstance(source, Recording):
            plain = isinstance(source, np.ndarray) and np.atleast_2d(source.T).shape[0] == len(self.channels)
            own = (
                Reading(columns=tuple(self.channels))
                if plain and len(reading.columns or ()) != len(self.channels)
                else reading
            )
            source = from_table(source, own.but(rate=reading.rate if files.rate_overrides else None))
        return with_clock(source, reading.rate)

    def _table(self, table: Any, sheet: str | None) -> Index:
        if isinstance(table, np.ndarray):
            if table.ndim != 2 or table.shape[1] != len(self.channels):
                raise GrindsenseError(f"the array has shape {table.shape}. Give the columns {listing(self.channels)}.")
            table = pl.DataFrame(table, self.channels, orient="row")
        return read_index(_as_path(table), sheet or self.model.study.sheet)

    def __repr__(self) -> str:
        study = self.model.study
        return f"<Monitor: {study.task} ({study.method}), {listing(self.model.targets)} from {listing(self.channels)}>"


def load(path: str | PathLike[str]) -> Monitor:
    """Open a `model.grind`, or the one in a run's folder."""
    return Monitor(load_model(Path(path)))


def _as_path(source: Any) -> Any:
    return Path(source) if isinstance(source, str | PathLike) else source


def _bare_index(names: list[str]) -> Index:
    return Index("the input", Path(), pl.DataFrame({"file": names}))
