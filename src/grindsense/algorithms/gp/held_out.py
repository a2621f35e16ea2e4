"""What a Gaussian process predicts for each group when it is fitted to the others, without fitting again."""

import numpy as np

from grindsense.algorithms.cholesky import Cholesky
from grindsense.algorithms.gp.fit import MOST_EXACT, choose_inducing, inducing_factor, with_spread
from grindsense.algorithms.gp.tune import Hyperparameters
from grindsense.algorithms.kernel_solve import solve_trend
from grindsense.algorithms.space import fit_trend
from grindsense.core.arrays import Floats, Ints
from grindsense.runtime.shapes import squared_norms


def held_out_gp(
    x: Floats, y: Floats, groups: Ints, tuned: Hyperparameters, *, seed: int = 0, most_exact: int = MOST_EXACT
) -> tuple[Floats, Floats]:
    """Each row's predictive mean and sd, from the targets of the other groups and these hyperparameters.

    With C = (K + g I)⁻¹, a group's errors are C_gg⁻¹ (C (y - H β))_g and their covariance is C_gg⁻¹ times the signal
    variance. β is the estimate of the other groups.
    """
    members: list[Ints] = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    if len(members) < 2:
        raise ValueError("holding out a group needs two groups")
    if len(x) > most_exact:
        return _through_inducing(x, y, members, tuned, seed)
    z = tuned.kernel.scaled(x)
    precision = Cholesky(tuned.kernel.among(z), tuned.noise_ratio).inverse()
    columns = np.column_stack([fit_trend(tuned.basis, z).terms(z), y - y.mean(dtype=np.float64)])
    solved = precision @ columns
    moments = columns.T @ solved
    means, sds = np.empty(len(x)), np.empty(len(x))
    for rows in members:
        root = Cholesky(precision[np.ix_(rows, rows)], 0.0).inverse_lower()
        left_out = root @ solved[rows]
        others = moments - left_out.T @ left_out
        beta = solve_trend(others[:-1, :-1], others[:-1, -1:])[:, 0]
        means[rows] = y[rows] - root.T @ (left_out[:, -1] - left_out[:, :-1] @ beta)
        sds[rows] = np.sqrt(tuned.signal_variance * squared_norms(root.T))
    return means, sds


def _through_inducing(
    x: Floats, y: Floats, members: list[Ints], tuned: Hyperparameters, seed: int
) -> tuple[Floats, Floats]:
    inducing = choose_inducing(x, tuned, seed)
    moments = inducing.moments(x, y[:, None])
    means, sds = np.empty(len(x)), np.empty(len(x))
    for rows in members:
        others = moments - inducing.moments(x[rows], y[rows, None])
        model = with_spread(inducing.solve(others, tuned.noise_ratio), tuned, inducing_factor(inducing, others, tuned))
        means[rows], sds[rows] = model.predict(x[rows])[:, 0], model.spread(x[rows])
    return means, sds
