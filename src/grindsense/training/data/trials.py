"""Reading the recordings of a training index."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import expand, find
from grindsense.core.recording import Reading, Recording
from grindsense.model.model import Files
from grindsense.monitor.entries import Entry, Stretch, entries_of, paired, with_clock
from grindsense.monitor.restarts import across_restarts
from grindsense.parallel.threads import each
from grindsense.readers.health import examine
from grindsense.readers.read import channel_names, read_all
from grindsense.recipe.derived import parse_derived
from grindsense.recipe.study import Study
from grindsense.tasks.registry import task_of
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
    summaries: dict[Hashable, Any] = field(default_factory=dict)

    def summary(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Something about this trial alone, worked out once however many folds learn from it."""
        if key not in self.summaries:
            self.summaries[key] = compute()
        return cast(T, self.summaries[key])


def collect(study: Study, index: Index) -> tuple[list[Trial], Files, list[Note]]:
    """A trial whose reference is empty, or does not match its logger, is left out, with a note."""
    has_reference = task_of(study).labels == "signal" and "reference" in index.table.columns
    takes = entries_of(index, [*index.file_columns, *["reference"] * has_reference])
    readings = {column: study.reading_of.get(column, Reading()) for column in takes[0].paths} | {"file": study.reading}
    _check_names(study, takes, readings)
    done = each(partial(_read, study, readings), takes, "Reading")
    trials, notes = [trial for own, _ in done for trial in own], [note for _, own in done for note in own]
    if not trials:
        refusal = next(note for note in notes if note.level == "left out")
        remedy = " If the files share a clock, use --no-align." * (has_reference and study.align)
        raise GrindsenseError(f"{refusal.message} No other trial can be used either.{remedy}")

    remembered = {
        column: readings[column].but(rate=readings[column].rate or study.rate) for column in index.file_columns
    }
    overrides = study.rate is not None and _has_clock(takes[0], study.reading)
    return _with_empty_channels(trials), Files(readings=remembered, rate_overrides=overrides), notes


def _wanted(study: Study, take: Entry) -> list[str] | None:
    """The channels of `file` to load. With other input files it is all, since a clash renames theirs."""
    if not study.inputs or any(column.startswith("file_") for column in take.paths):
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
        replace(trial, recordings={column: completed(own, usual[column]) for column, own in trial.recordings.items()})
        for trial in trials
    ]


def usual_channels(trials: Sequence[Trial], column: str) -> list[str]:
    """The channels that at least half of this index column's files have, as the first of them spells each."""
    counts = Counter(name.casefold() for trial in trials for name in trial.recordings[column].names)
    spelled = {name.casefold(): name for trial in reversed(trials) for name in trial.recordings[column].names}
    return [spelled[key] for key, count in counts.items() if 2 * count >= len(trials)]


def _check_names(study: Study, takes: Sequence[Entry], readings: dict[str, Reading]) -> None:
    """Only the named channels get loaded, so a mistyped name is caught here, where all names are at hand."""
    take = takes[0]
    names = {column: channel_names(path, readings[column]) for column, path in take.paths.items()}
    derived = [parse_derived(text).name for text in study.derive]
    own = [name for column in names if column != "reference" for name in names[column]]
    renamed = [f"{column[5:]}.{name}" for column in names if column.startswith("file_") for name in names[column]]
    expand(study.inputs, own + derived + [n for n in renamed if n in study.inputs], owner=take.name, kind="channel")
    if task_of(study).labels == "signal":
        holder = "reference" if "reference" in names else "file"
        try:
            expand(study.target, names[holder] + derived, owner=take.paths[holder], kind="channel")
        except GrindsenseError:
            # The first trial's column may only be empty.
            others = [
                name for own in takes[1:_MOST_ASKED] for name in channel_names(own.paths[holder], readings[holder])
            ]
            known = list(dict.fromkeys(names[holder] + others + derived))
            expand(study.target, known, owner=take.paths[holder], kind="channel")


def _has_clock(take: Entry, reading: Reading) -> bool:
    try:
        recording = read_all(take.paths["file"], reading.but(rate=None))[0]
    except GrindsenseError:
        return True
    return any(channel.rate_hz for channel in recording.channels)


def _read(study: Study, readings: dict[str, Reading], take: Entry) -> tuple[list[Trial], list[Note]]:
    by_column = {}
    for column, path in take.paths.items():
        recordings = read_all(path, readings[column], _wanted(study, take) if column == "file" else None)
        recordings = [with_clock(recording, study.rate) for recording in recordings]
        by_column[column] = across_restarts(recordings) if task_of(study).front_end == "passes" else recordings
    trials, notes = [], []
    parts = paired(by_column)
    for number, files in enumerate(parts):
        name = take.part_name(number, len(parts))
        for column, recording in files.items():
            subject = name if column == "file" else take.paths[column].name
            notes += [
                Note("finding", found.kind, subject, found.message, found.channel) for found in examine(recording)
            ]
        truth = None
        if task_of(study).labels == "signal":
            derived, reference = [parse_derived(text) for text in study.derive], files.pop("reference", None)
            cutoff = task_of(study).preset(study).low_pass_hz
            truth = truth_of(files["file"], reference, study.target, derived, align=study.align, low_pass_hz=cutoff)
        if isinstance(truth, GrindsenseError):
            notes.append(Note("left out", "alignment" if "reference" in take.paths else "bad-data", name, str(truth)))
        else:
            trials.append(Trial(name, files, take.stretches, truth, number == len(parts) - 1))
    return trials, notes
