"""A study's feature rows with their labels: what every method learns from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from grindsense.align.grid import Aligned
from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.frontends.rows import FeatureRows
from grindsense.model.life import along_lives
from grindsense.model.model import FrontEnd
from grindsense.training.data.dataset import Dataset, Design, natural_order
from grindsense.training.data.memory import check_rows
from grindsense.training.data.notes import Note
from grindsense.training.data.signals import Cut, Signals


@dataclass(frozen=True, eq=False)
class Labels:
    """Each row's label, and where the row comes from.

    `origin` is its row in the index. `y` [rows, targets] holds numbers or class numbers, and NaN where there is no
    label. A `copy` was cut from the same samples at another offset, and is only trained on. A row is `idle` where the
    tool does no work, and `kept` where it counts towards the score. One that is `only_seen` lies beside a block of a
    thinned study, for the views of that block's rows, and has no label.
    """

    origin: Ints
    file: NDArray[Any]
    y: Floats
    copy: Bools
    idle: Bools
    kept: Bools
    only_seen: Bools

    @classmethod
    def of(cls, origin: Ints, file: str, y: Floats) -> Self:
        no = np.zeros(len(origin), bool)
        return cls(origin, np.full(len(origin), file, object), y, no, no, ~no, no)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, array.name) for part in parts]) for array in fields(cls)))

    def within(self, blocks: Bools) -> Self:
        """With the other rows as only seen."""
        return replace(self, y=np.where(blocks[:, None], self.y, np.nan), only_seen=~blocks)

    def __getitem__(self, which: Ints | Bools) -> Self:
        return replace(self, **{array.name: getattr(self, array.name)[which] for array in fields(self)})


@dataclass(frozen=True, eq=False, kw_only=True)
class Examples(Design):
    """Rows are sorted along each recording or life, and `sequence` gives each one's place in index order.

    `group` numbers the `groups`, with -1 for pre-training rows, and `per` numbers the `per_classes`. `signals` gives
    each index row's samples, file by file, for the report and the exported self-test.
    """

    front: FrontEnd
    rows: FeatureRows
    labels: Labels
    sequence: Ints
    group: Ints
    groups: tuple[str, ...]
    per: Ints
    signals: Mapping[int, list[Aligned]]
    timeline: pl.DataFrame | None = None
    """The true stretches, where the rows follow a timeline: `file`, `start_s`, `end_s` and `truth`."""

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        front: FrontEnd,
        rows: FeatureRows,
        labels: Labels,
        notes: Sequence[Note],
        cut: Cut | None = None,
    ) -> Self:
        """From rows in index order, which get their settings and ages. `cut` gives the `signals`."""
        check_rows(len(rows), _row_bytes(dataset, rows), "examples", "Name fewer channels or columns in --inputs.")
        rows, sequence = along_lives(dataset.context, rows, dataset.index, labels.origin, starts_fresh=True)
        labels, groups = labels[sequence], dataset.groups
        names = natural_order({groups[row] for row in np.unique(labels.origin[labels.origin < len(groups)])})
        number = {name: at for at, name in enumerate(names)}
        group = np.array([number.get(name, -1) for name in groups] + [-1] * (len(dataset.y) - len(groups)))
        design = {part.name: getattr(dataset, part.name) for part in fields(Design)}
        design["notes"] = (*dataset.notes, *notes)
        return cls(
            **design,
            front=front,
            rows=rows,
            labels=labels,
            sequence=sequence,
            group=group[labels.origin],
            groups=names,
            per=dataset.per[labels.origin],
            signals=Signals(dataset.trials, cut) if cut else {},
        )

    @cached_property
    def original(self) -> Bools:
        """The rows that `predict` would give for this index: neither copies nor pre-training rows."""
        original: Bools = ~self.labels.copy & (self.group >= 0)
        return original

    @property
    def bytes(self) -> int:
        """About what the rows take once they have their views."""
        return len(self.rows) * _row_bytes(self, self.rows)

    @property
    def kinds(self) -> Ints:
        """Each row's class, or else its `per` class, and -1 where that is unknown."""
        return np.nan_to_num(self.labels.y[:, 0], nan=-1).astype(int) if self.classes else self.per

    def labelled(self, target: int) -> Bools:
        """The rows that are scored unless they are bad data."""
        labelled: Bools = self.original & self.labels.kept & np.isfinite(self.labels.y[:, target])
        return labelled

    def scored(self, target: int = 0) -> Bools:
        scored: Bools = self.labelled(target) & ~self.rows.bad
        return scored


def _row_bytes(design: Design, rows: FeatureRows) -> int:
    """Views of the past come to about twice the features."""
    return 8 * len(rows.names) * (1 if design.classes else 3) + (0 if rows.windows is None else rows.windows[:1].nbytes)
