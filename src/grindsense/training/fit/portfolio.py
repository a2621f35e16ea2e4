"""`auto`: every learner is tried on held-out groups, and the useful ones are blended."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.learners.learner import Learner
from grindsense.learners.problem import Problem
from grindsense.learners.views import FROM_THE_START
from grindsense.model.head import Member
from grindsense.parallel.threads import each
from grindsense.tasks.preset import Preset
from grindsense.training.fit.choice import Choice, plan_blends
from grindsense.training.fit.folds import inner_splits, learnable


def learners_of(problem: Problem, preset: Preset) -> list[Learner]:
    """With pre-training data, each learner is tried with and without it."""
    learners = [learner for learner in preset.learners if learner.can_run(problem)]
    return learners + [replace(learner, pretrained=True) for learner in learners if (problem.group < 0).any()]


def search_portfolio(problem: Problem, preset: Preset, trainings: Sequence[Bools], fold: Ints) -> list[Choice]:
    """A choice for each set of training rows, made from those rows alone.

    The sets share their inner fits: the fit without folds i and j serves the choices for both.
    """
    learners = learners_of(problem, preset)
    splits = [inner_splits(problem, available, fold) for available in trainings]
    masks = {_key(training): training for inner in splits for training, _ in inner}
    tested = {key: np.zeros(len(fold), bool) for key in masks}
    for training, test in (split for inner in splits for split in inner):
        tested[_key(training)] |= test & problem.original
    whole = {_key(available) for available in trainings}
    jobs = [(number, key) for key in masks for number in range(len(learners))]
    work = [(learners[number], masks[key], tested[key], key in whole) for number, key in jobs]
    tried = dict(zip(jobs, each(partial(_try, problem), work, f"Trying learners for {problem.target}"), strict=True))

    plans = []
    for inner, available in zip(splits, trainings, strict=True):
        # Within one group, measuring from the start only shifts every row alike, and nothing can show its harm.
        is_alone = len(np.unique(problem.group[available & problem.judged])) == 1
        held_out = [np.full((len(fold), len(problem.classes) or 1), np.nan) for _ in learners]
        for training, test in inner:
            key, wanted = _key(training), test & problem.original & learnable(problem, training | (problem.group < 0))
            for number, scores in enumerate(held_out):
                if not (is_alone and learners[number].view in FROM_THE_START):
                    scores[wanted] = tried[number, key][1][wanted[tested[key]]]
        plans.append(plan_blends(problem, learners, held_out))

    members = {job: member for job, (member, _) in tried.items() if member}
    needed = {
        (learners.index(learner), _key(available)): (learner, available)
        for plan, available in zip(plans, trainings, strict=True)
        for learner in plan.learners
    }
    missing = [job for job in needed if job not in members]
    fit, todo = partial(_fit, problem), [needed[job] for job in missing]
    # One of a blend's learners mostly takes longer than the rest, so a lone blend's each get all the cores in turn.
    members |= zip(missing, each(fit, todo, "Fitting") if len(trainings) > 1 else map(fit, todo), strict=True)
    return [
        plan.carried_out(problem, available, [members[learners.index(one), _key(available)] for one in plan.learners])
        for plan, available in zip(plans, trainings, strict=True)
    ]


def _key(rows: Bools) -> bytes:
    return np.packbits(rows).tobytes()


def _fit(problem: Problem, job: tuple[Learner, Bools]) -> Member:
    learner, available = job
    return learner.fit_available(problem, available)


def _try(problem: Problem, job: tuple[Learner, Bools, Bools, bool]) -> tuple[Member | None, Floats]:
    """The member, if it is to be kept, and its scores on the test rows."""
    learner, training, test, keep = job
    if len(learner.training_rows(problem, training)) < 2:
        return None, np.full((test.sum(), len(problem.classes) or 1), np.nan)
    draft = learner.draft(problem)
    member = draft.fit_available(problem.draft(), training)
    is_final = draft == learner and not problem.draft_rows
    return member if keep and is_final else None, member.predict(problem.rows[test])
