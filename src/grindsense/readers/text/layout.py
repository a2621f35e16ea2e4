"""Everything about a text table that its first lines tell: dialect, header, preamble and stated rate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from grindsense.core.errors import GrindsenseError, counted
from grindsense.core.recording import Finding, Reading
from grindsense.readers import limits
from grindsense.readers.naming import split_unit
from grindsense.readers.tags import LOOKED_AT, undeclared
from grindsense.readers.text import labelled
from grindsense.readers.text.cells import Kind, decimal_mark, kind_of, kinds_of
from grindsense.readers.text.header import Header, find_header, unique
from grindsense.readers.text.sniff import COMMENT, filled, is_comment, separator_of, split, spread

_NAMES_FOLLOW = re.compile(r"^(?:[#%;] ?(?:headers|columns|fields) ?[:,]|columns:)", re.IGNORECASE)
_RATE = re.compile(
    r"(?:sampl\w*[ _]?(?:rate|freq\w*)|abtast(?:rate|frequenz)|messrate|^\W*(?:fs|rate))"
    r"[\W_]*?(?:(k?)hz\W*?)?((?:\d{1,3}(?:[ \u00a0\u202f']\d{3})+|\d+|(?<=[ =])(?=\.\d))(?:[.,]\d+)?(?:e[-+]?\d+)?)"
    r"(?![\d.]|,\d)\W*(?:(k?)(?:hz|s/s|sps)\b)?",
    re.IGNORECASE,
)
_MARKS = {".": ",", ",": "[.,]"}


@dataclass(frozen=True)
class Layout:
    """`preamble` holds all the lines before the body. `time_column` is set by formats that fix the clock's place.

    `labels` are the names that stand before the values on every line, if any do. With a terminator, rows end in `;`.
    """

    separator: str
    decimal: str
    header: Header
    preamble: tuple[str, ...]
    rate_hz: float | None = None
    time_column: int | None = None
    labels: tuple[str, ...] = ()
    has_terminator: bool = False

    def named(self, given: Sequence[str] | None, owner: object) -> "Layout":
        header = self.header.named(given, owner)
        return self if header is self.header else replace(self, header=header)

    def tagged(self, width: int) -> "Layout":
        """Each tag's rows may have any width up to `width`, and without a header they may start higher up."""
        header, more = self.header, max(width - len(self.header.kinds), 0)
        body = header.body
        while not header.rows and body and Kind.NUMBER in kinds_of(split(self.preamble[body - 1], self.separator)[1:]):
            body -= 1
        names, units, kinds = header.names + ("",) * more, header.units + ("",) * more, header.kinds
        widths = frozenset(range(2, len(names) + 1))
        header = replace(header, names=names, units=units, kinds=kinds + (Kind.NUMBER,) * more, widths=widths)
        header = replace(header, body=body, findings=header.findings if body == header.body else ())
        return replace(self, header=header, preamble=self.preamble[:body])

    def untagged(self, lines: Sequence[str], reading: Reading, owner: object) -> list[Finding]:
        """What there is to say about columns of text in the body's first lines that may hold tags."""
        header = self.header
        rows = [split(line, self.separator) for line in lines[:LOOKED_AT]] if header.text_names else []
        rows = [cells for cells in rows if Kind.NUMBER in kinds_of(cells)]
        columns = ((name, [cells[p] for cells in rows if p < len(cells)]) for p, name in header.text_names.items())
        return [finding for name, cells in columns for finding in undeclared(name, cells, reading, owner)]

    def body_start(self, block: bytes) -> int:
        """Where the preamble ends in the text's first block."""
        start = 0
        for _ in self.preamble:
            start = block.index(b"\n", start) + 1
        return start


def find_layout(lines: Sequence[str], owner: object, separator: str = "") -> Layout | None:
    """The layout of the table in these lines, or None if they hold no rows of numbers."""
    ended = [line for line in spread(lines) if re.fullmatch(r"[^;]*(?:[\t.]|,.*,)[^;]*;\s*", line[-2000:])]
    has_terminator = 2 * len(ended) > len(spread(lines)) and not any(";" in line.rstrip()[:-1] for line in ended)
    lines = [line.removeprefix("\0").rstrip("\r; ") if has_terminator else line.removeprefix("\0") for line in lines]
    picked = [line for line in spread(lines) if _may_be_row(line)]
    if len(picked) < 12:
        picked = spread([line for line in lines if _may_be_row(line)])
    limits.check(owner, "bytes in a line", max(map(len, picked), default=0), limits.LINE_BYTES, "Is it a text table?")
    if (labels := labelled.usual_labels(picked)) and not any(
        re.match(r"\s*-?\d\S*[,;\t]", line) for line in lines[1:9]
    ):
        return _labelled_layout(lines, labels)
    separator = separator or separator_of(picked)
    if separator == "," and "," not in lines[0] and split_unit(lines[0])[1] and picked[-1].count(",") == 1:
        # One name with its unit heads one column, so the comma is its decimal mark.
        separator = "," if "." in "".join(picked[1:]) or re.search("[a-df-z]", "".join(lines[1:3])) else "\t"
    sample = [split(line, separator) for line in picked]
    limits.check(owner, "channels", max(map(len, sample), default=0), limits.CHANNELS, "Put each channel in a column.")

    @cache
    def row(place: int) -> list[str]:
        line = _NAMES_FOLLOW.sub("", lines[place])
        if is_comment(line):
            line = re.sub(COMMENT, "", line)
            cells = _labels(line, separator, len(sample[-1]))
            # A row that is commented out is no data, and words between blanks are seldom names.
            return cells if all(kind_of(cell) is not Kind.NUMBER for cell in cells[:2]) else []
        return _labels(line, separator, len(sample[-1]))

    header = find_header(row, len(lines), sample)
    if header is None:
        return None
    if separator == " " and header.rows and len(header.names) != min(header.widths):
        width = len(sample[-1])
        blank, kinds = ("",) * width, header.kinds[:width]
        header = Header(blank, blank, kinds, frozenset({width}), (), header.body, flags=header.flags)
    preamble = tuple(lines[: header.body])
    decimal = "."
    if separator == "," and not header.rows:
        _refuse_two_commas(_rows_of_values(sample), preamble, owner)
    if "," in "".join(map("".join, sample)):
        numbers = [cell for cells in _rows_of_values(sample) for cell in cells if kind_of(cell) is Kind.NUMBER]
        decimal = decimal_mark(numbers, separator)
    if findings := _preamble_findings(preamble, header, separator):
        header = replace(header, findings=findings)
    return Layout(separator, decimal, header, preamble, stated_rate(preamble, decimal), has_terminator=has_terminator)


