"""Scoring stored models on new labelled data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from grindsense.api.in_memory import index_of
from grindsense.api.training import Frame, Place
from grindsense.core.errors import GrindsenseError
from grindsense.core.overwrite import refuse_to_overwrite
from grindsense.evaluation.evaluation import Evaluation, evaluate_models
from grindsense.model.model import Model
from grindsense.monitor.monitor import Monitor, load
from grindsense.readers.index import read_index
from grindsense.readers.source import is_path
from grindsense.recipe.study import ReadingKeys
from grindsense.report.evaluation import write_evaluation

_FILES = ("metrics.json", "predictions.csv", "report.html")
_MARK = b'{\n "drifted":'


def evaluate(
    *models: Monitor | Place,
    index: Place | Frame = None,
    output: Place | None = None,
    recordings: Any = (),
    group: str | None = None,
    limit: float | None = None,
    **reading: Unpack[ReadingKeys],
) -> Evaluation:
    """Score stored models on new labelled data, and say whether they have drifted. They are left as they are.

    Args:
        models: `Monitor`s, model files or their runs' folders. Each later one is compared with the first.
        index: As in `train`, with the column names that the models were trained with. List its rows in time order.
        output: The folder to write report.html, metrics.json and predictions.csv to.
        recordings: As in `train`.
        group: The column to give the errors by. Default: the first model's group, or else the file.
        limit: Wear: the limit to score the advice at. Default: the one from training.
        reading: As in `read`. Default: as in training.
    """
    if not models:
        raise GrindsenseError("the model is missing. Give one or more, before the index.")
    if output is not None:
        _check_output(Path(output), index)
    named = _named(models, limit, reading)
    first = next(iter(named.values()))
    columns = first.files.readings["file"].columns if "file" in first.files.readings else None
    listed = index_of(index, recordings, columns or Monitor(first).channels)
    if listed is None and index is None:
        raise GrindsenseError("the index is missing. Give the labelled data with --index.")
    if listed is None:
        listed = read_index(Path(index), None if first.front.signals else reading.get("sheet") or first.study.sheet)
    evaluation = evaluate_models(named, listed, group)
    if output is not None:
        evaluation.save(Path(output))
        write_evaluation(evaluation, Path(output, "report.html"))
    return evaluation


def _named(models: Sequence[Monitor | Place], limit: float | None, reading: ReadingKeys) -> dict[str, Model]:
    named = {}
    for number, given in enumerate(models, 1):
        name = f"model {number}" if isinstance(given, Monitor) else str(given)
        if name in named:
            raise GrindsenseError(f"{name} is given twice. Give each model once.")
        model = (given if isinstance(given, Monitor) else load(given)).reading(**reading).model
        named[name] = model if limit is None else model.but(study=model.study.but(limit=limit))
    return named


def _check_output(folder: Path, index: Any) -> None:
    """Only an earlier evaluation's files are replaced, and never those of a training run."""
    if folder.is_file():
        raise GrindsenseError(f"{folder} is a file. Give a folder for the report.")
    metrics = folder / "metrics.json"
    is_earlier = metrics.is_file() and metrics.read_bytes().startswith(_MARK)
    for path in (folder / name for name in _FILES):
        refuse_to_overwrite(path, Path(index) if is_path(index) else None)
        if path.exists() and not is_earlier:
            raise GrindsenseError(
                f"{path} is not from an earlier evaluation, and would be lost. Choose another folder with -o."
            )
