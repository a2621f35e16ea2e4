"""The verbs that make a model."""

import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter, validators

import grindsense
from grindsense.cli.flags import NO_READING, OptionalOutput, Output, ReadingFlags, given, on_cluster
from grindsense.core.errors import listing

if TYPE_CHECKING:
    from grindsense.training.data.notes import Note
    from grindsense.training.result import Result

_MOST_NOTES = 8

_WINDOWS = Parameter(group=Group("Windows (force, state and activity)", sort_key=1))
_FORCE = Parameter(group=Group("Force", sort_key=2))
_WEAR = Parameter(group=Group("Wear", sort_key=3))
_CLASSES = Parameter(group=Group("State and activity", sort_key=4))
_SCORING = Parameter(group=Group("Cross-validation and comparisons", sort_key=5))
_DEVICE = Parameter(group=Group("For a microcontroller", sort_key=6))


@Parameter(name="*", group=Group("Every task", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class StudyFlags:
    target: tuple[str, ...] = ()
    """What to estimate: channels for force, and otherwise a column of the index. Without one, wear learns
    the share of life used from the column "dressed"."""
    group: str | None = None
    """The column that names the trial, tool or person. Whole groups are held out. Default: each file or row."""
    method: str | None = None
    """auto (the default) or paper."""
    inputs: tuple[str, ...] = ()
    """The channels to learn from, such as a,b,acc*. Default: all that have no other role."""
    derive: tuple[str, ...] = ()
    """More channels, such as "P=current*voltage", "Fz=sum(Fz*)" or "slow=lowpass(current,5)"."""
    window: Annotated[float | None, _WINDOWS] = None
    """The window in seconds. Default: 0.1, and 10 for activity."""
    hop: Annotated[float | None, _WINDOWS] = None
    """The seconds from one window to the next. Default: the window, or the paper's."""
    settings: tuple[str, ...] = ()
    """Columns with known process settings, such as the feed."""
    align_files: bool | None = None
    """The file_* loggers start at other times than file, so align them by their signals."""
    per: Annotated[str | None, _FORCE] = None
    """Recognise this column's value (the disc, say) and use a model for each."""
    align: Annotated[bool | None, Parameter(negative="--no-align"), _FORCE] = None
    """--no-align says that the reference shares the logger's clock."""
    order: Annotated[str | None, _WEAR] = None
    """The column that gives the sequence of a tool's passes."""
    limit: Annotated[float | None, _WEAR] = None
    """The wear at which to dress. It adds the passes left and a verdict."""
    risk: Annotated[float | None, _WEAR] = None
    """The accepted chance that "dress now" comes too late. Default: 0.1."""
    split: Annotated[bool | None, _WEAR] = None
    """Each file holds many passes, and its label is that of the last."""
    position: Annotated[str | None, _WEAR] = None
    """The feed axis's position. Time in which it stands still is removed."""
    min_speed: Annotated[float | None, _WEAR] = None
    """The feed speed under which the axis stands still. Default: from the data."""
    phase_by: Annotated[str | None, _WEAR] = None
    """The channel, of each file, on which phases are found. Default: the clearest."""
    phase_slope: Annotated[float | None, _WEAR] = None
    """The slope, per second, that marks entry and exit. Default: from the data."""
    classes: Annotated[tuple[str, ...], _CLASSES] = ()
    """The classes in their natural order, such as new,used,worn."""
    smooth: Annotated[int | None, _CLASSES] = None
    """The windows that class scores are averaged over. Default: 12 for state, 3 for activity, or 1 in a timeline."""
    delay: Annotated[float | None, _CLASSES] = None
    """Activity: the most seconds that a timeline's model may wait before it answers. 0 is allowed."""
    unlabelled: Annotated[str | None, _CLASSES] = None
    """Activity: the class of the time between the labelled stretches, such as other. Default: it is left out."""
    epochs: Annotated[int | None, _CLASSES] = None
    """The epochs of a paper's network. Default: the paper's."""
    pretrain: Path | None = None
    """The index of data to pre-train on, such as a robot's."""
    budget: Annotated[str | None, _DEVICE] = None
    """The flash that the exported model may take, such as 64kB."""
    ram: Annotated[str | None, _DEVICE] = None
    """With --budget, the RAM that it may take, such as 16kB."""
    processor: Annotated[str | None, _DEVICE] = None
    """The core that those sizes are for: M0, M0+, M3, M4F (the default), M7 or M33."""
    compare: Annotated[tuple[str, ...], _SCORING] = ()
    """Score sets of sensors: axes, sensors, files, or NAME=a+b. Or window lengths: windows, or windows=1+0.1."""
    curves: Annotated[bool | None, _SCORING] = None
    """Also score by the amount of data, by the model's size, and with each group included."""
    repeats: Annotated[int | None, _SCORING] = None
    """The seeds that --compare and --curves try."""
    folds: Annotated[int | None, _SCORING] = None
    """The most folds of groups. Default: 5, or the paper's."""
    validate: Annotated[bool | None, Parameter(negative="--no-validate"), _SCORING] = None
    """--no-validate fits and calibrates, but skips the score."""
    seed: int | None = None
    """Default: 0."""


_NO_FLAGS = StudyFlags()


def train(
    task: str,
    /,
    index: Annotated[Path | None, Parameter(group="Arguments")] = None,
    *,
    output: Output,
    cluster: str | None = None,
    study: StudyFlags = _NO_FLAGS,
    reading: ReadingFlags = NO_READING,
) -> None:
    """Fit a model, score it on held-out groups, and write a report.

    For example: grindsense train state index.csv --target state --group belt -o run

    A list takes commas, or its flag again.

    Args:
        task: force, wear, state or activity; or a study file, whose keys the flags override.
        index: A table with a "file" column and a row of labels per recording, or a ready feature table.
        output: The folder for model.grind, report.html, metrics.json, study.toml and predictions.csv.
        cluster: The address of a Dask scheduler, whose workers then read, describe and fit.
    """
    if (output / "model.grind").is_file():
        print(f"note: the run in {output} will be replaced when this one is done.", file=sys.stderr)
    with on_cluster(cluster):
        result = grindsense.train(task, index, output=output, **given(study), **given(reading))
    _tell(result, output)


def adapt(model: Path, /, index: Path, *, output: Output, reading: ReadingFlags = NO_READING) -> None:
    """Tune a model to one operator or machine.

    Args:
        model: A model.grind, or its folder. It is left as it is.
        index: A few labelled recordings, with the column names used in training.
        output: The folder for the new model and its report.
    """
    _tell(grindsense.adapt(model, index, output=output, **given(reading)), output)


def demo(
    task: str = "force",
    /,
    *,
    output: OptionalOutput = None,
    seed: int = 0,
    live: bool = False,
    stations: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=100))] = 1,
    port: int = 0,
) -> None:
    """Simulate a study, train on it, and write the report.

    Args:
        task: force (the default), wear, state or activity.
        output: The folder. Default: demo-TASK.
        seed: Another seed gives other simulated tools.
        live: Then run the model on a simulated tool, with the dashboard.
        stations: Run it live on a site of this many simulated machines.
        port: Run it live, with the dashboard on this port. Default: any free one.
    """
    output = output or Path(f"demo-{task.lower()}")
    result = grindsense.demo(task, output, seed=seed)
    _tell(result, output)
    print(f"Study to copy: {output / 'data' / 'study.toml'}")
    if live or stations > 1 or port:
        from grindsense.cli.live import watch_simulators

        watch_simulators(result.monitor, seed, stations, port)


def _tell(result: "Result", folder: Path) -> None:
    for line in _left_out(result.evaluation.notes):
        print(f"note: {line}", file=sys.stderr)
    # A score means little if a lab sensor or a row number got in among the inputs.
    print(*result.verdict, f"Inputs: {listing(result.monitor.channels)}", sep="\n")
    print(f"Model: {folder / 'model.grind'}", f"Report: {folder / 'report.html'}", sep="\n")


def _left_out(notes: list["Note"]) -> list[str]:
    """A line for each reason. That labels are no inputs surprises nobody, and must not crowd out a lost file."""
    subjects = defaultdict(list)
    for note in sorted(notes, key=lambda note: note.kind == "label"):
        if note.level == "left out":
            subjects[" of the inputs" if note.kind == "label" else "", note.message].append(note.subject)
    lines = [
        f"{'each of ' if names[1:] else ''}{listing(names)} is left out{place}: {why}"
        for (place, why), names in subjects.items()
    ]
    if unsaid := sum(map(len, list(subjects.values())[_MOST_NOTES:])):
        lines[_MOST_NOTES:] = [f"the report lists {unsaid} more that are left out."]
    return lines
