"""A source's lines as rows of a feature table, which may hold words: a tool's name, a material."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from grindsense.core.errors import GrindsenseError, no_such
from grindsense.core.index import Index
from grindsense.core.names import find, find_column, key_for
from grindsense.core.recording import Reading
from grindsense.live.sources.feed import Block, Break, FinishedFile, log
from grindsense.monitor.stream_rows import RowStream
from grindsense.readers import limits
from grindsense.readers.index import read_index
from grindsense.readers.text.blocks import encoding_of
from grindsense.readers.text.cells import Kind, kind_of
from grindsense.readers.text.sniff import is_comment, separator_of, split

_MOST_PREAMBLE_LINES = 200
_PLACE = r"^[^:]*, line \d+: "


class RowInput:
    """The input of a model that was trained on a feature table.

    `done` tells for a table, by its first row, how many of its rows were judged earlier.
    """

    is_sparse = True
    rate_hz = None

    def __init__(
        self, stream: RowStream, owner: str, values: Mapping[str, object], done: dict[str, float] | None
    ) -> None:
        self._stream, self._owner, self._values, self._done = stream, owner, values, done
        self._has_judged = False
        self._given = list(stream.model.files.readings.get("file", Reading()).columns or ())
        self.received = self.skipped = 0
        self._tail: bytes
        self._forget()

    def take(self, item: bytes | Block | Break) -> Iterator[pl.DataFrame]:
        if isinstance(item, Break):
            self.skipped += bool(self._tail) or item.in_line
            self._tail, self._is_torn = b"", item.in_line
            if item.anew:
                self._forget()
        elif isinstance(item, bytes):
            *lines, self._tail = re.split(rb"[\r\n]", self._tail + item)
            if self._is_torn and lines:
                lines, self._is_torn = lines[1:], False
            if len(self._tail) > limits.LINE_BYTES:
                yield from self.take(Break(in_line=True))
            texts = (
                line.decode(encoding_of(line), errors="replace").lstrip("\ufeff") for line in lines if line.strip()
            )
            if rows := [(self._count, row) for text in texts if (row := self._row(text))]:
                yield from self._judged(rows)

    def estimates(self) -> Iterator[pl.DataFrame]:
        yield from ()

    def finish(self) -> Iterator[pl.DataFrame]:
        yield from self.take(b"\n")
        if self._preamble and not self._names:
            raise self._no_header()

    def take_file(self, file: FinishedFile) -> Iterator[tuple[str, pl.DataFrame]]:
        try:
            yield file.name, self._push(_as_written(read_index(file.paths["file"], self._stream.model.study.sheet)))
        except GrindsenseError as fault:
            log.warning(f"note: {file.name} is left out: {fault}")

    def _push(self, table: pl.DataFrame) -> pl.DataFrame:
        """The rows' estimates, with a column `tool` if the rows name theirs and `values` does not."""
        estimates, model = self._stream.push(table), self._stream.model
        group = model.context.group if model.context.has_lives else None
        if group is None or key_for(group, self._values) or not find_column(group, table.columns):
            return estimates
        tools = pl.Series("tool", Index("the input", Path(), table).labels(group), pl.String)
        return estimates.with_columns(tools.gather(np.arange(len(estimates)) // len(model.targets)))

    def _forget(self) -> None:
        self._tail, self._is_torn = b"", False
        self._names: list[str] = []
        self._preamble: list[list[str]] = []
        self._separator, self._key, self._count = "", "", 0

    def _row(self, line: str) -> dict[str, str] | None:
        if not self._names and not self._settle(line):
            return None
        cells = split(line, self._separator)
        if is_comment(line) or cells == self._names:
            return None
        row = dict(zip(self._names, cells, strict=False))
        if len(cells) != len(self._names) or any(kind_of(row[name]) is Kind.TEXT for name in self._numeric):
            self.skipped += 1
            return None
        self.received, self._count, self._key = self.received + 1, self._count + 1, self._key or line
        if self._done is not None and self._count <= self._done.get(self._key, 0):
            return None
        # A comma that is no separator is a decimal mark.
        return {name: cell.replace(",", ".") if kind_of(cell) is Kind.NUMBER else cell for name, cell in row.items()}

    def _settle(self, line: str) -> bool:
        """Take the line as the header, or as the first row under the names that were given. True for a row."""
        channels = self._stream.channels
        separator = separator_of([line], channels[0])
        cells = split(line.lstrip("#% "), separator)
        is_row = len(cells) == len(self._given) and Kind.NUMBER in map(kind_of, cells)
        names = self._given if is_row else cells
        if all(find(name, names) for name in channels):
            self._names, self._separator = names, separator
            self._numeric = [str(find(name, names)) for name in channels]
            return is_row
        self._preamble.append(names)
        if len(self._preamble) > _MOST_PREAMBLE_LINES:
            raise self._no_header()
        return False

    def _no_header(self) -> GrindsenseError:
        channels = self._stream.channels
        names = max(self._preamble, key=lambda cells: sum(find(name, cells) is not None for name in channels))
        return no_such(self._owner, "column", next(name for name in channels if not find(name, names)), names)

    def _judged(self, rows: list[tuple[int, dict[str, str]]]) -> Iterator[pl.DataFrame]:
        """`rows` are numbered. A fault in the very first is an error, since the command or the header may be wrong."""
        try:
            estimates = self._push(pl.DataFrame([row for _, row in rows]))
        except GrindsenseError as fault:
            if len(rows) > 1:
                yield from self._judged(rows[: len(rows) // 2])
                yield from self._judged(rows[len(rows) // 2 :])
            elif self._has_judged or rows[0][0] > 1:
                self.skipped += 1
                log.warning(f"note: row {rows[0][0]} of {self._owner} is left out: {re.sub(_PLACE, '', str(fault))}")
            else:
                raise
            return
        self._has_judged = True
        if self._done is not None:
            self._done.clear()
            self._done[self._key] = rows[-1][0]
        yield estimates


def _as_written(index: Index) -> pl.DataFrame:
    """As numbers, the tools 1.1 and 1.10 would be one. A stream reads a number from text just as well."""
    padded = [name for name, rows in index.written.items() if rows]
    return index.table.with_columns(pl.Series(name, index.labels(name), pl.String) for name in padded)
