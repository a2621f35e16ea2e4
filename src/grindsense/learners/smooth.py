"""Ridge and the support vector machine, on standardised features."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from grindsense.algorithms.ridge import WIDE_ROWS, fit_ridge
from grindsense.algorithms.svc import fit_svc
from grindsense.core.arrays import Floats, Ints
from grindsense.learners.learner import Learner
from grindsense.learners.problem import Problem
from grindsense.model.head import Member
from grindsense.runtime.scaling import Scaling
from grindsense.selection.scale import standardise_compressed

_CLIP_MARGIN = 0.25
_NOISE = 0.03
"""No feature is trusted to finer than this share of its sd, or ridge would amplify the gap between two near twins."""
_MOST_SVM_ROWS = 3000
_TIME_BLOCKS = 4


def standardised(problem: Problem, rows: Ints, view: str) -> tuple[Scaling, Floats]:
    """Clipping to the training range keeps a smooth model from extrapolating wildly on a new tool."""
    return standardise_compressed(problem.x(rows, view), _CLIP_MARGIN)


@dataclass(frozen=True, kw_only=True)
class Ridge(Learner):
    """Ridge regression, with its penalty chosen on held-out groups: of `wide_rows` rows, if columns are many.

    A `penalty_share` of the columns' total variance saves that search. In a large study, a draft has the `draft_share`.
    """

    title = "ridge"

    wide_rows: int = WIDE_ROWS
    penalty_share: float | None = None
    draft_share: float | None = None

    def draft(self, problem: Problem) -> Self:
        return replace(self, penalty_share=self.draft_share) if problem.draft_rows and self.draft_share else self

    def fit(self, problem: Problem, rows: Ints) -> Member:
        scaling, x = standardised(problem, rows, self.view)
        groups, weights = _groups(problem, rows), problem.weights(rows)
        model = fit_ridge(
            x,
            problem.outputs(rows),
            groups=groups,
            weights=weights,
            noise=_NOISE,
            overwrite=True,
            wide_rows=self.wide_rows,
            penalty_share=self.penalty_share,
        )
        return Member(name=self.name, columns=tuple(problem.views[self.view]), scaling=scaling, model=model)


@dataclass(frozen=True, kw_only=True)
class Svm(Learner):
    """A support vector classifier with a Gaussian kernel."""

    title = "svm"

    def fit(self, problem: Problem, rows: Ints) -> Member:
        scaling, x = standardised(problem, rows, self.view)
        labels, weights = problem.y[rows].astype(int), problem.weights(rows)
        model = fit_svc(x, labels, len(problem.classes), weights=weights, most_rows=_MOST_SVM_ROWS, seed=problem.seed)
        return Member(name=self.name, columns=tuple(problem.views[self.view]), scaling=scaling, model=model)


def _groups(problem: Problem, rows: Ints) -> Ints | None:
    """The groups by which to choose a penalty. For classes, one odd group among a few would drive it up."""
    groups = np.unique(problem.group[rows], return_inverse=True)[1]
    if not problem.classes:
        # A row's neighbours share its force or wear, so leaving out one row favours a fit that goes wild.
        start_s = problem.rows.start_s[rows]
        return groups if groups.any() else np.argsort(np.argsort(start_s, kind="stable")) * _TIME_BLOCKS // len(rows)
    return groups if groups.max() >= max(4, 2 * len(problem.classes) - 1) else None
