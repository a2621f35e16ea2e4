"""Labels for a plant that measures nothing, and knows only when it dressed: the share of each life that was used."""

from dataclasses import replace

import numpy as np
import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.frontends.rows import FeatureRows
from grindsense.model.context import AGE_COLUMN, Context
from grindsense.model.life import along_lives, sequences
from grindsense.recipe.study import LIFE_USED


def with_life_used(index: Index, context: Context) -> Index:
    """The index with a column of each pass's age over that of its life's last pass.

    A life whose start is unknown gets no labels. Nor does the last of a tool's several lives, which may not be over.
    """
    if "dressed" not in index.table.columns:
        raise GrindsenseError(
            f'{index.name}: give --target, or a column "dressed" that marks the first pass after each dressing.'
        )
    count = len(index.table)
    blank = FeatureRows.of((), np.empty((count, 0)), np.zeros(count), np.zeros(count))
    rows, sequence = along_lives(context, blank, index, np.arange(count), starts_fresh=True)
    tools = np.array(index.labels(context.group) if context.group else [""] * count)[sequence]
    lives, ages, used = sequences(rows.fresh), rows.columns([AGE_COLUMN])[:, 0], np.full(count, np.nan)
    goes_on = tools[lives[1:, 0]] == tools[lives[:-1, 0]]
    is_over = np.r_[goes_on, False] | ~np.r_[False, goes_on]
    for start, stop in lives[is_over].tolist():
        if stop - start > 1 and ages[stop - 1] > 0:
            used[sequence[start:stop]] = ages[start:stop] / ages[stop - 1]
    if np.isnan(used).all():
        raise GrindsenseError(f'{index.name} has no whole life from one "dressed" pass to the next. Record some.')
    return replace(index, table=index.table.with_columns(pl.Series(LIFE_USED, used, nan_to_null=True)))
