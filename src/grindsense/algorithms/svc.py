"""A support vector classifier. It has its own solver, since importing scikit-learn takes longer than most fits."""

import numpy as np

from grindsense.algorithms.space import Kernel, column_scales, typical_length
from grindsense.core.arrays import Floats, Ints
from grindsense.parallel.compiling import entry, vectorised
from grindsense.runtime.kernel import KernelExpansion
from grindsense.runtime.rows import sample_rows

ABSENT = -5.0
"""The score of a class with no training rows: far below the margin, which is at -1."""

TOLERANCE = 0.02
"""The solver stops when no row's score is further than this from where its coefficient says that it should be."""

_ORDERS = 8


def fit_svc(
    x: Floats,
    labels: Ints,
    classes: int,
    *,
    c: float = 3.0,
    weights: Floats | None = None,
    most_rows: int = 4000,
    seed: int = 0,
) -> KernelExpansion:
    """A score for each class against the rest, with the kernel exp(-|a - b|² / the columns' total variance).

    The bias is penalised like a weight, which adds 1 to the kernel. Past `most_rows`, the commonest classes give up
    rows, and their other rows weigh more.
    """
    rows, shares = _thin(labels, np.ones(len(x)) if weights is None else weights, most_rows, seed)
    origin, sd = column_scales(x)
    kernel = Kernel("squared_exponential", origin, np.full(len(sd), typical_length(sd) / np.sqrt(2)))
    z, labels = kernel.scaled(x[rows]).astype(np.float32), labels[rows]
    gram = kernel.among(z)
    gram += 1
    orders = np.random.default_rng(seed).permuted(np.tile(np.arange(len(z)), (_ORDERS, 1)), axis=1)
    coefficients, bias = np.zeros((len(z), classes)), np.full((1, classes), ABSENT)
    present = np.unique(labels)
    bias[0, present] = 1.0
    # Two classes are one problem, and a lone class is none.
    for label in present if len(present) > 2 else present[1:]:
        coefficients[:, label] = _solve(gram, np.where(labels == label, 1.0, -1.0), c * shares, orders)
        bias[0, label] = coefficients[:, label].sum()
    if len(present) == 2:
        coefficients[:, present[0]], bias[0, present[0]] = -coefficients[:, present[1]], -bias[0, present[1]]
    support = coefficients.any(axis=1)
    return kernel.expansion(z[support], coefficients[support], bias)


@entry("f4[,] f8[] f8[] i8[,]")
@vectorised
def _solve(gram: Floats, signs: Floats, bounds: Floats, orders: Ints) -> Floats:
    """Minimise βᵀ G β / 2 - signs · β for 0 ≤ signs β ≤ bounds, one β at a time. `scores` is kept at G β.

    The sweeps need no limit: the objective is bounded, and a step beyond the tolerance lowers it by a fixed amount.
    """
    betas, scores = np.zeros(len(signs)), np.zeros(len(signs), np.float32)
    sweep, is_solved = 0, False
    while not is_solved:
        sweep, is_solved = sweep + 1, True
        for row in orders[(sweep - 1) % len(orders)]:
            sign, diagonal = signs[row], gram[row, row]
            wanted = sign * min(max(sign * betas[row] + (1 - sign * scores[row]) / diagonal, 0.0), bounds[row])
            if abs(wanted - betas[row]) * diagonal > TOLERANCE or (wanted == 0 and betas[row] != 0):
                step, betas[row], is_solved = np.float32(wanted - betas[row]), wanted, False
                for other in range(len(scores)):
                    scores[other] += step * gram[row, other]
    return betas


def _thin(labels: Ints, weights: Floats, most_rows: int, seed: int) -> tuple[Ints, Floats]:
    """Rows drawn from each class in turn, and weights of mean 1 that keep each class's share."""
    shuffled = sample_rows(len(labels), len(labels), seed)
    shuffled = shuffled[weights[shuffled] > 0]
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    turns = np.arange(len(by_class)) - np.searchsorted(labels[by_class], labels[by_class])
    rows = np.sort(by_class[np.argsort(turns, kind="stable")[:most_rows]])
    kept = labels[rows]
    shares = weights[rows] * np.bincount(labels, weights)[kept] / np.bincount(kept, weights[rows])[kept]
    return rows, shares / shares.mean()
