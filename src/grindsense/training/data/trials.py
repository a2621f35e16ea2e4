"""The recordings of a training index. Each is outlined as it is read, and only a small study keeps their samples."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, groupby
from typing import Any, TypeVar

from grindsense.align.sync import Alignment
from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import expand
from grindsense.core.recording import Reading
from grindsense.frontends.sensors import Sensor
from grindsense.model.model import Files
from grindsense.monitor.entries import Stretch, entries_of
from grindsense.parallel.threads import each, each_in_turn, remote_map
from grindsense.readers.health import examine
from grindsense.readers.size import file_bytes
from grindsense.recipe.derived import parse_derived
from grindsense.recipe.study import Study
from grindsense.tasks.preset import Preset
from grindsense.tasks.task import Task
from grindsense.training.data.memory import HELD_BYTES, check_rows, check_samples, room_for_reading
from grindsense.training.data.notes import Note
from grindsense.training.data.outline import ChannelOutline, Outline
from grindsense.training.data.source import Loaded, Source, samples_among
from grindsense.training.data.truth import Targets

T = TypeVar("T")
_MOST_ASKED = 10
_PASS_BYTES, _OUTLINE_BYTES = 2500, 250
"""For each channel, as `check_rows` counts them: a pass's features with their views, and a recording's outline."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One recording's input files in outline, by index column, its labelled stretches, and for force its targets.

    It is that `part` of its `source`, whose files may hold several recordings, of which one `is_last`, and have so many
    `samples` in all. Its samples are `held`, or else `each_loaded` reads them again.
    """

    name: str
    outlines: dict[str, Outline]
    stretches: tuple[Stretch, ...]
    targets: Targets | None
    source: Source
    part: int
    is_last: bool
    samples: int
    held: Loaded | None
    alignments: dict[str, Alignment]
    """How its other files were matched to `file`, by what the report calls each."""
    summaries: dict[Hashable, Any] = field(default_factory=dict)

    def channel(self, sensor: Sensor) -> ChannelOutline:
        return self.outlines[sensor.file][sensor.called or sensor.name]


def each_loaded(function: Callable[[Trial, Loaded], T], trials: Sequence[Trial], label: str) -> list[T]:
    """`function` of each trial and its samples. Those that are not held are read where it runs, and let go."""
    jobs = [list(some) for _, some in groupby(trials, lambda trial: trial.held or trial.source)]
    with room_for_reading(max((trial.samples for trial in trials), default=0)):
        return list(chain.from_iterable(each(partial(_on_each, function), jobs, label)))


def summaries(function: Callable[[Trial, Loaded], T], trials: Sequence[Trial], keys: Sequence[Hashable]) -> list[T]:
    """Something about each trial alone, worked out once for its key however many folds learn from it."""
    missing = {trial: key for trial, key in zip(trials, keys, strict=True) if key not in trial.summaries}
    for (trial, key), found in zip(missing.items(), each_loaded(function, list(missing), "Checking"), strict=True):
        trial.summaries[key] = found
    return [trial.summaries[key] for trial, key in zip(trials, keys, strict=True)]


def loaded(trials: Sequence[Trial]) -> Iterator[Loaded]:
    """The samples of trials that share a source."""
    source = trials[0].source
    parts = [] if trials[0].held else source.parts()
    for trial in trials:
        found = trial.held
        if found is None and trial.part < len(parts):
            again = source.aligned(parts[trial.part], trial.targets.alignment if trial.targets else None)
            found = again if isinstance(again, Loaded) else None
        if found is None:
            raise GrindsenseError(f"{trial.name} has changed since it was first read. Train again.")
        files = {column: trial.outlines[column].filled_in(one) for column, one in found.recordings.items()}
        yield replace(found, recordings=files)


def _on_each(function: Callable[[Trial, Loaded], T], trials: Sequence[Trial]) -> list[T]:
    return list(map(function, trials, loaded(trials)))


def read_trials(
    study: Study, task: Task, preset: Preset, index: Index, *, rate_overrides: bool = True
) -> tuple[list[Trial], Files, list[Note]]:
    """A trial whose reference is empty, or does not match its logger, is left out, with a note."""
    has_reference = task.labels == "signal" and "reference" in index.table.columns
    columns = [*index.file_columns, "reference"] if has_reference else index.file_columns
    readings = {column: study.reading_of.get(column, Reading()) for column in columns} | {"file": study.reading}
    if not rate_overrides:
        readings["file"] = study.reading.but(rate=None)
    sources = [
        Source(entry, readings, index.in_memory.get(entry.name), study, task, preset.low_pass_hz)
        for entry in entries_of(index, columns)
    ]
    names = {column: sources[0].names(column) for column in columns}
    _check_names(study, task, sources, names)
    with room_for_reading(_check_size(task, index, sources, names)):
        trials, notes = _outlined(sources)
    if not trials:
        refusal = next(note for note in notes if note.level == "left out")
        remedy = " If the files share a clock, use --no-align." * (has_reference and study.align)
        raise GrindsenseError(f"{refusal.message} No other trial can be used either.{remedy}")

    remembered = {
        column: readings[column].but(rate=readings[column].rate or study.rate) for column in index.file_columns
    }
    overrides = study.rate is not None and _has_clock(sources[0])
    return _with_empty_channels(trials), Files(readings=remembered, rate_overrides=overrides), notes


def _check_size(task: Task, index: Index, sources: Sequence[Source], names: dict[str, list[str]]) -> int:
    """Refuse, before any file is loaded, what memory has no room for. It gives the samples of the largest recording."""
    channels = len(sources[0].study.inputs) or sum(map(len, names.values()))
    if task.front_end == "passes":
        check_rows(len(index.table), channels * _PASS_BYTES, "passes", "Name fewer channels in --inputs.")
    check_rows(len(sources), channels * _OUTLINE_BYTES, "recordings", "Join short files, or leave some out.")
    largest = max(sources, key=lambda source: sum(map(file_bytes, source.entry.paths.values())))
    check_samples(largest.entry.name, samples := largest.samples(names))
    return samples


def _outlined(sources: Sequence[Source]) -> tuple[list[Trial], list[Note]]:
    """On a cluster, the samples stay on the workers."""
    trials, notes, held = list[Trial](), list[Note](), list[Loaded]()
    size, read = 0, partial(_read, keep=remote_map.get() is None)
    with closing(each_in_turn(read, sources, "Reading", ahead=1)) as results:
        for source, (some, found) in zip(sources, results, strict=True):
            trials += [replace(trial, source=source, held=None) for trial in some]
            notes += found
            held += [trial.held for trial in some if trial.held]
            size += sum(trial.held.bytes for trial in some if trial.held)
            if size > HELD_BYTES:
                held.clear()
    return [replace(trial, held=one) for trial, one in zip(trials, held, strict=True)] if held else trials, notes


def _with_empty_channels(trials: list[Trial]) -> list[Trial]:
    usual = {column: usual_channels(trials, column) for column in trials[0].outlines}
    return [
        replace(trial, outlines={column: one.with_empty(usual[column]) for column, one in trial.outlines.items()})
        for trial in trials
    ]


def usual_channels(trials: Sequence[Trial], column: str) -> list[str]:
    """The channels that at least half of this index column's files have, as the first of them spells each."""
    counts = Counter(name.casefold() for trial in trials for name in trial.outlines[column].names)
    spelled = {name.casefold(): name for trial in reversed(trials) for name in trial.outlines[column].names}
    return [spelled[key] for key, count in counts.items() if 2 * count >= len(trials)]


