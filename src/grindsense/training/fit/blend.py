"""Weights for a blend of learners, from their estimates on held-out groups."""

from collections.abc import Callable

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.model.head import softmax

_TOLERANCE, _LEAST_WEIGHT = 0.25, 0.07
_MOST_ROWS = 4000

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


def blend_weights(losses: Floats, trust: Floats) -> Floats:
    """Weights that sum to 1, from each learner's held-out loss on a squared scale.

    A weight falls by e for each quarter that a loss exceeds the least. Weights that are fitted freely follow the
    luck of a few groups, and did worse on new ones. A very small weight is dropped, as it would cost time to run.
    """
    weights: Floats = trust * np.exp((losses.min() - losses) / (_TOLERANCE * losses.min() + 1e-200))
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
