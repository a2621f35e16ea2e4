"""A study's described rows with their labels: what every method learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from grindsense.align.grid import Samples
from grindsense.align.sync import Alignment
from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.frontends.rows import FeatureRows
from grindsense.model.context import Context
from grindsense.model.model import Files, FrontEnd
from grindsense.recipe.study import Study
from grindsense.tasks.registry import task_of
from grindsense.tasks.task import Task
from grindsense.training.data.notes import Note


@dataclass(frozen=True, eq=False)
class Facts:
    """What is known of each row beside its features.

    `origin` is its row in the index. `y` [rows, targets] holds numbers or class numbers, and NaN where there is no
    label. A `copy` was cut from the same samples at another offset, and is only trained on. A row is `idle` where the
    tool does no work, and `kept` where it counts towards the score.
    """

    origin: Ints
    file: NDArray[Any]
    y: Floats
    copy: Bools
    idle: Bools
    kept: Bools

    @classmethod
    def of(cls, origin: Ints, file: str, y: Floats) -> Self:
        no = np.zeros(len(origin), bool)
        return cls(origin, np.full(len(origin), file, object), y, no, no, ~no)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, own.name) for part in parts]) for own in fields(cls)))

    def __getitem__(self, which: Ints | Bools) -> Self:
        return replace(self, **{own.name: getattr(self, own.name)[which] for own in fields(self)})


@dataclass(frozen=True, eq=False)
class Described:
    """What a front end made of an index. `signals` holds each index row's samples, file by file, for the report."""

    front: FrontEnd
    rows: FeatureRows
    facts: Facts
    targets: tuple[str, ...]
    units: tuple[str, ...]
    notes: list[Note]
    signals: dict[int, list[Samples]] = field(default_factory=dict)
    alignments: dict[str, Alignment] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows are sorted along each recording or life, and `sequence` gives each one's place in index order.

    `group` numbers the `groups`, with -1 for pre-training rows, and `per` numbers the `per_classes`.
    """

    study: Study
    files: Files
    context: Context
    described: Described
    rows: FeatureRows
    facts: Facts
    sequence: Ints
    group: Ints
    groups: tuple[str, ...]
    classes: tuple[str, ...]
    per: Ints
    per_classes: tuple[str, ...]
    notes: tuple[Note, ...]

    @property
    def task(self) -> Task:
        return task_of(self.study)

    @property
    def front(self) -> FrontEnd:
        return self.described.front

    @property
    def targets(self) -> tuple[str, ...]:
        return self.described.targets

    @cached_property
    def own(self) -> Bools:
        """The rows that `predict` would give for this index."""
        own: Bools = ~self.facts.copy & (self.group >= 0)
        return own

    @property
    def kinds(self) -> Ints:
        """Each row's class, or else its `per` class, and -1 where that is unknown."""
        return np.nan_to_num(self.facts.y[:, 0], nan=-1).astype(int) if self.classes else self.per

    def labelled(self, target: int) -> Bools:
        """The rows that are scored unless they are bad data."""
        labelled: Bools = self.own & self.facts.kept & np.isfinite(self.facts.y[:, target])
        return labelled

    def scored(self, target: int = 0) -> Bools:
        scored: Bools = self.labelled(target) & ~self.rows.bad
        return scored
