"""Whole models, each learned from one set of training rows and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name

import numpy as np

from grindsense.algorithms.trees.forests import fit_extra_trees
from grindsense.core.arrays import Bools, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.learners.problem import Problem
from grindsense.learners.small_trees import packed_member
from grindsense.learners.trees import ExtraTrees, tree_member
from grindsense.model.head import Member
from grindsense.model.model import Model
from grindsense.parallel.threads import each
from grindsense.tasks.preset import Preset
from grindsense.training.data.build import trainer_of
from grindsense.training.data.examples import Examples
from grindsense.training.fit.budget import IDLE_LEAVES, IDLE_TREES, allot, filled, router_learners
from grindsense.training.fit.choice import Choice, Search
from grindsense.training.fit.problems import problems_of, with_views
from grindsense.training.fit.status_checks import NO_BOUNDS, with_status_checks

FEWEST_EXAMPLES = 4
_ROUTER = ExtraTrees(features=0.1, trees=50)
"""What recognises the disc, or whatever else `per` names."""

_SEARCHES = {
    "portfolio": "portfolio:search_portfolio",
    "single": "published_search:search_single",
    "gp": "published_search:search_gp",
    "leaderboard": "published_search:search_leaderboard",
}
"""Each is imported when it is used, since the papers' need scikit-learn, which takes a second to load."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A model, the rows that it was learned from, and the choice for each problem."""

    model: Model
    available: Bools
    choices: tuple[Choice, ...]


def fit(examples: Examples, trainings: Sequence[Bools], fold: Ints) -> tuple[list[Fit], list[Problem]]:
    """A model for each set of training rows, and the problems as the learners saw them.

    `fold` gives each row's fold, by which the searches hold rows out within a set.
    """
    preset, problems = examples.preset, with_views(problems_of(examples), examples)
    if examples.study.is_compact:
        preset, problems = allot(examples, problems)
    searched, compact = [], examples.study.is_compact
    routers = router_learners(preset) if compact else (_ROUTER,)
    for problem in problems:
        if min(np.isfinite(problem.y[available]).sum() for available in trainings) < FEWEST_EXAMPLES:
            where = f' where {examples.study.per} is "{problem.when}"' if problem.when else ""
            raise GrindsenseError(f'there are too few labelled examples of "{problem.target}"{where}. Add some.')
        plan = replace(preset, search="portfolio", learners=routers) if _is_router(examples, problem) else preset
        searched.append(search(problem, plan, trainings, fold))
        if compact:
            jobs = [(problem, *job) for job in zip(searched[-1], trainings, strict=True)]
            searched[-1] = each(lambda job: filled(*job), jobs, "Filling the budget")
    fits = [
        Fit(_model(examples, problems, choices, available), available, choices)
        for available, choices in zip(trainings, zip(*searched, strict=True), strict=True)
    ]
    return fits, problems


def search(problem: Problem, preset: Preset, trainings: Sequence[Bools], fold: Ints) -> list[Choice]:
    found: Search = resolve_name(f"{__package__}.{_SEARCHES[preset.search]}")
    return found(problem, preset, trainings, fold)


def _is_router(examples: Examples, problem: Problem) -> bool:
    return examples.study.per is not None and bool(problem.classes)


def _model(examples: Examples, problems: Sequence[Problem], choices: Sequence[Choice], available: Bools) -> Model:
    heads = [choice.head for choice in choices]
    router = heads.pop(0) if _is_router(examples, problems[0]) else None
    sound = np.flatnonzero(available & ~examples.rows.bad)
    features = [name for name in examples.rows.names if name not in examples.context.columns]
    levels = trainer_of(examples.front).levels(features)
    model = Model(
        study=examples.study.but(index=None, pretrain=None),
        course=examples.task.course,
        files=examples.files,
        front=examples.front,
        context=examples.context,
        heads=tuple(heads),
        router=router,
        idle=_idle_gate(examples, sound, levels),
        familiar=NO_BOUNDS,
    )
    return with_status_checks(model, examples, problems[0].rows, sound)


def _idle_gate(examples: Examples, rows: Ints, columns: list[str]) -> Member | None:
    """Training finds idle time by looking ahead, or from the reference. These few trees know it from one window."""
    idle = examples.labels.idle[rows]
    if min(idle.sum(), (~idle).sum()) < max(5, 0.01 * len(rows)):
        return None
    x, seed = examples.rows.columns(columns)[rows], examples.study.seed
    y = idle[:, None].astype(float)
    trees, _ = fit_extra_trees(x, y, trees=IDLE_TREES, features=1.0, leaf=2, most_leaves=IDLE_LEAVES, seed=seed)
    return (
        packed_member("idle", columns, trees, x) if examples.study.is_compact else tree_member("idle", columns, trees)
    )
