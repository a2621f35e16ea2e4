"""From examples to a problem for each head."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from grindsense.core.arrays import Bools
from grindsense.features.history import split_view
from grindsense.learners.problem import Problem
from grindsense.recipe.study import DEFAULT_RISK
from grindsense.training.data.build import trainer_of
from grindsense.training.data.examples import Examples

_ROUTER_WINDOWS = 12
_LONG_STUDY, _MOST_IF_LONG = 20_000, 16_000


def with_views(problems: Sequence[Problem], examples: Examples, also: Sequence[str] = ()) -> list[Problem]:
    """With every column that the preset's learners look at, and those `also` named."""
    rows, context, trainer = examples.rows, examples.context, trainer_of(examples.front)
    features = [name for name in rows.names if name not in context.columns]
    used = {"plain", "clock", *(learner.view for learner in examples.preset.learners)}
    views = {name: names for name, names in trainer.views(context, features).items() if name in used}
    wanted = [name for name in dict.fromkeys(chain(*views.values(), also)) if split_view(name)[1]]
    x = np.where(rows.bad[:, None], np.nan, rows.x) if rows.bad.any() else rows.x
    rows = trainer.viewed(replace(rows, x=x), wanted)
    return [replace(problem, rows=rows, views=views) for problem in problems]


def problems_of(examples: Examples) -> list[Problem]:
    """One for each head, as yet without views. Under `per`, the router's comes first."""
    study, preset, labels, rows = examples.study, examples.preset, examples.labels, examples.rows
    usable = ~rows.bad & (labels.kept | preset.trains_on_idle)
    cases: dict[str | None, Bools] = {name: examples.per == at for at, name in enumerate(examples.per_classes)}
    cases = cases or {None: np.ones(len(rows), bool)}
    most_rows = preset.most_rows or _most_rows(examples)
    problems = [
        Problem(
            target=target,
            unit=examples.units[number],
            rows=rows,
            y=np.where(usable & here, labels.y[:, number], np.nan),
            judged=examples.scored(number) & here,
            original=examples.original & ~rows.bad,
            idle=labels.idle,
            group=examples.group,
            classes=examples.classes,
            views={},
            channels=() if rows.windows is None else tuple(range(rows.windows.shape[1])),
            context=examples.context,
            smooth=preset.smooth if trainer_of(examples.front).rows_follow_on else study.smooth or 1,
            loss=examples.task.loss,
            seed=study.seed,
            epochs=study.epochs,
            budget=study.budget if study.is_compact else None,
            when=when,
            is_wear=examples.task.has_lives,
            risk=study.risk or DEFAULT_RISK,
            time_scale=examples.front.time_scale,
            most_rows=most_rows,
            draft_rows=_draft_rows(examples, most_rows),
        )
        for number, target in enumerate(examples.targets)
        for when, here in cases.items()
    ]
    return problems if study.per is None else [_router(examples, study.per, problems[0]), *problems]


def _most_rows(examples: Examples) -> int | None:
    """A fit takes several times the memory of its rows, and in a long study of windows most rows are much alike."""
    is_long = len(examples.rows) > _LONG_STUDY or any(note.kind == "thinned" for note in examples.notes)
    return _MOST_IF_LONG if is_long and examples.front.hop_s and examples.preset.search == "portfolio" else None


def _draft_rows(examples: Examples, most_rows: int | None) -> int | None:
    """None in a small study, where drafts would save little and their luck would decide the blend."""
    limits = [most_rows // 3] if most_rows else []
    if (least := examples.preset.draft_rows) and len(examples.rows) > 1.5 * least:
        limits.append(max(least, len(examples.rows) // 4))
    return min(limits, default=None)


def problems_for(target: str, problems: Sequence[Problem]) -> dict[int, Problem]:
    """One target's problems, by their number."""
    return {number: problem for number, problem in enumerate(problems) if problem.target == target}


def _router(examples: Examples, per: str, like: Problem) -> Problem:
    working = ~examples.rows.bad & ~examples.labels.idle & (examples.per >= 0)
    return replace(
        like,
        target=per,
        unit="",
        y=np.where(working, examples.per, np.nan),
        when=None,
        judged=examples.original & working,
        classes=examples.per_classes,
        smooth=_ROUTER_WINDOWS,
        loss="brier",
    )
