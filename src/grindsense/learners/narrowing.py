"""Choosing the few and cheap columns that a learner on a microcontroller can afford."""

from dataclasses import replace
from functools import cache

import numpy as np

from grindsense.algorithms.trees.forests import fit_extra_trees
from grindsense.core.arrays import Floats, Ints
from grindsense.embedded.layout import part_of
from grindsense.features.history import split_view
from grindsense.learners.problem import Problem
from grindsense.learners.smooth import standardised
from grindsense.runtime.rows import sample_rows

RANKING_ROWS = 3000
_MOST_SMOOTH_COLUMNS = 160
_LEAST_VARIATION = 1e-3
_WORTH = {"order": 0.8, "spectrum": 0.6, "wavelets": 0.6}
"""What a column's merit counts for, where it takes a sort or a transform."""


def resolved(problem: Problem, rows: Ints, view: str) -> Problem:
    """Without the features that vary too little for single precision, such as the length of a stroke that repeats.

    A feature is rounded relative to its own size, or to its channel's spread if that is less, as offsets are removed.
    """
    some = problem.rows[rows[:: len(rows) // RANKING_ROWS + 1]]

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


def worth_of(columns: list[str]) -> Floats:
    return np.array([_WORTH.get(part_of(split_view(name)[0]) or "", 1) for name in columns])


def important(x: Floats, y: Floats, worth: Floats, count: int, seed: int) -> Ints:
    """Near-copies share their importance, so the field is narrowed in steps."""
    rows, kept = np.sort(sample_rows(len(x), RANKING_ROWS, seed)), np.arange(x.shape[1])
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


def narrowed(problem: Problem, rows: Ints, view: str, count: int) -> Problem:
    """The problem with the `count` columns of the view that serve a smooth model best."""
    problem, some = resolved(problem, rows, view), rows[np.sort(sample_rows(len(rows), RANKING_ROWS, problem.seed))]
    (_, z), names = standardised(problem, some, view), problem.views[view]
    kept = _complementary(z, problem.outputs(some), worth_of(names), int(np.clip(count, 1, _MOST_SMOOTH_COLUMNS)))
    return replace(problem, views=problem.views | {view: [names[at] for at in kept]})
