"""Workbooks, through fastexcel. Each sheet with a table of numbers is a recording."""

import numpy as np
import polars as pl

from grindsense.core.arrays import Ints
from grindsense.core.errors import GrindsenseError
from grindsense.readers.columns import Column, ColumnGroup, Request
from grindsense.readers.tags import LOOKED_AT, coded, undeclared
from grindsense.readers.text.cells import Kind, as_digits, decimal_mark, is_wordy, kind_of, numbers, seconds
from grindsense.readers.text.grid import sheet_cells, workbook
from grindsense.readers.text.header import Header, find_header, names_clock
from grindsense.readers.text.layout import stated_rate
from grindsense.readers.text.sniff import VALUES, spread
from grindsense.readers.text.tally import Tally, text_findings


def read_excel(request: Request) -> list[ColumnGroup]:
    book = workbook(request.path)
    sheets = request.sheets(book.sheet_names, "sheet")
    groups = [group for sheet in sheets if (group := _columns(sheet_cells(book, sheet), sheet, request))]
    if not groups:
        raise GrindsenseError(f"{request.path} has no table of numbers. Put each channel in a column, under its name.")
    return groups


def _columns(cells: pl.DataFrame, sheet: str, request: Request) -> ColumnGroup | None:
    owner = f"{request.path} [{sheet}]"
    rows = [list(row) for row in cells.head(1000).iter_rows()]
    sample = spread([row for row in rows if any(row)])
    header = find_header(rows.__getitem__, len(rows), sample)
    if header is None:
        return None
    header = header.named(request.reading.columns, owner)
    decimal = decimal_mark([cell for row in sample for cell in row if kind_of(cell) is Kind.NUMBER], ",")
    cells = pl.DataFrame([as_digits(column) if place in header.flags else column for place, column in enumerate(cells)])
    lines, repeats, dropped = _body(cells, header)
    findings, columns, text = [*header.findings, *dropped.of_lines()], [], []
    for column, name, unit, kind in zip(cells[lines], header.names, header.units, header.kinds, strict=True):
        if kind is Kind.DATE:
            columns.append(Column(name, seconds(column).to_numpy(), unit, is_date=True))
        elif kind is Kind.TEXT and request.needs_words(name):
            words: dict[float, str] = {}
            columns.append(Column(name, coded(column, words).to_numpy(), words=words))
        elif kind is Kind.TEXT and name:
            findings += undeclared(name, column.head(LOOKED_AT).to_list(), request.reading, owner)
            text += [name] if request.wants(name) else []
        elif name and request.needs(name, unit):
            values = numbers(column, decimal, unit, lambda row: f"{owner}, row {lines[row] + 1}")
            findings += Tally().unreadable(column, values, lines + 1).of_cells(name)
            columns.append(Column(name, values.to_numpy(writable=True), unit))
    findings += [*text_findings(text), *header.nameless]
    rate_hz = stated_rate([" ".join(row) for row in rows[: header.body]], decimal)
    breaks = tuple(np.searchsorted(lines, repeats).tolist())
    return ColumnGroup(columns, rate_hz, label=sheet, breaks=breaks, findings=tuple(findings), names=header.names)


def _body(cells: pl.DataFrame, header: Header) -> tuple[Ints, Ints, Tally]:
    """The rows of data, those on which the header came again, and those of other text."""
    named = [c for c, name, kind in zip(cells, header.names, header.kinds, strict=True) if name and kind in VALUES]
    named = named or cells.get_columns()
    below = np.arange(cells.height) >= header.body
    blank = np.logical_and.reduce([(column == "").to_numpy() for column in named])
    wordy = is_wordy(named[0]).to_numpy() & below
    repeat = wordy & (named[0] == named[0][header.rows[0]]).to_numpy() if header.rows else np.zeros_like(wordy)
    keep = below & ~blank & ~wordy
    # A row of words heads another table if it follows a blank row or names a clock.
    worded = np.flatnonzero(wordy & ~repeat & is_wordy(named[min(1, len(named) - 1)]).to_numpy()).tolist()
    other = [row for row in worded if blank[row - 1] or names_clock(cells.row(row))]
    keep[other[0] if len(other) else len(keep) :] = False
    dropped = Tally()
    if len(lost := np.flatnonzero(below & ~blank & ~keep & ~repeat)):
        dropped.add(len(lost), int(lost[0]) + 1, named[0][int(lost[0])])
    return np.flatnonzero(keep), np.flatnonzero(repeat), dropped
