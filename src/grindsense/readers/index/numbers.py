"""The numbers in an index's columns of text."""

import re
from dataclasses import replace

import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import folded
from grindsense.core.units import same_unit
from grindsense.readers.index.files import FILE_COLUMN
from grindsense.readers.naming import split_unit
from grindsense.readers.text.cells import Kind, is_missing, kind_of, numbers, unit_in
from grindsense.readers.text.sniff import spread

_PADDED = r"^(?:\d+[.,]\d*[1-9]0+|0\d+[.,]\d+)$"
_EDGE = re.compile(r"(?:start|end)[ _]s")


def with_numbers(index: Index, decimal: str) -> Index:
    """A unit that stands in the cells moves to the heading, so that a model can tell it from another."""
    columns, written = [], {}
    for cells in index.table:
        if cells.dtype != pl.String:
            columns.append(cells)
            continue
        texts = cells.str.strip_chars().replace("", None)
        values, unit = _typed(texts, decimal, index)
        columns.append(values.alias(_heading(cells.name, unit, index)))
        if values.dtype.is_float():
            written[columns[-1].name] = _padded(texts)
    return replace(index, table=pl.DataFrame(columns), written=written)


def _heading(heading: str, unit: str, index: Index) -> str:
    stated = split_unit(heading)[1]
    if not same_unit(unit, stated):
        raise GrindsenseError(f'{index.name}: the cells of "{heading}" are in {unit}. Give the column one unit.')
    headed = f"{heading} [{unit}]"
    return headed if unit and not stated and headed not in index.table.columns else heading


def _padded(texts: pl.Series) -> dict[int, str]:
    """By row, the numbers with a zero that only an ID needs."""
    return {row: texts[row].replace(",", ".") for row in texts.str.contains(_PADDED).arg_true()}


def _typed(cells: pl.Series, decimal: str, index: Index) -> tuple[pl.Series, str]:
    """Numbers and their unit, if every cell is one. File names and IDs such as 007 or 1E5 stay text."""
    name = cells.name
    if FILE_COLUMN.fullmatch(folded(name)) or cells.str.contains(r"^(?:0\d+|\d{16,}|\d+E\d+)$").any():
        return cells, ""
    if _EDGE.fullmatch(folded(split_unit(name)[0])) and (rows := cells.str.starts_with("#").arg_true().to_list()):
        # An empty cell means the recording's own start or end, which a spreadsheet's error does not.
        place = f"{index.name}, line {index.line(rows[0])}"
        raise GrindsenseError(f'{place}: "{name}" holds {cells[rows[0]]}. Give a time in seconds.')
    whole = cells.cast(pl.Int64, strict=False)
    if whole.null_count() == cells.null_count() < len(cells):
        return whole, ""
    is_given = ~is_missing(cells)
    given = cells.filter(is_given).to_list()
    if 2 * sum(kind_of(cell) is Kind.NUMBER for cell in spread(given)) < min(max(len(given), 1), 16):
        return cells, ""
    unit = unit_in(given[0]) if " " in given[0] or given[0].endswith("%") else ""
    values = numbers(cells, decimal, unit, lambda row: f"{index.name}, line {index.line(row)}")
    if values.filter(is_given).has_nulls():
        if unit and cells.filter(values.is_null()).str.contains(r"^\d+ [A-Z]$").any():
            # `60 K` beside `80 M` is a wheel's grit and grade, and no temperature.
            return cells, ""
        # Text among numbers stays, so that a message can point at it; the rest become plain numbers.
        pointed = cells.str.replace(",", ".", literal=True)
        is_id = cells.str.contains(_PADDED) & (pointed.cast(pl.Float64, strict=False) == values)
        plain = values.cast(pl.String).str.strip_suffix(".0").fill_null(cells)
        return pointed.zip_with(is_id.fill_null(False), plain), ""
    return values, unit
