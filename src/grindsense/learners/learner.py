"""What every learner is and does."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from grindsense.core.arrays import Bools, Ints
from grindsense.learners.problem import Problem
from grindsense.learners.views import needs_of
from grindsense.model.head import Member
from grindsense.parallel.heap import hand_back
from grindsense.runtime.rows import evenly

_MANY_ROWS = 2000


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """A way to fit a model, with its hyperparameters as fields. A subclass gives its `title` and `fit`.

    It reads the columns of one `view` of `learners.views`, or with the view "windows" the raw samples. If
    `pretrained`, it also learns from the pre-training rows, and if it `replays`, from an adapted model's replay
    sample. Its weight in a blend is multiplied by `trust`. One that `is_fallback` only joins the blend for
    rows of which no more is known than it needs.
    """

    title: ClassVar[str]

    view: str = "plain"
    label: str = ""
    pretrained: bool = False
    replays: bool = False
    trust: float = 1.0
    is_fallback: bool = False

    @abstractmethod
    def fit(self, problem: Problem, rows: Ints) -> Member:
        """A model of `problem.y`, learned from these rows and no others. The same seed gives the same model."""

    def draft(self, problem: Problem) -> Self:
        """A quicker version, which stands in while learners are only being compared."""
        return self

    @property
    def name(self) -> str:
        name = self.label or self.title + ("" if self.view == "plain" else f" on {self.view}")
        return name + (", pre-trained" if self.pretrained else "")

    def can_run(self, problem: Problem) -> bool:
        return bool(problem.channels if self.view == "windows" else problem.views.get(self.view))

    def needs(self, problem: Problem) -> int:
        """What has to be known of a row's past for this learner to read it."""
        return needs_of(problem.views.get(self.view, ()), problem.context)

    def training_rows(self, problem: Problem, available: Bools) -> Ints:
        allowed = available | (problem.group < 0) if self.pretrained or self.replays else available
        usable = allowed & np.isfinite(problem.y) & (problem.rows.known >= self.needs(problem))
        return evenly(np.flatnonzero(usable), problem.most_rows)

    def fit_available(self, problem: Problem, available: Bools) -> Member:
        """`fit` on those of the available rows that it can learn from."""
        rows = self.training_rows(problem, available)
        if problem.most_rows and len(rows) > _MANY_ROWS:
            hand_back()
        return self.fit(problem, rows)


@dataclass(frozen=True, kw_only=True)
class CompactLearner(Learner):
    """A learner that fills `flash_bytes` of a microcontroller, of which each column that it reads takes some."""

    flash_bytes: int = 0
    column_bytes: int = 0
    most_columns: int = 1000
    """Columns take RAM too, so a budget for that may lower this."""
