"""The columns of an index that go along into the estimates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from grindsense.core.arrays import Ints
from grindsense.core.index import Index
from grindsense.core.names import expand, find_column


@dataclass(frozen=True)
class Carried:
    columns: tuple[pl.Series, ...] = ()

    @classmethod
    def of(cls, index: Index, asked: Sequence[str], if_there: Sequence[str | None] = ()) -> Self:
        """`asked` may hold wildcards. A column of IDs such as 1.10 keeps its spelling."""
        known = index.table.columns
        names = [*(find_column(name, known) for name in if_there if name)]
        names += expand(asked, known, owner=index.name, kind="column")
        return cls(
            tuple(
                pl.Series(name, index.labels(name), pl.String) if index.written.get(name) else index.table[name]
                for name in dict.fromkeys(names)
                if name and name != "file"
            )
        )

    def onto(self, estimates: pl.DataFrame, rows: Ints) -> pl.DataFrame:
        """Append the cells of each estimate's row in the index. A name that is taken gets `index_` in front."""
        for cells in self.columns:
            name = cells.name
            while name in estimates.columns:
                name = f"index_{name}"
            estimates = estimates.with_columns(cells.gather(rows).alias(name))
        return estimates
