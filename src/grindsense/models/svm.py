"""Support vector machines: libsvm's solver, on a Gram matrix that one matrix product makes."""

import numpy as np
from sklearn.svm import SVC, SVR

from grindsense.core.arrays import Floats, Ints
from grindsense.models.space import Kernel, column_scales, typical_length
from grindsense.runtime.kernel import KernelExpansion
from grindsense.runtime.rows import sample_rows

ABSENT = -5.0
"""The score of a class with no training rows: far below the margin, which is at -1."""


def fit_svr(
    x: Floats, y: Floats, *, degree: int | None = None, scale: float | None = None, most_rows: int = 4000, seed: int = 0
) -> KernelExpansion:
    """ε-insensitive regression for y [n], with C = iqr(y) / 1.349 and ε = C / 10, on at most `most_rows` random rows.

    On standardised inputs the kernel is exp(-|a - b|² / scale²), or with a degree (1 + a · b / scale²)^degree.
    The scale defaults to the root of the number of columns.
    """
    origin, sd = column_scales(x)
    lengths = np.where(sd > 0, sd, 1.0) * (np.sqrt(len(sd)) if scale is None else scale)
    kernel = (
        Kernel("squared_exponential", origin, lengths / np.sqrt(2))
        if degree is None
        else Kernel("polynomial", origin, lengths, degree)
    )
    lower, middle, upper = np.percentile(y, [25, 50, 75], method="hazen")
    unit = float((upper - lower) / 1.349 or y.std() or 1.0)
    rows = np.sort(sample_rows(len(x), most_rows, seed))
    z = kernel.scaled(x[rows])
    # In units of C the solver's tolerance means the same for every target.
    machine = SVR(kernel="precomputed", C=1.0, epsilon=0.1, tol=3e-3)
    machine.fit(kernel.between(z, z), (y[rows] - middle) / unit)
    centres, coefficients = z[machine.support_], unit * machine.dual_coef_.T
    bias = middle + unit * machine.intercept_[None]
    if degree == 1:
        # The coefficients sum to zero, so a linear machine is its trend alone.
        return kernel.expansion(centres[:0], coefficients[:0], np.vstack([bias, centres.T @ coefficients]), "linear")
    return kernel.expansion(centres, coefficients, bias)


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

    Past `most_rows`, the commonest classes give up rows, and their other rows weigh more.
    """
    rows, shares = _thin(labels, np.ones(len(x)) if weights is None else weights, most_rows, seed)
    origin, sd = column_scales(x)
    kernel = Kernel("squared_exponential", origin, np.full(len(sd), typical_length(sd) / np.sqrt(2)))
    z, labels = kernel.scaled(x[rows]), labels[rows]
    gram = kernel.between(z, z)
    coefficients, bias = np.zeros((len(z), classes)), np.full((1, classes), ABSENT)
    present = np.unique(labels)
    bias[0, present] = 1.0
    # Two classes are one problem, and a lone class is none.
    for label in present if len(present) > 2 else present[1:]:
        machine = SVC(kernel="precomputed", C=c).fit(gram, labels == label, sample_weight=shares)
        coefficients[machine.support_, label], bias[0, label] = machine.dual_coef_[0], machine.intercept_[0]
    if len(present) == 2:
        coefficients[:, present[0]], bias[0, present[0]] = -coefficients[:, present[1]], -bias[0, present[1]]
    support = coefficients.any(axis=1)
    return kernel.expansion(z[support].astype(np.float32), coefficients[support], bias)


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
