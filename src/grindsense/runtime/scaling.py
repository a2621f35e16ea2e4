"""Bringing features to one scale."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from grindsense.core.arrays import Floats
from grindsense.core.frozen import Array, Frozen


class Scaling(Frozen):
    """(clip(x, low, high) - centre) / scale, where a missing value stands for the centre.

    A column with a positive `knee` first becomes asinh(x / knee): linear below the knee, and logarithmic above it.
    """

    kind: Literal["scaling"] = "scaling"
    centre: Array
    scale: Array
    low: Array
    high: Array
    knee: Array | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        parts = (self.scale, self.low, self.high, self.centre if self.knee is None else self.knee)
        if self.centre.ndim != 1 or any(part.shape != self.centre.shape for part in parts):
            raise ValueError("a scaling needs one centre, scale, low and high for each feature")
        if not (np.all(self.scale > 0) and np.all(self.low <= self.high)):
            raise ValueError("a scaling needs positive scales, and no low above its high")
        return self

    def apply(self, x: Floats) -> Floats:
        scaled: Floats = np.maximum(x if self.knee is None else compressed(x, self.knee), self.low, dtype=np.float64)
        np.minimum(scaled, self.high, out=scaled)
        scaled -= self.centre
        scaled /= self.scale
        scaled[np.isnan(scaled)] = 0.0
        return scaled


def compressed(x: Floats, knee: Floats) -> Floats:
    bent, x = (knee > 0).nonzero()[0], np.array(x, np.float64)
    part = x.take(bent, axis=1)
    part /= knee[bent]
    x[:, bent] = np.arcsinh(part, out=part)
    return x
