"""A histogram that needs no range beforehand, and grows only with the number of bins that are hit."""

from dataclasses import dataclass, field

import numpy as np

from grindsense.core.arrays import Floats


@dataclass
class Histogram:
    """`bins` holds the numbers of the bins in order, with a column for each dimension."""

    dimensions: int
    bins: Floats = field(init=False)
    weights: Floats = field(init=False)

    def __post_init__(self) -> None:
        self.bins, self.weights = np.empty((0, self.dimensions)), np.empty(0)

    def add(self, bins: Floats, weights: Floats) -> None:
        if not len(bins):
            return
        bins, weights = np.vstack([self.bins, bins]), np.concatenate([self.weights, weights])
        order = np.lexsort(bins.T[::-1])
        bins = bins[order]
        starts = np.flatnonzero(np.r_[True, (bins[1:] != bins[:-1]).any(axis=1)])
        self.bins, self.weights = bins[starts], np.add.reduceat(weights[order], starts)
