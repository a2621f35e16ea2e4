"""How each algorithm turns a problem's rows into a member. A new learner is a function here and a line in a preset."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.models.random_kernels import fit_random_kernels
from grindsense.models.ridge import fit_ridge
from grindsense.models.trees.boosting import fit_boosting
from grindsense.models.trees.forests import fit_extra_trees
from grindsense.models.wear_curve import fit_curve
from grindsense.monitor.head import Member
from grindsense.recipe.preset import Learner
from grindsense.runtime.linear import Linear
from grindsense.runtime.trees import Trees
from grindsense.selection.scale import standardise_compressed
from grindsense.study import published
from grindsense.study.problem import Problem

Algorithm = Callable[[Problem, Ints, Learner], Member]
_CLIP_MARGIN = 0.25
_MOST_SVM_ROWS = 3000
_FEW_WINDOWS = 1000


def fit_member(problem: Problem, learner: Learner, available: Bools) -> Member:
    return ALGORITHMS[learner.algorithm](problem, problem.training_rows(learner, available), learner)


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


def offset(problem: Problem, rows: Ints, learner: Learner) -> Member:
    middle = np.median if problem.loss == "absolute" else np.mean
    return Member(name=learner.name, model=Linear(weights=np.zeros((0, 1)), bias=middle(problem.outputs(rows), axis=0)))


def curve(problem: Problem, rows: Ints, learner: Learner) -> Member:
    fitted = fit_curve(problem.x(rows, "clock"), problem.y[rows])
    return Member(name=learner.name, columns=tuple(problem.views["clock"]), model=fitted)


def curve_and_trees(problem: Problem, rows: Ints, learner: Learner) -> Member:
    """The wear curve, and trees that learn from the sensors how a tool departs from it."""
    base = curve(problem, rows, learner)
    departure = problem.outputs(rows) - base.model.predict(problem.x(rows, "clock"))
    return _trees(fit_extra_trees, problem, rows, learner, departure).but(base=base)


def _on_standardised(fit: Callable[..., Any]) -> Algorithm:
    """Clipping to the training range keeps a smooth model from extrapolating wildly on a new tool."""

    def algorithm(problem: Problem, rows: Ints, learner: Learner) -> Member:
        x = problem.x(rows, learner.view)
        scaling = standardise_compressed(x, _CLIP_MARGIN)
        model = fit(scaling.apply(x), problem, rows, weights=problem.weights(rows), **learner.options)
        return Member(name=learner.name, columns=tuple(problem.views[learner.view]), scaling=scaling, model=model)

    return algorithm


@_on_standardised
def ridge(x: Floats, problem: Problem, rows: Ints, **options: Any) -> Any:
    return fit_ridge(x, problem.outputs(rows), groups=_groups(problem, rows), **options)


@_on_standardised
def svm(x: Floats, problem: Problem, rows: Ints, **options: Any) -> Any:
    from grindsense.models.svm import fit_svc

    labels = problem.y[rows].astype(int)
    return fit_svc(x, labels, len(problem.classes), most_rows=_MOST_SVM_ROWS, seed=problem.seed, **options)


def random_kernels(problem: Problem, rows: Ints, learner: Learner) -> Member:
    assert problem.rows.windows is not None
    # The convolutions do not depend on where a window starts, so copies add only cost unless windows are few.
    if problem.own[rows].sum() >= _FEW_WINDOWS:
        rows = rows[problem.own[rows] | (problem.group[rows] < 0)]
    convolutions, linear = fit_random_kernels(
        problem.rows.windows[np.ix_(rows, np.array(problem.channels))],
        problem.outputs(rows),
        weights=problem.weights(rows),
        groups=problem.group[rows],
        seed=problem.seed,
        **learner.options,
    )
    return Member(name=learner.name, channels=problem.channels, convolutions=convolutions, model=linear)


def _groups(problem: Problem, rows: Ints) -> Ints | None:
    """The groups by which to choose a penalty. With only a few, one odd group would drive it up."""
    groups = np.unique(problem.group[rows], return_inverse=True)[1]
    return groups if groups.max() >= max(4, 2 * len(problem.classes) - 1) else None


ALGORITHMS: dict[str, Algorithm] = {
    "extra_trees": extra_trees,
    "boosting": boosting,
    "offset": offset,
    "curve": curve,
    "curve_and_trees": curve_and_trees,
    "ridge": ridge,
    "svm": svm,
    "random_kernels": random_kernels,
    "gaussian_process": published.gaussian_process,
    "regressor": published.regressor,
    "belt_cnn": published.belt_cnn,
    "feature_net": published.feature_net,
}
