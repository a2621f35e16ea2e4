"""The rows of a text table, a block at a time.

A clean block is parsed in one call: by NumPy if it is short, else by Polars. A block with anything else in it is cut
into lines and cells, in Polars too.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.readers.tags import coded
from grindsense.readers.text.cells import Kind, Tally, as_digits, is_wordy, kind_of, numbers, seconds
from grindsense.readers.text.header import names_clock
from grindsense.readers.text.labelled import unlabelled
from grindsense.readers.text.layout import Layout
from grindsense.readers.text.sniff import COMMENT, VALUES, cell_pattern, filled, split

FEW_BYTES = 1 << 16
"""Up to here, Polars spends longer on waking its threads than NumPy does on the numbers."""

_PLAIN = b"0123456789+-.eE,;| \t\r\nnaifNAIF"


@dataclass(frozen=True, eq=False)
class Block:
    """Some whole lines and, if they are clean, their values by place and how many they are."""

    text: bytes
    columns: dict[int, Floats] | None = None
    lines: int = 0


class Body:
    """Parses the columns at `places`, and keeps count of what it had to leave out."""

    def __init__(self, layout: Layout, places: Sequence[int], owner: object) -> None:
        self.layout, self.places, self.owner = layout, list(places), owner
        self.rows = 0
        self.breaks: list[int] = []
        self.dropped = Tally()
        self.unreadable = {place: Tally() for place in places}
        self.words: dict[int, dict[float, str]] = {p: {} for p in places if layout.header.kinds[p] is Kind.TEXT}
        self._line = len(layout.preamble) + 1
        self._in_other_table = False
        # The first column of values tells rows from messages, whichever columns are asked for.
        self._probe = next(place for place, kind in enumerate(layout.header.kinds) if kind in VALUES)
        self._loaded = sorted({*places, self._probe})
        self._is_numbers = all(kind is Kind.NUMBER for kind in layout.header.kinds)

    def parse(self, text: bytes) -> list[Floats]:
        """The values in some whole lines, a column at a time."""
        return self.take(self.tried(text))

    def tried(self, text: bytes) -> Block:
        """The part of `parse` that does not depend on the lines before, so that any thread may do it."""
        if not text:
            return Block(text, {place: np.empty(0) for place in self._loaded})
        if b"\0" in text:
            # Several zeros stand where data was lost, and then the line is torn.
            text = re.sub(rb"(?m)^\0(?!\0)", b"", text)
        if self.layout.has_terminator:
            text = re.sub(rb"; *\r?\n", b"\n", text)
        if self.layout.labels:
            text = unlabelled(text, self.layout.labels)
        # With decimal commas, either library would take the point in 1.234 as decimal too.
        if self.layout.decimal == "," and b"." in text:
            return Block(text)
        return self._few_numbers(text) or self._clean(text) or Block(text)

    def take(self, block: Block) -> list[Floats]:
        """The rest of `parse`, for each block in turn."""
        if block.columns is None or (self._in_other_table and block.text):
            columns = {place: column.to_numpy() for place, column in self._messy(block.text).items()}
        else:
            columns = block.columns
            self._line += block.lines
        self.rows += len(columns[self._probe])
        return [columns[place] for place in self.places]

    def drop(self, line: str) -> None:
        self.dropped.add(1, self._line, line)

    def _few_numbers(self, block: bytes) -> Block | None:
        layout = self.layout
        if not self._is_numbers or len(block) > FEW_BYTES or block.isspace() or layout.decimal == layout.separator:
            return None
        # NumPy would take some control characters for blanks, though they may stand where a digit was lost.
        if block.translate(None, _PLAIN):
            return None
        with suppress(ValueError):
            lines = block.decode().replace(layout.decimal, ".").split("\n")
            rows = np.loadtxt(lines, delimiter=layout.separator.strip(" ") or None, comments=None, ndmin=2)
            if rows.shape[1] == len(layout.header.kinds):
                return Block(block, dict(enumerate(rows.T)), len(lines) - 1)
        return None

    def _clean(self, block: bytes) -> Block | None:
        layout, kinds = self.layout, self.layout.header.kinds
        separator = layout.separator.encode()
        width = block.count(separator, 0, block.find(b"\n")) + 1
        if width not in layout.header.widths or self._probe >= width:
            return None
        # The last column shows whether any row is short.
        loaded = sorted({width - 1, *(place for place in self._loaded if place < width)})
        numeric = {place for place in self._loaded if kinds[place] not in (Kind.DATE, Kind.TEXT)}
        schema: dict[str, type[pl.DataType]] = {
            str(place): pl.Float64 if place in numeric else pl.String for place in range(width)
        }
        schema |= {str(place): pl.Boolean for place in numeric & layout.header.flags if place < width}
        try:
            frame = pl.read_csv(
                block,
                has_header=False,
                separator=layout.separator,
                schema=schema,
                columns=loaded if len(loaded) < width else None,
                decimal_comma=layout.decimal == ",",
                encoding="utf8-lossy",
            )
        except pl.exceptions.PolarsError:
            return None
        columns = dict(zip(loaded, frame.get_columns(), strict=True))
        holes = {place for place, column in columns.items() if column.has_nulls()}
        if holes >= {*self._loaded} & {*loaded} or (layout.separator == " " and holes):
            return None
        # Polars pads short rows, and overlooks long ones when it skips columns, so the separators are counted.
        if width - 1 in holes:
            skeleton = block.translate(None, bytes(set(range(256)) - {separator[0], 10}))
            if skeleton != (separator * (width - 1) + b"\n") * frame.height:
                return None
        elif len(loaded) < width and _count(block, separator[0]) != (width - 1) * frame.height:
            return None
        for place in self._loaded:
            if place >= width:
                columns[place] = pl.repeat(None, frame.height, dtype=pl.Float64, eager=True)
            elif kinds[place] is Kind.DATE:
                columns[place] = seconds(columns[place])
                if columns[place].has_nulls():
                    return None
            elif place in self.words:
                columns[place] = coded(columns[place], self.words[place])
            elif place in layout.header.flags:
                columns[place] = columns[place].cast(pl.Float64)
        return Block(block, {place: columns[place].to_numpy() for place in self._loaded}, frame.height)

    def _messy(self, block: bytes) -> dict[int, pl.Series]:
        header, separator = self.layout.header, self.layout.separator
        text = block.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
        lines = pl.Series(text.split("\n"), dtype=pl.String)
        if '"' in text or separator == " ":
            cells = (lines + separator).str.extract_all(cell_pattern(separator))
        else:
            cells = lines.str.split(separator)
        sizes = cells.list.len().to_numpy()
        # A stray separator at the end of a row adds no cell.
        sizes = sizes - ((sizes > len(header.names)) & lines.str.contains(rf"[{separator}]\s*$").to_numpy())

        def column(place: int) -> pl.Series:
            texts = cells.list.get(place, null_on_oob=True).str.strip_chars(f' \t"\u00a0{separator}')
            return as_digits(texts) if place in header.flags else texts

        wordy = is_wordy(column(self._probe)).to_numpy()
        blank = lines.str.contains(r'^[\s,;|"\x00]*$').to_numpy()
        remark = (lines.str.contains(COMMENT) & ~lines.str.contains(r"^#[A-Z/0]+[!?A]")).to_numpy()
        titles = [self.layout.preamble[row].strip() for row in header.rows]
        # A reboot may cut a line short, and write the header straight after it.
        repeat = lines.str.strip_chars().str.ends_with(titles[0]).to_numpy() if titles else np.zeros_like(blank)
        keys = {
            cell
            for line in self.layout.preamble
            for cell in split(line, separator)[:1]
            if _is_word(cell) and not cell[0].isdigit()
        }
        known = column(0).is_in(list(keys)).fill_null(False).to_numpy() if keys else np.zeros_like(blank)
        if header.kinds[0] is Kind.TEXT:
            known = known & wordy
        expected = blank | remark | repeat | known | lines.str.strip_chars().is_in([*titles, "```", "EOF"]).to_numpy()
        keep = np.isin(sizes, list(header.widths)) & ~expected & ~wordy
        keep &= ~self._other_tables(lines, wordy & ~expected, repeat, blank)

        if len(lost := np.flatnonzero(~keep & ~expected)):
            self.dropped.add(len(lost), self._line + int(lost[0]), lines[int(lost[0])])
        self.breaks += (self.rows + np.cumsum(keep)[repeat]).tolist()
        line_numbers = self._line + np.flatnonzero(keep)
        self._line += len(lines)
        cells = cells.filter(pl.Series(keep))
        return {place: self._values(place, column(place), line_numbers) for place in self._loaded}

    def _other_tables(self, lines: pl.Series, wordy: Bools, repeat: Bools, blank: Bools) -> Bools:
        """The lines under another header of the same width, whose rows would pass for this table's."""
        other = np.zeros(len(lines), dtype=bool)
        start = 0 if self._in_other_table else None
        for place in np.flatnonzero(wordy | repeat).tolist():
            if repeat[place] and start is not None:
                other[start:place], start = True, None
            elif not repeat[place] and start is None:
                cells = split(lines[place], self.layout.separator)
                names = cells[: filled(cells)]
                if len(names) > 1 and len(cells) in self.layout.header.widths and all(map(_is_word, names)):
                    start = place if names_clock(cells) or blank[max(place - 3, 0) : place].any() else None
        if start is not None:
            other[start:] = True
        self._in_other_table = start is not None
        return other

    def _values(self, place: int, cells: pl.Series, line_numbers: Ints) -> pl.Series:
        header = self.layout.header
        if place in self.words:
            return coded(cells, self.words[place])
        if header.kinds[place] is Kind.DATE:
            values = seconds(cells)
        else:
            values = numbers(
                cells, self.layout.decimal, header.units[place], lambda row: f"{self.owner}, line {line_numbers[row]}"
            )
        if place in self.unreadable:
            self.unreadable[place].unreadable(cells, values, line_numbers)
        return values


def _count(block: bytes, byte: int) -> int:
    """Several times quicker than `bytes.count`, in tiles that stay in the cache."""
    codes = np.frombuffer(block, np.uint8)
    return sum(int(np.count_nonzero(codes[start : start + 65536] == byte)) for start in range(0, len(codes), 65536))


def _is_word(cell: str) -> bool:
    return kind_of(cell) is Kind.TEXT
