"""Reading the recordings of a training index."""

from dataclasses import dataclass
from functools import partial

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import expand
from grindsense.core.parallel import each
from grindsense.core.recording import Reading, Recording
from grindsense.monitor.model import Files
from grindsense.monitor.takes import Stretch, Take, paired, takes_of, with_clock
from grindsense.readers.health import examine
from grindsense.readers.read import channel_names, read_all
from grindsense.recipe.derived import parse_derived
from grindsense.recipe.presets import preset_of
from grindsense.recipe.study import Study
from grindsense.study.notes import Note
from grindsense.study.truth import Truth, truth_of


@dataclass(frozen=True, eq=False)
class Trial:
    """One recording's input files by index column, its labelled stretches, and for force its truth."""

    name: str
    recordings: dict[str, Recording]
    stretches: tuple[Stretch, ...]
    truth: Truth | None


def collect(study: Study, index: Index) -> tuple[list[Trial], Files, list[Note]]:
    """A trial whose reference does not match its logger is left out, with a note."""
    has_reference = study.task == "force" and "reference" in index.table.columns
    takes = takes_of(index, [*index.file_columns, *["reference"] * has_reference])
    readings = {column: study.reading_of.get(column, Reading()) for column in takes[0].paths} | {"file": study.reading}
    _check_names(study, takes[0], readings)
    done = each(partial(_read, study, readings), takes, "Reading")
    trials, notes = [trial for own, _ in done for trial in own], [note for _, own in done for note in own]
    if not trials:
        refusal = next(note for note in notes if note.level == "left out")
        raise GrindsenseError(
            f"{refusal.message} No other trial matches either. If the files share a clock, use --no-align."
        )

    remembered = {column: readings[column] for column in index.file_columns}
    for column, reading in remembered.items():
        remembered[column] = reading.but(rate=reading.rate or study.rate)
    overrides = study.rate is not None and _has_clock(takes[0], study.reading)
    return trials, Files(readings=remembered, rate_overrides=overrides), notes


def _wanted(study: Study) -> list[str] | None:
    derived = [name for text in study.derive for name in parse_derived(text).of]
    return [*study.inputs, *study.target, *derived] if study.inputs else None


def _check_names(study: Study, take: Take, readings: dict[str, Reading]) -> None:
    """Only the named channels get loaded, so a mistyped name is caught here, where all names are at hand."""
    names = {column: channel_names(path, readings[column]) for column, path in take.paths.items()}
    derived = [parse_derived(text).name for text in study.derive]
    own = [name for column in names if column != "reference" for name in names[column]]
    renamed = [f"{column[5:]}.{name}" for column in names if column.startswith("file_") for name in names[column]]
    expand(study.inputs, own + derived + [n for n in renamed if n in study.inputs], owner=take.name, kind="channel")
    if study.task == "force":
        holder = "reference" if "reference" in names else "file"
        expand(study.target, names[holder] + derived, owner=take.paths[holder], kind="channel")


def _has_clock(take: Take, reading: Reading) -> bool:
    try:
        recording = read_all(take.paths["file"], reading.but(rate=None))[0]
    except GrindsenseError:
        return True
    return any(channel.rate_hz for channel in recording.channels)


def _read(study: Study, readings: dict[str, Reading], take: Take) -> tuple[list[Trial], list[Note]]:
    by_column = {}
    for column, path in take.paths.items():
        recordings = read_all(path, readings[column], _wanted(study) if column == "file" else None)
        by_column[column] = [with_clock(recording, study.rate) for recording in recordings]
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
        if study.task == "force":
            derived = [parse_derived(text) for text in study.derive]
            options = {"align": study.align, "low_pass_hz": preset_of(study).low_pass_hz}
            truth = truth_of(files["file"], files.pop("reference", None), study.target, derived, **options)  # type: ignore[arg-type]
        if isinstance(truth, GrindsenseError):
            notes.append(Note("left out", "alignment", name, str(truth)))
        else:
            trials.append(Trial(name, files, take.stretches, truth))
    return trials, notes
