"""A fitted kernel model: a Gaussian process, a kernel ridge or a support vector machine."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from grindsense.core.arrays import Floats
from grindsense.core.frozen import Array, Frozen
from grindsense.runtime.shapes import BASES, Basis, Shape, basis_terms, kernel_values, squared_norms
from grindsense.runtime.tiles import row_tiles


class Uncertainty(Frozen):
    """variance = signal_variance · max(0, 1 - |factor · k|²) + noise_variance.

    `factor` is [s, s], and k holds the kernel's values at the first s centres.
    """

    factor: Array
    signal_variance: Annotated[float, Field(ge=0)]
    noise_variance: Annotated[float, Field(ge=0)]


class KernelExpansion(Frozen):
    """k(z, centres) · coefficients + basis(z) · trend, where z = (x - origin) / lengths.

    `centres` [m, features] are in the units of z. `coefficients` is [m, outputs], and `trend` [terms, outputs] has
    the rows 1, z, z² as far as the basis goes. `power` is α of the rational quadratic, or the degree of the
    polynomial kernel (1 + z · centre)^power.
    """

    kind: Literal["kernel"] = "kernel"
    shape: Shape | Literal["polynomial"]
    power: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1.0
    origin: Array
    lengths: Array
    centres: Array
    coefficients: Array
    basis: Basis = "constant"
    trend: Array
    uncertainty: Uncertainty | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.centres.ndim != 2 or self.coefficients.ndim != 2 or len(self.centres) != len(self.coefficients):
            raise ValueError("a kernel model needs a row of coefficients for each centre")
        count, features = self.centres.shape
        if self.origin.shape != (features,) or self.lengths.shape != (features,) or not np.all(self.lengths > 0):
            raise ValueError("a kernel model needs an origin and a positive length for each feature")
        if self.trend.shape != (1 + BASES.index(self.basis) * features, self.coefficients.shape[1]):
            raise ValueError(f"the trend does not fit a {self.basis} basis")
        if self.shape == "polynomial" and self.power not in range(1, 10):
            raise ValueError("a polynomial kernel needs a whole degree from 1 to 9")
        if self.uncertainty is not None:
            sides = self.uncertainty.factor.shape
            if len(sides) != 2 or not sides[0] == sides[1] <= count:
                raise ValueError("the uncertainty needs a square factor with at most one row for each centre")
        return self

    def predict(self, x: Floats) -> Floats:
        estimates = np.empty((len(x), self.trend.shape[1]))
        for rows in row_tiles(len(x), max(self.centres.shape)):
            z = self._scaled(x[rows])
            estimates[rows] = self._kernel(z) @ self.coefficients + basis_terms(self.basis, z) @ self.trend
        return estimates

    def spread(self, x: Floats) -> Floats:
        """The predictive standard deviation of a new observation at each row."""
        if self.uncertainty is None:
            raise ValueError("this model was fitted without a predictive spread")
        factor = self.uncertainty.factor
        explained = np.empty(len(x))
        for rows in row_tiles(len(x), max(len(factor), len(self.lengths))):
            k = self._kernel(self._scaled(x[rows]), len(factor))
            explained[rows] = squared_norms(k @ self._wide_factor.T)
        unexplained = self.uncertainty.signal_variance * np.maximum(0.0, 1 - explained)
        return np.asarray(np.sqrt(unexplained + self.uncertainty.noise_variance))

    # Arrays may be stored as float32. They are widened once, and not for every row of a live stream.
    @cached_property
    def _wide_centres(self) -> tuple[Floats, Floats]:
        centres = np.asarray(self.centres, np.float64)
        return centres, squared_norms(centres)

    @cached_property
    def _wide_factor(self) -> Floats:
        assert self.uncertainty is not None
        return np.asarray(self.uncertainty.factor, np.float64)

    def _scaled(self, x: Floats) -> Floats:
        z: Floats = (np.asarray(x, np.float64) - self.origin) / self.lengths
        return z

    def _kernel(self, z: Floats, first: int | None = None) -> Floats:
        centres, norms = self._wide_centres
        return kernel_values(self.shape, z, centres[:first], norms[:first], self.power)
