"""Choosing a Gaussian process's hyperparameters, by quasi-Newton steps on a sample of the rows."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from grindsense.algorithms.gp.likelihood import Likelihood
from grindsense.algorithms.space import Kernel, column_scales, fit_trend, typical_length
from grindsense.core.arrays import Floats
from grindsense.parallel.blas_threads import one_blas_thread
from grindsense.runtime.rows import sample_rows
from grindsense.runtime.shapes import Basis, Shape

NOISE_RATIOS = (1e-6, 1e3)
POWERS = (0.05, 1e3)
LENGTHS = (1e-3, 1e3)
"""The bounds of the search. Lengths are multiples of the rows' typical distance from their mean."""


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """y = basis(x) · β + f(x) + noise, where f has the covariance signal_variance · kernel."""

    kernel: Kernel
    basis: Basis
    signal_variance: float
    noise_variance: float

    @property
    def noise_ratio(self) -> float:
        return self.noise_variance / self.signal_variance


@one_blas_thread()
def tune_gp(
    x: Floats,
    y: Floats,
    *,
    shape: Shape,
    ard: bool = False,
    basis: Basis = "constant",
    seed: int = 0,
    most_rows: int = 600,
    most_steps: int = 40,
) -> Hyperparameters:
    """The likeliest hyperparameters for at most `most_rows` random rows. With `ard`, each column has a length."""
    origin, sd = column_scales(x)
    # Rows start about one length apart. At one column's sd, rows of many columns are unrelated and the slope is nil.
    units = np.where(sd > 0, sd, 1.0) * typical_length(np.sign(sd)) if ard else np.full(len(sd), typical_length(sd))
    rows = sample_rows(len(x), most_rows, seed)
    z = (x[rows] - origin) / units
    y_mean, y_sd = (float(value[0]) for value in column_scales(y[:, None]))
    y_sd = y_sd or 1e-9 * (abs(y_mean) or 1.0)
    likelihood = Likelihood(shape, z, (y[rows].astype(np.float64) - y_mean) / y_sd, fit_trend(basis, z).terms(z))

    visited: dict[bytes, float] = {}

    def objective(logs: Floats) -> tuple[float, Floats]:
        # L-BFGS-B's first step is as long as the gradient, and a loss per row keeps that near one.
        loss, gradient, visited[logs.tobytes()] = likelihood.at(logs)
        return loss / len(z), gradient / len(z)

    count = len(sd) if ard else 1
    start, bounds = np.log([0.1, 1.0] + [1.0] * count), np.log([NOISE_RATIOS, POWERS] + [LENGTHS] * count)
    options = {"maxiter": most_steps, "maxfun": 2 * most_steps, "ftol": 2e-5, "gtol": 3e-4, "maxls": 8}
    logs = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    signal_variance = visited[logs.tobytes()] * y_sd**2
    kernel = Kernel(shape, origin, units * np.exp(logs[2:]), float(np.exp(logs[1])))
    return Hyperparameters(kernel, basis, signal_variance, signal_variance * float(np.exp(logs[0])))
