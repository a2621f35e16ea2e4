"""The wear paper's 16 regressors, and their comparison on all inputs, the best 50 and the best 20."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from grindsense.algorithms.gp.fit import condition_gp
from grindsense.algorithms.gp.tune import tune_gp
from grindsense.algorithms.svr import fit_svr
from grindsense.algorithms.trees.boosting import fit_boosting
from grindsense.algorithms.trees.forests import fit_forest, fit_tree
from grindsense.core.arrays import Floats, Ints
from grindsense.parallel.threads import each
from grindsense.runtime.kernel import KernelExpansion
from grindsense.runtime.linear import Linear
from grindsense.runtime.scaling import Scaling
from grindsense.runtime.shapes import Shape
from grindsense.runtime.trees import Trees

Regressor: TypeAlias = Callable[[Floats, Floats, int], Linear | KernelExpansion | Trees]
"""Fits standardised x [rows, columns] and y [rows], given a seed."""

Prepare: TypeAlias = Callable[[Floats, Floats], tuple[Scaling, Ints]]
"""Learns from x and y a scaling, and an order of the columns with the best first."""

SIZES = (50, 20)

GP_STEPS = 8
"""With one length scale, later steps creep along a ridge of the likelihood and barely move the estimates."""


def _least_squares(x: Floats, y: Floats, seed: int) -> Linear:
    """Where the rows leave the weights open, the smallest weights."""
    x_mean, y_mean = x.mean(axis=0), y.mean()
    weights = np.linalg.lstsq(x - x_mean, (y - y_mean)[:, None], rcond=1e-6)[0]
    return Linear(weights=weights, bias=y_mean - x_mean @ weights)


def _tree(leaf: int) -> Regressor:
    return lambda x, y, seed: fit_tree(x, y, leaf=leaf)[0]


def _polynomial_svm(degree: int) -> Regressor:
    return lambda x, y, seed: fit_svr(x, y, degree=degree, seed=seed)


def _gaussian_svm(widths: float) -> Regressor:
    return lambda x, y, seed: fit_svr(x, y, scale=widths * np.sqrt(x.shape[1]), seed=seed)


def _gp(shape: Shape) -> Regressor:
    def fit(x: Floats, y: Floats, seed: int) -> KernelExpansion:
        tuned = tune_gp(x, y, shape=shape, seed=seed, most_steps=GP_STEPS)
        return condition_gp(x, y, tuned, seed=seed, spread=False)

    return fit


REGRESSORS: dict[str, Regressor] = {
    "LR": _least_squares,
    "RT-F": _tree(4),
    "RT-M": _tree(12),
    "RT-C": _tree(36),
    "SVM-L": _polynomial_svm(1),
    "SVM-Q": _polynomial_svm(2),
    "SVM-C": _polynomial_svm(3),
    "SVM-FG": _gaussian_svm(1 / 4),
    "SVM-MG": _gaussian_svm(1),
    "SVM-CG": _gaussian_svm(4),
    "RT-BAG": lambda x, y, seed: fit_forest(x, y, trees=30, features=1.0, leaf=8, seed=seed)[0],
    "RT-BOOST": lambda x, y, seed: fit_boosting(x, y, rounds=30, rate=0.1, depth=4, leaf=8, features=1.0, seed=seed)[0],
    "GPR-SE": _gp("squared_exponential"),
    "GPR-M": _gp("matern52"),
    "GPR-E": _gp("exponential"),
    "GPR-RQ": _gp("rational_quadratic"),
}


def compare(
    x: Floats, y: Floats, folds: Sequence[tuple[Ints, Ints]], prepare: Prepare, seed: int = 0
) -> dict[str, Floats]:
    """The held-out estimates [rows] of each regressor at each size, under names like GPR-M-50 and LR-all.

    `prepare` sees only a fold's training rows. A size that is not below the number of columns is skipped, and a row
    that no fold tests is NaN.
    """
    sizes = {"all": x.shape[1]} | {str(size): size for size in SIZES if size < x.shape[1]}
    prepared = each(partial(_prepared, prepare, x, y), [train for train, _ in folds], "Ranking features")
    jobs = [(size, *fold, *ready) for size in sizes for fold, ready in zip(folds, prepared, strict=True)]
    work = [(train, test, scaling, order[: sizes[size]]) for size, train, test, scaling, order in jobs]
    estimates = {f"{name}-{size}": np.full(len(y), np.nan) for size in sizes for name in REGRESSORS}
    for (size, _, test, *_), found in zip(
        jobs, each(partial(_tried, x, y, seed), work, "Comparing models"), strict=True
    ):
        for name, values in found.items():
            estimates[f"{name}-{size}"][test] = values
    return estimates


def _prepared(prepare: Prepare, x: Floats, y: Floats, train: Ints) -> tuple[Scaling, Ints]:
    return prepare(x[train], y[train])


def _tried(x: Floats, y: Floats, seed: int, job: tuple[Ints, Ints, Scaling, Ints]) -> dict[str, Floats]:
    # Once it has freed a block this large, glibc reuses kernel matrices' memory instead of faulting in new pages.
    np.empty(30_000_000, np.uint8)
    train, test, scaling, columns = job
    z = scaling.apply(x)[:, columns]
    known, targets, unknown = z[train], y[train], z[test]
    return {name: fit(known, targets, seed).predict(unknown)[:, 0] for name, fit in REGRESSORS.items()}
