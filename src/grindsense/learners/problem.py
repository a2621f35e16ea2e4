"""One target to learn, as the learners see it."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.time_scale import TimeScale
from grindsense.model.context import Context
from grindsense.recipe.study import DEFAULT_RISK
from grindsense.runtime.net import Net

Loss = Literal["absolute", "squared", "brier"]


@dataclass(frozen=True, eq=False)
class Problem:
    """`rows` holds every view's columns, and `y` is NaN where a row is not to be learned from.

    Models are compared and calibrated on the `judged` rows. The `original` ones are neither copies nor bad data.
    Pre-training rows and replayed ones have the group -1. `channels` are those of the raw windows that may be used.
    Fits share the `pretrained_nets`, which no row of the study has touched. A learner takes at most `most_rows` rows,
    and `draft_rows` while learners are only being compared.
    """

    target: str
    unit: str
    rows: FeatureRows
    y: Floats
    judged: Bools
    original: Bools
    idle: Bools
    group: Ints
    classes: tuple[str, ...]
    views: dict[str, list[str]]
    channels: tuple[int, ...]
    context: Context
    smooth: int
    loss: Loss
    seed: int
    epochs: int | None = None
    budget: int | None = None
    when: str | None = None
    is_wear: bool = False
    risk: float = DEFAULT_RISK
    time_scale: TimeScale | None = None
    most_rows: int | None = None
    draft_rows: int | None = None
    pretrained_nets: dict[Hashable, Net] = field(default_factory=dict)

    def draft(self) -> Self:
        return replace(self, most_rows=self.draft_rows) if self.draft_rows else self

    def unjudged(self, rows: Bools) -> Self:
        return replace(self, judged=self.judged & ~rows)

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
        if 0 < (pretraining := self.group[rows] < 0).sum() < len(rows):
            weights[pretraining] *= min(1, weights[~pretraining].sum() / weights[pretraining].sum())
        return None if np.ptp(weights) == 0 else weights / weights.mean()
