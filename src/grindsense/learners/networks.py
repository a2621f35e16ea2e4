"""The belt and activity papers' networks."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from grindsense.core.arrays import Bools, Ints
from grindsense.learners.problem import Problem
from grindsense.model.head import Member
from grindsense.models.nets import Curves, fit_activity_net, fit_belt_cnn
from grindsense.recipe.preset import Learner
from grindsense.runtime.net import Net
from grindsense.selection.scale import quantile_range

_TUNING_EPOCHS = 15


def belt_cnn(problem: Problem, rows: Ints, learner: Learner) -> Member:
    return _network(fit_belt_cnn, problem, rows, learner, lambda _: {"channels": problem.channels})


def feature_net(problem: Problem, rows: Ints, learner: Learner) -> Member:
    def reads(first: Ints) -> dict[str, Any]:
        return {"columns": tuple(problem.views["plain"]), "scaling": quantile_range(problem.x(first, "plain"))}

    return _network(partial(fit_activity_net, **learner.options), problem, rows, learner, reads)


def _network(
    fit: Callable[..., tuple[Net, Curves]],
    problem: Problem,
    rows: Ints,
    learner: Learner,
    reads: Callable[[Ints], dict[str, Any]],
) -> Member:
    """Train on the pre-training rows, if there are any, and fine-tune on the rest.

    The learning curves go into the problem's cache, by the training rows. They follow the other judged rows too.
    """
    options = {"seed": problem.seed} | ({"epochs": problem.epochs} if problem.epochs else {})

    def train(own: Ints, scaled_on: Ints, start: Net | None, watched: Ints) -> tuple[Member, Curves]:
        reading = reads(scaled_on)
        inputs = Member.model_construct(name=learner.name, **reading).inputs
        x, labels = inputs(problem.rows[own]), problem.y[own].astype(int)
        watch = (inputs(problem.rows[watched]), problem.y[watched].astype(int)) if len(watched) else None
        net, curves = fit(x, labels, len(problem.classes), start=start, watch=watch, **options)
        return Member(name=learner.name, model=net, **reading), curves

    borrowed, own = rows[problem.group[rows] < 0], rows[problem.group[rows] >= 0]
    start, key = None, ("pre-trained", problem.seed, *learner.options.items())
    if len(borrowed):
        if key not in problem.cache:
            problem.cache[key] = train(borrowed, borrowed, None, rows[:0])[0].model
        start = problem.cache[key]
    watched = np.setdiff1d(np.flatnonzero(problem.judged), own)
    member, curves = train(own, rows, start, watched[:: len(watched) // 500 + 1])
    problem.cache["curves", own.tobytes()] = curves
    return member


def fine_tuned(problem: Problem, member: Member, available: Bools) -> Member:
    """Every layer moves. The new rows are repeated to weigh as much as the remembered ones, which are replayed."""
    assert isinstance(member.model, Net)
    new, old = np.flatnonzero(available), np.flatnonzero((problem.group < 0) & np.isfinite(problem.y))
    lacking = old[~np.isin(problem.y[old], problem.y[new])]
    # Every class ends up with about twice its remembered rows, so that the lacking ones do not fade.
    rows = np.r_[np.tile(new, max((len(old) - len(lacking)) // len(new), 1)), old, lacking]
    fit = fit_belt_cnn if member.channels else fit_activity_net
    x, labels = member.inputs(problem.rows[rows]), problem.y[rows].astype(int)
    epochs = min(problem.epochs or _TUNING_EPOCHS, _TUNING_EPOCHS)
    return member.but(
        model=fit(x, labels, len(problem.classes), start=member.model, seed=problem.seed, epochs=epochs)[0]
    )
