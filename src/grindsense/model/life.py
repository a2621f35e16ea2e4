"""A tool's life: which rows belong to it, in what order, and how old the tool is at each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.index import Index
from grindsense.core.names import find_column
from grindsense.frontends.rows import AGE, LIFE, FeatureRows
from grindsense.model.context import AGE_COLUMN, STEP_COLUMN, Clock, Context, dressed_rows, required


@dataclass
class ToolLife:
    """Where one tool stands in its life. Batch prediction, streams and training all age their rows through it."""

    clock: Clock | None
    seen: int = 0
    """The passes of this life that were seen."""
    first_age: float = np.nan
    first_order: float = np.nan
    known: int = LIFE
    is_dressed: bool = False
    """Whether the next pass is the first since dressing."""

    @property
    def passes(self) -> int:
        """The number of the last pass in this life, which may have begun before the first that was seen."""
        unseen = max(round(self.first_age / self.clock.step) - 1, 0) if self.clock and self.known == AGE else 0
        return 0 if self.is_dressed else self.seen + unseen

    def follow(self, rows: FeatureRows, order: Floats, *, starts: Bools, is_new: Bools) -> FeatureRows:
        """The next rows, with `fresh`, `known` and the tool's age. Where `order` is NaN, passes are counted.

        A life begins at each row that `starts` one, and there the tool `is_new` or of unknown age.
        """
        starts, is_new = starts.copy(), is_new.copy()
        starts[:1] |= self.is_dressed or not self.seen
        is_new[:1] |= self.is_dressed
        ages, known = np.empty((len(rows), 2)), np.empty(len(rows), int)
        for start, stop in sequences(starts).tolist():
            if starts[start]:
                self._begin(float(order[start]), bool(is_new[start]))
            if self.clock:
                passes = self.seen + np.arange(stop - start)
                ages[start:stop] = self.clock.ages(self.first_age, passes, order[start:stop] - self.first_order)
            known[start:stop] = self.known
            self.seen += stop - start
        rows = replace(rows, fresh=starts, known=known)
        return rows.with_columns([AGE_COLUMN, STEP_COLUMN], ages) if self.clock else rows

    def as_array(self) -> Floats:
        """As a history file holds it."""
        return np.array([self.seen, self.first_age, self.first_order, self.known, self.is_dressed], float)

    def restore(self, array: Floats) -> None:
        seen, self.first_age, self.first_order, known, is_dressed = array.tolist()
        self.seen, self.known, self.is_dressed = int(seen), int(known), bool(is_dressed)

    def _begin(self, order: float, is_new: bool) -> None:
        if self.clock:
            self.first_age, self.known = self.clock.start(None if np.isnan(order) else order, is_new)
            if self.is_dressed and self.known != LIFE:
                # The operator's word outweighs a counter that nobody has set back.
                self.first_age, self.known = self.clock.start(None, True)
        self.seen, self.first_order, self.is_dressed = 0, order, False


def along_lives(
    context: Context, rows: FeatureRows, index: Index, origin: Ints, *, starts_fresh: bool
) -> tuple[FeatureRows, Ints]:
    """The rows with their settings and ages, sorted into lives, and the sequence that they were put in.

    `origin` is each row's row in the index. With `starts_fresh`, a tool's first row is its first pass unless the
    index says otherwise.
    """
    rows = context.with_settings(rows, index, origin)
    if context.clock is None and context.order is None:
        return rows, np.arange(len(rows))
    columns = index.table.columns
    has_group, has_order = (
        name is not None and (starts_fresh or find_column(name, columns) is not None)
        for name in (context.group, context.order)
    )
    if has_group:
        required(index, str(context.group))
    groups = index.labels(str(context.group)) if has_group else [None] * len(index.table)
    order = context.order_of(index)[origin] if has_order else np.full(len(rows), np.nan)
    dressed, marks_dressing = dressed_rows(index)[origin], "dressed" in columns
    first_of_row = np.diff(origin, prepend=-1) != 0
    sequence, starts = into_lives([groups[row] for row in origin], order if has_order else None, dressed & first_of_row)
    starts |= not (context.has_lives or marks_dressing)

    # Passes that were cut from one recording share its order. In their life it holds for the first, and the rest count.
    life = np.cumsum(starts)
    counted = np.isin(life, life[~first_of_row[sequence]]) | bool(context.clock and context.clock.counts_passes)
    order = np.where(counted & ~starts, np.nan, order[sequence])
    is_new = dressed[sequence] | (starts_fresh and context.has_lives and not marks_dressing)
    return ToolLife(context.clock).follow(rows[sequence], order, starts=starts, is_new=is_new), sequence


def sequences(fresh: Bools) -> Ints:
    """The `[start, stop)` of each run or life."""
    starts = np.flatnonzero(fresh | (np.arange(len(fresh)) == 0))
    return np.column_stack([starts, np.append(starts[1:], len(fresh))[: len(starts)]])


def into_lives(groups: Sequence[object], order: Floats | None, dressed: Bools) -> tuple[Ints, Bools]:
    """The rows' sequence along each tool's lives, and which rows in that sequence start a life.

    Where a group's `order` starts again after dressing, the index's own row order tells the lives apart.
    """
    group = np.unique(np.array([str(name) for name in groups]), return_inverse=True)[1]
    sequence = np.argsort(group, kind="stable")
    starts_group = np.diff(group[sequence], prepend=-1) != 0
    if order is not None:
        for start, stop in sequences(starts_group):
            rows = sequence[start:stop]
            sequence[start:stop] = rows[np.lexsort((order[rows], _listed_lives(order[rows], dressed[rows])))]
    return sequence, starts_group | dressed[sequence]


def _listed_lives(order: Floats, dressed: Bools) -> Ints:
    """Each of a group's rows' life, if the index lists one life after another. Otherwise `order` alone decides."""
    life: Ints = np.cumsum(dressed, dtype=int)
    are_in_order = (np.diff(order)[~dressed[1:]] >= 0).all()
    overlap = np.count_nonzero(np.diff(life[np.argsort(order, kind="stable")])) > np.ptp(life)
    repeat = len(np.unique(order)) < len(order)
    starts_again = (are_in_order and (overlap or repeat)) or (repeat and dressed.sum() > 1)
    return life if starts_again else np.zeros_like(life)
