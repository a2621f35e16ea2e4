"""Learners that fill a given number of bytes of flash, on few and cheap columns.

A learner's options are its `bytes`, and the `column_bytes` that describe each column that it reads.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.features.history import split_view
from grindsense.models.kernel_solve import Inducing
from grindsense.models.space import Kernel, column_scales, fit_trend, typical_length
from grindsense.models.trees.boosting import fit_boosting
from grindsense.models.trees.forests import fit_extra_trees
from grindsense.monitor.footprint import MEMBER, SCALE, member_bytes
from grindsense.monitor.head import Member
from grindsense.monitor.layout import part_of, with_bases
from grindsense.monitor.packing import packed, to_bytes
from grindsense.recipe.preset import Learner
from grindsense.runtime.linear import Linear
from grindsense.runtime.rows import sample_rows
from grindsense.runtime.shapes import squared_distances
from grindsense.runtime.trees import Trees
from grindsense.selection.scale import standardise_compressed
from grindsense.study.algorithms import ALGORITHMS, curve, ridge, tree_member
from grindsense.study.problem import Problem

_MOST_COLUMNS, _MOST_LEAVES, _MOST_TREES, _MOST_CENTRES = 64, 256, 200, 600
_MOST_SMOOTH_COLUMNS = 160
_RANKING_ROWS = 3000
_LEAST_VARIATION = 1e-3
_CLIP_MARGIN = 0.25
_WORTH = {"order": 0.8, "spectrum": 0.6, "wavelets": 0.6}
"""What a column's merit counts for, where it takes a sort or a transform."""


def spent_bytes(member: Member, column_bytes: int) -> int:
    return sum(member_bytes(own) + column_bytes * len(own.columns) for own in with_bases(member))


def least_bytes(outputs: int, column_bytes: int) -> int:
    """What any of these learners needs for one column and a few terms."""
    return MEMBER + 2 * (column_bytes + SCALE + 20) + 32 * (outputs + 2)