def _check_names(study: Study, task: Task, sources: Sequence[Source], names: dict[str, list[str]]) -> None:
    """Only the named channels get loaded, so a mistyped name is caught here, where all names are at hand."""
    entry = sources[0].entry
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


def _has_clock(source: Source) -> bool:
    try:
        recording = replace(source, readings={"file": source.readings["file"].but(rate=None)}).read("file")[0]
    except GrindsenseError:
        return True
    return any(channel.rate_hz for channel in recording.channels)


def _read(source: Source, *, keep: bool) -> tuple[list[Trial], list[Note]]:
    entry, parts = source.entry, source.parts()
    trials, notes, samples = [], [], samples_among(recording for files in parts for recording in files.values())
    for number, files in enumerate(parts):
        name = entry.part_name(number, len(parts))
        for column, recording in files.items():
            subject = name if column == "file" else entry.paths[column].name
            notes += [
                Note("finding", found.kind, subject, found.message, found.channel) for found in examine(recording)
            ]
        one = source.aligned(files)
        if isinstance(one, GrindsenseError):
            is_matched = "reference" in entry.paths or source.study.align_files
            notes.append(Note("left out", "alignment" if is_matched else "bad-data", name, str(one)))
            continue
        outlines = {column: Outline.of(recording, one.truth) for column, recording in one.recordings.items()}
        targets, is_last = one.truth.targets if one.truth else None, number == len(parts) - 1
        alignments = {f"{name} ({column})": found for column, found in one.alignments.items()}
        alignments |= {name: targets.alignment} if targets and targets.alignment else {}
        held = one if keep else None
        trials.append(
            Trial(name, outlines, entry.stretches, targets, source, number, is_last, samples, held, alignments)
        )
    return trials, notes
