"""The columns of an index that go along into the estimates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from grindsense.core.arrays import Ints
from grindsense.core.index import Index
from grindsense.core.names import expand, find_column
from grindsense.recipe.study import Study


@dataclass(frozen=True)
class Carried:
    columns: tuple[pl.Series, ...] = ()

    @classmethod
    def of(cls, index: Index, study: Study, asked: Sequence[str] = ()) -> Self:
        """A feature table's group and order, and `asked`, which may hold wildcards. An ID like 1.10 stays as it is."""
        if_there = (study.group, study.order) if index.is_table else ()
        known = index.table.columns
        # These keep the model's spelling, so that several tables' estimates have the same columns.
        headings = {column: name for name in if_there if name and (column := find_column(name, known))}
        for column in expand(asked, known, owner=index.name, kind="column"):
            headings.setdefault(column, column)

        def cells(column: str) -> pl.Series:
            return (
                pl.Series(index.labels(column), dtype=pl.String) if index.written.get(column) else index.table[column]
            )

        return cls(tuple(cells(column).alias(name) for column, name in headings.items() if column != "file"))

    def onto(self, estimates: pl.DataFrame, rows: Ints) -> pl.DataFrame:
        """Append the cells of each estimate's row in the index. A name that is taken gets `index_` in front."""
        for cells in self.columns:
            name = cells.name
            while name in estimates.columns:
                name = f"index_{name}"
            estimates = estimates.with_columns(cells.gather(rows).alias(name))
        return estimates
