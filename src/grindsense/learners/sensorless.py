"""Learners that read no sensor: a constant, and the wear curve."""

from dataclasses import dataclass

import numpy as np

from grindsense.algorithms.wear_curve import fit_curve
from grindsense.core.arrays import Ints
from grindsense.learners.learner import Learner
from grindsense.learners.problem import Problem
from grindsense.model.head import Member
from grindsense.runtime.linear import Linear


@dataclass(frozen=True, kw_only=True)
class Offset(Learner):
    """The constant with the least loss."""

    title = "offset"

    def fit(self, problem: Problem, rows: Ints) -> Member:
        middle = np.median if problem.loss == "absolute" else np.mean
        return Member(
            name=self.name, model=Linear(weights=np.zeros((0, 1)), bias=middle(problem.outputs(rows), axis=0))
        )


@dataclass(frozen=True, kw_only=True)
class WearCurve(Learner):
    """The usual wear at a tool's age and settings."""

    title = "wear curve"

    view: str = "clock"
    label: str = title

    def fit(self, problem: Problem, rows: Ints) -> Member:
        lives = len(np.unique(np.cumsum(problem.rows.fresh)[rows]))
        fitted = fit_curve(problem.x(rows, "clock"), problem.y[rows], lives)
        return Member(name=self.name, columns=tuple(problem.views["clock"]), model=fitted)
