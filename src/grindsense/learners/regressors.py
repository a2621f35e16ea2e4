"""The force and wear papers' learners, each with its own cleaning, ranking and scaling."""

from dataclasses import dataclass

import numpy as np

from grindsense.algorithms.comparison import REGRESSORS
from grindsense.algorithms.gp.fit import fit_gp
from grindsense.algorithms.gp.search import GpChoice
from grindsense.core.arrays import Floats, Ints
from grindsense.learners.learner import Learner
from grindsense.learners.problem import Problem
from grindsense.model.head import Member
from grindsense.runtime.scaling import Scaling
from grindsense.selection.binned import f_test
from grindsense.selection.choose import RANKINGS
from grindsense.selection.clean import fill_by_spline, usable_columns
from grindsense.selection.scale import standardise

BEST_FEATURES = 50


def cleaned(problem: Problem, rows: Ints) -> tuple[list[str], Floats]:
    """The force paper's usable features, with their gaps filled."""
    x = problem.x(rows, "plain")
    usable = usable_columns(x)
    usable |= not usable.any()
    x = x[:, usable]
    if not np.isfinite(x).all():
        x = fill_by_spline(x, problem.group[rows])
    return [name for name, kept in zip(problem.views["plain"], usable, strict=True) if kept], x


@dataclass(frozen=True, kw_only=True)
class RankedGp(Learner):
    """The best features by a given ranking, and a given kernel and basis."""

    title = "gaussian process"

    ranking: str
    kernel: GpChoice

    def fit(self, problem: Problem, rows: Ints) -> Member:
        (names, x), y = cleaned(problem, rows), problem.y[rows]
        scores = RANKINGS[self.ranking](standardise(x).apply(x), y, problem.seed)
        best = np.argsort(-scores, kind="stable")[:BEST_FEATURES]
        scaling = standardise(x[:, best])
        model = fit_gp(scaling.apply(x[:, best]), y, seed=problem.seed, **self.kernel._asdict())
        return Member(name=self.name, columns=tuple(names[at] for at in best), scaling=scaling, model=model)


def ranked_by_f_test(x: Floats, y: Floats) -> tuple[Scaling, Ints]:
    scaling = standardise(x)
    return scaling, np.argsort(-f_test(scaling.apply(x), y, 0), kind="stable")


@dataclass(frozen=True, kw_only=True)
class RankedRegressor(Learner):
    """One of the wear paper's 48, by its name, such as GPR-M-50."""

    title = "regressor"

    regressor: str

    def fit(self, problem: Problem, rows: Ints) -> Member:
        name, _, size = self.regressor.rpartition("-")
        x, y = problem.x(rows, "plain"), problem.y[rows]
        best = ranked_by_f_test(x, y)[1][: int(size) if size.isdigit() else None]
        scaling = standardise(x[:, best])
        model = REGRESSORS[name](scaling.apply(x[:, best]), y, problem.seed)
        return Member(
            name=self.name, columns=tuple(problem.views["plain"][at] for at in best), scaling=scaling, model=model
        )
