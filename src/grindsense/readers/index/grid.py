"""An index as rows of text cells, from a file or a sheet, and which of them holds its names."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.readers import limits
from grindsense.readers.columns import Request
from grindsense.readers.formats.excel import sheet_cells, workbook
from grindsense.readers.source import refusing
from grindsense.readers.text.blocks import whole_text
from grindsense.readers.text.cells import Kind, kind_of, kinds_of
from grindsense.readers.text.sniff import filled, heading, separator_of

_SUMMARIES = ("total", "sum", "mean", "average", "summe", "gesamt", "mittelwert")
_GUARD = re.compile(r"^'(?=[-+=@])")
"""Written before text that a spreadsheet would run as a formula, and no part of that text."""


@dataclass(frozen=True)
class Grid:
    """Each row comes with its line's number. A sheet has no separator."""

    rows: list[tuple[int, list[str]]]
    separator: str = ""


def text_grid(path: Path) -> Grid:
    return grid_of(whole_text(path), path)


def grid_of(data: bytes, path: Path) -> Grid:
    lines = io.StringIO(data.decode(errors="replace").replace("\0", ""), newline=None).readlines()
    separator = separator_of([line for line in lines[:200] if line.strip() and len(line) <= limits.LINE_BYTES], "file")
    parse = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader, rows, line = parse(lines), [], 1
    try:
        for cells in reader:
            if reader.line_num > line:
                # A quote that nothing closes would swallow the rows below it.
                list(parse(lines[line - 1 : reader.line_num], strict=True))
            limits.check(path, "columns", len(cells), limits.CHANNELS)
            rows.append((line, [_GUARD.sub("", cell.strip()) for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        remedy = "Close any quote that starts there, or save the table again as CSV."
        raise GrindsenseError(f"{path}, line {line} cannot be read ({error}). {remedy}") from error
    return Grid(rows, separator)


def sheet_grid(path: Path, sheet: str | None) -> Grid:
    """The sheet that is named, or else the first with a `file` column, or else the first with anything in it."""
    with refusing(path):
        book = workbook(path)
        grids = []
        for name in Request(path, Reading(sheet=sheet)).sheets(book.sheet_names, "sheet"):
            grid = Grid(
                [(line, list(cells)) for line, cells in enumerate(sheet_cells(book, name, path).iter_rows(), 1)]
            )
            if any("file" in map(str.lower, cells) for _, cells in grid.rows[:200]):
                return grid
            grids.append(grid)
    return next((grid for grid in grids if grid.rows), Grid([]))


def header_row(rows: list[list[str]]) -> int | None:
    """The row that names `file` and is as wide as those below, or else the first full row of words."""
    if not rows:
        return None
    usual = Counter(filled(cells) for cells in rows[len(rows) // 2 :]).most_common(1)[0][0]
    wide = [place for place, cells in enumerate(rows) if filled(cells) >= usual]
    naming = [place for place, cells in enumerate(rows) if file_place(cells) is not None]
    # Failing a list of files, a row with numbers in it is an example whose label is "file".
    naming = [p for p in naming if lists_files(rows, p)] or [p for p in naming if Kind.NUMBER not in kinds_of(rows[p])]
    if naming:
        # "File: study.xlsx" among export details comes before the real header, and is no wider.
        return max(naming, key=lambda place: (sum(map(bool, rows[place])), rows[place][:2] == rows[naming[-1]][:2]))
    worded = [
        p for p in wide if 2 * sum(kind_of(cell) is Kind.TEXT for cell in rows[p]) >= usual and not _is_remark(rows[p])
    ]
    full = [place for place in worded if all(rows[place][1:usual])]
    if not worded:
        return next((place for place, cells in enumerate(rows) if kind_of(cells[-1]) is Kind.TEXT), None)
    return (full or worded)[0]


def file_place(cells: list[str]) -> int | None:
    return next((place for place, cell in enumerate(cells) if heading(cell) == "file"), None)


def lists_files(rows: list[list[str]], top: int) -> bool:
    """A preamble may have a line "File: ...", and a label may be "file", but neither has file names under it."""
    if (place := file_place(rows[top])) is None:
        return False
    below = [cells for cells in rows[top + 1 :] if not _is_remark(cells)][:5]
    return 2 * sum(names_file(cells, place) for cells in below) >= max(len(below), 1)


def names_file(cells: list[str], place: int | None) -> bool:
    cell = "" if place is None else "".join(cells[place : place + 1])
    return bool(re.search(r"\.\w+$", cell) and re.search(r"[^\W\d]", cell)) and kind_of(cell) is Kind.TEXT


def _is_remark(cells: list[str]) -> bool:
    return is_summary(cells) or is_comment_row(cells)


def is_summary(cells: list[str]) -> bool:
    return cells[0].lower() in _SUMMARIES and all(kind_of(cell) is not Kind.TEXT for cell in cells[1:])


def is_comment_row(cells: list[str]) -> bool:
    return cells[0].startswith(("# ", "% ", "// ")) or (cells[0].startswith("#") and filled(cells) == 1 < len(cells[0]))
