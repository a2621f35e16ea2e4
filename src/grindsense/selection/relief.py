"""RReliefF (Robnik-Šikonja and Kononenko): a feature matters if near neighbours differ in it when their targets do."""

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.parallel.compiling import entry, vectorised
from grindsense.selection.sample import standard_sample

MOST_ROWS = 4000
MOST_PROBES = 500
NEIGHBOURS = 10


def rrelieff(x: Floats, y: Floats, seed: int = 0) -> Floats:
    """Σ dy dx / Σ dy - Σ (1 - dy) dx / Σ (1 - dy), over each of 500 rows and its ten nearest by L1 distance.

    dx and dy are a pair's absolute differences, as shares of the range.
    """
    x, y = standard_sample(x, y, MOST_ROWS, seed)
    if not y.any():
        return np.zeros(x.shape[1])
    x, y = (x / np.maximum(np.ptp(x, axis=0), 1)).astype(np.float32, order="C"), y / np.ptp(y)
    probes, count = min(len(x), MOST_PROBES), min(len(x) - 1, NEIGHBOURS)
    distances = np.empty((probes, len(x)), np.float32)
    _fill_distances(x, distances)
    np.fill_diagonal(distances, np.inf)
    apart, apart_with_y, y_apart = np.zeros(x.shape[1]), np.zeros(x.shape[1]), 0.0
    for neighbours in np.argpartition(distances, count - 1, axis=1)[:, :count].T:
        dx, dy = np.abs(x[:probes] - x[neighbours]), np.abs(y[:probes] - y[neighbours])
        apart += dx.sum(axis=0, dtype=np.float64)
        apart_with_y += dy @ dx
        y_apart += float(dy.sum())
    return np.asarray(apart_with_y / (y_apart or 1.0) - (apart - apart_with_y) / (probes * count - y_apart or 1.0))


@entry("f4[,] f4[,]")
@vectorised
def _fill_distances(x: Floats, distances: Floats) -> None:
    """L1 distances from the first rows to all, in blocks that stay in the cache."""
    for start in range(0, len(x), 32):
        for probe in range(len(distances)):
            for row in range(start, min(start + 32, len(x))):
                total = np.float32(0)
                for column in range(x.shape[1]):
                    total += abs(x[probe, column] - x[row, column])
                distances[probe, row] = total
