"""Forests and boosted trees."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from grindsense.algorithms.trees.boosting import fit_boosting
from grindsense.algorithms.trees.forests import SHUFFLES, fit_extra_trees
from grindsense.core.arrays import Floats, Ints, rounded_to_bits
from grindsense.learners.learner import Learner
from grindsense.learners.problem import Problem
from grindsense.learners.sensorless import WearCurve
from grindsense.model.head import Member
from grindsense.runtime.trees import Trees

_THRESHOLD_BITS, _LEAF_BITS = 11, 9


def tree_member(name: str, columns: list[str], trees: Trees) -> Member:
    """A member that reads only the columns that its trees split on."""
    used = trees.used()
    return Member(name=name, columns=tuple(columns[at] for at in used), model=trees.narrowed(used))


@dataclass(frozen=True, kw_only=True)
class ExtraTrees(Learner):
    """Extremely randomised trees. A split tries the share `features` of the columns, and a leaf has `leaf` rows.

    A study with fewer rows than `small_study` can afford leaves of one row less. If it `is_rounded`, its thresholds and
    leaves keep about three digits, which halves its size in a file. In a large study, a draft has the `draft_share` of
    the trees.
    """

    title = "extra trees"

    trees: int = 100
    features: float = 0.3
    leaf: int = 1
    small_study: int = 0
    most_leaves: int | None = None
    shuffles: int = SHUFFLES
    is_rounded: bool = False
    draft_share: float = 1.0

    def draft(self, problem: Problem) -> Self:
        share = self.draft_share if problem.draft_rows else 1
        return replace(self, trees=math.ceil(self.trees * share), shuffles=math.ceil(self.shuffles * share**2))

    def fit(self, problem: Problem, rows: Ints) -> Member:
        return self._grown(problem, rows, problem.outputs(rows))

    def _grown(self, problem: Problem, rows: Ints, y: Floats) -> Member:
        trees, _ = fit_extra_trees(
            problem.x(rows, self.view),
            y,
            trees=self.trees,
            features=self.features,
            leaf=self.leaf - (len(problem.y) < self.small_study),
            most_leaves=self.most_leaves,
            shuffles=self.shuffles,
            weights=problem.weights(rows),
            seed=problem.seed,
        )
        return tree_member(self.name, problem.views[self.view], _rounded(trees) if self.is_rounded else trees)


def _rounded(trees: Trees) -> Trees:
    # A threshold's last byte is constant and not zero, or it would land on whole-numbered inputs.
    thresholds = rounded_to_bits(trees.thresholds, _THRESHOLD_BITS).view(np.uint32) | 0xB5
    return trees.but(thresholds=thresholds.view(np.float32), leaves=rounded_to_bits(trees.leaves, _LEAF_BITS))


@dataclass(frozen=True, kw_only=True)
class CurveAndTrees(ExtraTrees):
    """The wear curve, and trees that learn from the sensors how a tool departs from it."""

    title = "curve and trees"

    def fit(self, problem: Problem, rows: Ints) -> Member:
        base = WearCurve(label=self.name).fit(problem, rows)
        departure = problem.outputs(rows) - base.model.predict(problem.x(rows, "clock"))
        return self._grown(problem, rows, departure).but(base=base)


@dataclass(frozen=True, kw_only=True)
class Boosting(Learner):
    """Gradient-boosted trees."""

    title = "boosting"

    rounds: int = 100
    rate: float = 0.1
    depth: int = 4
    random_splits: bool = False

    def fit(self, problem: Problem, rows: Ints) -> Member:
        trees, _ = fit_boosting(
            problem.x(rows, self.view),
            problem.outputs(rows),
            rounds=self.rounds,
            rate=self.rate,
            depth=self.depth,
            loss=boosting_loss(problem),
            random_splits=self.random_splits,
            weights=problem.weights(rows),
            seed=problem.seed,
        )
        return tree_member(self.name, problem.views[self.view], trees)


def boosting_loss(problem: Problem) -> Literal["softmax", "absolute", "squared"]:
    return "softmax" if problem.loss == "brier" else problem.loss
