"""Reading the recordings of a training index."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl

from grindsense.align.files import aligned_files
from grindsense.align.sync import Alignment
from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import expand, find
from grindsense.core.recording import Reading, Recording
from grindsense.model.model import Files
from grindsense.monitor.entries import Entry, Stretch, entries_of, paired, with_clock
from grindsense.monitor.restarts import across_restarts
from grindsense.parallel.threads import each
from grindsense.readers.health import examine
from grindsense.readers.memory import all_from_table
from grindsense.readers.read import channel_names, read_all
from grindsense.recipe.derived import parse_derived
from grindsense.recipe.study import Study
from grindsense.tasks.preset import Preset
from grindsense.tasks.task import Task
from grindsense.training.data.notes import Note
from grindsense.training.data.truth import Truth, truth_of

T = TypeVar("T")
_MOST_ASKED = 10


@dataclass(frozen=True, eq=False)
class Trial:
    """One recording's input files by index column, its labelled stretches, and for force its truth.

    A file may hold several recordings, of which one `is_last`.
    """

    name: str
    recordings: dict[str, Recording]
    stretches: tuple[Stretch, ...]
    truth: Truth | None
    is_last: bool
    alignments: dict[str, Alignment] = field(default_factory=dict)
    """How its other files were matched to `file`, by what the report calls each."""
    summaries: dict[Hashable, Any] = field(default_factory=dict)

    def summary(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Something about this trial alone, worked out once however many folds learn from it."""
        if key not in self.summaries:
            self.summaries[key] = compute()
        return cast(T, self.summaries[key])


@dataclass(frozen=True, eq=False)
class _Source:
    """An entry of the index, how each of its files is read, and the recording that stands in for its `file`."""

    entry: Entry
    readings: dict[str, Reading]
    in_memory: Recording | pl.DataFrame | None

    def read(self, column: str, channels: Sequence[str] | None = None) -> list[Recording]:
        reading = self.readings[column]
        if column != "file" or self.in_memory is None:
            return read_all(self.entry.paths[column], reading, channels)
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


def read_trials(
    study: Study, task: Task, preset: Preset, index: Index, *, rate_overrides: bool = True
) -> tuple[list[Trial], Files, list[Note]]:
    """A trial whose reference is empty, or does not match its logger, is left out, with a note."""
    has_reference = task.labels == "signal" and "reference" in index.table.columns
    columns = [*index.file_columns, "reference"] if has_reference else index.file_columns
    readings = {column: study.reading_of.get(column, Reading()) for column in columns} | {"file": study.reading}
    if not rate_overrides:
        readings["file"] = study.reading.but(rate=None)
    sources = [_Source(entry, readings, index.in_memory.get(entry.name)) for entry in entries_of(index, columns)]
    _check_names(study, task, sources)
    done = each(partial(_read, study, task, preset.low_pass_hz), sources, "Reading")
    trials, notes = [trial for some, _ in done for trial in some], [note for _, some in done for note in some]
    if not trials:
        refusal = next(note for note in notes if note.level == "left out")
        remedy = " If the files share a clock, use --no-align." * (has_reference and study.align)
        raise GrindsenseError(f"{refusal.message} No other trial can be used either.{remedy}")

    remembered = {
        column: readings[column].but(rate=readings[column].rate or study.rate) for column in index.file_columns
    }
    overrides = study.rate is not None and _has_clock(sources[0])
    return _with_empty_channels(trials), Files(readings=remembered, rate_overrides=overrides), notes


def _wanted(study: Study, entry: Entry) -> list[str] | None:
    """The channels of `file` to load. With other input files it is all, since a clash renames theirs."""
    if not study.inputs or any(column.startswith("file_") for column in entry.paths):
        return None
    return [*study.inputs, *study.target, *(name for text in study.derive for name in parse_derived(text).of)]


