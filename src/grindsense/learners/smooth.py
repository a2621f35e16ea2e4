"""Ridge and the support vector machine, on standardised features."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.learners.lookup import Algorithm
from grindsense.learners.problem import Problem
from grindsense.model.head import Member
from grindsense.models.ridge import fit_ridge
from grindsense.models.svc import fit_svc
from grindsense.recipe.preset import Learner
from grindsense.selection.scale import standardise_compressed

CLIP_MARGIN = 0.25
_NOISE = 0.03
"""No feature is trusted to finer than this share of its sd, or ridge would amplify the gap between two near twins."""
_MOST_SVM_ROWS = 3000
_TIME_BLOCKS = 4


def _on_standardised(fit: Callable[..., Any]) -> Algorithm:
    """Clipping to the training range keeps a smooth model from extrapolating wildly on a new tool."""

    def algorithm(problem: Problem, rows: Ints, learner: Learner) -> Member:
        scaling, x = standardise_compressed(problem.x(rows, learner.view), CLIP_MARGIN)
        model = fit(x, problem, rows, weights=problem.weights(rows), **learner.options)
        return Member(name=learner.name, columns=tuple(problem.views[learner.view]), scaling=scaling, model=model)

    return algorithm


@_on_standardised
def ridge(x: Floats, problem: Problem, rows: Ints, **options: Any) -> Any:
    return fit_ridge(x, problem.outputs(rows), groups=_groups(problem, rows), noise=_NOISE, **options)


@_on_standardised
def svm(x: Floats, problem: Problem, rows: Ints, **options: Any) -> Any:
    labels = problem.y[rows].astype(int)
    return fit_svc(x, labels, len(problem.classes), most_rows=_MOST_SVM_ROWS, seed=problem.seed, **options)


def _groups(problem: Problem, rows: Ints) -> Ints | None:
    """The groups by which to choose a penalty. For classes, one odd group among a few would drive it up."""
    groups = np.unique(problem.group[rows], return_inverse=True)[1]
    if not problem.classes:
        # A row's neighbours share its force or wear, so leaving out one row favours a fit that goes wild.
        start_s = problem.rows.start_s[rows]
        return groups if groups.any() else np.argsort(np.argsort(start_s, kind="stable")) * _TIME_BLOCKS // len(rows)
    return groups if groups.max() >= max(4, 2 * len(problem.classes) - 1) else None
