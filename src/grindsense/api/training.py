"""Training and adapting."""

from dataclasses import replace
from os import W_OK, PathLike, access
from pathlib import Path
from typing import Any

from grindsense.api.in_memory import index_of
from grindsense.core.errors import GrindsenseError, listing, no_such
from grindsense.core.overwrite import refuse_to_overwrite
from grindsense.monitor.monitor import Monitor, load
from grindsense.readers.index import read_index
from grindsense.readers.source import is_path
from grindsense.recipe.study import Study, checked, reading_from
from grindsense.recipe.study_file import read_study
from grindsense.report.notebook import summary_html
from grindsense.report.training import write_report
from grindsense.tasks.registry import TASKS
from grindsense.training.adapt import adapt_model
from grindsense.training.result import Result
from grindsense.training.train import run_study

Place = str | PathLike[str]


def train(task: Place, index: Any = None, *, output: Place | None = None, recordings: Any = (), **keys: Any) -> Result:
    """Fit, validate and calibrate a model. With `output`, write it to that folder with its report.

    `task` is "force", "wear", "state" or "activity", or the path of a study file. `keys` are those of a study file,
    and override it. `index` is a path, or a frame that lists files or is a feature table. Recordings that are in
    memory go in `recordings`, as frames, arrays or `Recording`s, one for each row of `index` if there is one.
    """
    pretrain = keys.pop("pretrain", None)
    paths = {key: str(value) for key, value in (("index", index), ("pretrain", pretrain)) if is_path(value)}
    keys = {key: value for key, value in keys.items() if value is not None} | paths
    if Path(task).suffix.lower() in (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet"):
        raise GrindsenseError(f"the task comes before {task}. It is one of: {listing(TASKS)}.")
    if str(task).lower() in TASKS:
        if index is None and isinstance(recordings, list | tuple) and not recordings:
            raise GrindsenseError(f"the index is missing. Give it after the task, as in: train {task} index.csv")
        study = checked(Study, {"task": str(task)} | keys)
    elif str(task).lower().endswith(".toml") or Path(task).is_file():
        study = read_study(Path(task), **keys)
    else:
        raise no_such("grindsense", "task or study file", str(task), TASKS)
    _check_output(output, study.index, study.pretrain)
    borrowed = None if pretrain is None or is_path(pretrain) else read_index(pretrain)
    with index_of(index, recordings, study.columns) as own:
        return _written(run_study(study, own, borrowed), output)


def adapt(
    model: Monitor | Place, index: Any, *, output: Place | None = None, recordings: Any = (), **reading: Any
) -> Result:
    """A model tuned to one operator or machine, from a few labelled recordings of theirs. The old one is untouched.

    `index` and `recordings` are as in `train`, with the column names that the model was trained with.
    """
    written = () if output is None else (Path(output).resolve(), Path(output, "model.grind").resolve())
    if not isinstance(model, Monitor) and Path(model).resolve() in written:
        raise GrindsenseError(f"{output} holds the model that is being adapted. Choose another folder with -o.")
    monitor = model if isinstance(model, Monitor) else load(model)
    _check_output(output, index)
    flags = reading_from(reading, monitor.model.files.readings.get("file"))
    with index_of(index, recordings, flags.columns or monitor.channels) as own:
        if own is None and index is None:
            raise GrindsenseError("the index is missing. Give the labelled recordings to adapt to.")
        listed = own or read_index(Path(index))
        return _written(adapt_model(monitor.model, listed, monitor.files(**reading)), output)


def _check_output(output: Place | None, *inputs: Any) -> None:
    """Nobody should wait for a model that cannot be saved. Only an earlier run's files are replaced."""
    if output is None:
        return
    nearest = next((path for path in (Path(output), *Path(output).parents) if path.exists()), Path(output))
    if nearest.is_file():
        raise GrindsenseError(f"{nearest} is a file. Give a folder for the model and its report.")
    if not access(nearest, W_OK):
        raise GrindsenseError(f"cannot write in {nearest}. Choose another folder with -o.")
    for path in (Path(output, name) for name in ("study.toml", "metrics.json", "predictions.csv", "report.html")):
        refuse_to_overwrite(path, *(Path(own) for own in inputs if is_path(own)))
        if path.exists() and not Path(output, "model.grind").exists():
            raise GrindsenseError(
                f"{path} is not from an earlier run, and would be lost. Choose another folder with -o."
            )


def _written(result: Result, output: Place | None) -> Result:
    if output is not None:
        result.save(Path(output))
        write_report(result, Path(output, "report.html"))
    return replace(result, show=summary_html)
