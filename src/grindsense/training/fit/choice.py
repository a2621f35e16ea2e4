"""The outcome of a search on one set of training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.frontends.rows import LIFE, RECENT, SINCE_START
from grindsense.learners.learner import Learner
from grindsense.learners.problem import Problem
from grindsense.learners.sensorless import WearCurve
from grindsense.model.head import Blend, Head, Member
from grindsense.model.past import LONGEST_VIEW, windows_since_start
from grindsense.runtime.decoder import Decoder
from grindsense.tasks.preset import Preset
from grindsense.training.fit.calibration import class_blend, number_blend, smoothed
from grindsense.training.fit.decoder import fit_decoder
from grindsense.training.fit.lives import with_lives

CURVE = WearCurve()


@dataclass(frozen=True, eq=False)
class Choice:
    """The `learners` that made the head's members, and the held-out error of each that was tried."""

    head: Head
    learners: tuple[Learner, ...]
    leaderboard: dict[str, float]

    def refitted(self, problem: Problem, available: Bools) -> Head:
        """The leading blend, with its members fitted anew on other rows or columns."""
        blend = self.head.blends[0]
        kept = [(one, weight) for one, weight in zip(self.learners, blend.weights, strict=True) if weight]
        members = tuple(learner.fit_available(problem, available) for learner, _ in kept)
        return self.head.but(members=members, blends=(blend.but(weights=[weight for _, weight in kept]),))


Search = Callable[[Problem, Preset, Sequence[Bools], Ints], list[Choice]]
"""A choice for each set of training rows, given each row's fold."""


@dataclass(frozen=True, eq=False)
class Plan:
    """The learners and weights of a blend, before they are fitted. `estimates` are the leading blend's, held out."""

    learners: tuple[Learner, ...]
    blends: tuple[Blend, ...]
    leaderboard: dict[str, float]
    estimates: Floats | None = None
    decoder: Decoder | None = None

    def carried_out(self, problem: Problem, available: Bools, members: Sequence[Member]) -> Choice:
        head = Head(
            target=problem.target,
            unit=problem.unit,
            when=problem.when,
            classes=problem.classes,
            smooth=problem.smooth,
            decoder=self.decoder,
            members=tuple(members),
            blends=self.blends,
        )
        if problem.is_wear and not (problem.y[available] < 0).any():
            head = head.but(floor=0)
        if has_curve(problem, available) and self.estimates is not None:
            head = head.but(curve=CURVE.fit_available(problem, available))
            head = with_lives(head, problem, available, self.estimates)
        return Choice(head, self.learners, self.leaderboard)


def has_curve(problem: Problem, available: Bools) -> bool:
    return CURVE.can_run(problem) and len(CURVE.training_rows(problem, available)) > 1


def plan_blends(problem: Problem, learners: Sequence[Learner], held_out: Sequence[Floats]) -> Plan:
    """Weigh the learners by their held-out scores [rows, outputs], which are NaN where there is none.

    There is a blend for each amount that may be known of the past, so that a row whose past is unknown is estimated
    by learners that never relied on one, with the interval that they need.
    """
    blends: list[Blend] = []
    leading, decoder, leaderboard = None, None, {}
    needs = [learner.needs(problem) for learner in learners]
    reads_recording = problem.context.clock is None and any(needs)
    for level in sorted({*needs, SINCE_START} if reads_recording else set(needs), reverse=True):
        possible = problem.judged & (problem.rows.known >= level)
        if reads_recording and level == RECENT:
            # Earlier windows still have the recording's start in their past, which those in use would not.
            possible &= windows_since_start(problem.rows) >= LONGEST_VIEW
            if possible.sum() < LONGEST_VIEW:
                continue
        counts = [np.isfinite(tried[possible, 0]).sum() for tried in held_out]
        fit = [at for at, count in enumerate(counts) if needs[at] <= level and count >= max(max(counts) / 2, 1)]
        fit = [at for at in fit if not learners[at].is_fallback or needs[at] == level] or fit
        judged = possible & np.isfinite(sum(held_out[at][:, 0] for at in fit))
        if not fit or not judged.any():
            continue
        scores, trust = [held_out[at] for at in fit], np.array([learners[at].trust for at in fit])
        if problem.classes:
            blend, estimates = class_blend(problem, scores, trust, judged), None
            if problem.time_scale:
                blended = np.tensordot(blend.weights, scores, 1)
                decoder = fit_decoder(problem, blended, judged, problem.time_scale.lag)
        else:
            clock = next((place for place, at in enumerate(fit) if learners[at].view == "clock"), None)
            blend, estimates = number_blend(problem, scores, trust, judged, clock, tracks=level == LIFE)
        if not blends:
            leading = estimates
            leaderboard = {learners[at].name: error_of(problem, held_out[at], judged) for at in fit}
        weights = np.zeros(len(learners))
        weights[fit] = blend.weights
        blends.append(blend.but(needs=level, weights=tuple(weights)))
    if not blends:
        raise GrindsenseError(f'there are too few labelled examples of "{problem.target}" to learn from. Add some.')
    used = np.flatnonzero(np.any([blend.weights for blend in blends], axis=0)).tolist()
    narrowed = tuple(blend.but(weights=[blend.weights[at] for at in used]) for blend in blends)
    return Plan(tuple(learners[at] for at in used), narrowed, leaderboard, leading, decoder)


def error_of(problem: Problem, scores: Floats, judged: Bools) -> float:
    """The share of wrong labels, the MAE for force, and the RMSE for wear."""
    return mean_error(problem, misses_of(problem, scores, judged))


def misses_of(problem: Problem, scores: Floats, judged: Bools) -> Floats:
    """How far off each judged row is. A wrong label is off by one."""
    y = problem.y[judged]
    misses = smoothed(problem, scores)[judged].argmax(axis=1) != y if problem.classes else scores[judged, 0] - y
    return np.asarray(np.abs(misses), float)


def mean_error(problem: Problem, misses: Floats) -> float:
    return float(misses.mean() if problem.classes or problem.loss == "absolute" else np.sqrt(np.mean(misses**2)))
