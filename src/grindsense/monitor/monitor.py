"""A trained model, as users hold it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from grindsense.core.atomic import check_table_path
from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.index import Index
from grindsense.core.recording import Reading, Recording
from grindsense.monitor.batch import OnError, predict_table, predict_takes
from grindsense.monitor.fleet import Written, write_estimates, write_takes
from grindsense.monitor.model import Files, Model
from grindsense.monitor.passes import Passes
from grindsense.monitor.pieces import HeldTake, Job
from grindsense.monitor.store import load_model, save_model
from grindsense.monitor.stream import Stream, WindowStream
from grindsense.monitor.stream_passes import PassStream
from grindsense.monitor.stream_rows import RowStream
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
        on_error: OnError = None,
        **reading: Any,
    ) -> pl.DataFrame:
        """A row for every window, pass or table row, and every target, in input order.

        Give recordings (paths, arrays, frames or `Recording`s) or an `index` (a path or a frame). `values` holds
        settings, and for wear the first pass's order or `dressed`. `reading` takes the keys of `grindsense.read`.
        With `on_error`, a file that cannot be used is reported to it and the others go on.
        """
        jobs, takes = self._work(recordings, index, values or {}, (limit, split, probabilities), reading)
        return predict_takes(jobs[0], takes, on_error) if takes else pl.concat(map(predict_table, jobs))

    def predict_to(
        self,
        output: str | PathLike[str],
        *recordings: Any,
        index: Any = None,
        values: Mapping[str, object] | None = None,
        limit: float | None = None,
        split: bool = False,
        probabilities: bool = False,
        on_error: OnError = None,
        **reading: Any,
    ) -> Written:
        """`predict` into a .csv or .parquet file, without holding all rows. Call it again to resume a run."""
        check_table_path(Path(output))
        jobs, takes = self._work(recordings, index, values or {}, (limit, split, probabilities), reading)
        if takes:
            return write_takes(jobs[0], takes, on_error, Path(output))
        return write_estimates(jobs[0], pl.concat(map(predict_table, jobs)), Path(output))

    def _work(
        self,
        recordings: Sequence[Any],
        index: Any,
        values: Mapping[str, object],
        options: tuple[float | None, bool, bool],
        reading: Mapping[str, Any],
    ) -> tuple[list[Job], list[Take]]:
        """One job and its takes, or a job for each feature table."""
        model = (
            self.model.but(files=self.files(**reading))
            if any(own is not None for own in reading.values())
            else self.model
        )
        if bool(recordings) == (index is not None):
            raise GrindsenseError("give either recordings or an index to estimate for.")
        if isinstance(model.front, Table):
            tables = [self._table(table, reading.get("sheet")) for table in recordings or [index]]
            return [Job(model, model.context.given(table, values), *options) for table in tables], []
        if index is not None:
            listed = model.context.given(read_index(_as_path(index)), values)
            if listed.is_table:
                raise GrindsenseError(f'{listed.name} has no "file" column. Give recordings without --index.')
            columns = [column for column in listed.file_columns if column in {"file", *model.files.readings}]
            return [Job(model, listed, *options)], takes_of(listed, columns)

        takes = [
            Take(str(source), {"file": source}, (Stretch(row),))
            if isinstance(source, Path)
            else HeldTake(source.name, {}, (Stretch(row),), source)
            for row, source in enumerate(self._source(_as_path(given), model.files) for given in recordings)
        ]
        listed = model.context.given(_bare_index([take.name for take in takes]), values)
        return [Job(model, listed, *options, starts_fresh=False)], takes

    def stream(
        self,
        *,
        rate: float | None = None,
        values: Mapping[str, object] | None = None,
        limit: float | None = None,
        detect: bool | None = True,
    ) -> Stream:
        """Something to `push` samples into. `rate` is theirs, by default the model's.

        A wear model finds the passes itself. Without `detect`, call `finish` at the end of each; with None it
        decides by the length, as `predict` does. A model that was trained on a feature table takes rows.
        """
        if isinstance(self.model.front, Table):
            return RowStream(self.model, values or {}, limit)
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
