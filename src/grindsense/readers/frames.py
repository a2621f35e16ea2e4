"""The columns of a Polars frame."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from grindsense.core.arrays import Ints
from grindsense.readers.cells import Kind, are_flags, as_digits, decimal_mark, kind_of, numbers, seconds, unit_in
from grindsense.readers.dialect import VALUES, spread
from grindsense.readers.header import bare_unit, is_units
from grindsense.readers.headings import Headings
from grindsense.readers.held_rows import HeldRows
from grindsense.readers.naming import distinct, split_unit
from grindsense.readers.table import Column, Request, Table
from grindsense.readers.tags import tables_of
from grindsense.readers.tally import Tally, text_findings

TEXT = (pl.String, pl.Categorical, pl.Enum)


def frame_tables(frame: pl.DataFrame, request: Request, whole: pl.LazyFrame | None = None) -> list[Table]:
    """`frame` may hold only some columns of a `whole`, and then all of its text. The rest is loaded if need be."""
    schema = frame.schema if whole is None else whole.collect_schema()
    labels, loaded = schema.names(), {cells.name: cells for cells in frame}
    loaded |= {own.name: as_digits(own) for own in frame if own.dtype == pl.String and are_flags(_sample(own))}
    pairs = [split_unit(label) for label in labels]
    names = distinct(name or f"column_{place + 1}" for place, (name, _) in enumerate(pairs))
    units = [unit for _, unit in pairs]
    kinds = [_kind(dtype, loaded.get(label)) for label, dtype in schema.items()]

    # Numbers that are held as text come from a file, with whatever stood among them.
    written = {p: loaded[labels[p]] for p, kind in enumerate(kinds) if kind in VALUES and schema[labels[p]] in TEXT}
    stated = _stated_units(written)
    body, repeats = _body(next(iter(written.values())), has_units=bool(stated)) if written else (None, np.arange(0))
    for place, cells in written.items():
        units[place] = units[place] or stated.get(place) or unit_in(_sample(cells)[-1])

    def whole_column(place: int) -> pl.Series:
        if whole is not None and labels[place] not in loaded:
            loaded[labels[place]] = whole.select(pl.nth(place)).collect().to_series()
        return loaded[labels[place]]

    def column(place: int) -> pl.Series:
        return whole_column(place) if body is None else whole_column(place)[body]

    def build(own: Ints | None, request: Request) -> Table:
        rows = body if own is None else own if body is None else body[own]
        columns, text, findings = [], [], []
        for place, (name, unit, kind) in enumerate(zip(names, units, kinds, strict=True)):
            if kind is Kind.DATE or (kind is Kind.NUMBER and request.needs(name, unit)):
                values, tally = _values(whole_column(place), kind, unit, rows, request.path)
                findings += tally.of_cells(name)
                array = values.cast(pl.Float64).to_numpy(writable=True)
                columns.append(Column(name, array, unit, is_date=kind is Kind.DATE))
            elif kind is not Kind.NUMBER and request.wants(name):
                text.append(name)
        breaks = () if rows is None else tuple(np.searchsorted(rows, repeats).tolist())
        return Table(columns, breaks=breaks, findings=(*findings, *text_findings(text)), names=names)

    headings = Headings(names, units, kinds, request.reading)
    return tables_of(HeldRows(headings, column, build, len(frame if body is None else body)), request)


def _stated_units(written: Mapping[int, pl.Series]) -> dict[int, str]:
    """The units that the first row holds, if it is the file's row of units."""
    cells = [(own[0] or "").strip() for own in written.values()]
    kinds = set(map(kind_of, cells))
    if not is_units(cells) or Kind.TEXT not in kinds or kinds & set(VALUES):
        return {}
    return dict(zip(written, map(bare_unit, cells), strict=True))


def _body(cells: pl.Series, *, has_units: bool) -> tuple[Ints | None, Ints]:
    """The rows of data, or None if all are, and the rows on which the header came again."""
    repeat = (cells.cast(pl.String) == cells.name).fill_null(False).to_numpy()
    header = repeat | (np.r_[True, repeat[:-1]] & has_units)
    return np.flatnonzero(~header) if header.any() else None, np.flatnonzero(repeat)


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


def _values(whole: pl.Series, kind: Kind, unit: str, rows: Ints | None, owner: object) -> tuple[pl.Series, Tally]:
    """Stamps count from the whole column's first, so that tags keep their offsets."""
    cells = whole if rows is None else whole[rows]
    if cells.dtype in TEXT:
        cells = cells.cast(pl.String).str.strip_chars()
        if kind is Kind.DATE:
            return seconds(cells), Tally()
        lines = (np.arange(len(cells)) if rows is None else rows) + 1
        values = numbers(cells, decimal_mark(_sample(whole), ","), unit, lambda row: f"{owner}, row {lines[row]}")
        return values, Tally().unreadable(cells, values, lines)
    if kind is Kind.DATE:
        per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(cells.dtype, "time_unit", "ns")]
        cells = (cells.to_physical() - (0 if cells.dtype == pl.Time else whole.to_physical().min() or 0)) / per_second
    return cells, Tally()
