"""Adapting one head, as far as held-out halves of the new recordings bear it out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from grindsense.core.arrays import Bools, Floats
from grindsense.core.parallel import each
from grindsense.monitor.head import Head, Member
from grindsense.recipe.preset import Learner
from grindsense.runtime.net import Net
from grindsense.study.algorithms import fit_member
from grindsense.study.blend import LOSSES
from grindsense.study.calibrate import covering
from grindsense.study.choice import error_of
from grindsense.study.problem import Problem
from grindsense.study.published import fine_tuned

_POOLED = (Learner("extra_trees", options={"features": 0.1}, borrows=True), Learner("svm", borrows=True))
_OWN = Learner("random_kernels", "windows")
_CORRECTIONS = (Learner("offset", label="offset"), Learner("extra_trees", options={"leaf": 3}, label="correction"))
_SHARES = (0.75, 0.5, 0.25)
_FEWEST_TO_CALIBRATE = 30

Fitter = Callable[[Bools], Member]


def adapt_head(problem: Problem, head: Head, early: Bools, late: Bools) -> tuple[Head, dict[str, Any] | None]:
    """The new head, and the errors before and after on the halves. The problem's old rows have the group -1."""
    new = (problem.group >= 0) & np.isfinite(problem.y)
    head = head.but(classes=problem.classes)
    number = next((at for at, own in enumerate(head.blends) if (problem.rows.known[new] >= own.needs).all()), -1)
    old = np.full((len(new), len(head.classes) or 1), np.nan)
    old[new] = head.scores(head.blends[number], problem.rows[new])
    splits = [(training & new, test & new) for training, test in ((early, late), (late, early))]
    splits = [(training, test) for training, test in splits if training.any() and test.any()]
    if not splits:
        return head, None

    is_net = isinstance(head.members[0].model, Net)
    if is_net:
        fitters: list[Fitter] = [partial(fine_tuned, problem, head.members[0])]
    else:
        fitters = _class_fitters(problem, new) if head.classes else _number_fitters(problem, old)
    judged = np.any([test for _, test in splits], axis=0)
    tried = np.zeros((len(fitters), *old.shape))
    jobs = [(at, split) for at in range(len(fitters)) for split in splits]
    for (at, (_, test)), member in zip(
        jobs, each(lambda job: fitters[job[0]](job[1][0]), jobs, "Adapting"), strict=True
    ):
        tried[at, test] = member.predict(problem.rows[test])
    if head.classes and not is_net:
        tried *= np.array([_as_sharp(old[judged], own[judged]) for own in tried])[:, None, None]
    unsmoothed = replace(problem, smooth=1)

    def loss(scores: Floats) -> tuple[float, float]:
        own = LOSSES["brier" if head.classes else problem.loss](scores[judged], problem.y[judged])
        return error_of(unsmoothed, scores, judged), float(own.mean())

    def mixed(weights: Floats) -> Floats:
        scores: Floats = weights[0] * old + np.tensordot(weights[1:], tried, 1)
        return scores

    before = loss(old)
    if head.classes:
        options = [np.array([0.0, 1.0])] if is_net else _class_mixes(problem, new, len(fitters))
        weights = next((own for own in options if loss(mixed(own)) <= before), None)
    else:
        options = [np.r_[1, share * step] for step in np.eye(len(fitters)) for share in (1, 0.5)]
        weights = min(
            (own for own in options if loss(mixed(own)) < before), key=lambda own: loss(mixed(own)), default=None
        )
    evidence = {"before": before[0], "after": before[0], "examples": int(judged.sum()), "changed": weights is not None}
    if weights is None:
        return head, evidence
    added = {at: fitters[at](new) for at in np.flatnonzero(weights[1:]).tolist()}
    factors = np.ones(len(fitters))
    if head.classes and not is_net:
        factors = np.array([_as_sharp(old[new], member.predict(problem.rows[new])) for member in added.values()])
    head = _extended(
        head, number, weights[0], [(member, weights[1 + at] * factors[at]) for at, member in added.items()]
    )
    misses = np.abs(mixed(weights)[judged, 0] - problem.y[judged])
    return _recalibrated(head, number, mixed(weights)[judged, 0], misses), evidence | {"after": loss(mixed(weights))[0]}


def _as_sharp(old: Floats, scores: Floats) -> float:
    """The factor that spreads the class scores as widely as the old blend's."""
    return float(old.std(axis=1).mean() / max(scores.std(axis=1).mean(), 1e-9))


def _class_fitters(problem: Problem, new: Bools) -> list[Fitter]:
    """Learners see the remembered rows too, which keeps the classes that the new recordings lack."""
    complete = len(np.unique(problem.y[new])) == len(problem.classes)
    learners = [*_POOLED, *[_OWN] * (complete and problem.can_run(_OWN))]
    return [
        partial(fit_member, problem, replace(own, label=f"adapted {own.name}".removesuffix(", pre-trained")))
        for own in learners
    ]


def _class_mixes(problem: Problem, new: Bools, members: int) -> list[Floats]:
    """The boldest first. The new members count less if the new recordings lack classes."""
    seen = len(np.unique(problem.y[new])) / len(problem.classes)
    has_new_class = not set(np.unique(problem.y[new])) <= set(problem.y[problem.group < 0])
    shares = np.array(_SHARES) * (1 if has_new_class else seen)
    return [np.r_[1 - share, np.full(members, share / members)] for share in shares]


def _number_fitters(problem: Problem, old: Floats) -> list[Fitter]:
    residual = replace(problem, y=problem.y - old[:, 0])
    return [partial(fit_member, residual, learner) for learner in _CORRECTIONS]


def _extended(head: Head, number: int, kept: float, added: list[tuple[Member, float]]) -> Head:
    members, weights = [member for member, _ in added], [weight for _, weight in added]
    if not kept:
        return head.but(members=members, blends=(head.blends[number].but(weights=weights),))
    blends = [own.but(weights=(*own.weights, *[0.0] * len(added))) for own in head.blends]
    blends[number] = blends[number].but(weights=(*(kept * own for own in head.blends[number].weights), *weights))
    return head.but(members=(*head.members, *members), blends=blends)


def _recalibrated(head: Head, number: int, estimates: Floats, misses: Floats) -> Head:
    """A band widens where the new recordings show that it must. They are too alike to narrow it on."""
    blend, blends = head.blends[number], list(head.blends)
    if blend.band is None or blend.by_spread or len(misses) < _FEWEST_TO_CALIBRATE or not blend.band.half_widths.all():
        return head
    factor = max(covering(misses / blend.band.half_width(estimates), len(misses)), 1)
    blends[number] = blend.but(band=blend.band.but(half_widths=blend.band.half_widths * factor))
    return head.but(blends=blends)
