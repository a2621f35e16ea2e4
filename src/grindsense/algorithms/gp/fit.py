"""Fitting a Gaussian process."""

from dataclasses import replace

import numpy as np

from grindsense.algorithms.cholesky import Cholesky
from grindsense.algorithms.gp.likelihood import best_signal_variance
from grindsense.algorithms.gp.tune import Hyperparameters, tune_gp
from grindsense.algorithms.kernel_solve import Inducing, solve_exactly
from grindsense.algorithms.space import fit_trend
from grindsense.core.arrays import Floats
from grindsense.runtime.kernel import KernelExpansion, Uncertainty
from grindsense.runtime.rows import sample_rows
from grindsense.runtime.shapes import Basis, Shape

MOST_EXACT = 4000
INDUCING = 1000
"""The mean is exact up to MOST_EXACT rows and the spread up to INDUCING. Beyond, each rests on INDUCING centres."""


def fit_gp(
    x: Floats,
    y: Floats,
    *,
    shape: Shape,
    ard: bool = False,
    basis: Basis = "constant",
    seed: int = 0,
    spread: bool = True,
) -> KernelExpansion:
    """Tune on a sample of the rows, then condition on them all. Without `spread` the model is smaller and quicker."""
    tuned = tune_gp(x, y, shape=shape, ard=ard, basis=basis, seed=seed)
    return condition_gp(x, y, tuned, seed=seed, spread=spread, rescale=True)


def condition_gp(
    x: Floats,
    y: Floats,
    tuned: Hyperparameters,
    *,
    seed: int = 0,
    spread: bool = True,
    rescale: bool = False,
    most_exact: int = MOST_EXACT,
) -> KernelExpansion:
    """The posterior for fixed hyperparameters. The trend's coefficients are those of generalised least squares.

    With `rescale`, an exact fit takes the size of both variances from all the rows, and only their ratio from
    `tuned`. That leaves the mean as it is, and widens a spread that was tuned to a small sample.
    """
    if len(x) > most_exact:
        inducing = choose_inducing(x, tuned, seed)
        moments = inducing.moments(x, y[:, None])
        model = inducing.solve(moments, tuned.noise_ratio)
        return with_spread(model, tuned, inducing_factor(inducing, moments, tuned)) if spread else model
    # The spread uses the first centres, so the order is random.
    rows = sample_rows(len(x), len(x), seed)
    z = tuned.kernel.scaled(x[rows])
    trend = fit_trend(tuned.basis, z)
    model, factor = solve_exactly(tuned.kernel, trend, z, y[rows, None], tuned.noise_ratio)
    if not spread:
        return model
    if rescale and np.ptp(y):
        centred = y[rows] - y.mean(dtype=np.float64)
        misfit, freedom = float(centred @ model.coefficients[:, 0]), len(x) - trend.mixing.shape[1]
        signal = best_signal_variance(misfit, freedom, tuned.noise_ratio, float(centred.var()))
        tuned = replace(tuned, signal_variance=signal, noise_variance=signal * tuned.noise_ratio)
    if len(x) <= INDUCING:
        return with_spread(model, tuned, factor.inverse_lower())
    inducing = Inducing.at(tuned.kernel, trend, z[:INDUCING])
    return with_spread(model, tuned, inducing_factor(inducing, inducing.moments(x, y[:, None]), tuned))


def choose_inducing(x: Floats, tuned: Hyperparameters, seed: int) -> Inducing:
    z = tuned.kernel.scaled(x[sample_rows(len(x), MOST_EXACT, seed)])
    return Inducing.at(tuned.kernel, fit_trend(tuned.basis, z), z[:INDUCING])


def inducing_factor(inducing: Inducing, moments: Floats, tuned: Hyperparameters) -> Floats:
    """F, where |F k|² = φᵀ (I - g (Φᵀ Φ + g I)⁻¹) φ is the share of the signal's variance that the data explains."""
    m, g = len(inducing.centres), tuned.noise_ratio
    known = -g * Cholesky(moments[:m, :m], g).inverse()
    # Factorised in reverse, F is lower triangular. Its large entries then meet small values, and float32 is enough.
    root = Cholesky(known[::-1, ::-1], 1 + 1e-10).lower[::-1, ::-1]
    return inducing.factor.unwhiten(root).T


def with_spread(model: KernelExpansion, tuned: Hyperparameters, factor: Floats) -> KernelExpansion:
    uncertainty = Uncertainty(
        factor=factor.astype(np.float32), signal_variance=tuned.signal_variance, noise_variance=tuned.noise_variance
    )
    return model.but(uncertainty=uncertainty)
