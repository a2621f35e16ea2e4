"""Workbooks, through fastexcel. Each sheet with a table of numbers is a recording."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import polars as pl

from grindsense.core.errors import GrindsenseError, optional
from grindsense.readers import limits
from grindsense.readers.columns import ColumnGroup, Request
from grindsense.readers.text.layout import find_layout
from grindsense.readers.text.read import text_columns


def read_excel(request: Request) -> list[ColumnGroup]:
    book = workbook(request.path)
    sheets = request.sheets(book.sheet_names, "sheet")
    groups = [group for sheet in sheets if (group := _columns(sheet_cells(book, sheet, request.path), sheet, request))]
    if not groups:
        raise GrindsenseError(f"{request.path} has no table of numbers. Put each channel in a column, under its name.")
    return groups


def workbook(path: Path) -> Any:
    library = optional("fastexcel", extra="formats", purpose=f"Reading {path}")
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        limits.check(path, "bytes after unpacking", size, limits.WHOLE_BYTES, "Save the sheet as CSV.")
    return library.read_excel(path)


def sheet_cells(book: Any, sheet: str, path: Path) -> pl.DataFrame:
    """Every cell as text, from row 1 on. The library's text rounds numbers, so they are written out here."""

    def load(kind: str) -> Any:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind)

    loaded, percent, columns = load("string"), _percent_rows(path, sheet), []
    text = loaded.to_polars()
    has_commas = any(cells.str.contains(r"\d,\d").any() for cells in text)
    # Read as yes or no, a number has a value and text has none.
    kinds = load("boolean" if has_commas or percent else "float").to_polars()
    values = load("float").to_polars() if has_commas or percent else kinds
    for cells, number, kind, column in zip(text, values, kinds, loaded.available_columns(), strict=True):
        is_typed = (cells.str.contains(r"^-?(?:0|[1-9]\d*)(?:\.\d*[1-9])?$") & kind.is_not_null()).fill_null(False)
        exact = number.cast(pl.String).str.strip_suffix(".0")
        if has_commas:
            # Whatever the text beside it, the point of a number is no thousands mark.
            exact = exact.str.replace(r"^-?[1-9]\d{0,2}\.\d{3}$", "${0}e0")
        if rows := [row for row in percent.get(column.absolute_index, ()) if row < len(cells) and is_typed[row]]:
            exact = exact.scatter(rows, [f"{100 * value:.15g}%" for value in number[rows]])
        columns.append(exact.zip_with(is_typed, cells).fill_null("").str.strip_chars())
    return pl.DataFrame(columns)


def _percent_rows(path: Path, sheet: str) -> dict[int, list[int]]:
    """By column, the rows whose cells are formatted as percentages. The library reads no formats."""
    rows: dict[int, list[int]] = {}
    with zipfile.ZipFile(path) as archive:

        def nodes(part: str, where: str) -> list[dict[str, str]]:
            found = ElementTree.fromstring(archive.read(part)).findall(where) if part in archive.namelist() else []
            return [{key.rpartition("}")[2]: value for key, value in node.items()} for node in found]

        codes = {"9": "%", "10": "%"} | {n["numFmtId"]: n["formatCode"] for n in nodes("xl/styles.xml", "*/{*}numFmt")}
        formats = (codes.get(node.get("numFmtId", ""), "") for node in nodes("xl/styles.xml", "{*}cellXfs/*"))
        if styles := [str(n) for n, code in enumerate(formats) if "%" in re.sub(r'"[^"]*"|[\\_*].', "", code)]:
            key = next(node["id"] for node in nodes("xl/workbook.xml", "*/{*}sheet") if node["name"] == sheet)
            part = next(node["Target"] for node in nodes("xl/_rels/workbook.xml.rels", "*") if node["Id"] == key)
            text = archive.read(part[1:] if part[0] == "/" else f"xl/{part}").decode()
            for letters, row in re.findall(
                rf'<(?:\w+:)?c (?=[^>]*\bs="(?:{"|".join(styles)})")[^>]*\br="([A-Z]+)(\d+)"', text
            ):
                place = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(letters[::-1]))
                rows.setdefault(place - 1, []).append(int(row) - 1)
    return rows


def _columns(cells: pl.DataFrame, sheet: str, request: Request) -> ColumnGroup | None:
    """The sheet is read as the text that it would be saved as, so both give the same."""

    def text(frame: pl.DataFrame) -> bytes:
        return frame.write_csv(include_header=False, separator="\t", quote_style="never").encode()

    cells = cells.select(pl.all().str.replace_many(["\t", "\r", "\n", '"'], [" "]))
    # A sheet has no comments, so a first cell such as #1 is quoted.
    cells = cells.with_columns(pl.nth(0).str.replace(r"^(?:[#%]|//).*", '"${0}"')) if cells.width else cells
    request = replace(request, path=Path(f"{request.path} [{sheet}]"), preview=False)
    if not (layout := find_layout(text(cells.head(1000)).decode().split("\n")[:-1], request.path, "\t")):
        return None
    # Notes beside the table must not make rows of their own.
    notes = [cells.columns[p] for p, name in enumerate(layout.header.names) if layout.header.rows and not name]
    cells = cells.with_columns(pl.lit("").alias(name) for name in notes)
    return replace(text_columns(text(cells), iter(()), layout, request), label=sheet)
