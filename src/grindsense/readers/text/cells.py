"""What a cell of text holds: a number as people write it, or a date stamp. Those that cannot be read are counted."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Self

import polars as pl

from grindsense.core.arrays import Ints
from grindsense.core.errors import GrindsenseError, counted, listing
from grindsense.core.names import MISSING
from grindsense.core.recording import Finding
from grindsense.core.units import is_unit

_MISSING = frozenset(MISSING)
_FLAGS = {"true": "1", "false": "0", "wahr": "1", "falsch": "0"}
_GROUP = r"[ \u00a0\u202f'’]"
_NUMBER = re.compile(
    rf"\(?[-+−]?(?:\d{{1,3}}(?:(?:[.,]|{_GROUP})\d{{3}})+(?:[.,]\d*)?|\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+−]?\d+)?[-)]?"
)
_STAMP = (
    r"^(?:(?:(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)|\d\d?[-/.](?:\d\d?|[A-Za-z]{3})[-/.]\d{2,4})[T_, ]+)?"
    r"(?:(?P<H>\d{1,3}):)?(?P<M>\d\d?):(?P<S>\d\d)(?:(?P<mark>[.,:])(?P<f>\d+))? ?(?P<half>[AaPp][Mm])?"
    r" ?(?:Z|UTC|(?P<zh>[-+]\d\d):?(?P<zm>\d\d)?)?$"
)
_PLAIN_ROW = re.compile(r"(?:-?[0-9]++[.,]?+[0-9]*+(?:[eE][-+]?[0-9]++)?+(?:\n(?!$)|$))++")
_IS_STAMP = re.compile(_STAMP)


class Kind(Enum):
    EMPTY = 0
    NUMBER = 1
    DATE = 2
    TEXT = 3


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> Kind:
    if _NUMBER.fullmatch(cell):
        return Kind.NUMBER
    if cell.lower() in _MISSING:
        return Kind.EMPTY
    if _IS_STAMP.match(cell):
        return Kind.DATE
    return Kind.NUMBER if unit_in(cell) else Kind.TEXT


def kinds_of(cells: list[str]) -> list[Kind]:
    return [Kind.NUMBER] * len(cells) if _PLAIN_ROW.fullmatch("\n".join(cells)) else list(map(kind_of, cells))


def are_flags(cells: Iterable[str]) -> bool:
    """Whether a column's cells are `true` and `false`, and so a channel of 0 and 1."""
    given = {cell.lower() for cell in cells} - _MISSING
    return bool(given) and given <= _FLAGS.keys()


def as_digits(flags: pl.Series) -> pl.Series:
    return flags.str.to_lowercase().replace_strict(_FLAGS, default=flags)


def unit_in(cell: str) -> str:
    """The unit of a cell such as "12.5 mm"."""
    number = _NUMBER.match(cell)
    rest = cell[number.end() :].strip() if number else ""
    return rest if rest not in ("", "-") and is_unit(rest) else ""