def packed_member(name: str, columns: list[str], trees: Trees, x: Floats) -> Member:
    distances = np.nan_to_num(np.abs(x[:: len(x) // 2000 + 1, trees.columns] - trees.centres))
    usual = np.quantile(distances, 0.9, axis=0)
    return tree_member(name, columns, packed(trees, 1e-4 * np.where(usual > 0, usual, distances.max(axis=0))))


def _resolved(problem: Problem, rows: Ints, view: str) -> Problem:
    """Without the features that vary too little for single precision, such as the length of a stroke that repeats.

    A feature is rounded relative to its own size, or to its channel's spread if that is less, as offsets are removed.
    """
    some = problem.rows[rows[:: len(rows) // _RANKING_ROWS + 1]]

    @cache
    def is_resolved(feature: str) -> bool:
        channel, _, stat = feature.rpartition(":")
        spread = f"{channel}:{stat[: stat.rfind('.') + 1]}sd"
        if spread not in some.position:
            return True
        x = some.x[:, [some.position[feature], some.position[spread]]]
        return bool(x[:, 0].std() >= _LEAST_VARIATION * np.abs(x).mean(axis=0).min())

    names = [name for name in problem.views[view] if is_resolved(split_view(name)[0])]
    return replace(problem, views=problem.views | {view: names}) if names else problem


def _worth(columns: list[str]) -> Floats:
    return np.array([_WORTH.get(part_of(split_view(name)[0]) or "", 1) for name in columns])


def _important(x: Floats, y: Floats, worth: Floats, count: int, seed: int) -> Ints:
    """Near-copies share their importance, so the field is narrowed in steps."""
    rows, kept = np.sort(sample_rows(len(x), _RANKING_ROWS, seed)), np.arange(x.shape[1])
    while len(kept) > count:
        gains = fit_extra_trees(x[np.ix_(rows, kept)], y[rows], trees=16, features=0.4, leaf=3, seed=seed)[1]
        kept = kept[np.argsort(-gains * worth[kept], kind="stable")[: max(count, len(kept) // 3)]]
    return np.sort(kept)


def _complementary(z: Floats, y: Floats, worth: Floats, count: int) -> Ints:
    """Forward selection: each next column explains most of what the earlier ones leave, under a ridge penalty."""
    gram, moments = z.T @ z / len(z) + 0.05 * np.eye(z.shape[1]), z.T @ (y - y.mean(axis=0)) / len(z)
    chosen: list[int] = []
    for _ in range(min(count, z.shape[1])):
        merit = worth * np.square(moments).sum(axis=1) / np.maximum(gram.diagonal(), 1e-9)
        merit[chosen] = -1
        chosen.append(best := int(merit.argmax()))
        share = gram[:, best, None] / gram[best, best]
        gram, moments = gram - share * gram[best], moments - share * moments[best]
    return np.sort(chosen)


def _forest(problem: Problem, leaves: int) -> tuple[Callable[..., tuple[Trees, Floats]], int, str]:
    most = int(np.clip(leaves // 12, 2, _MOST_LEAVES))
    return partial(fit_extra_trees, features=0.6, leaf=2, most_leaves=most), most, "trees"


def _boosting(problem: Problem, leaves: int) -> tuple[Callable[..., tuple[Trees, Floats]], int, str]:
    depth = int(np.clip(np.log2(max(leaves, 1) / 50), 1, 5))
    rate = float(np.clip(12 * 2**depth / max(leaves, 1), 0.07, 0.5))
    loss: Any = "softmax" if problem.classes else problem.loss
    return (
        partial(fit_boosting, depth=depth, rate=rate, features=0.5, loss=loss, random_splits=True),
        2**depth,
        "rounds",
    )


def _trees(
    shape: Callable[[Problem, int], tuple[Callable[..., tuple[Trees, Floats]], int, str]],
    problem: Problem,
    rows: Ints,
    learner: Learner,
    base: Member | None = None,
) -> Member:
    """A quarter of the room goes to columns, and the rest to as many trees as are sure to fit."""
    problem = _resolved(problem, rows, learner.view)
    x, y, names = problem.x(rows, learner.view), problem.outputs(rows), problem.views[learner.view]
    room, column = learner.options["bytes"] - MEMBER - 8 * y.shape[1], learner.options["column_bytes"]
    if base:
        y, room = y - base.model.predict(problem.x(rows, "clock")), room - spent_bytes(base, column)
    kept = _important(x, y, _worth(names), int(np.clip(room // 4 // (column + 12), 1, _MOST_COLUMNS)), problem.seed)
    room, leaf = room - len(kept) * (column + 12), 4 + y.shape[1]
    fit, leaves, counted = shape(problem, room // leaf)
    count = int(np.clip(room // (4 + leaf * min(leaves, max(len(x) // 2, 1))), 1, _MOST_TREES))
    trees, _ = fit(x[:, kept], y, weights=problem.weights(rows), seed=problem.seed, **{counted: count})
    return packed_member(learner.name, [names[at] for at in kept], trees, x[:, kept]).but(base=base)


def _curve_and_forest(problem: Problem, rows: Ints, learner: Learner) -> Member:
    return _trees(_forest, problem, rows, learner, curve(problem, rows, learner))


def _narrowed(problem: Problem, rows: Ints, view: str, count: int) -> Problem:
    """The problem with the `count` columns of the view that serve a smooth model best."""
    problem, some = _resolved(problem, rows, view), rows[np.sort(sample_rows(len(rows), _RANKING_ROWS, problem.seed))]
    x, names = problem.x(some, view), problem.views[view]
    z = standardise_compressed(x, _CLIP_MARGIN).apply(x)
    kept = _complementary(z, problem.outputs(some), _worth(names), int(np.clip(count, 1, _MOST_SMOOTH_COLUMNS)))
    return replace(problem, views=problem.views | {view: [names[at] for at in kept]})


def _ridge(problem: Problem, rows: Ints, learner: Learner) -> Member:
    outputs = len(problem.classes) or 1
    count = (learner.options["bytes"] - MEMBER - 8 * outputs) // (
        learner.options["column_bytes"] + 2 + SCALE + 4 * outputs
    )
    member = ridge(_narrowed(problem, rows, learner.view, count), rows, replace(learner, options={}))
    assert isinstance(member.model, Linear)
    return member.but(model=member.model.but(weights=member.model.weights.astype(np.float32)))


def _kernel(problem: Problem, rows: Ints, learner: Learner) -> Member:
    """Kernel ridge on as many centres as fit. They are rounded to bytes before the coefficients are solved for."""
    y = problem.outputs(rows)
    room = learner.options["bytes"] - MEMBER - 8 * y.shape[1]
    column = learner.options["column_bytes"] + 18 + SCALE
    problem = _narrowed(problem, rows, learner.view, room // 4 // column)
    columns, x = tuple(problem.views[learner.view]), problem.x(rows, learner.view)
    scaling = standardise_compressed(x, _CLIP_MARGIN)
    x = scaling.apply(x)
    count = min((room - column * len(columns)) // (len(columns) + 4 * y.shape[1]), _MOST_CENTRES)
    origin, sd = column_scales(x)
    # A wide kernel lets a few centres cover all the rows.
    kernel = Kernel("exponential", origin, np.full(len(sd), 3 * typical_length(sd)))
    centres = to_bytes(_cluster_means(kernel.scaled(x), max(count, 1), problem.seed))
    inducing = Inducing.at(kernel, fit_trend("constant", x), centres.astype(np.float64))
    model = inducing.solve(inducing.moments(x, y, problem.weights(rows)), 0.1)
    model = model.but(centres=centres, coefficients=model.coefficients.astype(np.float32))
    return Member(name=learner.name, columns=columns, scaling=scaling, model=model)


def _cluster_means(z: Floats, count: int, seed: int) -> Floats:
    """A few rounds of k-means. A cluster that empties is dropped."""
    z = z[sample_rows(len(z), _RANKING_ROWS, seed)]
    centres = z[:count]
    for _ in range(3):
        nearest = np.unique(squared_distances(z, centres).argmin(axis=1), return_inverse=True)[1]
        centres = np.column_stack([np.bincount(nearest, column) for column in z.T]) / np.bincount(nearest)[:, None]
    return centres


ALGORITHMS.update(
    small_forest=partial(_trees, _forest),
    small_boosting=partial(_trees, _boosting),
    curve_and_small_forest=_curve_and_forest,
    small_ridge=_ridge,
    small_kernel=_kernel,
)
