"""From examples to a problem for each head."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from grindsense.core.arrays import Bools
from grindsense.features.history import History, split_view
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.table import FeatureTable
from grindsense.learners.problem import Problem
from grindsense.learners.views import views_of
from grindsense.model.past import as_in_training
from grindsense.tasks.preset import Preset
from grindsense.training.data.examples import Examples

_ROUTER_WINDOWS = 12


def viewed_rows(
    examples: Examples, preset: Preset, also: Sequence[str] = ()
) -> tuple[FeatureRows, dict[str, list[str]]]:
    """The rows with every column that the preset's learners look at and those `also` named, and the views."""
    rows, context = examples.rows, examples.context
    features = [name for name in rows.names if name not in context.columns]
    used = {"plain", "clock", *(learner.view for learner in preset.learners)}
    views = {name: columns * (name in used) for name, columns in views_of(examples.front, context, features).items()}
    past = [name for name in dict.fromkeys(chain(*views.values(), also)) if split_view(name)[1]]
    if past and examples.front.hop_s:
        rows = as_in_training(rows)
    x = np.where(rows.bad[:, None], np.nan, rows.x) if rows.bad.any() else rows.x
    return replace(rows, x=x).with_columns(past, History(rows.names, past).push(x, rows.fresh, rows.bad)), views


def problems_of(examples: Examples, preset: Preset, also: Sequence[str] = ()) -> list[Problem]:
    """One for each head. Under `per`, the router's comes first. `also` names more columns to compute."""
    study, facts = examples.study, examples.facts
    rows, views = viewed_rows(examples, preset, also)
    usable = ~rows.bad & (facts.kept | preset.trains_on_idle)
    cases: dict[str | None, Bools] = {name: examples.per == at for at, name in enumerate(examples.per_classes)}
    cases = cases or {None: np.ones(len(rows), bool)}
    problems = [
        Problem(
            target=target,
            unit=examples.described.units[number],
            rows=rows,
            y=np.where(usable & here, facts.y[:, number], np.nan),
            judged=examples.scored(number) & here,
            own=examples.own & ~rows.bad,
            idle=facts.idle,
            group=examples.group,
            classes=examples.classes,
            views=views,
            channels=() if rows.windows is None else tuple(range(rows.windows.shape[1])),
            context=examples.context,
            smooth=(study.smooth or 1) if isinstance(examples.front, FeatureTable) else preset.smooth,
            loss=examples.task.loss,
            seed=study.seed,
            epochs=study.epochs,
            budget=study.budget if study.is_compact else None,
            when=when,
        )
        for number, target in enumerate(examples.targets)
        for when, here in cases.items()
    ]
    return problems if study.per is None else [_router(examples, study.per, problems[0]), *problems]


def problems_for(target: str, problems: Sequence[Problem]) -> dict[int, Problem]:
    """One target's problems, by their number."""
    return {number: problem for number, problem in enumerate(problems) if problem.target == target}


def _router(examples: Examples, per: str, like: Problem) -> Problem:
    working = ~examples.rows.bad & ~examples.facts.idle & (examples.per >= 0)
    return replace(
        like,
        target=per,
        unit="",
        y=np.where(working, examples.per, np.nan),
        when=None,
        judged=examples.own & working,
        classes=examples.per_classes,
        smooth=_ROUTER_WINDOWS,
        loss="brier",
    )
