"""A CSV index as the text that its author wrote, so that a change to some rows leaves every other byte alone."""

import codecs
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.readers.index import read_index
from grindsense.readers.index.grid import file_place, header_row, text_grid
from grindsense.readers.text.blocks import encoding_of
from grindsense.readers.text.sniff import heading

SUFFIXES = (".csv", ".tsv", ".txt")

_MARKS = {
    codecs.BOM_UTF32_LE: "utf_32_le",
    codecs.BOM_UTF32_BE: "utf_32_be",
    codecs.BOM_UTF16_LE: "utf_16_le",
    codecs.BOM_UTF16_BE: "utf_16_be",
    codecs.BOM_UTF8: "utf_8",
}


@dataclass(frozen=True)
class Cell:
    """`text` is what the cell says, and `written` is how the file spells it, with its quotes and spaces."""

    text: str = ""
    written: str = ""


class IndexText:
    """An index file at one moment. A row is a row of `index`, and a record is any line of the table, comments too.

    The file may be absent, or hold only a header. `index` is then None.
    """

    def __init__(self, path: Path, data: bytes) -> None:
        self.path, self.data = path, data
        self.index: Index | None = None
        self._encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), "") or encoding_of(data)
        self.separator = "\t" if path.suffix.lower() == ".tsv" else ","
        self._records, self._texts, self._top = ["file\n"], [["file"]], 0
        self._row_records: list[int] = []
        self.places = {"file": 0}
        """Each column's place in a record, by the name that `index` gives it."""
        if data.decode(self._encoding, "replace").strip("\ufeff \t\r\n"):
            self._parse()

    def _parse(self) -> None:
        grid = text_grid(self.path)
        try:
            lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", self.data.decode(self._encoding))
        except UnicodeError as error:
            raise GrindsenseError(f"{self.path} mixes encodings, so it cannot be changed. Save it as UTF-8.") from error
        starts, self._texts = [line for line, _ in grid.rows], [cells for _, cells in grid.rows]
        self._records = [
            "".join(lines[a - 1 : b - 1]) for a, b in zip(starts, [*starts[1:], len(lines) + 1], strict=True)
        ]
        filled = [at for at, cells in enumerate(self._texts) if any(cells)] or [0]
        self._top = filled[header_row([self._texts[at] for at in filled[:200]]) or 0]
        header = self._texts[self._top]
        if file_place(header) is None:
            raise GrindsenseError(f'{self.path} has no column "file", so it is no index. Name another with -o.')
        if filled[-1] > self._top:
            self.index = read_index(self.path)
            records = {line: at for at, line in enumerate(starts)}
            self._row_records = [records[line] for line in self.index.lines]
        # One column shows no separator.
        self.separator = grid.separator if len(header) > 1 else self.separator
        used = {place for at in (self._top, *self._row_records) for place, cell in enumerate(self._texts[at]) if cell}
        self.places = dict(zip((self.index or self._sample(header)).table.columns, sorted(used), strict=True))

    def _sample(self, header: Sequence[str]) -> Index:
        """An index with this header and one row, which tells the names of the columns."""
        cells = {name.lstrip("#% "): [str(self.path) if heading(name) == "file" else None] for name in header if name}
        return read_index(pl.DataFrame(cells, dict.fromkeys(cells, pl.String)))

    def texts(self, row: int) -> dict[str, str]:
        cells = self._texts[self._row_records[row]]
        return {name: cells[place] if place < len(cells) else "" for name, place in self.places.items()}

    def cells(self, row: int) -> dict[str, Cell]:
        written = self._split(self._records[self._row_records[row]])
        return {
            name: Cell(text, "".join(written[place : place + 1]))
            for (name, text), place in zip(self.texts(row).items(), self.places.values(), strict=True)
        }

    def cell(self, column: str, text: str) -> Cell:
        """A new cell, with quotes and leading spaces as in that column's last row."""
        spaces, quote = self._styles.get(column, ("", ""))
        if quote or re.search(rf'["\r\n{re.escape(self.separator)}]', text):
            return Cell(text, spaces + '"' + text.replace('"', '""') + '"')
        return Cell(text, spaces + text)

    def seconds(self, value: float) -> str:
        """A time with this file's decimal mark."""
        text = f"{value:.9f}".rstrip("0").rstrip(".")
        # Where either mark may be in use, 1,250 could be taken for a thousand and more.
        text += "0" if self.separator != "," and re.search(r"\.\d{3}$", text) else ""
        return text.replace(".", self._decimal_mark)

    def replaced(self, old: Sequence[int], new: Sequence[Mapping[str, Cell]]) -> bytes:
        """The file with the rows `old` replaced by `new`, which are in order of time. New columns go last."""
        added = list(dict.fromkeys(n for row in new for n, cell in row.items() if cell.text and n not in self.places))
        records, places = self._widened(added)
        ending = _ending(records[self._top]) or next(filter(None, map(_ending, records)), "\n")
        width = max(len(self._split(records[self._top])), max(places.values()) + 1)

        def record(row: Mapping[str, Cell]) -> str:
            written = {places[name]: cell.written for name, cell in row.items() if name in places}
            return self.separator.join(written.get(place, "") for place in range(width)) + ending

        slots = _slots(
            [self._row_records[row] for row in old],
            [record(self.cells(row)) for row in old],
            [record(row) for row in new],
            records,
        )
        last = self._row_records[-1] if self._row_records else len(records) - 1
        parts: list[str] = []
        for at, text in enumerate(records):
            parts += slots.get(at, [text])
            parts += slots.get(-1, []) if at == last else []
        ended = [part if _ending(part) else part + ending for part in parts]
        try:
            return "".join(ended).encode(self._encoding)
        except UnicodeError as error:
            raise GrindsenseError(f"the encoding of {self.path} cannot hold this text. Save it as UTF-8.") from error

    def _widened(self, added: Sequence[str]) -> tuple[list[str], dict[str, int]]:
        records, header = list(self._records), self._texts[self._top]
        if not added:
            return records, self.places
        width = max(len(self._texts[at]) for at in (self._top, *self._row_records))
        headers = {at for at, cells in enumerate(self._texts) if cells == header}
        for at in headers.union(self._row_records):
            cells = [self.cell(name, name).written if at in headers else "" for name in added]
            padding = [""] * (width - len(self._texts[at]))
            records[at] = self.separator.join([records[at].rstrip("\r\n"), *padding, *cells]) + _ending(records[at])
        return records, self.places | {name: width + place for place, name in enumerate(added)}

    def _split(self, record: str) -> list[str]:
        mark = re.escape(self.separator)
        return re.findall(rf'((?: *"(?:[^"]|"")*")?[^{mark}]*){mark}', record.rstrip("\r\n") + self.separator)

    @cached_property
    def _styles(self) -> dict[str, tuple[str, str]]:
        styles = {}
        for name, cell in self.cells(-1).items() if self._row_records else ():
            bare = cell.written.lstrip(" ")
            is_by_choice = bare.startswith('"') and self.separator not in cell.text and '"' not in cell.text
            styles[name] = cell.written.removesuffix(bare) if bare else "", '"' if is_by_choice else ""
        return styles

    @cached_property
    def _decimal_mark(self) -> str:
        numbers = (
            re.fullmatch(r"-?\d+([.,])(?!\d{3}$)\d+", cell) for at in self._row_records for cell in self._texts[at]
        )
        return next((found[1] for found in numbers if found), "," if self.separator == ";" else ".")


def _slots(at: Sequence[int], old: Sequence[str], new: Sequence[str], records: Sequence[str]) -> dict[int, list[str]]:
    """What takes the place of each record `at`, or under -1 follows the table.

    A row that is unchanged stays where it is, and so does one that is only edited. Any other follows its predecessor.
    """
    unclaimed: dict[str, list[int]] = {}
    for place, text in zip(at, old, strict=True):
        unclaimed.setdefault(text, []).append(place)
    homes = [unclaimed[text].pop(0) if unclaimed.get(text) else None for text in new]
    texts = [text if home is None else records[home] for text, home in zip(new, homes, strict=True)]
    vacated = sorted(place for places in unclaimed.values() for place in places)
    if homes.count(None) == len(vacated):
        homes = [vacated.pop(0) if home is None else home for home in homes]
    slots: dict[int, list[str]] = {place: [] for place in at}
    current = next((home for home in homes if home is not None), at[0] if at else -1)
    for text, home in zip(texts, homes, strict=True):
        current = current if home is None else home
        slots.setdefault(current, []).append(text)
    return slots


def _ending(record: str) -> str:
    return record[len(record.rstrip("\r\n")) :]
