"""The columns of a Polars frame, or of a Parquet file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats, Ints
from grindsense.readers import limits
from grindsense.readers.columns import Column, ColumnGroup, Request
from grindsense.readers.naming import distinct, split_unit
from grindsense.readers.tags import LOOKED_AT, coded, undeclared
from grindsense.readers.text.cells import (
    Kind,
    Tally,
    are_flags,
    as_digits,
    decimal_mark,
    kind_of,
    numbers,
    seconds,
    text_findings,
    unit_in,
)
from grindsense.readers.text.header import bare_unit, is_units
from grindsense.readers.text.sniff import VALUES, spread

TEXT = (pl.String, pl.Categorical, pl.Enum)
_START = 4096
"""The rows that show what a table holds."""


def read_parquet(request: Request) -> list[ColumnGroup]:
    scan = pl.scan_parquet(request.path, glob=False)
    schema = scan.collect_schema()
    limits.check(request.path, "channels", len(schema), limits.CHANNELS)
    needed = [name for name, dtype in schema.items() if not dtype.is_numeric() or request.needs(*split_unit(name))]
    length = scan.select(pl.len()).collect().item()
    limits.check(request.path, "samples", length * len(needed), limits.SAMPLES, "Ask for fewer channels.")

    def first(rows: int | None) -> pl.DataFrame:
        return pl.read_parquet(request.path, columns=needed, n_rows=rows, glob=False) if needed else pl.DataFrame()

    if request.on_disk and length * len(needed) > limits.HELD_SAMPLES:
        group = frame_columns(first(_START), request, schema.names())
        labels = dict(zip(group.names, schema.names(), strict=True))
        cells = scan.select(pl.selectors.by_name([labels[column.name] for column in group.columns]))
        # What text means is settled on the whole column.
        if not any(dtype in TEXT for dtype in cells.collect_schema().dtypes()):
            pairs = zip(group.columns, _in_blocks(cells, length, request), strict=True)
            return [replace(group, columns=[replace(column, values=values) for column, values in pairs])]
    return [frame_columns(first(_START if request.preview else None), request, schema.names())]


def _in_blocks(table: pl.LazyFrame, length: int, request: Request) -> list[Floats]:
    schema = table.collect_schema()
    dates = table.select(pl.selectors.temporal().to_physical())
    size = limits.HELD_SAMPLES // 4
    firsts = [dates.slice(start, size).min().collect() for start in range(0, length, size)]
    origins = {column.name: column.min() for column in pl.concat(firsts)}

    def read(rows: slice) -> list[Floats]:
        block = table.slice(rows.start, rows.stop - rows.start).collect()
        return [(_seconds(c, origins[c.name]) if c.name in origins else c).cast(pl.Float64).to_numpy() for c in block]

    return request.gathered(read, length, len(schema))


def frame_columns(frame: pl.DataFrame, request: Request, labels: Sequence[str] = ()) -> ColumnGroup:
    """`labels` are all the table's headings, if the frame holds only the columns that are needed."""
    labels = labels or frame.columns
    pairs = [split_unit(label) for label in labels]
    names = distinct(name or f"column_{place + 1}" for place, (name, _) in enumerate(pairs))
    loaded = {place: frame[label] for place, label in enumerate(labels) if label in frame}
    loaded |= {p: as_digits(c) for p, c in loaded.items() if c.dtype == pl.String and are_flags(_sample(c))}
    kinds = {place: _kind(cells) for place, cells in loaded.items()}

    # Numbers that are held as text come from a file, with whatever stood among them.
    written = {place: cells for place, cells in loaded.items() if kinds[place] in VALUES and cells.dtype in TEXT}
    stated = _stated_units(written)
    rows, repeats = _body(next(iter(written.values())), has_units=bool(stated)) if written else (None, np.arange(0))
    columns, text, findings = [], [], []
    for place, whole in loaded.items():
        name, kind, cells = names[place], kinds[place], whole if rows is None else whole[rows]
        unit = pairs[place][1] or stated.get(place) or (unit_in(_sample(whole)[-1]) if place in written else "")
        if kind is Kind.DATE or (kind is Kind.NUMBER and request.needs(name, unit)):
            values, tally = _values(cells, kind, unit, rows, request.path)
            findings += tally.of_cells(name)
            array = values.cast(pl.Float64).to_numpy(writable=True)
            columns.append(Column(name, array, unit, is_date=kind is Kind.DATE))
        elif kind is Kind.TEXT and request.needs_words(name):
            words: dict[float, str] = {}
            columns.append(Column(name, coded(cells, words).to_numpy(), words=words))
        elif kind is not Kind.NUMBER:
            first = cells.head(LOOKED_AT).to_list() if kind is Kind.TEXT else []
            findings += undeclared(name, first, request.reading, request.path)
            text += [name] if request.wants(name) else []
    breaks = () if rows is None else tuple(np.searchsorted(rows, repeats).tolist())
    return ColumnGroup(columns, breaks=breaks, findings=(*findings, *text_findings(text)), names=names)


def _stated_units(written: Mapping[int, pl.Series]) -> dict[int, str]:
    """The units that the first row holds, if it is the file's row of units."""
    cells = [(column[0] or "").strip() for column in written.values()]
    kinds = set(map(kind_of, cells))
    if not is_units(cells) or Kind.TEXT not in kinds or kinds & set(VALUES):
        return {}
    return dict(zip(written, map(bare_unit, cells), strict=True))


def _body(cells: pl.Series, *, has_units: bool) -> tuple[Ints | None, Ints]:
    """The rows of data, or None if all are, and the rows on which the header came again."""
    repeat = (cells.cast(pl.String) == cells.name).fill_null(False).to_numpy()
    header = repeat | (np.r_[True, repeat[:-1]] & has_units)
    return np.flatnonzero(~header) if header.any() else None, np.flatnonzero(repeat)


def _kind(cells: pl.Series) -> Kind:
    """EMPTY for what is neither numbers, stamps nor words."""
    dtype = cells.dtype
    if dtype.is_numeric() or dtype == pl.Boolean:
        return Kind.NUMBER
    if dtype in (pl.Datetime, pl.Duration, pl.Time):
        return Kind.DATE
    if dtype not in TEXT:
        return Kind.EMPTY
    kinds = [kind_of(cell) for cell in _sample(cells)]
    if 2 * kinds.count(Kind.DATE) > len(kinds):
        return Kind.DATE
    return Kind.NUMBER if kinds.count(Kind.NUMBER) > kinds.count(Kind.TEXT) else Kind.TEXT


def _sample(cells: pl.Series) -> list[str]:
    return [cell.strip() for cell in spread(cells.head(_START).drop_nulls().to_list())]


def _values(cells: pl.Series, kind: Kind, unit: str, rows: Ints | None, owner: object) -> tuple[pl.Series, Tally]:
    if cells.dtype in TEXT:
        cells = cells.cast(pl.String).str.strip_chars()
        if kind is Kind.DATE:
            return seconds(cells), Tally()
        lines = (np.arange(len(cells)) if rows is None else rows) + 1
        values = numbers(cells, decimal_mark(_sample(cells), ","), unit, lambda row: f"{owner}, row {lines[row]}")
        return values, Tally().unreadable(cells, values, lines)
    return _seconds(cells, cells.to_physical().min()) if kind is Kind.DATE else cells, Tally()


def _seconds(stamps: pl.Series, earliest: Any) -> pl.Series:
    per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(stamps.dtype, "time_unit", "ns")]
    return (stamps.to_physical() - (0 if stamps.dtype == pl.Time else earliest or 0)) / per_second
