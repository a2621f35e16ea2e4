"""Fitted scikit-learn estimators as the runtime's arrays.

Each result has the estimator's outputs: a number, its `decision_function`, or for trees that vote their
`predict_proba`. Scalers at the start of a pipeline are folded in.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn import ensemble, preprocessing, svm
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree

from grindsense.algorithms.space import Kernel
from grindsense.core.arrays import Floats, Ints
from grindsense.runtime.kernel import KernelExpansion
from grindsense.runtime.linear import Linear
from grindsense.runtime.trees import Trees
from grindsense.runtime.votes import Votes

Converted: TypeAlias = Linear | KernelExpansion | Trees

_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
_MOST_DEGREE = 5


class _Axes(NamedTuple):
    """The estimator sees (x - origin) / lengths."""

    origin: Floats
    lengths: Floats


class _Tree(NamedTuple):
    """By node, with parents first. A leaf's `left` is negative, and a row goes left up to the threshold."""

    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    value: Floats


def converted(estimator: Any, columns: int) -> Converted | Votes | None:
    """None for a kind that the runtime lacks. A boosted model lacks its starting constant, which is private."""
    axes = _Axes(np.zeros(columns), np.ones(columns))
    while hasattr(estimator, "best_estimator_") or isinstance(estimator, Pipeline):
        if not isinstance(estimator, Pipeline):
            estimator = estimator.best_estimator_
            continue
        *steps, estimator = (step for _, step in estimator.steps if step not in (None, "passthrough"))
        for step in steps:
            if not isinstance(step, _SCALERS):
                return None
            at_zero, at_one = step.transform(np.array([np.zeros(columns), np.ones(columns)]))
            lengths = axes.lengths / (at_one - at_zero)
            axes = _Axes(axes.origin - at_zero * lengths, lengths)
    if isinstance(estimator, svm.SVC | svm.NuSVC | svm.SVR | svm.NuSVR):
        return _machine(estimator, axes)
    if trees := _trees_of(estimator):
        return _joined(trees, axes)
    if hasattr(estimator, "coef_") and hasattr(estimator, "intercept_") and np.shape(estimator.coef_)[-1] == columns:
        weights = np.atleast_2d(estimator.coef_).T / axes.lengths[:, None]
        return Linear(weights=weights, bias=np.ravel(estimator.intercept_) - axes.origin @ weights)
    return None


def mixed(model: Converted, mixing: Floats, offset: Floats) -> Converted:
    """The model whose outputs are this one's times `mixing`, plus `offset`."""
    if isinstance(model, Linear):
        return model.but(weights=model.weights @ mixing, bias=model.bias @ mixing + offset)
    if isinstance(model, Trees):
        return model.but(leaves=(model.leaves @ mixing).astype(np.float32), bias=model.bias @ mixing + offset)
    trend = model.trend @ mixing
    trend[0] += offset
    return model.but(coefficients=model.coefficients @ mixing, trend=trend)


def _trees_of(estimator: Any) -> list[_Tree]:
    """Trees whose leaves add up to the estimator's output, or none if it is not made of trees."""
    if isinstance(estimator, BaseDecisionTree):
        return [_tree(estimator)]
    if isinstance(estimator, _FORESTS):
        return [_times(tree, 1 / len(estimator.estimators_)) for tree in map(_tree, estimator.estimators_)]
    if isinstance(estimator, ensemble.GradientBoostingClassifier | ensemble.GradientBoostingRegressor):
        steps = estimator.learning_rate * np.eye(estimator.estimators_.shape[1])
        return [_times(_tree(tree), steps[at]) for trees in estimator.estimators_ for at, tree in enumerate(trees)]
    if isinstance(estimator, ensemble.HistGradientBoostingClassifier | ensemble.HistGradientBoostingRegressor):
        steps = np.eye(estimator.n_trees_per_iteration_)
        return [
            _times(_binned_tree(tree.nodes), steps[at])
            for trees in estimator._predictors
            for at, tree in enumerate(trees)
        ]
    if isinstance(estimator, ensemble.AdaBoostClassifier) and isinstance(estimator.estimator_, BaseDecisionTree):
        count, shares = estimator.n_classes_, estimator.estimator_weights_ / estimator.estimator_weights_.sum()
        votes = np.array([[-2.0], [2.0]]) if count == 2 else np.where(np.eye(count), 1, -1 / (count - 1))
        return [
            tree._replace(value=share * votes[tree.value.argmax(axis=1)])
            for tree, share in zip(map(_tree, estimator.estimators_), shares, strict=False)
        ]
    return []


