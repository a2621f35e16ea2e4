"""Wear over the work done."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from grindsense.core.arrays import Floats
from grindsense.core.frozen import Array, Frozen


class Curve(Frozen):
    """wear = start + gain · exp(effects · settings) · (age / life)^power, for rows of [age, settings...].

    A power says little about ages that were never seen. With `straightens`, one over 1 ends at the age `life`.
    """

    kind: Literal["curve"] = "curve"
    start: float
    gain: float
    life: float = Field(gt=0)
    power: float = Field(gt=0)
    effects: Array
    straightens: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.effects.ndim != 1:
            raise ValueError("effects must be a vector")
        return self

    @property
    def direction(self) -> int:
        """1 for a target that rises with age, and -1 for one that falls."""
        return 1 if self.gain > 0 else -1

    def rise(self, x: Floats) -> Floats:
        """The wear that a whole life adds at each row's settings."""
        rise: Floats = self.gain * np.exp((x[:, 1:] * self.effects).sum(axis=1))
        return rise

    def predict(self, x: Floats) -> Floats:
        age = np.maximum(x[:, 0], 0) / self.life
        shape = np.minimum(age**self.power, np.maximum(age, 1)) if self.straightens else age**self.power
        wear: Floats = self.start + self.rise(x) * shape
        return wear[:, None]

    def growth_since(self, age: float, x: Floats) -> Floats:
        """How far the wear moves at its mean rate in the time by which each row is older than this, or 0."""
        growth: Floats = np.abs(self.rise(x)) * np.fmax(x[:, 0] - age, 0) / self.life
        return growth

    def age_at(self, wear: Floats | float, x: Floats) -> Floats:
        """The age at which the power law has this wear, at each row's settings."""
        with np.errstate(all="ignore"):
            age: Floats = self.life * np.maximum((wear - self.start) / self.rise(x), 0) ** (1 / self.power)
        return age
