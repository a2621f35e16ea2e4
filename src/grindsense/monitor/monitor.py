"""A trained model, as users hold it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats
from grindsense.core.atomic import check_table_path
from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.index import Index
from grindsense.core.overwrite import refuse_to_overwrite
from grindsense.core.recording import Reading, Recording
from grindsense.frontends.passes import Passes
from grindsense.frontends.table import FeatureTable
from grindsense.model.file import load_model, save_model
from grindsense.model.model import Files, Model
from grindsense.monitor.batch import OnError, predict_table, predict_takes
from grindsense.monitor.entries import Entry, Stretch, entries_of, with_clock
from grindsense.monitor.estimates import Job, MemoryEntry
from grindsense.monitor.resume import Written, write_estimates, write_takes
from grindsense.monitor.stream import Stream, WindowStream
from grindsense.monitor.stream_passes import PassStream
from grindsense.monitor.stream_rows import RowStream
from grindsense.readers.index import read_index
from grindsense.readers.memory import from_table
from grindsense.readers.source import is_path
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
        given = map(_as_path, [index, *_unpacked(recordings)])
        refuse_to_overwrite(Path(output), *given, *(path for take in takes for path in take.paths.values()))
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
    ) -> tuple[list[Job], list[Entry]]:
        """One job and its takes, or a job for each feature table."""
        model = (
            self.model.but(files=self.files(**reading))
            if any(own is not None for own in reading.values())
            else self.model
        )
        recordings = _unpacked(recordings)
        _, split, probabilities = options
        for flag, tasks, is_given in (("split", "wear", split), ("probabilities", "state and activity", probabilities)):
            if is_given and model.study.task not in tasks:
                raise GrindsenseError(f"--{flag} is for {tasks}, not {model.study.task}. Leave it out.")
        if bool(recordings) == (index is not None):
            raise GrindsenseError(f"give recordings or an index to estimate for{', not both' * bool(recordings)}.")
        if isinstance(model.front, FeatureTable):
            tables = [self._table(table, reading.get("sheet")) for table in recordings or [index]]
            return [Job(model, model.context.given(table, values), *options) for table in tables], []
        if index is not None:
            listed = model.context.given(read_index(index), values)
            if listed.is_table:
                raise GrindsenseError(f'{listed.name} has no "file" column. Give recordings without --index.')
            columns = [column for column in listed.file_columns if column in {"file", *model.files.readings}]
            return [Job(model, listed, *options)], entries_of(listed, columns)

        names = [f"data {row + 1}" for row in range(len(recordings))] if recordings[1:] else ["data"]
        sources = [
            self._source(_as_path(given), name, model.files) for given, name in zip(recordings, names, strict=True)
        ]
        takes = [
            Entry(str(source), {"file": source}, (Stretch(row),))
            if isinstance(source, Path)
            else MemoryEntry(source.name, {}, (Stretch(row),), source)
            for row, source in enumerate(sources)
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
        if isinstance(self.model.front, FeatureTable):
            return RowStream(self.model, values or {}, limit)
        index = self.model.context.given(_bare_index(["stream"]), values or {})
        if isinstance(self.model.front, Passes):
            return PassStream(self.model, index, rate, limit, detect=detect)
        return WindowStream(self.model, index, rate, limit)

    def save(self, path: str | PathLike[str]) -> None:
        if reason := self.model.why_unsavable:
            raise GrindsenseError(reason)
        save_model(self.model, Path(path))

    def files(self, **reading: Any) -> Files:
        """How recordings are read: as in training, but for these reading flags."""
        files = self.model.files
        readings = files.readings | {"file": reading_from(reading, files.readings.get("file"))}
        return Files(readings=readings, rate_overrides=files.rate_overrides or reading.get("rate") is not None)

    def _source(self, source: Any, name: str, files: Files) -> Path | Recording:
        if isinstance(source, Path):
            return source
        reading = files.readings.get("file", Reading())
        if not isinstance(source, Recording):
            own = reading
            if isinstance(source, np.ndarray) and source.dtype.names is None:
                width = np.atleast_2d(source.T).shape[0]
                if width != len(reading.columns or ()):
                    own = Reading(columns=tuple(self.channels))
                    self._check_width(source, width)
            source = from_table(source, own.but(rate=reading.rate if files.rate_overrides else None), name)
            if reading.rate is None and any(channel.rate_hz is None for channel in source.channels):
                raise GrindsenseError(f"{name} has no time column. Give its samples per second with rate=.")
        return with_clock(source, reading.rate)

    def _table(self, table: Any, sheet: str | None) -> Index:
        if isinstance(table, np.ndarray):
            self._check_width(table, table.shape[1] if table.ndim == 2 else 0)
            table = pl.DataFrame(table, self.channels, orient="row")
        return read_index(table, sheet or self.model.study.sheet)

    def _check_width(self, array: Floats, width: int) -> None:
        if width != len(self.channels):
            raise GrindsenseError(f"the array has shape {array.shape}. Give the columns {listing(self.channels)}.")

    def __repr__(self) -> str:
        study = self.model.study
        return f"<Monitor: {study.task} ({study.method}), {listing(self.model.targets)} from {listing(self.channels)}>"


def load(path: str | PathLike[str]) -> Monitor:
    """Open a `model.grind`, or the one in a run's folder."""
    return Monitor(load_model(Path(path)))


def _unpacked(recordings: Sequence[Any]) -> Sequence[Any]:
    """`predict([a, b])` is `predict(a, b)`."""
    return recordings[0] if len(recordings) == 1 and isinstance(recordings[0], list | tuple) else recordings


def _as_path(source: Any) -> Any:
    return Path(source) if is_path(source) else source


def _bare_index(names: list[str]) -> Index:
    return Index("the input", Path(), pl.DataFrame({"file": names}))
