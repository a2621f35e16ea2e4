"""Learners that read no sensor: a constant, and the wear curve."""

import numpy as np

from grindsense.core.arrays import Ints
from grindsense.learners.problem import Problem
from grindsense.model.head import Member
from grindsense.models.wear_curve import fit_curve
from grindsense.recipe.preset import Learner
from grindsense.runtime.linear import Linear


def offset(problem: Problem, rows: Ints, learner: Learner) -> Member:
    middle = np.median if problem.loss == "absolute" else np.mean
    return Member(name=learner.name, model=Linear(weights=np.zeros((0, 1)), bias=middle(problem.outputs(rows), axis=0)))


def curve(problem: Problem, rows: Ints, learner: Learner) -> Member:
    fitted = fit_curve(problem.x(rows, "clock"), problem.y[rows])
    return Member(name=learner.name, columns=tuple(problem.views["clock"]), model=fitted)
