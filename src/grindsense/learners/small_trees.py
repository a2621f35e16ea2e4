"""Trees that fill a given number of bytes of flash."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from grindsense.algorithms.trees.boosting import fit_boosting
from grindsense.algorithms.trees.forests import fit_extra_trees
from grindsense.core.arrays import Floats, Ints
from grindsense.embedded.footprint import MEMBER, spent_bytes
from grindsense.embedded.packing import packed
from grindsense.learners.learner import CompactLearner
from grindsense.learners.narrowing import important, resolved, worth_of
from grindsense.learners.problem import Problem
from grindsense.learners.sensorless import WearCurve
from grindsense.learners.trees import boosting_loss, tree_member
from grindsense.model.head import Member
from grindsense.runtime.trees import Trees

_MOST_COLUMNS, _MOST_LEAVES, _MOST_TREES = 64, 256, 200


def packed_member(name: str, columns: list[str], trees: Trees, x: Floats) -> Member:
    distances = np.nan_to_num(np.abs(x[:: len(x) // 2000 + 1, trees.columns] - trees.centres))
    usual = np.quantile(distances, 0.9, axis=0)
    return tree_member(name, columns, packed(trees, 1e-4 * np.where(usual > 0, usual, distances.max(axis=0))))


def _forest(problem: Problem, leaves: int) -> tuple[Callable[..., tuple[Trees, Floats]], int, str]:
    most = int(np.clip(leaves // 12, 2, _MOST_LEAVES))
    return partial(fit_extra_trees, features=0.6, leaf=2, most_leaves=most), most, "trees"


def _boosting(problem: Problem, leaves: int) -> tuple[Callable[..., tuple[Trees, Floats]], int, str]:
    depth = int(np.clip(np.log2(max(leaves, 1) / 50), 1, 5))
    rate = float(np.clip(12 * 2**depth / max(leaves, 1), 0.07, 0.5))
    return (
        partial(fit_boosting, depth=depth, rate=rate, features=0.5, loss=boosting_loss(problem), random_splits=True),
        2**depth,
        "rounds",
    )


def _trees(
    shape: Callable[[Problem, int], tuple[Callable[..., tuple[Trees, Floats]], int, str]],
    problem: Problem,
    rows: Ints,
    learner: CompactLearner,
    base: Member | None = None,
) -> Member:
    """A quarter of the room goes to columns, and the rest to as many trees as are sure to fit."""
    problem = resolved(problem, rows, learner.view)
    x, y, names = problem.x(rows, learner.view), problem.outputs(rows), problem.views[learner.view]
    room, column = learner.flash_bytes - MEMBER - 8 * y.shape[1], learner.column_bytes
    if base:
        y, room = y - base.model.predict(problem.x(rows, "clock")), room - spent_bytes(base, column)
    wanted = int(np.clip(room // 4 // (column + 12), 1, min(_MOST_COLUMNS, learner.most_columns)))
    kept = important(x, y, worth_of(names), wanted, problem.seed)
    room, leaf = room - len(kept) * (column + 12), 4 + y.shape[1]
    fit, leaves, counted = shape(problem, room // leaf)
    count = int(np.clip(room // (4 + leaf * min(leaves, max(len(x) // 2, 1))), 1, _MOST_TREES))
    trees, _ = fit(x[:, kept], y, weights=problem.weights(rows), seed=problem.seed, **{counted: count})
    return packed_member(learner.name, [names[at] for at in kept], trees, x[:, kept]).but(base=base)


@dataclass(frozen=True, kw_only=True)
class SmallForest(CompactLearner):
    title = "small forest"

    def fit(self, problem: Problem, rows: Ints) -> Member:
        return _trees(_forest, problem, rows, self)


@dataclass(frozen=True, kw_only=True)
class SmallBoosting(CompactLearner):
    title = "small boosting"

    def fit(self, problem: Problem, rows: Ints) -> Member:
        return _trees(_boosting, problem, rows, self)


@dataclass(frozen=True, kw_only=True)
class CurveAndSmallForest(CompactLearner):
    title = "curve and small forest"

    def fit(self, problem: Problem, rows: Ints) -> Member:
        return _trees(_forest, problem, rows, self, WearCurve(label=self.name).fit(problem, rows))
