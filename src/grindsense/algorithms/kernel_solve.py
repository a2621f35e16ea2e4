"""Penalised kernel least squares with a free trend: exactly, or through a few inducing rows.

Both minimise Σ w (y - f(z) - H β)² + penalty |f|², whose solution is also a Gaussian process's mean.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from grindsense.algorithms.cholesky import Cholesky
from grindsense.algorithms.space import Kernel, Trend
from grindsense.core.arrays import Floats
from grindsense.runtime.kernel import KernelExpansion
from grindsense.runtime.tiles import row_tiles

JITTER = 1e-6


def solve_exactly(
    kernel: Kernel, trend: Trend, z: Floats, y: Floats, ridge: float | Floats
) -> tuple[KernelExpansion, Cholesky]:
    """With A = K + diag(ridge): β = (Hᵀ A⁻¹ H)⁻¹ Hᵀ A⁻¹ y and coefficients A⁻¹ (y - H β). Also A's factor."""
    factor = Cholesky(kernel.among(z), ridge)
    terms, targets = np.hsplit(factor.whiten(np.hstack([trend.terms(z), y])), [trend.mixing.shape[1]])
    beta = solve_trend(terms.T @ terms, terms.T @ targets)
    return kernel.expansion(z, factor.unwhiten(targets - terms @ beta), trend.mixing @ beta, trend.basis), factor


def solve_trend(gram: Floats, moments: Floats) -> Floats:
    """gram⁻¹ moments, where a mix of terms that the rows say nothing about gets no coefficient.

    The constant term is eliminated first, so that the targets' level goes to it alone.
    """
    means = gram[1:, :1] / gram[0, 0]
    sizes, directions = np.linalg.eigh(gram[1:, 1:] - means @ gram[:1, 1:])
    known = sizes > 1e-10 * gram.diagonal().max()
    slopes = directions[:, known] / sizes[known] @ (directions[:, known].T @ (moments[1:] - means @ moments[:1]))
    return np.vstack([moments[:1] / gram[0, 0] - means.T @ slopes, slopes])


@dataclass(frozen=True, eq=False)
class Inducing:
    """Nyström features φ = L⁻¹ k(centres, z), where L Lᵀ = k(centres, centres). They make the problem linear."""

    kernel: Kernel
    trend: Trend
    centres: Floats
    factor: Cholesky

    @classmethod
    def at(cls, kernel: Kernel, trend: Trend, centres: Floats) -> Self:
        return cls(kernel, trend, centres, Cholesky(kernel.among(centres), JITTER))

    def moments(self, x: Floats, y: Floats, weights: Floats | None = None) -> Floats:
        """Σ w u uᵀ over the rows, for u = [φ, trend terms, y]. The moments of two sets of rows add."""
        width = len(self.centres) + self.trend.mixing.shape[1] + y.shape[1]
        total = np.zeros((width, width))
        for rows in row_tiles(len(x), width, cells=1 << 22):
            z = self.kernel.scaled(x[rows])
            features = self.factor.whiten(self.kernel.between(z, self.centres).T).T
            block = np.hstack([features, self.trend.terms(z), y[rows]])
            if weights is not None:
                block *= np.sqrt(weights[rows, None])
            total += block.T @ block
        return total

    def solve(self, moments: Floats, penalty: float) -> KernelExpansion:
        m, p = len(self.centres), self.trend.mixing.shape[1]
        explained = Cholesky(moments[:m, :m], penalty).solve(moments[:m, m:])
        left = moments[m:, m:] - moments[m:, :m] @ explained
        beta = solve_trend(left[:p, :p], left[:p, p:])
        coefficients = self.factor.unwhiten(explained[:, p:] - explained[:, :p] @ beta)
        return self.kernel.expansion(self.centres, coefficients, self.trend.mixing @ beta, self.trend.basis)
