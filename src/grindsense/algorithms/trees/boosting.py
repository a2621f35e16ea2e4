"""Gradient boosting with one tree a round for all outputs: F ← F + rate · tree(-∂loss/∂F)."""

from typing import Literal

import numpy as np

from grindsense.algorithms.trees.ensemble import Grower, Limits, join, some_rows
from grindsense.algorithms.trees.table import examples, tabulate
from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.runtime.trees import Trees, descend

MOST_ROWS = 50_000
"""A round sees at most this many rows."""

BINS = 128
ROUNDS_PER_SHUFFLE = 10

DAMPING = 1.0
"""Added to a softmax leaf's curvature, so that a leaf of nearly certain rows takes a bounded step."""


def fit_boosting(
    x: Floats,
    y: Floats,
    *,
    rounds: int = 100,
    rate: float = 0.1,
    depth: int = 4,
    leaf: int = 5,
    features: float = 0.3,
    loss: Literal["squared", "absolute", "softmax"] = "squared",
    random_splits: bool = False,
    weights: Floats | None = None,
    seed: int = 0,
) -> tuple[Trees, Floats]:
    """The model, and each column's share of the gain. `features` is the share of columns that a split tries.

    A leaf holds its residuals' mean under "squared" and their median under "absolute". Under "softmax", y is one-hot,
    a leaf holds the Newton step Σ (y - p) / (Σ p (1 - p) + 1), and the model predicts logits.
    """
    if rounds < 1 or not 0 < rate <= 1:
        raise GrindsenseError("boosting needs at least one round, and a rate above 0 and at most 1.")
    limits = Limits(features, leaf, depth)
    x, y, weights = examples(x, y, weights)
    table = tabulate(x, 0 if random_splits else BINS)
    reached = np.zeros(len(x), np.int32)
    bias = np.average(y, axis=0, weights=weights)
    if loss == "absolute":
        bias = _medians(y, weights, reached)[0]
    if loss == "softmax":
        bias = np.log(bias + 0.5 / len(y))
    scale = float(np.abs(y - bias).max()) or 1.0
    fitted = np.tile(bias, (len(y), 1))
    rng = np.random.default_rng(seed)
    trees = []
    for done in range(rounds):
        if done % ROUNDS_PER_SHUFFLE == 0:
            grower = Grower.shuffled(table, limits, rng)
        seen = some_rows(len(x), MOST_ROWS, rng)
        expected = _softmax(fitted) if loss == "softmax" else fitted
        residual = y - expected
        tree = grower.grow(np.sign(residual) if loss == "absolute" else residual / scale, weights, seen, rng)
        descend(table.values, tree.root, tree.features, tree.thresholds, tree.children, reached)
        if loss == "squared":
            steps = scale * tree.leaves
        elif loss == "absolute":
            steps = _medians(residual[seen], weights[seen], reached[seen])
        else:
            leaves, weight, p = reached[seen], weights[seen], expected[seen]
            curvature = np.stack([np.bincount(leaves, weight * column) for column in (p * (1 - p)).T], axis=1)
            steps = scale * tree.leaves * np.bincount(leaves, weight)[:, None] / (curvature + DAMPING)
        fitted += (rate * steps).take(reached, axis=0)
        trees.append(tree._replace(leaves=steps))
    return join(table, trees, bias, rate)


def _softmax(logits: Floats) -> Floats:
    # NumPy reduces a short last axis slowly, so classes go first.
    by_class = np.ascontiguousarray(logits.T)
    odds = np.exp(by_class - by_class.max(axis=0))
    return np.ascontiguousarray((odds / odds.sum(axis=0)).T)


def _medians(values: Floats, weights: Floats, leaves: Ints) -> Floats:
    """The weighted median of each column of `values` within each leaf, as [leaves, outputs]."""
    totals = np.bincount(leaves, weights)
    halves = np.cumsum(totals) - totals / 2
    small = leaves.astype(np.min_scalar_type(len(totals)))  # Short integers get a radix sort.
    medians = []
    for column in values.T:
        order = np.argsort(column)
        order = order[np.argsort(small[order], kind="stable")]
        passed = np.cumsum(weights[order])[:-1]
        low, high = (column[order[np.searchsorted(passed, halves + nudge)]] for nudge in (-1e-9, 1e-9))
        medians.append((low + high) / 2)
    return np.stack(medians, axis=1)
