"""Rows of a text table as they arrive from a port, a pipe or a growing file."""

import re
from collections.abc import Sequence

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError, no_such
from grindsense.core.names import folded
from grindsense.core.recording import Reading
from grindsense.readers import limits
from grindsense.readers.clock.column import rank, spent, time_columns, unit_of
from grindsense.readers.clock.runs import RunningClock
from grindsense.readers.columns import Column
from grindsense.readers.naming import split_unit
from grindsense.readers.text.blocks import encoding_of
from grindsense.readers.text.body import Body
from grindsense.readers.text.cells import Kind, kind_of
from grindsense.readers.text.header import names_clock
from grindsense.readers.text.layout import Layout, find_layout
from grindsense.readers.text.sniff import split

_OWNER = "the stream"
_PATIENCE_ROWS = 64
"""How long to wait for a column that is named like time to show whether it is, and in which unit."""

_MOST_WAITING_LINES = 2000
_MOST_OLD_ROWS = 256
"""A board that restarts when its port is opened may have sent this many rows before its header."""

_STARTS_WITH_A_WORD = re.compile(rb"^[^\n\w]*[A-Za-z].*\n", re.MULTILINE)


class LineParser:
    """Turns chunks of bytes into rows. `names` and `units` are empty until the first few rows have shown the layout.

    Headerless rows are named by `reading.columns`, or else by `fallback_names`. `rate_hz` is the rate that the user
    or a preamble states, or else `fallback_hz`, and `skipped` counts the torn and garbled lines. `restarts` are the
    rows, of those last returned, before which the header came again, or a board's banner.
    """

    def __init__(
        self,
        reading: Reading,
        fallback_names: Sequence[str] = (),
        fallback_hz: float | None = None,
        owner: str = _OWNER,
    ) -> None:
        if reading.tag_columns:
            raise GrindsenseError(f"{owner}: tagged rows are read from a file, not live. Send all channels on one row.")
        self.names: list[str] = []
        self.units: list[str] = []
        self.rate_hz = reading.rate
        self.restarts: list[int] = []
        self.has_header = False
        self.banner: str | None = None
        """A first line that could be a header, and was not taken for one since the columns were named."""
        self._reading, self._fallback_names, self._fallback_hz = reading, fallback_names, fallback_hz
        self._owner = owner
        self._tail, self._waiting = b"", b""
        self._is_torn = False
        self._lost = 0
        self._is_named_by_fallback = self._has_restarted = False
        self._body: Body | None = None
        self._channels: list[int] = []
        self._clock: RunningClock | None = None

    @property
    def skipped(self) -> int:
        return self._lost + (self._body.dropped.count if self._body else 0)

    def feed(self, data: bytes) -> tuple[Floats | None, Floats]:
        """The rows that `data` completes: seconds from the first row (None with no clock), and columns x rows."""
        return self._rows(self._whole_lines(data), is_last=False)

    def finish(self) -> tuple[Floats | None, Floats]:
        """The rows that are still held back when the source ends."""
        return self._rows(self._whole_lines(b"\n") if self._tail else b"", is_last=True)

    def interrupt(self, *, resumes_in_line: bool = False, seconds: float = 0.0) -> None:
        """Bytes were lost here, so the pieces of line on each side must not be taken for rows."""
        self._lost += bool(self._tail) or resumes_in_line
        self._tail, self._is_torn = b"", resumes_in_line
        if self._clock:
            self._clock.pause_s = seconds

    def _whole_lines(self, data: bytes) -> bytes:
        data = (self._tail + data).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        end = data.rfind(b"\n") + 1
        lines, self._tail = data[:end], data[end:]
        if self._is_torn and lines:
            lines, self._is_torn = lines.partition(b"\n")[2], False
        if len(self._tail) > limits.LINE_BYTES:
            self._lost += not self._is_torn
            self._tail, self._is_torn = b"", True
        return lines.lstrip(b"\n")

    def _rows(self, lines: bytes, is_last: bool) -> tuple[Floats | None, Floats]:
        if self._body and self._is_named_by_fallback:
            lines = self._from_late_header(lines, self._body)
        if self._body is None and (lines or is_last):
            self._waiting += lines
            lines = self._settle(is_last)
        if self._body is None:
            return None, np.empty((0, 0))
        rows_before = self._body.rows
        columns = self._body.parse(lines) if self.has_header else self._parse_between_banners(lines, self._body)
        self.restarts = [0] * self._has_restarted + [row - rows_before for row in self._body.breaks]
        self._body.breaks.clear()
        self._has_restarted = False
        values = np.array([columns[place] for place in self._channels]).reshape(len(self._channels), len(columns[0]))
        values[np.isinf(values)] = np.nan
        if self._clock is None:
            return None, values
        stamped = np.isfinite(times := columns[self._clock.place])
        self._lost += len(times) - int(stamped.sum())
        return self._clock.seconds(times[stamped]), np.ascontiguousarray(values[:, stamped])

    def _parse_between_banners(self, lines: bytes, body: Body) -> list[Floats]:
        """Among rows that have no header, a line of words is a board starting again, and not another table."""
        parts, start = [], 0
        for match in _STARTS_WITH_A_WORD.finditer(lines):
            if _words_in(match[0].decode(errors="replace"), body.layout):
                parts.append(body.parse(lines[start : match.start()]))
                body.breaks.append(body.rows)
                start = match.end()
        parts.append(body.parse(lines[start:]))
        return [np.concatenate(pieces) for pieces in zip(*parts, strict=True)] if parts[1:] else parts[0]

    def _from_late_header(self, lines: bytes, body: Body) -> bytes:
        """A header that differs from the names which were assumed settles the layout anew."""
        for match in _STARTS_WITH_A_WORD.finditer(lines):
            words = _words_in(match[0].decode(errors="replace"), body.layout)
            if _shares_a_name(words, self._fallback_names) and words != list(self._fallback_names):
                self._lost += body.dropped.count + lines.count(b"\n", 0, match.start())
                self._body, self._has_restarted = None, True
                return lines[match.start() :]
        return lines

    def _without_false_start(self, lines: list[str], layout: Layout) -> list[str]:
        """The lines less a banner that passes for a header, or less the old rows that come before the true one."""
        header, given = layout.header, self._reading.columns
        is_plainly_header = any(header.units) or names_clock(header.names)
        if given and header.rows and not (is_plainly_header or _shares_a_name(header.names, given)):
            self.banner = lines[header.rows[0]]
            return [line for place, line in enumerate(lines) if place not in header.rows]
        if given or any(header.names):
            return lines
        for place, line in enumerate(lines[header.body : header.body + _MOST_OLD_ROWS], header.body):
            words = _words_in(line, layout)
            if words and (_shares_a_name(words, self._fallback_names) or not self._fallback_names):
                above = [text for text in lines[:place] if not _starts_with_a_value(text, layout)]
                return above + lines[place:]
        return lines

    def _settle(self, is_last: bool) -> bytes:
        """The lines of the body once the layout is clear, and nothing before."""
        encoding = encoding_of(self._waiting[: self._waiting.find(b"\n", 1 << 16) + 1 or None])
        lines = self._waiting.decode(encoding, errors="replace").removeprefix("\ufeff").split("\n")[:-1]
        is_last |= len(lines) > _MOST_WAITING_LINES or len(self._waiting) > limits.PREAMBLE_BYTES
        layout = find_layout(lines[:_MOST_WAITING_LINES], self._owner)
        if layout is None:
            if is_last and lines:
                raise GrindsenseError(
                    f"{self._owner} has sent {len(lines)} lines and no row of numbers. Check its settings."
                )
            return b""
        if len(kept := self._without_false_start(lines, layout)) < len(lines):
            self._lost += len(lines) - len(kept)
            self._waiting = "".join(f"{line}\n" for line in kept).encode()
            return self._settle(is_last)
        body = "".join(f"{line}\n" for line in lines[layout.header.body :]).encode()
        places = [place for place, kind in enumerate(layout.header.kinds) if kind is not Kind.TEXT]
        values = Body(layout, places, self._owner).parse(body)
        texts = lines[layout.header.body :]
        cells = [split(line, layout.separator) for line in texts[:_PATIENCE_ROWS]]
        worded = (place for place, kind in enumerate(layout.header.kinds) if kind is Kind.TEXT)
        changes = any(len({tuple(row[place : place + 1]) for row in cells}) > 1 for place in worded)
        # Settings such as "gain,4" look like rows at first, and words that change may be tags.
        is_doubtful = layout.header.kinds[0] is Kind.TEXT or (changes and self._reading.tags is None)
        enough = _PATIENCE_ROWS if is_doubtful else 2 if layout.header.rows else 4
        self.has_header = any(layout.header.names)
        self._is_named_by_fallback = bool(self._fallback_names) and not (self.has_header or self._reading.columns)
        if self._is_named_by_fallback and len(self._fallback_names) != len(layout.header.kinds):
            # These rows cannot be named, so a header is all that can help.
            enough = _MOST_OLD_ROWS
        if len(values[0]) < enough and not is_last:
            return b""
        layout = layout.named(self._reading.columns or self._fallback_names or None, self._owner)
        layout.untagged(texts, self._reading, self._owner)
        header = layout.header
        columns = [
            Column(header.names[p], cells, header.units[p], is_date=header.kinds[p] is Kind.DATE)
            for p, cells in zip(places, values, strict=True)
        ]
        if not self._choose_clock(columns, layout, is_last or len(values[0]) >= _PATIENCE_ROWS):
            return b""
        self._body, self._waiting = Body(layout, places, self._owner), b""
        self._lost += 0 if header.rows else sum(bool(line.strip()) for line in layout.preamble)
        return body

    def _choose_clock(self, columns: list[Column], layout: Layout, must: bool) -> bool:
        """Split the columns into a clock and channels. False if more rows are needed to tell."""
        reading = self._reading
        clocks = time_columns(columns, reading, layout.rate_hz)
        unit_s, doubts = unit_of(clocks[0], reading) if clocks else (None, [])
        hinted = any(rank(column, reading) for column in columns)
        is_clear = bool(clocks) and rank(clocks[0], reading) > 1 and (unit_s is not None or reading.rate is not None)
        if hinted and not is_clear and not must:
            return False
        self.rate_hz = reading.rate or layout.rate_hz or self._fallback_hz
        if self.rate_hz is None and reading.time and not clocks:
            raise no_such(self._owner, "time column", reading.time, (column.name for column in columns))
        if self.rate_hz is None and clocks and unit_s is None:
            raise GrindsenseError(f"{self._owner}: {doubts[0].message}")
        if unit_s is not None and reading.rate is None:
            self._clock = RunningClock(columns.index(clocks[0]), unit_s, clocks[0])
        used = spent(clocks, reading)
        self._channels = [p for p, c in enumerate(columns) if c.name and c not in used and not c.is_date]
        self.names = [columns[place].name for place in self._channels]
        self.units = [columns[place].unit for place in self._channels]
        return True


def _words_in(line: str, layout: Layout) -> list[str]:
    """The line's cells, if they are all words and as many as a row has."""
    cells = split(line.strip().lstrip("#% "), layout.separator)
    is_words = len(cells) in layout.header.widths and all(kind_of(cell) is Kind.TEXT for cell in cells)
    return cells if is_words else []


def _starts_with_a_value(line: str, layout: Layout) -> bool:
    return any(kind_of(cell) is not Kind.TEXT for cell in split(line, layout.separator)[:1])


def _shares_a_name(some: Sequence[str], others: Sequence[str]) -> bool:
    first, second = ({folded(split_unit(name)[0]) for name in names} for names in (some, others))
    return bool(first & second)
