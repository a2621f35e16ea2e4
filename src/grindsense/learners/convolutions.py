"""Random convolutions of the raw windows, with ridge."""

import numpy as np

from grindsense.core.arrays import Ints
from grindsense.learners.problem import Problem
from grindsense.model.head import Member
from grindsense.models.random_kernels import fit_random_kernels
from grindsense.recipe.preset import Learner

_FEW_WINDOWS = 1000


def random_kernels(problem: Problem, rows: Ints, learner: Learner) -> Member:
    assert problem.rows.windows is not None
    # The convolutions do not depend on where a window starts, so copies add only cost unless windows are few.
    if problem.own[rows].sum() >= _FEW_WINDOWS:
        rows = rows[problem.own[rows] | (problem.group[rows] < 0)]
    convolutions, linear = fit_random_kernels(
        problem.rows.windows[np.ix_(rows, np.array(problem.channels))],
        problem.outputs(rows),
        weights=problem.weights(rows),
        groups=problem.group[rows],
        seed=problem.seed,
        **learner.options,
    )
    return Member(name=learner.name, channels=problem.channels, convolutions=convolutions, model=linear)
