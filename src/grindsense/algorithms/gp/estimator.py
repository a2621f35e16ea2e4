"""The Gaussian process as a scikit-learn regressor."""

from statistics import NormalDist
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from grindsense.algorithms.gp.fit import condition_gp
from grindsense.algorithms.gp.tune import tune_gp
from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError, no_such
from grindsense.runtime.shapes import BASES, SHAPES, Basis, Shape


class GaussianProcess(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Gaussian process regression, tuned on `tuning_rows` random rows and conditioned on all.

    With `ard`, each column has its own length scale. Without it, standardise the columns first. Fitting sets
    `hyperparameters_` and `model_`.
    """

    def __init__(
        self,
        shape: Shape = "squared_exponential",
        *,
        ard: bool = False,
        basis: Basis = "constant",
        tuning_rows: int = 600,
        seed: int = 0,
    ) -> None:
        self.shape = shape
        self.ard = ard
        self.basis = basis
        self.tuning_rows = tuning_rows
        self.seed = seed

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        for kind, name, known in (("shape", self.shape, SHAPES), ("basis", self.basis, BASES)):
            if name not in known:
                raise no_such("GaussianProcess", kind, str(name), known)
        if self.tuning_rows < 2:
            raise GrindsenseError(f"tuning_rows is {self.tuning_rows}. Give at least 2.")
        x, targets = validate_data(self, X, y, dtype=[np.float64, np.float32], y_numeric=True)
        targets = targets.astype(np.float64)
        self.hyperparameters_ = tune_gp(
            x, targets, shape=self.shape, ard=self.ard, basis=self.basis, seed=self.seed, most_rows=self.tuning_rows
        )
        self.model_ = condition_gp(x, targets, self.hyperparameters_, seed=self.seed, rescale=True)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The predictive mean, and if asked the sd of a new observation, noise included."""
        check_is_fitted(self)
        x = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        mean = self.model_.predict(x)[:, 0]
        return (mean, self.model_.spread(x)) if return_std else mean

    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """The bounds between which the model expects this share of new observations."""
        if not 0 < coverage < 1:
            raise GrindsenseError(f"coverage is {coverage}. Give a share between 0 and 1, such as 0.9.")
        mean, sd = self.predict(X, return_std=True)
        reach = NormalDist().inv_cdf(0.5 + coverage / 2) * sd
        return mean - reach, mean + reach
