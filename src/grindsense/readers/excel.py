"""Workbooks, through fastexcel. Each sheet with a table of numbers is a recording."""

import numpy as np
import polars as pl

from grindsense.core.arrays import Ints
from grindsense.core.errors import GrindsenseError
from grindsense.readers.cells import Kind, as_digits, decimal_mark, is_wordy, kind_of, numbers, seconds
from grindsense.readers.dialect import VALUES, spread
from grindsense.readers.grid import sheet_cells, workbook
from grindsense.readers.header import Header, find_header, names_clock
from grindsense.readers.headings import Headings
from grindsense.readers.held_rows import HeldRows
from grindsense.readers.layout import stated_rate
from grindsense.readers.table import Column, Request, Table
from grindsense.readers.tags import tables_of
from grindsense.readers.tally import Tally, text_findings


def read_excel(request: Request) -> list[Table]:
    book = workbook(request.path)
    sheets = request.sheets(book.sheet_names, "sheet")
    tables = [table for sheet in sheets for table in _tables(sheet_cells(book, sheet), sheet, request)]
    if not tables:
        raise GrindsenseError(f"{request.path} has no table of numbers. Put each channel in a column, under its name.")
    return tables


def _tables(cells: pl.DataFrame, sheet: str, request: Request) -> list[Table]:
    owner = f"{request.path} [{sheet}]"
    rows = [list(row) for row in cells.head(1000).iter_rows()]
    sample = spread([row for row in rows if any(row)])
    header = find_header(rows.__getitem__, len(rows), sample)
    if header is None:
        return []
    header = header.named(request.reading.columns, owner)
    decimal = decimal_mark([cell for row in sample for cell in row if kind_of(cell) is Kind.NUMBER], ",")
    cells = pl.DataFrame([as_digits(own) if place in header.flags else own for place, own in enumerate(cells)])
    every, repeats, dropped = _body(cells, header)
    rate_hz = stated_rate([" ".join(row) for row in rows[: header.body]], decimal)

    def build(own: Ints | None, request: Request) -> Table:
        lines = every if own is None else every[own]
        breaks = tuple(np.searchsorted(lines, repeats).tolist())
        findings, columns = [*header.findings, *dropped.of_lines()], []
        for column, name, unit, kind in zip(cells, header.names, header.units, header.kinds, strict=True):
            if kind is Kind.DATE:
                columns.append(Column(name, seconds(column[lines]).to_numpy(), unit, is_date=True))
            elif name and kind is not Kind.TEXT and request.needs(name, unit):
                values = numbers(column[lines], decimal, unit, lambda row: f"{owner}, row {lines[row] + 1}")
                findings += Tally().unreadable(column[lines], values, lines + 1).of_cells(name)
                columns.append(Column(name, values.to_numpy(writable=True), unit))
        findings += text_findings(name for name in header.text_names if request.wants(name))
        findings += header.nameless
        return Table(columns, rate_hz, label=sheet, breaks=breaks, findings=tuple(findings), names=header.names)

    headings = Headings(header.names, header.units, header.kinds, request.reading)
    return tables_of(HeldRows(headings, lambda place: cells.to_series(place)[every], build, len(every)), request)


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
