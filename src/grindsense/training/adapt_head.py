"""Adapting one head, as far as held-out halves of the new recordings bear it out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from grindsense.core.arrays import Bools, Floats
from grindsense.learners.convolutions import RandomKernels
from grindsense.learners.networks import fine_tuned
from grindsense.learners.problem import Problem
from grindsense.learners.sensorless import Offset
from grindsense.learners.smooth import Svm
from grindsense.learners.trees import ExtraTrees
from grindsense.learners.views import needs_of
from grindsense.model.context import AGE_COLUMN
from grindsense.model.head import Head, Member
from grindsense.parallel.threads import each
from grindsense.runtime.net import Net
from grindsense.training.evaluate.metrics import Adaptation
from grindsense.training.fit.budget import fallback_members, replacement
from grindsense.training.fit.calibration import LOSSES, covering
from grindsense.training.fit.choice import error_of

_POOLED = (ExtraTrees(features=0.1, label="adapted extra trees", replays=True), Svm(label="adapted svm", replays=True))
_NEW_ONLY = RandomKernels(label="adapted random kernels")
_CORRECTIONS = (Offset(), ExtraTrees(leaf=3, label="correction"))
_SHARES = (0.75, 0.5, 0.25)
_FORGETTING, _SHARE_OF_BAND = 0.05, 0.25
_FEWEST_TO_CALIBRATE = 30

Fitter = Callable[[Bools], Member]


@dataclass(frozen=True, eq=False)
class _Plan:
    """Ways to make new members, and `mixes` to try, the boldest first: the old blend's weight, then each member's.

    With `rescales`, the members' class scores are first spread as widely as the old blend's. A mix must also keep
    the replayed rows in `kept` right.
    """

    fitters: Sequence[Fitter]
    mixes: Sequence[Floats]
    kept: Bools
    rescales: bool = False


class _Loss(NamedTuple):
    """The error as it is reported, and a smooth loss that breaks its ties."""

    error: float
    smooth: float


def adapt_head(problem: Problem, head: Head, early: Bools, late: Bools) -> tuple[Head, Adaptation | None]:
    """The new head, and the errors before and after on the halves. The problem's old rows have the group -1."""
    new = (problem.group >= 0) & np.isfinite(problem.y)
    early, late, was = early & new, late & new, head
    # The model's replay sample takes in a new class even if the head stays as it is.
    head = head.but(classes=problem.classes)
    if not new.any():
        return head, None
    number = next((at for at, one in enumerate(head.blends) if (problem.rows.known[new] >= one.needs).all()), -1)
    old = np.full((len(new), len(head.classes) or 1), np.nan)
    old[new] = head.scores(head.blends[number], problem.rows[new])
    if not (early.any() and late.any()):
        before = _loss(problem, old, new).error
        return head, Adaptation(before, before, changed=False, tested=False)
    plan = _plan(problem, head, new, old)
    old[plan.kept] = head.scores(head.blends[number], problem.rows[plan.kept])

    judged = early | late
    best = _best_mix(problem, plan, old, _held_out_scores(problem, plan, old, early, late), judged)
    before = _loss(problem, old, judged).error
    if best is None:
        return head, Adaptation(before, before, changed=False)
    mix, scores = best
    added = [(fitter(new), weight) for fitter, weight in zip(plan.fitters, mix[1:], strict=True) if weight]
    if plan.rescales:
        added = [(one, weight * _same_spread(old[new], one.predict(problem.rows[new]))) for one, weight in added]
    head = _recalibrated(
        _extended(problem, head, number, mix[0], added), number if mix[0] else 0, scores[judged, 0], problem.y[judged]
    )
    head = _with_new_range(problem, head, new)
    found = Adaptation(before, _loss(problem, scores, judged).error, changed=True)
    return head, _with_remembered(found, problem, was.but(classes=problem.classes), head)


def _with_new_range(problem: Problem, head: Head, new: Bools) -> Head:
    """A wear head has now seen these ages, and perhaps a wear under its floor."""
    if head.curve:
        head = head.but(
            oldest=float(np.fmax.reduce(problem.rows[new].columns([AGE_COLUMN])[:, 0], initial=head.oldest))
        )
    return head.but(floor=-np.inf) if (problem.y[new] < head.floor).any() else head


def _with_remembered(found: Adaptation, problem: Problem, old: Head, new: Head) -> Adaptation:
    """The old model was fitted to the replayed rows, so any change shows there. Only a large one is forgetting."""
    replayed = (problem.group < 0) & np.isfinite(problem.y) & (problem.rows.known >= old.blends[0].needs)
    if not replayed.any() or (_lacks_windows(problem, replayed, (*old.members, *new.members))):
        return found
    rows, scores = problem.rows[replayed], np.full((2, len(replayed), len(old.classes) or 1), np.nan)
    for head, tried in zip((old, new), scores, strict=True):
        tried[replayed] = head.scores(head.blends[0], rows)
    before, after = (_loss(problem, tried, replayed).error for tried in scores)
    allowed = _FORGETTING
    if not old.classes:
        allowed = _SHARE_OF_BAND * float(old.half_width(old.blends[0], rows, scores[0, replayed, 0]).mean())
    return replace(found, remembered_before=before, remembered_after=after, forgot=after > before + allowed)


def _lacks_windows(problem: Problem, replayed: Bools, members: Sequence[Member]) -> bool:
    """Whether a member reads raw windows, which the replay sample did not keep."""
    windows = problem.rows.windows
    return any(member.channels for member in members) and (windows is None or not windows[replayed].any())


