"""Forests and boosted trees."""

from collections.abc import Callable
from typing import Any

from grindsense.core.arrays import Floats, Ints
from grindsense.learners.problem import Problem
from grindsense.learners.sensorless import curve
from grindsense.model.head import Member
from grindsense.models.trees.boosting import fit_boosting
from grindsense.models.trees.forests import fit_extra_trees
from grindsense.recipe.preset import Learner
from grindsense.runtime.trees import Trees


def tree_member(name: str, columns: list[str], trees: Trees) -> Member:
    """A member that reads only the columns that its trees split on."""
    used = trees.used()
    return Member(name=name, columns=tuple(columns[at] for at in used), model=trees.narrowed(used))


def _trees(
    fit: Callable[..., tuple[Trees, Floats]], problem: Problem, rows: Ints, learner: Learner, y: Floats, **defaults: Any
) -> Member:
    options = defaults | learner.options
    trees, _ = fit(problem.x(rows, learner.view), y, weights=problem.weights(rows), seed=problem.seed, **options)
    return tree_member(learner.name, problem.views[learner.view], trees)


def extra_trees(problem: Problem, rows: Ints, learner: Learner) -> Member:
    return _trees(fit_extra_trees, problem, rows, learner, problem.outputs(rows))


def boosting(problem: Problem, rows: Ints, learner: Learner) -> Member:
    loss = "softmax" if problem.classes else problem.loss
    return _trees(fit_boosting, problem, rows, learner, problem.outputs(rows), loss=loss)


def curve_and_trees(problem: Problem, rows: Ints, learner: Learner) -> Member:
    """The wear curve, and trees that learn from the sensors how a tool departs from it."""
    base = curve(problem, rows, learner)
    departure = problem.outputs(rows) - base.model.predict(problem.x(rows, "clock"))
    return _trees(fit_extra_trees, problem, rows, learner, departure).but(base=base)
