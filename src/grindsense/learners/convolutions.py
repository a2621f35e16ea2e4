"""Random convolutions of the raw windows, with ridge."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from grindsense.algorithms.random_kernels import MOST_ROWS, fit_random_kernels, priority_sample
from grindsense.core.arrays import Ints
from grindsense.learners.learner import Learner
from grindsense.learners.problem import Problem
from grindsense.model.head import Member

_FEW_WINDOWS, _DRAFT_FEATURES = 1000, 2000
_FEATURES_IF_LONG = 4000
"""In a long study, whose windows leave less memory for a fit."""


@dataclass(frozen=True, kw_only=True)
class RandomKernels(Learner):
    """Without a number of `features`, it follows from the windows."""

    title = "random kernels"

    view: str = "windows"
    features: int | None = None

    def draft(self) -> Self:
        return replace(self, features=_DRAFT_FEATURES)

    def fit(self, problem: Problem, rows: Ints) -> Member:
        assert problem.rows.windows is not None
        # The convolutions do not depend on where a window starts, so copies add only cost unless windows are few.
        if problem.original[rows].sum() >= _FEW_WINDOWS:
            rows = rows[problem.original[rows] | (problem.group[rows] < 0)]
        weights, features = problem.weights(rows), self.features
        if problem.most_rows and len(rows) > MOST_ROWS:
            some, weights = priority_sample(np.ones(len(rows)) if weights is None else weights, problem.seed)
            rows, features = rows[some], features or _FEATURES_IF_LONG
        convolutions, linear = fit_random_kernels(
            problem.rows.windows[np.ix_(rows, np.array(problem.channels))],
            problem.outputs(rows),
            weights=weights,
            groups=problem.group[rows],
            seed=problem.seed,
            features=features,
        )
        return Member(name=self.name, channels=problem.channels, convolutions=convolutions, model=linear)
