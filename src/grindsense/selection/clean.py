"""The force paper's cleaning of a feature table."""

import numpy as np
from scipy.interpolate import CubicSpline

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.selection.scale import standardise

MOST_MISSING = 0.05
MOST_ZEROS = 0.3


def usable_columns(x: Floats) -> Bools:
    """The columns with at most 5% of values missing or infinite, and at most 30% zeros."""
    return np.asarray(((~np.isfinite(x)).mean(axis=0) <= MOST_MISSING) & ((x == 0).mean(axis=0) <= MOST_ZEROS))


def fill_by_spline(x: Floats, sequence_ids: Ints) -> Floats:
    """A copy whose gaps lie on a cubic spline through their own sequence, in row order.

    It looks ahead, so it is for training only. A gap at either end takes the nearest value, and a sequence with no
    value takes the column's mean.
    """
    filled, missing = x.copy(), ~np.isfinite(x)
    columns = np.flatnonzero(missing.any(axis=0))
    means = standardise(x[:, columns]).centre
    for sequence in np.unique(sequence_ids[missing.any(axis=1)]):
        rows = np.flatnonzero(sequence_ids == sequence)
        for column, mean, gaps in zip(columns, means, missing[np.ix_(rows, columns)].T, strict=True):
            if gaps.any():
                filled[rows[gaps], column] = mean if gaps.all() else _spline(x[rows, column], gaps)
    return filled


def _spline(values: Floats, gaps: Bools) -> Floats:
    known = np.flatnonzero(~gaps)
    if len(known) == 1:
        return values[known]
    return np.asarray(CubicSpline(known, values[known])(np.clip(np.flatnonzero(gaps), known[0], known[-1])))