def _rows_of_values(sample: list[list[str]]) -> list[list[str]]:
    return [cells for cells in sample if cells and kind_of(cells[0]) is not Kind.TEXT] or sample


def _labelled_layout(lines: Sequence[str], labels: tuple[str, ...]) -> Layout:
    first = next(place for place, line in enumerate(lines) if labelled.labels_in(line) == labels)
    names, units = zip(*map(split_unit, labels), strict=True)
    header = Header(unique(names), units, (Kind.NUMBER,) * len(labels), frozenset({len(labels)}), (), first)
    preamble = tuple(lines[:first])
    return Layout(labelled.SEPARATOR, ".", header, preamble, stated_rate(preamble, "."), labels=labels)


def _may_be_row(line: str) -> bool:
    return bool(line.strip(" \t\r,;|\0")) and not is_comment(line)


def _labels(line: str, separator: str, width: int) -> list[str]:
    """The line's cells. Between blanks, a name may hold a space or have its unit after it."""
    cells = split(line, separator)
    if separator == " " and len(cells) > width:
        for pattern in (r"\s+(?![\[(\s])", r"\s{2,}|\t"):
            if len(wider := re.split(pattern, line.strip())) == width:
                return wider
    return cells


def _refuse_two_commas(rows: list[list[str]], preamble: Sequence[str], owner: object) -> None:
    if not all(re.fullmatch(r"[-+]?\d+(?:[eE][-+]?\d+)?|", cell) for cells in rows for cell in cells):
        return
    above = next((line for line in reversed(preamble) if re.search(r"[^\W\d]", line)), "")
    named = 0 if is_comment(above) and "," not in above else filled(split(above, ","))
    halves = any(cells[0] == "0" and re.fullmatch(r"0\d+", "".join(cells[1:2])) for cells in rows)
    if halves or any("-0" in cells for cells in rows) or named < filled(rows[-1]) <= 2 * named:
        raise GrindsenseError(
            f"{owner}, line {len(preamble) + 1}: the comma seems to be both the separator and the decimal mark, so "
            "the numbers cannot be told apart. Export it again with semicolons, tabs or decimal points."
        )


def _preamble_findings(preamble: Sequence[str], header: Header, separator: str) -> tuple[Finding, ...]:
    findings = []
    before = preamble[: min(header.rows, default=len(preamble))]
    rows = [(place, split(line, separator)) for place, line in enumerate(before, 1) if _may_be_row(line)]
    values = [place for place, kind in enumerate(header.kinds) if kind is Kind.NUMBER and not header.rows]
    # Settings may stand beside the first samples, in columns that are empty further down.
    start = values[0] if values and values[0] > 1 else 0
    numeric = [place for place, cells in rows if cells[start:] and Kind.TEXT not in kinds_of(cells[start:])]
    if numeric:
        message = f"Numbers above the table were left out: {counted(len(numeric), 'line')}, from line {numeric[0]} on."
        findings.append(Finding("dropped", message))
    if not header.rows and rows and rows[-1][0] not in numeric and (count := filled(rows[-1][1])) > 1:
        message = f"Line {rows[-1][0]} has {count} cells for {len(header.kinds)} columns, so it is not the header."
        findings.append(Finding("header", f"{message} Name the columns with --columns."))
    return tuple(findings)


def stated_rate(preamble: Sequence[str], decimal: str) -> float | None:
    """The one rate that lines such as "Sampling rate [Hz]: 20000" state, with its unit.

    "20,000" may be twenty or twenty thousand, and so may "20.000" above decimal commas. Neither is used.
    """
    rates = set()
    for match in filter(None, (_RATE.search(line[:200]) for line in preamble)):
        before, number, after = match.groups()
        if (before, after) != (None, None) and not re.fullmatch(rf"[1-9]\d{{0,2}}{_MARKS[decimal]}\d{{3}}", number):
            rates.add(float(re.sub(r"[\s']", "", number).replace(",", ".")) * (1000 if before or after else 1))
    return rates.pop() if len(rates) == 1 else None
