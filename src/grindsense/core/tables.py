"""Writing a table as CSV or Parquet."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from grindsense.core.atomic import atomic

_FORMULA = r"(?s)^([=@\t\r]|[+-].)"
_HARMLESS = r"^([+-][\d.,]+([eE][+-]?\d+)?|-+)$"
_ROW_GROUP_CELLS, _ROW_GROUP_ROWS = 7 << 20, 100_000
"""A row group is held while it is written. Smaller ones cost more: Polars keeps 4 KB for each column of each."""


def as_text(cells: pl.Expr) -> pl.Expr:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return pl.when(cells.str.contains(_FORMULA) & ~cells.str.contains(_HARMLESS)).then("'" + cells).otherwise(cells)


def write_table(table: pl.DataFrame, path: Path) -> None:
    write_blocks(iter([table]), path)


def write_blocks(blocks: Iterator[pl.DataFrame], path: Path) -> None:
    """One table from one or more blocks with the same columns, of which only a few are ever held."""
    first = next(blocks)
    with atomic(path) as draft:
        if path.suffix.lower() != ".parquet":
            names = pl.select(as_text(pl.lit(pl.Series(first.columns)))).to_series()
            with draft.open("wb") as file:
                for block in chain([first], blocks):
                    safe = block.with_columns(as_text(pl.col(pl.String)).name.keep())
                    safe.rename(dict(zip(first.columns, names, strict=True))).write_csv(
                        file, include_header=block is first
                    )
        elif (second := next(blocks, None)) is None:
            first.write_parquet(draft)
        else:
            table = register_io_source(lambda *_: chain([first, second], blocks), schema=first.schema)
            table.sink_parquet(draft, row_group_size=min(_ROW_GROUP_CELLS // first.width + 1, _ROW_GROUP_ROWS))
