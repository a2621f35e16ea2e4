"""A fitted linear model."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from grindsense.core.arrays import Floats
from grindsense.core.frozen import Array, Frozen
from grindsense.runtime.tiles import row_tiles


class Linear(Frozen):
    """x · weights + bias, with weights [features, outputs] and bias [outputs]."""

    kind: Literal["linear"] = "linear"
    weights: Array
    bias: Array

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.weights.ndim != 2 or self.bias.shape != self.weights.shape[1:]:
            raise ValueError("a linear model needs weights [features, outputs] and a bias [outputs]")
        return self

    def predict(self, x: Floats) -> Floats:
        estimates = np.empty((len(x), len(self.bias)))
        for rows in row_tiles(len(x), len(self.weights)):
            estimates[rows] = np.asarray(x[rows], np.float64) @ self.weights + self.bias
        return estimates
