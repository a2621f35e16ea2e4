"""Ridge and a kernel model that fill a given number of bytes of flash."""

from dataclasses import dataclass

import numpy as np

from grindsense.algorithms.kernel_solve import Inducing
from grindsense.algorithms.space import Kernel, column_scales, fit_trend, typical_length
from grindsense.core.arrays import Floats, Ints
from grindsense.embedded.footprint import MEMBER, SCALE
from grindsense.embedded.packing import to_bytes
from grindsense.learners.learner import CompactLearner
from grindsense.learners.narrowing import RANKING_ROWS, narrowed
from grindsense.learners.problem import Problem
from grindsense.learners.smooth import Ridge, standardised
from grindsense.model.head import Member
from grindsense.runtime.linear import Linear
from grindsense.runtime.rows import sample_rows
from grindsense.runtime.shapes import squared_distances

_MOST_CENTRES = 600


@dataclass(frozen=True, kw_only=True)
class SmallRidge(CompactLearner):
    """Ridge on as many columns as fit."""

    title = "small ridge"

    def fit(self, problem: Problem, rows: Ints) -> Member:
        outputs = len(problem.classes) or 1
        count = (self.flash_bytes - MEMBER - 8 * outputs) // (self.column_bytes + 2 + SCALE + 4 * outputs)
        count = min(count, self.most_columns)
        member = Ridge(view=self.view, label=self.name).fit(narrowed(problem, rows, self.view, count), rows)
        assert isinstance(member.model, Linear)
        return member.but(model=member.model.but(weights=member.model.weights.astype(np.float32)))


@dataclass(frozen=True, kw_only=True)
class SmallKernel(CompactLearner):
    """Kernel ridge on as many centres as fit. They are rounded to bytes before the coefficients are solved for."""

    title = "small kernel"

    def fit(self, problem: Problem, rows: Ints) -> Member:
        y = problem.outputs(rows)
        room = self.flash_bytes - MEMBER - 8 * y.shape[1]
        column = self.column_bytes + 18 + SCALE
        problem = narrowed(problem, rows, self.view, min(room // 4 // column, self.most_columns))
        columns = tuple(problem.views[self.view])
        scaling, x = standardised(problem, rows, self.view)
        count = min((room - column * len(columns)) // (len(columns) + 4 * y.shape[1]), _MOST_CENTRES)
        origin, sd = column_scales(x)
        # A wide kernel lets a few centres cover all the rows.
        kernel = Kernel("exponential", origin, np.full(len(sd), 3 * typical_length(sd)))
        centres = to_bytes(_cluster_means(kernel.scaled(x), max(count, 1), problem.seed))
        inducing = Inducing.at(kernel, fit_trend("constant", x), centres.astype(np.float64))
        model = inducing.solve(inducing.moments(x, y, problem.weights(rows)), 0.1)
        model = model.but(centres=centres, coefficients=model.coefficients.astype(np.float32))
        return Member(name=self.name, columns=columns, scaling=scaling, model=model)


def _cluster_means(z: Floats, count: int, seed: int) -> Floats:
    """A few rounds of k-means. A cluster that empties is dropped."""
    z = z[sample_rows(len(z), RANKING_ROWS, seed)]
    centres = z[:count]
    for _ in range(3):
        nearest = np.unique(squared_distances(z, centres).argmin(axis=1), return_inverse=True)[1]
        centres = np.column_stack([np.bincount(nearest, column) for column in z.T]) / np.bincount(nearest)[:, None]
    return centres
