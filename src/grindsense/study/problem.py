"""One target to learn, as the algorithms see it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.features.history import History, split_view
from grindsense.monitor.context import Context
from grindsense.monitor.rows import Rows
from grindsense.monitor.table import Table
from grindsense.recipe.budget import is_compact
from grindsense.recipe.preset import Learner, Preset
from grindsense.study.examples import Examples
from grindsense.study.views import needs_of, views_of

_ROUTER_WINDOWS = 12


@dataclass(frozen=True, eq=False)
class Problem:
    """`rows` holds every view's columns, and `y` is NaN where a row is not to be learned from.

    Models are compared and calibrated on the `judged` rows. `own` leaves out copies and bad data. Pre-training rows
    and remembered ones have the group -1. `channels` are those of the raw windows that may be used. Fits share the
    `cache`.
    """

    target: str
    unit: str
    rows: Rows
    y: Floats
    judged: Bools
    own: Bools
    idle: Bools
    group: Ints
    classes: tuple[str, ...]
    views: dict[str, list[str]]
    channels: tuple[int, ...]
    context: Context
    smooth: int
    loss: str
    seed: int
    epochs: int | None = None
    budget: int | None = None
    when: str | None = None
    cache: dict[object, Any] = field(default_factory=dict)

    def unjudged(self, rows: Bools) -> Self:
        return replace(self, judged=self.judged & ~rows)

    def can_run(self, learner: Learner) -> bool:
        return bool(self.channels if learner.view == "windows" else self.views[learner.view])

    def needs(self, learner: Learner) -> int:
        return needs_of(self.views.get(learner.view, ()), self.context)

    def training_rows(self, learner: Learner, available: Bools) -> Ints:
        allowed = available | (self.group < 0) if learner.borrows or learner.remembers else available
        return np.flatnonzero(allowed & np.isfinite(self.y) & (self.rows.known >= self.needs(learner)))

    def x(self, rows: Ints, view: str) -> Floats:
        columns = np.array([self.rows.position[name] for name in self.views[view]], int)
        x: Floats = self.rows.x[np.ix_(rows, columns)]
        return x

    def outputs(self, rows: Ints) -> Floats:
        """[rows, 1] of numbers, or a one for each row's class."""
        return np.eye(len(self.classes))[self.y[rows].astype(int)] if self.classes else self.y[rows, None]

    def weights(self, rows: Ints) -> Floats | None:
        """Rare classes count more, by the root of their rarity. Pre-training rows count at most as much as the rest."""
        weights = np.ones(len(rows))
        if self.classes:
            labels = self.y[rows].astype(int)
            weights /= np.sqrt(np.bincount(labels)[labels])
        if 0 < (borrowed := self.group[rows] < 0).sum() < len(rows):
            weights[borrowed] *= min(1, weights[~borrowed].sum() / weights[borrowed].sum())
        return None if np.ptp(weights) == 0 else weights / weights.mean()


def viewed_rows(examples: Examples, preset: Preset) -> tuple[Rows, dict[str, list[str]]]:
    """The rows with every column that the preset's learners look at, and the views."""
    rows, context = examples.rows, examples.context
    features = [name for name in rows.names if name not in context.columns]
    used = {"plain", "clock", *(learner.view for learner in preset.learners)}
    used |= {"start"} if "tared" in used else set()
    views = {name: columns * (name in used) for name, columns in views_of(examples.front, context, features).items()}
    past = [name for name in dict.fromkeys(n for columns in views.values() for n in columns) if split_view(name)[1]]
    x = np.where(rows.bad[:, None], np.nan, rows.x) if rows.bad.any() else rows.x
    return replace(rows, x=x).with_columns(past, History(rows.names, past).push(x, rows.fresh, rows.bad)), views


def problems_of(examples: Examples, preset: Preset) -> list[Problem]:
    """One for each head. Under `per`, the router's comes first."""
    study, facts = examples.study, examples.facts
    rows, views = viewed_rows(examples, preset)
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
            smooth=(study.smooth or 1) if isinstance(examples.front, Table) else preset.smooth,
            loss="absolute" if study.task == "force" else "squared",
            seed=study.seed,
            epochs=study.epochs,
            budget=study.budget if is_compact(study) else None,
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
        cache={},
    )
