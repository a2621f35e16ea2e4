"""The force paper's model search: ten kernels and three bases, compared by 4-fold cross-validation."""

from itertools import product
from typing import NamedTuple

import numpy as np

from grindsense.algorithms.gp.held_out import held_out_gp
from grindsense.algorithms.gp.tune import tune_gp
from grindsense.core.arrays import Floats, Ints
from grindsense.parallel.blas_threads import one_blas_thread
from grindsense.runtime.rows import fold_numbers, sample_rows
from grindsense.runtime.shapes import BASES, SHAPES, Basis, Shape

FOLDS = 4
TUNING_ROWS = 240
SCORING_ROWS = 480
STEPS = 15


class GpChoice(NamedTuple):
    """The keywords for `fit_gp`."""

    shape: Shape
    ard: bool
    basis: Basis


CHOICES = tuple(GpChoice(shape, ard, basis) for ard, basis, shape in product((False, True), BASES, SHAPES))


@one_blas_thread()
def choose_gp(x: Floats, y: Floats, groups: Ints | None, seed: int = 0) -> GpChoice:
    """The kernel and basis with the least mean absolute error on folds of whole groups. Ties go to the simpler.

    Each is tuned on some rows and cross-validated on others, or else a length for each column would win by
    having seen the answers.
    """
    rows = sample_rows(len(x), TUNING_ROWS + SCORING_ROWS, seed)
    split = min(len(rows) // 2, TUNING_ROWS)
    tuning, rows = rows[:split], np.sort(rows)
    if split < 2:
        return CHOICES[0]
    # Past the bound the tuning rows stay out. Below it they help to predict, but are not scored.
    rows = np.setdiff1d(rows, tuning[: max(0, len(rows) - SCORING_ROWS)])
    scored = ~np.isin(rows, tuning)
    folds = fold_numbers(len(rows), None if groups is None else groups[rows], FOLDS)

    def error(choice: GpChoice) -> float:
        tuned = tune_gp(x[tuning], y[tuning], **choice._asdict(), most_steps=STEPS)
        means, _ = held_out_gp(x[rows], y[rows], folds, tuned)
        return float(np.abs(means - y[rows])[scored].mean())

    return min(CHOICES, key=error)
