"""Wear over the work done."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from grindsense.core.arrays import Floats
from grindsense.core.frozen import Array, Frozen


class Curve(Frozen):
    """wear = start + gain · exp(effects · settings) · (age / life)^power, for rows of [age, settings...]."""

    kind: Literal["curve"] = "curve"
    start: float
    gain: float
    life: float = Field(gt=0)
    power: float = Field(gt=0)
    effects: Array

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.effects.ndim != 1:
            raise ValueError("effects must be a vector")
        return self

    def rise(self, x: Floats) -> Floats:
        """The wear that a whole life adds at each row's settings."""
        rise: Floats = self.gain * np.exp((x[:, 1:] * self.effects).sum(axis=1))
        return rise

    def predict(self, x: Floats) -> Floats:
        wear: Floats = self.start + self.rise(x) * (np.maximum(x[:, 0], 0) / self.life) ** self.power
        return wear[:, None]

    def age_at(self, wear: Floats | float, x: Floats) -> Floats:
        """The age at which a typical tool has this wear, at each row's settings."""
        with np.errstate(all="ignore"):
            age: Floats = self.life * np.maximum((wear - self.start) / self.rise(x), 0) ** (1 / self.power)
        return age
