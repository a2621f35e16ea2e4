"""The rows of a frame or a sheet, to see whether they are tagged."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import polars as pl

from grindsense.core.arrays import Ints
from grindsense.readers.headings import Headings
from grindsense.readers.table import Request, Table
from grindsense.readers.tag_or_label import tag_in
from grindsense.readers.tags import LATER_ROWS, SPREAD_ROWS, START_ROWS, STRETCHES, Rows
from grindsense.readers.turns import Excerpt


@dataclass(frozen=True)
class HeldRows:
    """The `rows` of a table whose columns can be had whole. `build` makes a table of some rows, or with None of all."""

    headings: Headings
    column: Callable[[int], pl.Series]
    build: Callable[[Ints | None, Request], Table]
    count: int
    rows: Ints | None = None

    def table(self, request: Request) -> Table:
        return self.build(self.rows, request)

    def start(self) -> Excerpt:
        return self._excerpt(slice(START_ROWS))

    def later(self) -> list[Excerpt]:
        ends = range(self.count, LATER_ROWS, -max(self.count // STRETCHES, LATER_ROWS))[::-1] or [self.count]
        return [self._excerpt(slice(max(end - LATER_ROWS, 0), end)) for end in ends]

    def spread(self) -> Excerpt:
        return self._excerpt(slice(None, None, self.count // SPREAD_ROWS | 1))

    def by_tag(self, place: int) -> Mapping[str, tuple[int, Callable[[], Rows]]]:
        cells = self._cells(place, slice(None))
        tags = cells.replace({cell: tag_in(cell.strip()) for cell in cells.unique()})
        rows = np.arange(self.count) if self.rows is None else self.rows
        groups = pl.DataFrame({"tag": tags, "row": rows}).group_by("tag", maintain_order=True).agg("row")
        return {
            tag: (len(own), partial(replace, self, count=len(own), rows=own.to_numpy()))
            for tag, own in zip(groups["tag"], groups["row"], strict=True)
        }

    def _excerpt(self, part: slice) -> Excerpt:
        return cache(lambda place: list(map(str.strip, self._cells(place, part).to_list())))

    def _cells(self, place: int, part: slice) -> pl.Series:
        cells = self.column(place)[part if self.rows is None else self.rows[part]]
        return (cells.to_physical() if cells.dtype.is_temporal() else cells).cast(pl.String).fill_null("")
