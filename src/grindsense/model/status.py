"""Each row's status: whether the model can answer for it, and if not, the cause and the channel at fault."""

from dataclasses import replace

import numpy as np

from grindsense.core.arrays import Bools, Ints
from grindsense.features.history import split_view
from grindsense.frontends.causes import Cause
from grindsense.frontends.rows import FeatureRows
from grindsense.model.familiar import Novelty
from grindsense.model.model import Model


def refusing_empty(model: Model, rows: FeatureRows) -> FeatureRows:
    """A table row that lacks what the model leans on is bad data."""
    if not model.front.has_empty_cells or not (empty := np.isnan(rows.columns(model.features))).any():
        return rows
    lacking = empty * model.leans_on.astype(np.float64)
    channels = model.subjects_of(tuple(model.features))
    return rows.refusing(lacking.sum(axis=1) > 1, Cause.MISSING, channels[lacking.argmax(axis=1)])


def causes_of(model: Model, rows: FeatureRows, idle: Bools, outside: Bools) -> tuple[Ints, Ints]:
    """Each row's `Cause`, and its place in the model's `subjects` or -1. The rows have the model's columns.

    Bad data comes first. Then come a column `outside` its range, a past that is too short, idling, and novelty.
    """
    cause, subject = rows.cause.copy(), rows.channel.copy()
    if (outside := outside & ~rows.bad).any():
        cause[outside], subject[outside] = _out_of_range(model, rows[outside])
    cause[(cause == 0) & (rows.known < model.least_known)] = Cause.SHORT_PAST
    cause[(cause == 0) & idle] = Cause.IDLE
    for novelty in model.novelty:
        if (novel := (cause == 0) & novelty.rejects(rows)).any():
            cause[novel], subject[novel] = Cause.NOVEL, _most_novel(model, novelty, replace(rows, windows=None)[novel])
    return cause, subject


def _out_of_range(model: Model, rows: FeatureRows) -> tuple[Ints, Ints]:
    column, is_above = model.familiar.furthest(rows)
    is_spread = np.array([model.front.is_spread(split_view(name)[0]) for name in model.familiar.columns])[column]
    causes = np.array([[Cause.TOO_LOW, Cause.TOO_HIGH], [Cause.TOO_QUIET, Cause.TOO_LOUD]])
    return causes[is_spread.astype(int), is_above.astype(int)], model.subjects_of(model.familiar.columns)[column]


def _most_novel(model: Model, novelty: Novelty, rows: FeatureRows) -> Ints:
    subjects, of_column = np.unique(model.subjects_of(novelty.columns), return_inverse=True)
    most: Ints = subjects[(novelty.departures(rows) @ np.eye(len(subjects))[of_column]).argmax(axis=1)]
    return most
