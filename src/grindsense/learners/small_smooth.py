"""Ridge and a kernel model that fill a given number of bytes of flash.

A learner's options are its `bytes`, and the `column_bytes` that describe each column that it reads.
"""

from dataclasses import replace

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.embedded.footprint import MEMBER, SCALE
from grindsense.embedded.packing import to_bytes
from grindsense.learners.narrowing import RANKING_ROWS, narrowed
from grindsense.learners.problem import Problem
from grindsense.learners.smooth import CLIP_MARGIN, ridge
from grindsense.model.head import Member
from grindsense.models.kernel_solve import Inducing
from grindsense.models.space import Kernel, column_scales, fit_trend, typical_length
from grindsense.recipe.preset import Learner
from grindsense.runtime.linear import Linear
from grindsense.runtime.rows import sample_rows
from grindsense.runtime.shapes import squared_distances
from grindsense.selection.scale import standardise_compressed

_MOST_CENTRES = 600


def small_ridge(problem: Problem, rows: Ints, learner: Learner) -> Member:
    outputs = len(problem.classes) or 1
    count = (learner.options["bytes"] - MEMBER - 8 * outputs) // (
        learner.options["column_bytes"] + 2 + SCALE + 4 * outputs
    )
    member = ridge(narrowed(problem, rows, learner.view, count), rows, replace(learner, options={}))
    assert isinstance(member.model, Linear)
    return member.but(model=member.model.but(weights=member.model.weights.astype(np.float32)))


def small_kernel(problem: Problem, rows: Ints, learner: Learner) -> Member:
    """Kernel ridge on as many centres as fit. They are rounded to bytes before the coefficients are solved for."""
    y = problem.outputs(rows)
    room = learner.options["bytes"] - MEMBER - 8 * y.shape[1]
    column = learner.options["column_bytes"] + 18 + SCALE
    problem = narrowed(problem, rows, learner.view, room // 4 // column)
    columns, x = tuple(problem.views[learner.view]), problem.x(rows, learner.view)
    scaling, x = standardise_compressed(x, CLIP_MARGIN)
    count = min((room - column * len(columns)) // (len(columns) + 4 * y.shape[1]), _MOST_CENTRES)
    origin, sd = column_scales(x)
    # A wide kernel lets a few centres cover all the rows.
    kernel = Kernel("exponential", origin, np.full(len(sd), 3 * typical_length(sd)))
    centres = to_bytes(_cluster_means(kernel.scaled(x), max(count, 1), problem.seed))
    inducing = Inducing.at(kernel, fit_trend("constant", x), centres.astype(np.float64))
    model = inducing.solve(inducing.moments(x, y, problem.weights(rows)), 0.1)
    model = model.but(centres=centres, coefficients=model.coefficients.astype(np.float32))
    return Member(name=learner.name, columns=columns, scaling=scaling, model=model)


def _cluster_means(z: Floats, count: int, seed: int) -> Floats:
    """A few rounds of k-means. A cluster that empties is dropped."""
    z = z[sample_rows(len(z), RANKING_ROWS, seed)]
    centres = z[:count]
    for _ in range(3):
        nearest = np.unique(squared_distances(z, centres).argmin(axis=1), return_inverse=True)[1]
        centres = np.column_stack([np.bincount(nearest, column) for column in z.T]) / np.bincount(nearest)[:, None]
    return centres
