"""Bringing features to one scale."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from grindsense.core.arrays import Floats
from grindsense.core.frozen import Array, Frozen


class Scaling(Frozen):
    """(clip(x, low, high) - centre) / scale, where a missing value stands for the centre."""

    kind: Literal["scaling"] = "scaling"
    centre: Array
    scale: Array
    low: Array
    high: Array

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.centre.ndim != 1 or any(part.shape != self.centre.shape for part in (self.scale, self.low, self.high)):
            raise ValueError("a scaling needs one centre, scale, low and high for each feature")
        if not (np.all(self.scale > 0) and np.all(self.low <= self.high)):
            raise ValueError("a scaling needs positive scales, and no low above its high")
        return self

    def apply(self, x: Floats) -> Floats:
        scaled: Floats = np.maximum(x, self.low, dtype=np.float64)
        np.minimum(scaled, self.high, out=scaled)
        scaled -= self.centre
        scaled /= self.scale
        scaled[np.isnan(scaled)] = 0.0
        return scaled
