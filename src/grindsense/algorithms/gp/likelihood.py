"""The restricted likelihood of a Gaussian process, with its gradient.

With A = K + g I, the trend's terms H (p of them), P = A⁻¹ - A⁻¹ H (Hᵀ A⁻¹ H)⁻¹ Hᵀ A⁻¹ and the signal variance s:

    -2 ln L = ln |A| + ln |Hᵀ A⁻¹ H| + (n - p) ln s + yᵀ P y / s

The best s is yᵀ P y / (n - p), so it needs no search. A change dA moves -2 ln L by Σ (P - P y yᵀ P / s) ∘ dA.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grindsense.algorithms.cholesky import Cholesky
from grindsense.core.arrays import Floats
from grindsense.runtime.shapes import Shape, correlation, squared_distances

NOISE_FLOOR = 1e-4
"""The least noise variance, as a share of the targets': σ ≥ 0.01 sd(y)."""


class Evaluation(NamedTuple):
    loss: float
    gradient: Floats
    signal_variance: float


@dataclass(frozen=True, eq=False)
class Likelihood:
    """For centred inputs `z`, targets `y` of variance 1 and independent trend `terms`."""

    shape: Shape
    z: Floats
    y: Floats
    terms: Floats

    def at(self, logs: Floats) -> Evaluation:
        """-2 ln L at the logarithms of [g, α, lengths], with one length for all columns or one for each."""
        noise_ratio, power, lengths = np.exp(logs[0]), np.exp(logs[1]), np.exp(logs[2:])
        z = self.z / lengths
        r2 = self._distances / lengths[0] ** 2 if len(lengths) == 1 else squared_distances(z, z)
        k = correlation(self.shape, r2.copy(), power)
        factor = Cholesky(k, noise_ratio)
        weights = factor.inverse()
        solved = weights @ self.terms
        trend = Cholesky(self.terms.T @ solved, 0.0)
        explained = trend.whiten(solved.T)
        alpha = weights @ self.y - explained.T @ (explained @ self.y)
        misfit, freedom = float(alpha @ self.y), max(1, len(z) - self.terms.shape[1])
        signal = best_signal_variance(misfit, freedom, noise_ratio, 1.0)
        loss = factor.log_determinant + trend.log_determinant + freedom * np.log(signal) + misfit / signal

        stacked = np.vstack([explained, alpha / np.sqrt(signal)])
        weights -= np.ascontiguousarray(stacked.T) @ stacked
        gradient = np.zeros(len(logs))
        # The last two terms cancel, except where the floor ties s to g.
        gradient[0] = noise_ratio * np.trace(weights) - freedom + misfit / signal
        weights *= k
        if self.shape == "rational_quadratic":
            base = 1 + r2 / (2 * power)
            gradient[1] = power * np.vdot(weights, 1 - 1 / base - np.log(base))
            weights /= base
        elif self.shape != "squared_exponential":
            weights *= _relative_slope(self.shape, r2)
        if len(lengths) == 1:
            gradient[2] = np.vdot(weights, r2)
        else:
            # Σ_ij W_ij (z_i - z_j)², for every column at once and with no n x n x columns array.
            gradient[2:] = 2 * (weights.sum(axis=0) @ z**2 - np.einsum("ij,ij->j", z, weights @ z))
        return Evaluation(float(loss), gradient, float(signal))

    @cached_property
    def _distances(self) -> Floats:
        return squared_distances(self.z, self.z)


def best_signal_variance(misfit: float, freedom: int, noise_ratio: float, y_variance: float) -> float:
    """yᵀ P y / (n - p), or what the noise's floor demands."""
    return max(misfit / freedom, NOISE_FLOOR * y_variance / noise_ratio)


def _relative_slope(shape: Shape, r2: Floats) -> Floats:
    """-2 d ln k / d r², for the exponential and Matérn shapes."""
    r = np.sqrt(r2)
    if shape == "exponential":
        return np.asarray(np.divide(1, r, out=np.zeros_like(r), where=r > 1e-6))
    if shape == "matern32":
        return 3 / (1 + 3**0.5 * r)
    rise = 1 + 5**0.5 * r
    return np.asarray(rise / (0.6 * rise + r2))
