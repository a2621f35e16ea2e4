"""What an index says about the labelled stretches of its recordings."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import find_column
from grindsense.monitor.entries import Stretch, entries_of
from grindsense.recipe.study import Study
from grindsense.training.data.trials import Trial

_ROUNDING_S = 1e-3

Span = tuple[float, float, int]
"""A start and an end in seconds, and a class's number."""


def has_changes(study: Study, index: Index) -> bool:
    """Whether the class changes within some recording, so that the study is one of timelines."""
    target = find_column(study.target[0], index.table.columns)
    if index.is_table or target is None or not {"start_s", "end_s"} & set(index.table.columns):
        return False
    labels = index.labels(target)
    found = ({labels[stretch.row] for stretch in entry.stretches} for entry in entries_of(index, index.file_columns))
    return study.unlabelled is not None or any(len(some - {None}) > 1 for some in found)


def labelled(trial: Trial, y: Floats) -> list[Stretch]:
    """The trial's stretches that have a class, in the order of time."""
    return sorted((one for one in trial.stretches if np.isfinite(y[one.row, 0])), key=lambda one: one.start_s)


def refuse_overlaps(index: Index, trials: Sequence[Trial], y: Floats, classes: Sequence[str]) -> None:
    """Two classes may not claim the same time, beyond the one sample that an end may have been meant to include."""
    for trial in trials:
        rates = [channel.rate_hz for channel in trial.outlines["file"].channels if channel.rate_hz]
        slack_s = 1 / max(rates, default=np.inf) + _ROUNDING_S
        lasting: dict[int, Stretch] = {}
        for stretch in labelled(trial, y):
            label, start_s = int(y[stretch.row, 0]), max(stretch.start_s, 0)
            for number, other in lasting.items():
                if number != label and (end_s := min(other.end_s, stretch.end_s)) - start_s > slack_s:
                    until = f"to {end_s:g} s" if np.isfinite(end_s) else "s on"
                    raise GrindsenseError(
                        f"{index.name}, lines {index.line(other.row)} and {index.line(stretch.row)}: {trial.name} is "
                        f'both "{classes[number]}" and "{classes[label]}" from {start_s:g} {until}. '
                        "Correct start_s and end_s, so that each moment has one label."
                    )
            lasting[label] = max(lasting.get(label, stretch), stretch, key=lambda one: one.end_s)


def true_spans(trial: Trial, y: Floats, length_s: float, unlabelled: int | None = None) -> list[Span]:
    """The trial's true timeline. Rows of one class that touch are one span. `unlabelled` fills what is between."""
    spans: list[Span] = []

    def add(start_s: float, end_s: float, label: int) -> None:
        reached_s = spans[-1][1] if spans else 0.0
        start_s, end_s = max(start_s, reached_s), min(end_s, length_s)
        if end_s > start_s and spans and spans[-1][2] == label and start_s - reached_s <= _ROUNDING_S:
            spans[-1] = spans[-1][0], end_s, label
        elif end_s > start_s:
            spans.append((start_s, end_s, label))

    for stretch in labelled(trial, y):
        if unlabelled is not None and stretch.start_s - (spans[-1][1] if spans else 0) > _ROUNDING_S:
            add(0, stretch.start_s, unlabelled)
        add(stretch.start_s, stretch.end_s, int(y[stretch.row, 0]))
    if unlabelled is not None and length_s - (spans[-1][1] if spans else 0) > _ROUNDING_S:
        add(0, length_s, unlabelled)
    return spans


def as_timeline(spans: dict[str, list[Span]], classes: Sequence[str]) -> pl.DataFrame:
    """From each recording's spans to a row for each, with `file`, `start_s`, `end_s` and `truth`."""
    rows = [(name, start_s, end_s, classes[label]) for name, some in spans.items() for start_s, end_s, label in some]
    schema = {"file": pl.String, "start_s": pl.Float64, "end_s": pl.Float64, "truth": pl.String}
    return pl.DataFrame(rows, schema, orient="row")
