"""The functions that a kernel model is made of: a kernel on scaled inputs, and a trend."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.runtime.kernel import KernelExpansion
from grindsense.runtime.shapes import BASES, Basis, Shape, basis_terms, kernel_values, squared_norms
from grindsense.runtime.tiles import row_tiles


@dataclass(frozen=True, eq=False)
class Kernel:
    """A shape on z = (x - origin) / lengths. `power` is as in `KernelExpansion`."""

    shape: Shape | Literal["polynomial"]
    origin: Floats
    lengths: Floats
    power: float = 1.0

    def scaled(self, x: Floats) -> Floats:
        return (x - self.origin) / self.lengths

    def between(self, a: Floats, b: Floats) -> Floats:
        """The kernel for each pair of scaled rows."""
        values, norms = np.empty((len(a), len(b)), np.result_type(a, b)), squared_norms(b)
        for rows in row_tiles(len(a), len(b)):
            values[rows] = kernel_values(self.shape, a[rows], b, norms, self.power)
        return values

    def among(self, z: Floats) -> Floats:
        """`between(z, z)`, of which only half has to be worked out."""
        values, norms = np.empty((len(z), len(z)), z.dtype), squared_norms(z)
        for rows in row_tiles(len(z), len(z)):
            upto = slice(rows.stop)
            tile = kernel_values(self.shape, z[rows], z[upto], norms[upto], self.power)
            values[upto, rows], values[rows, upto] = tile.T, tile
        return values

    def expansion(
        self, centres: Floats, coefficients: Floats, trend: Floats, basis: Basis = "constant"
    ) -> KernelExpansion:
        return KernelExpansion(**vars(self), centres=centres, coefficients=coefficients, basis=basis, trend=trend)


@dataclass(frozen=True, eq=False)
class Trend:
    """A basis whose terms are mixed to be orthonormal on some rows, which drops the constant and collinear ones."""

    basis: Basis
    mixing: Floats

    def terms(self, z: Floats) -> Floats:
        return basis_terms(self.basis, z) @ self.mixing


def fit_trend(basis: Basis, z: Floats) -> Trend:
    """The richest basis, up to `basis`, whose independent terms number at most half of the rows."""
    if basis == "constant":
        return Trend(basis, np.ones((1, 1)))
    terms = basis_terms(basis, z)[:, 1:]
    mean, sd = terms.mean(axis=0), terms.std(axis=0)
    varies = (sd > 1e-9 * np.abs(mean)) & np.tile(np.ptp(z, axis=0) > 1e-10, BASES.index(basis))
    gain = np.divide(1, sd, out=np.zeros_like(sd), where=varies)
    standard = (terms - mean) * gain
    variances, directions = np.linalg.eigh(standard.T @ standard / len(z))
    kept = variances > 1e-8
    if 2 * (1 + kept.sum()) > len(z):
        return fit_trend(BASES[BASES.index(basis) - 1], z)
    mixing = gain[:, None] * directions[:, kept] / np.sqrt(variances[kept])
    return Trend(basis, np.block([[np.ones((1, 1)), -(mean @ mixing)[None]], [np.zeros((len(sd), 1)), mixing]]))


def column_scales(x: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and sd. The sd is exactly 0 where a column varies by rounding alone."""
    mean = x.mean(axis=0, dtype=np.float64)
    squares = sum(np.square(x[rows] - mean).sum(axis=0) for rows in row_tiles(*x.shape))
    sd = np.sqrt(squares / len(x))
    return mean, np.where(sd > 1e-12 * np.abs(mean), sd, 0.0)


def typical_length(sd: Floats) -> float:
    """The root mean square distance of a row from the mean."""
    return float(np.sqrt(sd @ sd)) or 1.0
