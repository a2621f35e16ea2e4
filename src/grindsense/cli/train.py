"""The verbs that make a model."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import grindsense
from grindsense.cli.flags import NO_READING, OptionalOutput, Output, ReadingFlags, given, on_cluster

if TYPE_CHECKING:
    from grindsense.study.result import Result

_MOST_NOTES = 8


@Parameter(name="*", group="Study")
@dataclass(frozen=True, kw_only=True)
class StudyFlags:
    target: str | None = None
    """What to estimate: channels for force, and otherwise a column of the index."""
    group: str | None = None
    """The column that names the trial, tool or person. Whole groups are held out. Default: each file."""
    method: str | None = None
    """auto (the default) or paper."""
    inputs: str | None = None
    """The channels to learn from, such as a,b,acc*. Default: all that have no other role."""
    derive: str | None = None
    """More channels, such as "Fz=sum(Fz1,Fz2),v=magnitude(a*),rpm=shaft_speed(acc*)"."""
    window: float | None = None
    """The window in seconds. Default: 0.1, and 10 for activity."""
    hop: float | None = None
    """The seconds from one window to the next. Default: the window, or the paper's."""
    settings: str | None = None
    """Columns with known process settings, such as the feed."""
    per: str | None = None
    """Force: recognise this column's value (the disc, say) and use a model for each."""
    align: Annotated[bool | None, Parameter(negative="--no-align")] = None
    """Force: --no-align says that the reference shares the logger's clock."""
    order: str | None = None
    """Wear: the column that gives the sequence of a tool's passes."""
    limit: float | None = None
    """Wear: the wear at which to dress. It adds the passes left and a verdict."""
    split: bool | None = None
    """Wear: each file holds many passes, and its label is that of the last."""
    position: str | None = None
    """Wear: the feed axis's position. Time in which it stands still is removed."""
    min_speed: float | None = None
    """Wear: the feed speed under which the axis stands still. Default: from the data."""
    phase_by: str | None = None
    """Wear: the channel, of each file, on which phases are found. Default: the clearest."""
    phase_slope: float | None = None
    """Wear: the slope, per second, that marks entry and exit. Default: from the data."""
    classes: str | None = None
    """The classes in their natural order, such as new,used,worn."""
    smooth: int | None = None
    """The windows over which class scores are averaged. Default: 12 for state and 3 for activity."""
    epochs: int | None = None
    """The epochs of a paper's network. Default: the paper's."""
    pretrain: Path | None = None
    """The index of data to pre-train on, such as a robot's."""
    budget: str | None = None
    """The flash that the exported model may take, such as 64kB."""
    compare: str | None = None
    """Score sets of sensors: axes, sensors, files, or NAME=a+b."""
    curves: bool | None = None
    """Also score by the amount of data, by the model's size, and with each group included."""
    repeats: int | None = None
    """The seeds that --compare and --curves try."""
    folds: int | None = None
    """The most folds of groups. Default: 5, or the paper's."""
    validate: Annotated[bool | None, Parameter(negative="--no-validate")] = None
    """--no-validate fits and calibrates, but skips the score."""
    seed: int | None = None
    """Default: 0."""


_NO_FLAGS = StudyFlags()


def train(
    task: str,
    index: Path | None = None,
    /,
    *,
    output: Output,
    cluster: str | None = None,
    study: StudyFlags = _NO_FLAGS,
    reading: ReadingFlags = NO_READING,
) -> None:
    """Fit a model, score it on held-out groups, and write a report.

    Args:
        task: force, wear, state or activity; or a study file, whose keys the flags override.
        index: A table with a row per recording, or a ready feature table.
        output: The folder for model.grind, report.html, metrics.json, study.toml and predictions.csv.
        cluster: The address of a Dask scheduler, whose workers then read, describe and fit.
    """
    with on_cluster(cluster):
        result = grindsense.train(task, index, output=output, **given(study), **given(reading))
    _tell(result, output)


def adapt(model: Path, index: Path, /, *, output: Output, reading: ReadingFlags = NO_READING) -> None:
    """Tune a model to one operator or machine.

    Args:
        model: A model.grind. It is left as it is.
        index: A few labelled recordings, with the column names used in training.
        output: The folder for the new model and its report.
    """
    _tell(grindsense.adapt(model, index, output=output, **given(reading)), output)


def demo(task: str = "force", /, *, output: OptionalOutput = None, seed: int = 0, live: bool = False) -> None:
    """Simulate a study, train on it, and write the report.

    Args:
        task: force (the default), wear, state or activity.
        output: The folder. Default: demo-TASK.
        seed: Another seed gives other simulated tools.
        live: Then run the model on a simulated tool, with the dashboard.
    """
    output = output or Path(f"demo-{task.lower()}")
    result = grindsense.demo(task, output, seed=seed)
    _tell(result, output)
    print(f"Study to copy: {output / 'data' / 'study.toml'}")
    if live:
        from grindsense.cli.live import watch_simulator

        watch_simulator(result.monitor, seed)


def _tell(result: "Result", folder: Path) -> None:
    left_out = [note for note in result.metrics["notes"] if note["level"] == "left out"]
    # That labels are no inputs surprises nobody, and must not crowd out a lost file.
    left_out.sort(key=lambda note: note["kind"] == "label")
    for note in left_out[:_MOST_NOTES]:
        place = " of the inputs" if note["kind"] == "label" else ""
        print(f"note: {note['subject']} is left out{place}: {note['message']}", file=sys.stderr)
    if len(left_out) > _MOST_NOTES:
        print(f"note: the report lists {len(left_out) - _MOST_NOTES} more that are left out.", file=sys.stderr)
    print(*result.verdict, f"Model: {folder / 'model.grind'}", f"Report: {folder / 'report.html'}", sep="\n")


VERBS = (demo, train, adapt)
