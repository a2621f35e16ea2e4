"""Reading the files of one entry of a training index, as often as their samples are needed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import polars as pl

from grindsense.align.files import aligned_files
from grindsense.align.sync import Alignment
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading, Recording
from grindsense.monitor.entries import Entry, paired, with_clock
from grindsense.monitor.restarts import across_restarts
from grindsense.readers.columns import Request
from grindsense.readers.memory import all_from_table
from grindsense.readers.read import channel_names, read_all
from grindsense.readers.size import samples_in
from grindsense.recipe.derived import parse_derived
from grindsense.recipe.study import Study
from grindsense.tasks.task import Task
from grindsense.training.data.memory import check_samples
from grindsense.training.data.truth import Truth, truth_of


@dataclass(frozen=True, eq=False)
class Loaded:
    """One recording's samples: its input files by index column, and for force its truth.

    `alignments` say how its other input files were matched to `file`, by column.
    """

    recordings: dict[str, Recording]
    truth: Truth | None
    alignments: dict[str, Alignment]

    @property
    def bytes(self) -> int:
        arrays = [array for one in self.recordings.values() for c in one.channels for array in (c.values, c.stamps)]
        arrays += [self.truth.values, self.truth.times] if self.truth else []
        return sum({id(array): array.nbytes for array in arrays if array is not None}.values())


@dataclass(frozen=True, eq=False)
class Source:
    """An entry of the index, how each of its files is read, and the recording that stands in for its `file`."""

    entry: Entry
    readings: dict[str, Reading]
    in_memory: Recording | pl.DataFrame | None
    study: Study
    task: Task
    low_pass_hz: float | None

    def parts(self) -> list[dict[str, Recording]]:
        """Each recording that the files hold, by index column."""
        by_column = {}
        for column in self.entry.paths:
            recordings = [with_clock(one, self.study.rate) for one in self.read(column, self.wanted(column))]
            by_column[column] = across_restarts(recordings) if self.task.front_end == "passes" else recordings
        check_samples(self.entry.name, samples_among(chain(*by_column.values())))
        return paired(by_column)

    def samples(self, names: Mapping[str, list[str]]) -> int:
        """About how many `parts` would load, if the files have these channels."""
        total = 0
        for column, path in self.entry.paths.items():
            if column != "file" or self.in_memory is None:
                request, found = Request(path, self.readings[column], self.wanted(column)), names[column]
                loaded = sum(map(request.wants, found))
                # A table of tags has one sample on a line.
                across = 1 if request.reading.tag_columns else len(found)
                total += samples_in(path, across) * loaded // max(len(found), 1)
        return total

    def aligned(self, part: Mapping[str, Recording], found: Alignment | None = None) -> Loaded | GrindsenseError:
        """One of the `parts` on one clock, or why it is of no use. The reference's alignment may be `found` already."""
        study, files, truth = self.study, dict(part), None
        try:
            files, alignments = aligned_files(files) if study.align_files else (files, {})
        except GrindsenseError as refusal:
            return refusal
        if self.task.labels == "signal":
            derived, reference = [parse_derived(text) for text in study.derive], files.pop("reference", None)
            align = found or study.align
            truth = truth_of(files["file"], reference, study.target, derived, align=align, low_pass_hz=self.low_pass_hz)
        return truth if isinstance(truth, GrindsenseError) else Loaded(files, truth, alignments)

    def wanted(self, column: str) -> list[str] | None:
        """The channels to load, or None for all. With several input files it is all, since a clash renames theirs."""
        study = self.study
        if column != "file" or not study.inputs or any(name.startswith("file_") for name in self.entry.paths):
            return None
        return [*study.inputs, *study.target, *(name for text in study.derive for name in parse_derived(text).of)]

    def read(self, column: str, channels: Sequence[str] | None = None) -> list[Recording]:
        reading = self.readings[column]
        if column != "file" or self.in_memory is None:
            return read_all(self.entry.paths[column], reading, channels, on_disk=True)
        if not isinstance(self.in_memory, Recording):
            return all_from_table(self.in_memory, reading, self.entry.name, channels)
        if reading.rate is None:
            return [self.in_memory]
        evenly = (replace(channel, rate_hz=reading.rate, stamps=None) for channel in self.in_memory.channels)
        return [replace(self.in_memory, channels=tuple(evenly))]

    def names(self, column: str) -> list[str]:
        if column != "file" or self.in_memory is None:
            return channel_names(self.entry.paths[column], self.readings[column])
        return list(dict.fromkeys(name for recording in self.read(column) for name in recording.names))


def samples_among(recordings: Iterable[Recording]) -> int:
    return sum(len(channel.values) for recording in recordings for channel in recording.channels)