def _with_empty_channels(trials: list[Trial]) -> list[Trial]:
    """Readers skip a column with no values. Where other trials have that channel, it is missing data."""
    usual = {column: usual_channels(trials, column) for column in trials[0].recordings}

    def completed(recording: Recording, names: list[str]) -> Recording:
        if not recording.channels or all(found.kind != "empty" for found in recording.findings):
            return recording
        first = recording.channels[0]
        blank = replace(first, unit="", values=np.full(len(first.values), np.nan))
        blanks = [replace(blank, name=name) for name in names if find(name, recording.names) is None]
        return replace(recording, channels=(*recording.channels, *blanks))

    return [
        replace(trial, recordings={column: completed(one, usual[column]) for column, one in trial.recordings.items()})
        for trial in trials
    ]


def usual_channels(trials: Sequence[Trial], column: str) -> list[str]:
    """The channels that at least half of this index column's files have, as the first of them spells each."""
    counts = Counter(name.casefold() for trial in trials for name in trial.recordings[column].names)
    spelled = {name.casefold(): name for trial in reversed(trials) for name in trial.recordings[column].names}
    return [spelled[key] for key, count in counts.items() if 2 * count >= len(trials)]


def _check_names(study: Study, task: Task, sources: Sequence[_Source]) -> None:
    """Only the named channels get loaded, so a mistyped name is caught here, where all names are at hand."""
    entry = sources[0].entry
    names = {column: sources[0].names(column) for column in entry.paths}
    derived = [parse_derived(text).name for text in study.derive]
    inputs = [name for column in names if column != "reference" for name in names[column]]
    renamed = [f"{column[5:]}.{name}" for column in names if column.startswith("file_") for name in names[column]]
    expand(study.inputs, inputs + derived + [n for n in renamed if n in study.inputs], owner=entry.name, kind="channel")
    if task.labels == "signal":
        holder = "reference" if "reference" in names else "file"
        try:
            expand(study.target, names[holder] + derived, owner=entry.paths[holder], kind="channel")
        except GrindsenseError:
            # The first trial's column may only be empty.
            others = [name for source in sources[1:_MOST_ASKED] for name in source.names(holder)]
            known = list(dict.fromkeys(names[holder] + others + derived))
            expand(study.target, known, owner=entry.paths[holder], kind="channel")


def _has_clock(source: _Source) -> bool:
    try:
        recording = replace(source, readings={"file": source.readings["file"].but(rate=None)}).read("file")[0]
    except GrindsenseError:
        return True
    return any(channel.rate_hz for channel in recording.channels)


def _read(study: Study, task: Task, low_pass_hz: float | None, source: _Source) -> tuple[list[Trial], list[Note]]:
    entry, by_column = source.entry, {}
    for column in entry.paths:
        recordings = source.read(column, _wanted(study, entry) if column == "file" else None)
        recordings = [with_clock(recording, study.rate) for recording in recordings]
        by_column[column] = across_restarts(recordings) if task.front_end == "passes" else recordings
    trials, notes = [], []
    parts = paired(by_column)
    for number, files in enumerate(parts):
        name = entry.part_name(number, len(parts))
        for column, recording in files.items():
            subject = name if column == "file" else entry.paths[column].name
            notes += [
                Note("finding", found.kind, subject, found.message, found.channel) for found in examine(recording)
            ]
        truth, alignments = None, dict[str, Alignment]()
        if study.align_files:
            try:
                files, by_file = aligned_files(files)
            except GrindsenseError as refusal:
                notes.append(Note("left out", "alignment", name, str(refusal)))
                continue
            alignments = {f"{name} ({column})": found for column, found in by_file.items()}
        if task.labels == "signal":
            derived, reference = [parse_derived(text) for text in study.derive], files.pop("reference", None)
            truth = truth_of(
                files["file"], reference, study.target, derived, align=study.align, low_pass_hz=low_pass_hz
            )
        if isinstance(truth, GrindsenseError):
            notes.append(Note("left out", "alignment" if "reference" in entry.paths else "bad-data", name, str(truth)))
        else:
            alignments |= {name: truth.alignment} if truth and truth.alignment else {}
            trials.append(Trial(name, files, entry.stretches, truth, number == len(parts) - 1, alignments))
    return trials, notes