def _tree(estimator: Any) -> _Tree:
    tree = estimator.tree_
    return _Tree(tree.children_left, tree.children_right, tree.feature, tree.threshold, tree.value[:, 0])


def _binned_tree(nodes: Any) -> _Tree:
    left = np.where(nodes["is_leaf"], -1, nodes["left"].astype(int))
    return _Tree(left, nodes["right"], nodes["feature_idx"], nodes["num_threshold"], nodes["value"][:, None])


def _times(tree: _Tree, factor: float | Floats) -> _Tree:
    return tree._replace(value=tree.value * factor)


def _joined(trees: Sequence[_Tree], axes: _Axes) -> Trees:
    roots, children, splits, leaves = [], [], 0, 0
    for tree in trees:
        is_split = tree.left >= 0
        link = np.where(is_split, splits + np.cumsum(is_split) - 1, -leaves - np.cumsum(~is_split))
        roots.append(link[0])
        children.append(np.column_stack([link[tree.left[is_split]], link[tree.right[is_split]]]))
        splits, leaves = splits + is_split.sum(), leaves + (~is_split).sum()
    _, _, feature, threshold, value = (np.concatenate(arrays) for arrays in zip(*trees, strict=True))
    is_split = np.concatenate([tree.left >= 0 for tree in trees])
    read, features = np.unique(feature[is_split], return_inverse=True)
    # Leaves are float32, so what they share goes into the bias.
    middle = value[~is_split].mean(axis=0)
    return Trees(
        columns=read.astype(np.int32),
        centres=axes.origin[read],
        roots=np.array(roots, np.int32),
        features=features.astype(np.int32),
        thresholds=(threshold[is_split] * axes.lengths[read][features]).astype(np.float32),
        children=np.concatenate(children).astype(np.int32),
        leaves=(value[~is_split] - middle).astype(np.float32),
        bias=len(trees) * middle,
    )


def _machine(estimator: Any, axes: _Axes) -> KernelExpansion | Votes | None:
    if not is_classifier(estimator) or len(estimator.classes_) == 2:
        return _expansion(estimator, estimator.dual_coef_.T, axes)
    # libsvm keeps each vector's coefficients against the other classes in one column, skipping the class that it is of.
    count = len(estimator.classes_)
    label, pairs = np.repeat(np.arange(count), estimator.n_support_), list(combinations(range(count), 2))
    coefficients = [
        estimator.dual_coef_[b - 1] * (label == a) + estimator.dual_coef_[a] * (label == b) for a, b in pairs
    ]
    margins = _expansion(estimator, np.column_stack(coefficients), axes)
    return margins and Votes(margins=margins, signs=np.array([np.eye(count)[a] - np.eye(count)[b] for a, b in pairs]))


def _expansion(estimator: Any, coefficients: Floats, axes: _Axes) -> KernelExpansion | None:
    vectors, bias, gamma = estimator.support_vectors_, estimator.intercept_[None], estimator._gamma
    if estimator.kernel == "linear":
        trend = np.vstack([bias, vectors.T @ coefficients])
        return Kernel("exponential", *axes).expansion(vectors[:0], coefficients[:0], trend, "linear")
    if estimator.kernel == "rbf":
        kernel = Kernel("squared_exponential", axes.origin, axes.lengths / np.sqrt(2 * gamma))
        return kernel.expansion(vectors * np.sqrt(2 * gamma), coefficients, bias)
    if estimator.kernel == "poly" and 1 <= (degree := estimator.degree) <= _MOST_DEGREE:
        # The runtime has only (1 + t)^d. Σ w_k (1 + k t)^d is (c + t)^d if Σ w_k k^j = c^(d - j) for each power j.
        k = np.arange(degree + 1.0)
        w = np.linalg.solve(np.vander(k, increasing=True).T, float(estimator.coef0) ** (degree - k))
        centres = np.vstack([gamma * step * vectors for step in k[1:]])
        bias = bias + w[0] * coefficients.sum(axis=0)
        return Kernel("polynomial", *axes, degree).expansion(centres, np.kron(w[1:, None], coefficients), bias)
    return None
