"""Random convolutions of the raw windows, with ridge."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from grindsense.algorithms.random_kernels import MOST_ROWS, fit_random_kernels, priority_sample
from grindsense.core.arrays import Ints
from grindsense.learners.learner import Learner
from grindsense.learners.problem import Problem
from grindsense.learners.smooth import standardised
from grindsense.model.head import Member
from grindsense.runtime.linear import Linear

_FEW_WINDOWS, _DRAFT_FEATURES = 500, 1000
_FEATURES_IF_LONG = 4000
"""In a long study, whose windows leave less memory for a fit."""

_PENALTY_SHARE = 0.02
"""On new groups, this did better than a penalty that was searched for, and about as well with wrong labels."""


@dataclass(frozen=True, kw_only=True)
class RandomKernels(Learner):
    """Without a number of `features`, it follows from the windows.

    The columns of the view `beside` join the same regression, which does better than blending the two. A draft has a
    tenth of the features and none of those columns, so the blend trusts this learner more than its draft has earned.
    """

    title = "random kernels"

    view: str = "windows"
    features: int | None = None
    beside: str | None = None
    trust: float = 4.0

    def draft(self, problem: Problem) -> Self:
        return replace(self, features=_DRAFT_FEATURES, beside=None)

    def fit(self, problem: Problem, rows: Ints) -> Member:
        assert problem.rows.windows is not None
        # The convolutions do not depend on where a window starts, so copies add only cost unless windows are few.
        if problem.original[rows].sum() >= _FEW_WINDOWS:
            rows = rows[problem.original[rows] | (problem.group[rows] < 0)]
        weights, features = problem.weights(rows), self.features
        if problem.most_rows and len(rows) > MOST_ROWS:
            some, weights = priority_sample(np.ones(len(rows)) if weights is None else weights, problem.seed)
            rows, features = rows[some], features or _FEATURES_IF_LONG
        columns = problem.views.get(self.beside or "")
        scaling, beside = standardised(problem, rows, self.beside) if self.beside and columns else (None, None)
        convolutions, linear = fit_random_kernels(
            problem.rows.windows[np.ix_(rows, np.array(problem.channels))],
            problem.outputs(rows),
            features=features,
            beside=beside,
            weights=weights,
            penalty_share=_PENALTY_SHARE,
            seed=problem.seed,
        )
        of_kernels, of_columns = np.split(linear.weights, [convolutions.features])
        member = Member(
            name=self.name, channels=problem.channels, convolutions=convolutions, model=linear.but(weights=of_kernels)
        )
        if not columns:
            return member
        model = Linear(weights=of_columns, bias=np.zeros_like(linear.bias))
        return member.but(base=Member(name=self.name, columns=tuple(columns), scaling=scaling, model=model))