def _held_out_scores(problem: Problem, plan: _Plan, old: Floats, early: Bools, late: Bools) -> Floats:
    """[fitters, rows, outputs]: each half is scored by a member that was fitted on the other."""
    tried = np.zeros((len(plan.fitters), *old.shape))
    splits = [(early, late | plan.kept), (late, early | plan.kept)]
    jobs = [(at, training, test) for at in range(len(plan.fitters)) for training, test in splits]
    members = each(lambda job: plan.fitters[job[0]](job[1]), jobs, "Adapting")
    for (at, _, test), member in zip(jobs, members, strict=True):
        tried[at, test] = member.predict(problem.rows[test])
    if plan.rescales:
        for scores in tried:
            scores *= _same_spread(old[early | late], scores[early | late])
    return tried


def _best_mix(problem: Problem, plan: _Plan, old: Floats, tried: Floats, judged: Bools) -> tuple[Floats, Floats] | None:
    """A mix and its scores, if any is no worse than the old blend and does not forget."""

    def forgets(scores: Floats) -> bool:
        return _loss(problem, scores, plan.kept).error > _loss(problem, old, plan.kept).error + _FORGETTING

    mixed = ((mix, mix[0] * old + np.tensordot(mix[1:], tried, 1)) for mix in plan.mixes)
    sound = [
        (mix, scores)
        for mix, scores in mixed
        if _loss(problem, scores, judged) <= _loss(problem, old, judged) and not (plan.kept.any() and forgets(scores))
    ]
    # A few windows of each class cannot rank the mixes, only rule some out. A few numbers can.
    if problem.classes:
        return next(iter(sound), None)
    return min(sound, key=lambda outcome: _loss(problem, outcome[1], judged), default=None)


def _loss(problem: Problem, scores: Floats, rows: Bools) -> _Loss:
    smooth = LOSSES[problem.loss](scores[rows], problem.y[rows])
    return _Loss(error_of(replace(problem, smooth=1), scores, rows), float(smooth.mean()))


def _plan(problem: Problem, head: Head, new: Bools, old: Floats) -> _Plan:
    nothing = np.zeros(len(new), bool)
    if problem.budget is not None:
        narrowed, learner = replacement(problem, head)
        return _Plan([partial(learner.fit_available, narrowed)], [np.array([0.0, 1.0])], nothing, bool(head.classes))
    if not head.classes:
        residual = replace(problem, y=problem.y - old[:, 0])
        mixes = [np.r_[1, share * step] for step in np.eye(len(_CORRECTIONS)) for share in (1, 0.5)]
        return _Plan([partial(learner.fit_available, residual) for learner in _CORRECTIONS], mixes, nothing)
    replayed, present = problem.group < 0, np.unique(problem.y[new])
    if isinstance(head.members[-1].model, Net):
        mixes = [np.array([1 - share, share]) for share in (1, *_SHARES)]
        lacking = replayed & ~np.isin(problem.y, present)
        return _Plan([partial(fine_tuned, problem, head.members[-1])], mixes, lacking)
    # The pooled learners fit the replayed rows by heart, so those rows cannot show them forgetting. They count less
    # instead, the more classes the new recordings lack.
    seen = len(present) / len(problem.classes)
    learners = (*_POOLED, _NEW_ONLY) if seen == 1 and _NEW_ONLY.can_run(problem) else _POOLED
    shares = np.array(_SHARES) * (seen if np.isin(present, problem.y[replayed]).all() else 1)
    mixes = [np.r_[1 - share, np.full(len(learners), share / len(learners))] for share in shares]
    return _Plan([partial(learner.fit_available, problem) for learner in learners], mixes, nothing, rescales=True)


def _same_spread(old: Floats, scores: Floats) -> float:
    return float(old.std(axis=1).mean() / max(scores.std(axis=1).mean(), 1e-9))


def _extended(problem: Problem, head: Head, number: int, kept: float, added: list[tuple[Member, float]]) -> Head:
    """The added members read no past, so every blend takes them. With nothing `kept`, they replace the old ones."""
    members, weights = [member for member, _ in added], [weight for _, weight in added]
    if kept:
        blends = [blend.but(weights=(*np.multiply(kept, blend.weights), *weights)) for blend in head.blends]
        return head.but(members=(*head.members, *members), blends=blends)
    spared = fallback_members(problem, head)
    needs = needs_of([name for member in members for name in member.columns], problem.context)
    blends = [head.blends[number].but(weights=(*weights, *[0] * len(spared)), needs=needs)]
    if spared:
        last = head.blends[-1]
        blends.append(last.but(weights=(*[0] * len(members), *(last.weights[at] for at in spared))))
    return head.but(members=(*members, *(head.members[at] for at in spared)), blends=blends)


def _recalibrated(head: Head, number: int, estimates: Floats, truth: Floats) -> Head:
    """A band widens where the new recordings show that it must. They are too alike to narrow it on."""
    blend, blends = head.blends[number], list(head.blends)
    if blend.band is None or blend.by_spread or len(truth) < _FEWEST_TO_CALIBRATE or not blend.band.half_widths.all():
        return head
    factor = max(covering(np.abs(estimates - truth) / blend.band.half_width(estimates), len(truth)), 1)
    blends[number] = blend.but(band=blend.band.but(half_widths=blend.band.half_widths * factor))
    return head.but(blends=blends)
