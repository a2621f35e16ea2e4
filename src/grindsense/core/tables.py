"""Writing a table as CSV or Parquet."""

from pathlib import Path

import polars as pl

from grindsense.core.atomic import atomic

_FORMULA = r"(?s)^([=@\t\r]|[+-].)"
_HARMLESS = r"^([+-][\d.,]+([eE][+-]?\d+)?|-+)$"


def as_text(cells: pl.Expr) -> pl.Expr:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return pl.when(cells.str.contains(_FORMULA) & ~cells.str.contains(_HARMLESS)).then("'" + cells).otherwise(cells)


def write_table(table: pl.DataFrame, path: Path) -> None:
    with atomic(path) as draft:
        if path.suffix.lower() == ".parquet":
            table.write_parquet(draft)
            return
        names = pl.select(as_text(pl.lit(pl.Series(table.columns)))).to_series()
        safe = table.with_columns(as_text(pl.col(pl.String)).name.keep())
        safe.rename(dict(zip(table.columns, names, strict=True))).write_csv(draft)
