"""The columns of a Polars frame."""

from collections.abc import Callable

import polars as pl

from grindsense.core.arrays import Ints
from grindsense.readers.cells import Kind, decimal_mark, kind_of, numbers, seconds
from grindsense.readers.dialect import spread
from grindsense.readers.held_rows import HeldRows
from grindsense.readers.naming import distinct, split_unit
from grindsense.readers.table import Column, Request, Table
from grindsense.readers.tag_or_label import Headings
from grindsense.readers.tags import tables_of
from grindsense.readers.tally import text_findings

TEXT = (pl.String, pl.Categorical, pl.Enum)


def frame_tables(frame: pl.DataFrame, request: Request, whole: pl.LazyFrame | None = None) -> list[Table]:
    """`frame` may hold only some columns of a `whole`, and then all of its text. The rest is loaded if need be."""
    schema = frame.schema if whole is None else whole.collect_schema()
    labels, loaded = schema.names(), {cells.name: cells for cells in frame}
    pairs = [split_unit(label) for label in labels]
    names = distinct(name or f"column_{place + 1}" for place, (name, _) in enumerate(pairs))
    units = [unit for _, unit in pairs]
    kinds = [_kind(dtype, loaded.get(label)) for label, dtype in schema.items()]

    def column(place: int) -> pl.Series:
        if whole is not None and labels[place] not in loaded:
            loaded[labels[place]] = whole.select(pl.nth(place)).collect().to_series()
        return loaded[labels[place]]

    def build(rows: Ints | None, request: Request) -> Table:
        def where(row: int) -> str:
            return f"{request.path}, row {(row if rows is None else rows[row]) + 1}"

        columns, text = [], []
        for place, (name, unit, kind) in enumerate(zip(names, units, kinds, strict=True)):
            if kind is Kind.DATE or (kind is Kind.NUMBER and request.needs(name, unit)):
                values = _values(column(place), kind, unit, rows, where).cast(pl.Float64).to_numpy(writable=True)
                columns.append(Column(name, values, unit, is_date=kind is Kind.DATE))
            elif kind is not Kind.NUMBER and request.wants(name):
                text.append(name)
        return Table(columns, findings=tuple(text_findings(text)), names=names)

    return tables_of(HeldRows(Headings(names, units, kinds, request.reading.time), column, build, len(frame)), request)


def _kind(dtype: pl.DataType, cells: pl.Series | None) -> Kind:
    """EMPTY for what is neither numbers, stamps nor words."""
    if dtype.is_numeric() or dtype == pl.Boolean:
        return Kind.NUMBER
    if dtype in (pl.Datetime, pl.Duration, pl.Time):
        return Kind.DATE
    if cells is None or dtype not in TEXT:
        return Kind.EMPTY
    kinds = [kind_of(cell) for cell in _sample(cells)]
    if 2 * kinds.count(Kind.DATE) > len(kinds):
        return Kind.DATE
    return Kind.NUMBER if kinds.count(Kind.NUMBER) > kinds.count(Kind.TEXT) else Kind.TEXT


def _sample(cells: pl.Series) -> list[str]:
    return [cell.strip() for cell in spread(cells.head(4096).drop_nulls().to_list())]


def _values(whole: pl.Series, kind: Kind, unit: str, rows: Ints | None, where: Callable[[int], str]) -> pl.Series:
    """Stamps count from the whole column's first, so that tags keep their offsets."""
    cells = whole if rows is None else whole[rows]
    if cells.dtype in TEXT:
        cells = cells.cast(pl.String).str.strip_chars()
        return seconds(cells) if kind is Kind.DATE else numbers(cells, decimal_mark(_sample(whole), ","), unit, where)
    if kind is Kind.DATE:
        per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(cells.dtype, "time_unit", "ns")]
        return (cells.to_physical() - (0 if cells.dtype == pl.Time else whole.to_physical().min() or 0)) / per_second
    return cells
