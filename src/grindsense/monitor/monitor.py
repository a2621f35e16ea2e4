"""A trained model, as users hold it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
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
from grindsense.model.file import ModelFile, load_model
from grindsense.model.model import Files, Model
from grindsense.monitor.batch import OnError, predict_entries
from grindsense.monitor.carried import Carried
from grindsense.monitor.entries import (
    Entry,
    MemoryEntry,
    Stretch,
    check_continuous,
    continued,
    entries_of,
    one_recording,
    with_clock,
)
from grindsense.monitor.estimates import Job
from grindsense.monitor.resume import Written, write_entries, write_estimates
from grindsense.monitor.runners import runner_class
from grindsense.monitor.stream import Stream
from grindsense.monitor.table_runner import TableRunner
from grindsense.readers.index import read_index
from grindsense.readers.memory import from_table
from grindsense.readers.source import is_path
from grindsense.recipe.study import names_from, reading_from


@dataclass(frozen=True)
class _Options:
    values: Mapping[str, object]
    limit: float | None
    split: bool
    continuous: bool
    probabilities: bool
    carry: Sequence[str]

    def check(self, model: Model) -> None:
        for flag, tasks, is_wrong in (
            ("split", "wear", self.split and not model.estimates_wear),
            ("probabilities", "state and activity", self.probabilities and not model.classifies),
        ):
            if is_wrong:
                raise GrindsenseError(f"--{flag} is for {tasks}, not {model.study.task}. Leave it out.")
        if self.continuous:
            check_continuous(model)

    def job(self, model: Model, index: Index) -> Job:
        index = one_recording(index) if self.continuous else index
        index = model.context.given(index, self.values, model.measurement_headings.values())
        # A table's rows have no file by which to tell them apart.
        carried = Carried.of(index, model.study, self.carry)
        return Job(model, index, self.limit, self.split, self.probabilities, carried=carried)


@dataclass(frozen=True, repr=False)
class Monitor:
    """A trained model. `predict` takes files, and `stream` takes samples as they arrive."""

    model: Model
    stored: ModelFile | None = None
    """The file that it was loaded from."""

    @cached_property
    def digest(self) -> str:
        """What tells this model from any other: the digest that its file holds, or would hold."""
        return (self.stored or ModelFile.of(self.model)).digest

    def is_named_by(self, digest: str) -> bool:
        """Whether a tool's history that holds this digest was written with this model."""
        return digest == self.digest or bool(self.stored and digest == self.stored.digest_with(self.model.files))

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
        continuous: bool = False,
        probabilities: bool = False,
        carry: str | Sequence[str] = (),
        on_error: OnError = None,
        **reading: Any,
    ) -> pl.DataFrame:
        """A row for every window, pass or table row, and every target, in input order.

        Give recordings (paths, arrays, frames or `Recording`s) or an `index` (a path or a frame). `values` holds
        settings, and for wear the first pass's order or `dressed`. `reading` takes the keys of `grindsense.read`.
        With `continuous`, the files are one recording. `carry` names columns of the index to add. With `on_error`, a
        file that cannot be used is reported to it and the others go on.
        """
        options = _Options(values or {}, limit, split, continuous, probabilities, names_from(carry))
        jobs, entries = self.reading(**reading)._work(recordings, index, options, reading.get("sheet"))
        return predict_entries(jobs[0], entries, on_error) if entries else _table_estimates(jobs)

    def predict_to(
        self,
        output: str | PathLike[str],
        *recordings: Any,
        index: Any = None,
        values: Mapping[str, object] | None = None,
        limit: float | None = None,
        split: bool = False,
        continuous: bool = False,
        probabilities: bool = False,
        carry: str | Sequence[str] = (),
        on_error: OnError = None,
        **reading: Any,
    ) -> Written:
        """`predict` into a .csv or .parquet file, without holding all rows. Call it again to resume a run."""
        check_table_path(Path(output))
        options = _Options(values or {}, limit, split, continuous, probabilities, names_from(carry))
        jobs, entries = self.reading(**reading)._work(recordings, index, options, reading.get("sheet"))
        given = map(_as_path, [index, *_unpacked(recordings)])
        refuse_to_overwrite(Path(output), *given, *(path for entry in entries for path in entry.paths.values()))
        if entries:
            return write_entries(jobs[0], entries, on_error, Path(output))
        return write_estimates(jobs[0], _table_estimates(jobs), Path(output))

    def _work(
        self, recordings: Sequence[Any], index: Any, options: _Options, sheet: str | None
    ) -> tuple[list[Job], list[Entry]]:
        """One job and its entries, or a job for each feature table."""
        model, recordings = self.model, _unpacked(recordings)
        options.check(model)
        if bool(recordings) == (index is not None):
            both = ", not both" if recordings else ""
            raise GrindsenseError(f"give recordings or an index to estimate for{both}.")
        if not model.front.signals:
            return [options.job(model, self._table(table, sheet)) for table in recordings or [index]], []
        if index is None:
            entries = [self.entry(given, row, len(recordings)) for row, given in enumerate(recordings)]
            listed = Index("the input", Path(), pl.DataFrame({"file": [entry.name for entry in entries]}))
            job = replace(options.job(model, listed), starts_fresh=False)
        else:
            job = options.job(model, read_index(index))
            if job.index.is_table:
                raise GrindsenseError(f'{job.index.name} has no "file" column. Give recordings without --index.')
            columns = [column for column in job.index.file_columns if column in {"file", *model.files.readings}]
            entries = entries_of(job.index, columns)
        return [job], continued(entries, job.index) if model.front.hop_s else entries

    def entry(self, recording: Any, row: int, count: int) -> Entry:
        """What `predict` makes of the recording in this `row`, of `count` that are given without an index."""
        source = self._source(_as_path(recording), "data" if count == 1 else f"data {row + 1}")
        if isinstance(source, Path):
            return Entry(str(source), {"file": source}, (Stretch(row),))
        return MemoryEntry(source.name, {}, (Stretch(row),), source)

    def stream(
        self,
        *,
        rate: float | None = None,
        values: Mapping[str, object] | None = None,
        limit: float | None = None,
        detect: bool | None = True,
        wait: float = 0.0,
    ) -> Stream:
        """Something to `push` samples into. `rate` is theirs, by default the model's.

        A wear model finds the passes itself. Without `detect`, call `finish` at the end of each; with None it
        decides by the length, as `predict` does. A model that was trained on a feature table takes rows.

        With `wait`, the estimates of windows may come up to so many seconds of signal later. They are the same, and
        are worked out together, which is several times quicker.
        """
        if not (isinstance(wait, Real) and 0 <= wait < np.inf):
            raise GrindsenseError(f"wait takes the seconds of signal that may be collected, not {wait!r}.")
        stream = runner_class(self.model).stream(self.model, values or {}, rate_hz=rate, limit=limit, detect=detect)
        stream.wait_s = wait
        return stream

    def save(self, path: str | PathLike[str]) -> None:
        if reason := self.model.why_unsavable:
            raise GrindsenseError(reason)
        ModelFile.of(self.model).write(Path(path))

    def reading(self, **flags: Any) -> "Monitor":
        """The same model, but for how it reads recordings."""
        if all(flag is None for flag in flags.values()):
            return self
        return replace(self, model=self.model.but(files=self.files(**flags)))

    def files(self, **reading: Any) -> Files:
        """How recordings are read: as in training, but for these reading flags."""
        files = self.model.files
        readings = files.readings | {"file": reading_from(reading, files.readings.get("file"))}
        return Files(readings=readings, rate_overrides=files.rate_overrides or reading.get("rate") is not None)

    def _source(self, source: Any, name: str) -> Path | Recording:
        if isinstance(source, Path):
            return source
        files = self.model.files
        reading = files.readings.get("file", Reading())
        if not isinstance(source, Recording):
            given = reading
            if isinstance(source, np.ndarray) and source.dtype.names is None:
                width = np.atleast_2d(source.T).shape[0]
                if width != len(reading.columns or ()):
                    given = Reading(columns=tuple(self.channels))
                    self._check_width(source, width)
            source = from_table(source, given.but(rate=reading.rate if files.rate_overrides else None), name)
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
    return Monitor(*load_model(Path(path)))


def _unpacked(recordings: Sequence[Any]) -> Sequence[Any]:
    """`predict([a, b])` is `predict(a, b)`."""
    return recordings[0] if len(recordings) == 1 and isinstance(recordings[0], list | tuple) else recordings


def _as_path(source: Any) -> Any:
    return Path(source) if is_path(source) else source


def _table_estimates(jobs: Sequence[Job]) -> pl.DataFrame:
    return pl.concat((TableRunner(job).estimates() for job in jobs), how="diagonal_relaxed")
