"""A small table as rows of text cells, from a text file or a sheet."""

import csv
import io
import zipfile
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from grindsense.core.errors import GrindsenseError, optional
from grindsense.core.recording import Reading
from grindsense.readers import limits
from grindsense.readers.columns import Request
from grindsense.readers.source import refusing
from grindsense.readers.text.blocks import blocks
from grindsense.readers.text.sniff import separator_of


@dataclass(frozen=True)
class Grid:
    """Each row comes with its line's number. A sheet has no separator."""

    rows: list[tuple[int, list[str]]]
    separator: str = ""


def text_grid(path: Path) -> Grid:
    data = bytearray()
    with closing(blocks(path)) as stream:
        for block in stream:
            data += block
            limits.check(path, "bytes in an index", len(data), limits.WHOLE_BYTES, "Save it as Parquet.")
    return grid_of(data, path)


def grid_of(data: bytes | bytearray, path: Path) -> Grid:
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
            rows.append((line, list(map(str.strip, cells))))
            line = reader.line_num + 1
    except csv.Error as error:
        remedy = "Close any quote that starts there, or save the table again as CSV."
        raise GrindsenseError(f"{path}, line {line} cannot be read ({error}). {remedy}") from error
    return Grid(rows, separator)


def workbook(path: Path) -> Any:
    library = optional("fastexcel", extra="formats", purpose=f"Reading {path}")
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        limits.check(path, "bytes after unpacking", size, limits.WHOLE_BYTES, "Save the sheet as CSV.")
    return library.read_excel(path)


def sheet_cells(book: Any, sheet: str) -> pl.DataFrame:
    """Every cell as text, from row 1 on. The library's own text rounds numbers, so they are written out here."""
    text, values = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars() for kind in ("string", "float")
    )
    exact = (
        number.cast(pl.String)
        .str.strip_suffix(".0")
        .zip_with(
            (cell.str.contains(r"^-?(?:0|[1-9]\d*)(?:\.\d*[1-9])?$") & number.is_not_null()).fill_null(False), cell
        )
        for cell, number in zip(text, values, strict=True)
    )
    return pl.DataFrame([cells.fill_null("").str.strip_chars() for cells in exact])


def sheet_grid(path: Path, sheet: str | None) -> Grid:
    """The sheet that is named, or else the first with a `file` column, or else the first with anything in it."""
    with refusing(path):
        book = workbook(path)
        grids = []
        for name in Request(path, Reading(sheet=sheet)).sheets(book.sheet_names, "sheet"):
            grid = Grid([(line, list(cells)) for line, cells in enumerate(sheet_cells(book, name).iter_rows(), 1)])
            if any("file" in map(str.lower, cells) for _, cells in grid.rows[:200]):
                return grid
            grids.append(grid)
    return next((grid for grid in grids if grid.rows), Grid([]))
