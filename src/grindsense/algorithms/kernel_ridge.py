"""Kernel ridge regression, with no tuning."""

import numpy as np

from grindsense.algorithms.kernel_solve import Inducing, solve_exactly
from grindsense.algorithms.space import Kernel, column_scales, fit_trend, typical_length
from grindsense.core.arrays import Floats
from grindsense.runtime.kernel import KernelExpansion
from grindsense.runtime.rows import sample_rows
from grindsense.runtime.shapes import Shape


def fit_kernel_ridge(
    x: Floats,
    y: Floats,
    *,
    shape: Shape = "squared_exponential",
    length: float | None = None,
    penalty: float = 0.1,
    weights: Floats | None = None,
    most_centres: int = 1500,
    seed: int = 0,
) -> KernelExpansion:
    """Minimise Σ w (y - f(x) - b)² + penalty |f|² for y [n, outputs], with the weights scaled to mean 1.

    The length defaults to the rows' root mean square distance from their mean. Past `most_centres` rows, f is
    built on that many random ones, and still fitted to all.
    """
    if weights is not None:
        x, y, weights = x[weights > 0], y[weights > 0], weights[weights > 0]
        weights = weights / weights.mean()
    origin, sd = column_scales(x)
    kernel = Kernel(shape, origin, np.full(len(sd), typical_length(sd) if length is None else float(length)))
    trend = fit_trend("constant", x)
    if len(x) <= most_centres:
        return solve_exactly(kernel, trend, kernel.scaled(x), y, penalty if weights is None else penalty / weights)[0]
    inducing = Inducing.at(kernel, trend, kernel.scaled(x[sample_rows(len(x), most_centres, seed)]))
    return inducing.solve(inducing.moments(x, y, weights), penalty)
