"""Weights for a blend of learners, from their estimates on held-out groups."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grindsense.core.arrays import Floats, Ints
from grindsense.monitor.head import softmax

_BAGS, _STEPS, _MOST_ROWS = 12, 8, 4000
_LEAST_WEIGHT = 0.07

Loss = Callable[[Floats, Floats], Floats]


def brier(scores: Floats, y: Floats) -> Floats:
    miss = softmax(scores)
    miss[np.arange(len(y)), y.astype(int)] -= 1
    loss: Floats = np.einsum("ij,ij->i", miss, miss)
    return loss


LOSSES: dict[str, Loss] = {
    "absolute": lambda scores, y: np.abs(scores[:, 0] - y),
    "squared": lambda scores, y: (scores[:, 0] - y) ** 2,
    "brier": brier,
}


def blend_weights(scores: Floats, y: Floats, group: Ints, loss: Loss, seed: int) -> Floats:
    """For `scores` [learners, rows, outputs]: weights that sum to 1.

    Learners are added greedily, with replacement, on several random reweightings of the groups. A learner that wins
    only on one odd group so gets little weight, and one with very little is dropped, as it would cost time to run.
    """
    every = len(y) // _MOST_ROWS + 1
    scores, y, group = scores[:, ::every], y[::every], np.unique(group[::every], return_inverse=True)[1]
    rng = np.random.default_rng(seed)
    losses: dict[tuple[int, ...], NDArray[Any]] = {}

    def by_group(counts: Ints) -> Floats:
        if (key := tuple(counts.tolist())) not in losses:
            losses[key] = np.bincount(group, loss(np.tensordot(counts / counts.sum(), scores, 1), y))
        return losses[key]

    weights, steps = np.zeros(len(scores)), np.eye(len(scores), dtype=int)
    for _ in range(_BAGS):
        emphasis, counts = rng.exponential(size=group.max() + 1), np.zeros(len(scores), int)
        for _ in range(_STEPS):
            counts = counts + steps[np.argmin([emphasis @ by_group(counts + step) for step in steps])]
        weights += counts
    weights[weights < min(_LEAST_WEIGHT * weights.sum(), weights.max())] = 0
    return weights / float(weights.sum())


def sharpness(scores: Floats, labels: Ints) -> float:
    """The factor on the scores that gives the least log loss.

    As in Platt's scaling, a label is taken as slightly uncertain, so that a run with no error stays short of 100%.
    """
    every = len(labels) // _MOST_ROWS + 1
    scores, labels = scores[::every], labels[::every]
    scores = scores - scores.mean(axis=1, keepdims=True)
    size = float(scores.std()) or 1.0
    wanted = (1 - 1 / (len(labels) + 2)) * scores[np.arange(len(labels)), labels].mean()
    low, high = np.log(0.01 / size), np.log(100 / size)
    for _ in range(14):
        middle = (low + high) / 2
        expected = (softmax(np.exp(middle) * scores) * scores).sum(axis=1).mean()
        low, high = (middle, high) if expected < wanted else (low, middle)
    return float(np.exp((low + high) / 2))
