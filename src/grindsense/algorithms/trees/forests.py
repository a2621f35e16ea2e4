"""Averages of independent trees. Each learner takes x [rows, columns] and y [rows, outputs], with classes one-hot.

Each returns the model and every column's share of the error that its splits removed. The result depends on the seed
and not on the number of threads.
"""

from dataclasses import replace

import numpy as np

from grindsense.algorithms.trees.ensemble import Grower, Limits, Tree, join, some_rows
from grindsense.algorithms.trees.table import EXACT_BINS, examples, tabulate
from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.parallel.threads import thread_map
from grindsense.runtime.trees import Trees

MOST_ROWS = 20_000
"""A tree of an ensemble sees at most this many rows, so that time and model size level off."""

FOREST_BINS = 1024

SHUFFLES = 24
"""Trees that share a shuffle of the columns are a little alike. With this many, accuracy no longer shows it."""


def fit_extra_trees(
    x: Floats,
    y: Floats,
    *,
    trees: int = 100,
    features: float = 0.3,
    leaf: int = 1,
    most_leaves: int | None = None,
    shuffles: int = SHUFFLES,
    weights: Floats | None = None,
    seed: int = 0,
) -> tuple[Trees, Floats]:
    """Extremely randomised trees: each split is the best of one uniformly random cut in each column that it tries."""
    limits = Limits(features, leaf, most_leaves=most_leaves)
    return _average(x, y, weights, limits, trees, seed, bins=0, bootstrap=False, most_rows=MOST_ROWS, shuffles=shuffles)


def fit_forest(
    x: Floats, y: Floats, *, trees: int = 100, features: float = 0.3, leaf: int = 1, seed: int = 0
) -> tuple[Trees, Floats]:
    """A random forest: the best cuts on bootstrap samples, exact up to 1,024 rows and between quantiles beyond."""
    limits = Limits(features, leaf)
    return _average(x, y, None, limits, trees, seed, bins=FOREST_BINS, bootstrap=True, most_rows=MOST_ROWS)


def fit_tree(x: Floats, y: Floats, *, leaf: int = 1, weights: Floats | None = None) -> tuple[Trees, Floats]:
    """One CART tree on every row and column, exact up to 32,000 rows."""
    return _average(x, y, weights, Limits(1.0, leaf), 1, 0, bins=EXACT_BINS, bootstrap=False, most_rows=len(x))


def _average(
    x: Floats,
    y: Floats,
    weights: Floats | None,
    limits: Limits,
    trees: int,
    seed: int,
    *,
    bins: int,
    bootstrap: bool,
    most_rows: int,
    shuffles: int = SHUFFLES,
) -> tuple[Trees, Floats]:
    if trees < 1:
        raise GrindsenseError("a forest needs at least one tree.")
    x, y, weight = examples(x, y, weights)
    table = tabulate(x, bins)
    # The low median is one of the targets, so one-hot classes keep leaves of exactly zero.
    bias = np.quantile(y, 0.5, axis=0, method="lower")
    scale = float(np.abs(y - bias).max()) or 1.0
    target = (y - bias) / scale
    seen = min(len(x), most_rows)
    # Trees that share a shuffle share their rows too, so fewer do when each sees a small part of the table.
    batch = max(1, trees * seen // (shuffles * len(x)))

    def grow_batch(first: int) -> list[Tree]:
        rng = np.random.default_rng([seed, first])
        part, part_target, part_weight = table, target, weight
        if seen < len(x):
            rows = some_rows(len(x), seen, rng)
            part = replace(table, values=table.values[rows], codes=table.codes.take(rows, axis=1))
            part_target, part_weight = target[rows], weight[rows]
        grower = Grower.shuffled(part, limits, rng)
        grown = []
        for _ in range(min(batch, trees - first)):
            drawn = np.bincount(rng.integers(seen, size=seen), minlength=seen) if bootstrap else np.ones(seen)
            grown.append(grower.grow(part_target, part_weight * drawn, np.flatnonzero(drawn), rng))
        return grown

    grown = [tree for some in thread_map(grow_batch, range(0, trees, batch)) for tree in some]
    return join(table, grown, bias, scale / trees)
