"""A classifier made of one machine for each pair of classes, as libsvm trains it."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from grindsense.core.arrays import Floats
from grindsense.core.frozen import Array, Frozen
from grindsense.runtime.kernel import KernelExpansion


class Votes(Frozen):
    """A class's score is the pairs that it wins, plus m / 3(|m| + 1) of its summed margins m, which breaks ties.

    The `margins` have an output for each pair. `signs` [pairs, classes] is 1 for the class that a positive margin
    speaks for, and -1 for the other.
    """

    kind: Literal["votes"] = "votes"
    margins: KernelExpansion
    signs: Array

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.signs.ndim != 2 or len(self.signs) != self.margins.trend.shape[1]:
            raise ValueError("the votes need a row of signs for each margin")
        return self

    def predict(self, x: Floats) -> Floats:
        margins = self.margins.predict(x)
        wins = (margins >= 0) @ np.maximum(self.signs, 0) + (margins < 0) @ np.maximum(-self.signs, 0)
        total = margins @ self.signs
        scores: Floats = wins + total / (3 * (np.abs(total) + 1))
        return scores