def _may_group(mark: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"


def _surely_decimal(cell: str, mark: str) -> bool:
    last = cell.rfind(mark)
    return (
        last >= 0
        and last == max(cell.rfind("."), cell.rfind(",")) == cell.find(mark)
        and not re.match(_may_group(mark), cell)
    )


def decimal_mark(cells: list[str], separator: str) -> str:
    """The mark that some numbers show. "1,234" alone shows none, and counts as decimal unless commas separate."""
    commas = [cell for cell in cells if "," in cell]
    for_comma, for_point = (sum(_surely_decimal(cell, mark) for cell in cells) for mark in ",.")
    if for_comma or for_point:
        return "," if for_comma >= for_point else "."
    return "," if commas and separator != "," and not any("." in cell for cell in cells) else "."


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(MISSING).fill_null(True)


def is_wordy(cells: pl.Series) -> pl.Series:
    """Which cells are words, as a message or a header starts with, rather than damaged numbers."""
    return (cells.str.contains(r"^\D*\p{L}[^.,]*$") & ~is_missing(cells)).fill_null(False)


def numbers(cells: pl.Series, decimal: str, unit: str, place: Callable[[int], str]) -> pl.Series:
    """The cells' values, with null where there is none. `place` names a row, for the error that 1.234 may raise."""
    plain = cells.cast(pl.Float64, strict=False)
    if decimal == "." and plain.null_count() == cells.null_count():
        return plain
    text = cells.str.strip_suffix(unit).str.normalize("NFKC").str.strip_chars().str.replace_all("−", "-", literal=True)
    text = text.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}").str.replace_all(rf"{_GROUP}(\d{{3}})", "${1}")
    grouped = {
        mark: text.str.contains(rf"^[-+]?\d{{1,3}}(?:(?:[{mark}]\d{{3}})+[{other}]\d*|(?:[{mark}]\d{{3}}){{2,}})$")
        for mark, other in (".,", ",.")
    }
    unsure = {mark: text.str.contains(_may_group(mark)) for mark in ".,"}
    shown = {m: text.str.contains(rf"^[^{m}]*\d[{m}]\d+(?:[eE].*)?$") & ~unsure[m] for m in ".,"}
    for mark, other in (".,", ",."):
        # The column's other cells tell whether the mark in "1.234" is decimal; failing them, the file's do.
        if unsure[mark].any() and not shown[mark].any() and (shown[other].any() or mark != decimal):
            has_hundreds = (shown[other] & text.str.contains(rf"\d{{3}}[{other}]")).any()
            if not (grouped[mark].any() or (has_hundreds and shown[other].sum() > unsure[mark].sum())):
                row, odd = unsure[mark].arg_true()[0], shown[other].arg_true()
                beside = f", beside {cells[odd[0]]} in {place(odd[0]).rpartition(', ')[2]}" if len(odd) else ""
                raise GrindsenseError(
                    f'{place(row)}: the "{mark}" in {cells[row]} may be a decimal mark or a thousands mark{beside}. '
                    "Save the file with one decimal mark and no thousands marks."
                )
            grouped[mark] |= unsure[mark]
        text = text.str.replace_all(mark, "", literal=True).zip_with(grouped[mark].fill_null(False), text)
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def seconds(cells: pl.Series) -> pl.Series:
    """Date stamps in seconds. Where the year does not come first, only the time of day is used.

    The order of day and month then never matters: the clock takes a step back at midnight as a wrap.
    """
    parts = cells.str.strip_chars().str.extract_groups(_STAMP).struct.unnest()
    y, m, d, hour, minute, second, zh, zm = (
        pl.col(name).cast(pl.Int64, strict=False) for name in ("y", "m", "d", "H", "M", "S", "zh", "zm")
    )
    day = pl.format("{}-{}-{}", y, m, d).str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm").cast(pl.Int64))
    zone = zh.fill_null(0) * 3600 + zm.fill_null(0) * pl.when(zh < 0).then(-60).otherwise(60)
    # After a date, "12:30" is hours and minutes; alone, it is minutes and seconds.
    short = hour.is_null() & (pl.lit(cells.str.contains(r"\d[T_, ]+\d\d?:")))
    clock = pl.when(short).then(minute * 3600 + second * 60).otherwise(hour.fill_null(0) * 3600 + minute * 60 + second)
    whole = pl.when(y.is_null()).then(0).otherwise(day * 86400) + clock - zone
    # After a colon, thousandths may come without their zeros: 1:50 lies between 1:0 and 1:100.
    digits = pl.col("f")
    digits = pl.when(pl.col("mark") == ":").then(digits.str.zfill(digits.str.len_bytes().max())).otherwise(digits)
    fraction = ("0." + digits).cast(pl.Float64, strict=False).fill_null(0.0)
    return parts.select(whole + fraction).to_series()


@dataclass
class Tally:
    """How often something happened, and where it first did."""

    count: int = 0
    line: int = 0
    text: str = ""

    def add(self, count: int, line: int, text: str) -> None:
        if not self.count:
            self.line, self.text = line, "".join(filter(str.isprintable, text[:40].replace("\t", " ")))
        self.count += count

    def unreadable(self, cells: pl.Series, values: pl.Series, lines: Ints) -> Self:
        """Count the cells that gave no value although something is written in them."""
        if values.has_nulls() and len(rows := (values.is_null() & ~is_missing(cells)).arg_true()):
            self.add(len(rows), int(lines[rows[0]]), cells[rows[0]])
        return self

    def of_lines(self) -> list[Finding]:
        lines = counted(self.count, "line was", "lines were")
        what = f"{lines} left out for not fitting the table (torn, a message or another table)"
        return [Finding("dropped", f'{what}, starting at line {self.line}: "{self.text}".')] if self.count else []

    def of_cells(self, name: str) -> list[Finding]:
        what = f'"{name}" is missing in {counted(self.count, "cell")} with no number'
        return (
            [Finding("unreadable", f'{what}, starting at line {self.line}: "{self.text}".', name)] if self.count else []
        )


def text_findings(names: Iterable[str]) -> list[Finding]:
    skipped = listing(names)
    return [Finding("text", f"Columns that hold no numbers were skipped: {skipped}.")] if skipped else []
