"""Training and adapting."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import W_OK, PathLike, access
from pathlib import Path
from typing import Any, Literal, Unpack

from grindsense.api.in_memory import index_of
from grindsense.core.errors import GrindsenseError, listing, no_such
from grindsense.core.overwrite import refuse_to_overwrite
from grindsense.learners.learner import Learner
from grindsense.live.history import follow_histories
from grindsense.monitor.monitor import Monitor, load
from grindsense.readers.index import read_index
from grindsense.readers.source import is_path
from grindsense.recipe.study import ReadingKeys, Study, checked, reading_from
from grindsense.recipe.study_file import read_study
from grindsense.report.notebook import summary_html
from grindsense.report.training import figures_of, write_report
from grindsense.tasks.registry import TASKS, task_of
from grindsense.training.adapt import adapt_model
from grindsense.training.result import WITH_LEARNERS, Result
from grindsense.training.train import run_study

_KEYS = {field.alias or name for name, field in Study.model_fields.items()} - {"task", "index", "pretrain"}

Place = str | PathLike[str]
Names = str | Sequence[str]
Frame = Any
"""A pandas or Polars frame, or a dict of columns."""


def train(
    task: Place,
    index: Place | Frame = None,
    *,
    output: Place | None = None,
    recordings: Any = (),
    learners: Sequence[Any] | None = None,
    target: Names | None = None,
    group: str | None = None,
    method: Literal["auto", "paper"] | None = None,
    inputs: Names | None = None,
    derive: Names | None = None,
    window: float | None = None,
    hop: float | None = None,
    settings: Names | None = None,
    per: str | None = None,
    align: bool | None = None,
    align_files: bool | None = None,
    order: str | None = None,
    limit: float | None = None,
    risk: float | None = None,
    split: bool | None = None,
    position: str | None = None,
    min_speed: float | None = None,
    phase_by: Names | None = None,
    phase_slope: float | None = None,
    classes: Names | None = None,
    smooth: int | None = None,
    delay: float | None = None,
    unlabelled: str | None = None,
    epochs: int | None = None,
    pretrain: Place | Frame | None = None,
    budget: int | str | None = None,
    ram: int | str | None = None,
    processor: str | None = None,
    compare: Names | None = None,
    curves: bool | None = None,
    repeats: int | None = None,
    folds: int | None = None,
    validate: bool | None = None,
    seed: int | None = None,
    simulated: bool | None = None,
    reading_of: Mapping[str, ReadingKeys] | None = None,
    **reading: Unpack[ReadingKeys],
) -> Result:
    """Fit, validate and calibrate a model.

    The keywords from `target` on are the keys of a study file, and override it. One that is left out has the file's
    value, or the task's default. A list of names may be one string with commas.

    Args:
        task: "force", "wear", "state" or "activity", or the path of a study file.
        index: A path or a frame. It lists files with their labels, or is a feature table.
        output: The folder to write the model and its report to.
        recordings: Frames, arrays, paths or `Recording`s, one for each row of `index` if there is one.
        learners: scikit-learn estimators, in place of the task's learners. "auto" among them keeps those too.
        target: What to estimate: channels for force, and otherwise a column of the index. Without one, wear
            learns the share of life used from the column "dressed".
        group: The column that names the trial, tool or person. Whole groups are held out. Default: each file or row.
        method: "auto" (the default), or the published method.
        inputs: The channels to learn from, such as "a, acc*". Default: all that have no other role.
        derive: More channels, such as "P = current * voltage", "Fz = sum(Fz*)" or "slow = lowpass(current, 5)".
        window: The window in seconds.
        hop: The seconds from one window to the next.
        settings: Columns with known process settings, such as the feed.
        per: Force: recognise this column's value (the disc, say), and use a model for each.
        align: Force: False says that the reference shares the logger's clock.
        align_files: The `file_*` loggers start at other times than `file`, so align them by their signals.
        order: Wear: the column that gives the sequence of a tool's passes.
        limit: Wear: the wear at which to dress. It adds the passes left and advice.
        risk: Wear: the accepted chance that "dress now" comes too late. Default: 0.1.
        split: Wear: each file holds many passes, and its label is that of the last.
        position: Wear: the feed axis's position. Time in which it stands still is removed.
        min_speed: Wear: the feed speed under which the axis stands still.
        phase_by: Wear: the channel, of each file, on which phases are found.
        phase_slope: Wear: the slope, per second, that marks entry and exit.
        classes: The classes in their natural order, such as "new, used, worn".
        smooth: The windows over which class scores are averaged.
        delay: Activity: the most seconds that a timeline's model may wait before it answers. 0 is allowed.
        unlabelled: Activity: the class of the time between the labelled stretches, such as "other".
        epochs: The epochs of a paper's network.
        pretrain: The index of data to pre-train on, such as a robot's.
        budget: The flash that the exported model may take, in bytes or as "64kB".
        ram: With `budget`, the RAM that it may take, such as "16kB".
        processor: The core that those sizes are for, such as "Cortex-M0+". Default: "Cortex-M4F".
        compare: Score sets of sensors: "axes", "sensors", "files", or "NAME=a+b". "windows" scores window lengths.
        curves: Also score by the amount of data, by the model's size, and with each group included.
        repeats: The seeds that `compare` and `curves` try.
        folds: The most folds of groups.
        validate: False fits and calibrates, but skips the score.
        seed: The same seed gives the same model. Default: 0.
        simulated: True makes the verdict and the report say that the data is simulated.
        reading_of: The reading keywords for `reference` or a `file_*` column, by its name.
        reading: `rate`, `time`, `time_unit`, `columns`, `sheet` and `tags`, as in `read`.
    """
    keys = {key: value for key, value in locals().items() if key in _KEYS} | reading
    paths = {key: str(value) for key, value in (("index", index), ("pretrain", pretrain)) if is_path(value)}
    study = _study(task, {key: value for key, value in keys.items() if value is not None} | paths, index, recordings)
    _check_output(output, study.index, study.pretrain)
    pretraining = None if pretrain is None or is_path(pretrain) else read_index(pretrain)
    listed = index_of(index, recordings, study.columns)
    result = run_study(study, listed, pretraining, _learners(learners, study))
    earlier = Path(task).with_name("model.grind") if Path(task).is_file() else None
    return _written(result, output, earlier)


def _study(task: Place, keys: dict[str, Any], index: Any, recordings: Any) -> Study:
    if Path(task).suffix.lower() in (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet"):
        raise GrindsenseError(f"the task comes before {task}. It is one of: {listing(TASKS)}.")
    if str(task).lower() in TASKS:
        if index is None and isinstance(recordings, list | tuple) and not recordings:
            raise GrindsenseError(f"the index is missing. Give it after the task, as in: train {task} index.csv")
        return checked(Study, {"task": str(task)} | keys)
    if str(task).lower().endswith(".toml") or Path(task).is_file():
        return read_study(Path(task), **keys)
    raise no_such("grindsense", "task or study file", str(task), TASKS)


def _learners(given: Any, study: Study) -> list[Learner | Literal["auto"]]:
    if given is None:
        return []
    # This imports scikit-learn, which takes a second.
    from grindsense.learners.scikit_learn import user_learners

    entries = given if isinstance(given, list | tuple) else [given]
    if not (learners := user_learners(entries, study.task, classifies=task_of(study).classifies)):
        raise GrindsenseError('learners is empty. Give an estimator or "auto", or leave it out.')
    if study.method != "auto":
        raise GrindsenseError("method= and learners= both say what is fitted. Leave one of them out.")
    if study.budget is not None and learners != ["auto"]:
        raise GrindsenseError("budget= needs learners that can shrink to fit it. Leave out learners= or budget=.")
    return learners


def adapt(
    model: Monitor | Place,
    index: Place | Frame,
    *,
    output: Place | None = None,
    recordings: Any = (),
    **reading: Unpack[ReadingKeys],
) -> Result:
    """A model tuned to one operator or machine, from a few labelled recordings of theirs. The old one is untouched.

    Args:
        model: A `Monitor`, a model file, or its run's folder.
        index: As in `train`, with the column names that the model was trained with.
        output: The folder to write the new model and its report to.
        recordings: As in `train`.
        reading: As in `read`. Default: as in training.
    """
    written = () if output is None else (Path(output).resolve(), Path(output, "model.grind").resolve())
    if not isinstance(model, Monitor) and Path(model).resolve() in written:
        raise GrindsenseError(f"{output} holds the model that is being adapted. Choose another folder with -o.")
    monitor = model if isinstance(model, Monitor) else load(model)
    _check_output(output, index)
    flags = reading_from(reading, monitor.model.files.readings.get("file"))
    listed = index_of(index, recordings, flags.columns or monitor.channels)
    if listed is None and index is None:
        raise GrindsenseError("the index is missing. Give the labelled recordings to adapt to.")
    result = adapt_model(monitor.model, listed or read_index(Path(index)), monitor.files(**reading))
    return _written(result, output, None if isinstance(model, Monitor) else Path(model))


def _check_output(output: Place | None, *inputs: Any) -> None:
    """Nobody should wait for a model that cannot be saved. Only an earlier run's files are replaced."""
    if output is None:
        return
    nearest = next((path for path in (Path(output), *Path(output).parents) if path.exists()), Path(output))
    if nearest.is_file():
        raise GrindsenseError(f"{nearest} is a file. Give a folder for the model and its report.")
    if not access(nearest, W_OK):
        raise GrindsenseError(f"cannot write in {nearest}. Choose another folder with -o.")
    # A run whose model could not be saved is known by its study file.
    study_file = Path(output, "study.toml")
    is_run = Path(output, "model.grind").exists() or (
        study_file.is_file() and study_file.read_bytes().startswith(WITH_LEARNERS.encode())
    )
    for path in (Path(output, name) for name in ("study.toml", "metrics.json", "predictions.csv", "report.html")):
        refuse_to_overwrite(path, *(Path(given) for given in inputs if is_path(given)))
        if path.exists() and not is_run:
            raise GrindsenseError(
                f"{path} is not from an earlier run, and would be lost. Choose another folder with -o."
            )


def _written(result: Result, output: Place | None, earlier: Path | None) -> Result:
    """A model that cannot be saved still gets its report, whose verdict says so. It replaces the `earlier` one."""
    if output is not None:
        if (reason := result.monitor.model.why_unsavable) is None:
            result.save(Path(output))
            if earlier and earlier.exists() and result.monitor.model.estimates_wear:
                follow_histories(Path(output), earlier)
        elif Path(output, "model.grind").exists():
            raise GrindsenseError(f"{output} holds an earlier model, which this run cannot replace: {reason}")
        else:
            result.save_scores(Path(output))
        write_report(result, Path(output, "report.html"))
    return replace(result, show=summary_html, draw=figures_of)
