"""How lines of text are cut into cells. For files and streams."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from grindsense.core.names import folded
from grindsense.readers.text.cells import Kind, kind_of, kinds_of

T = TypeVar("T")

SEPARATORS = "\t;|, "
"""In order of preference. A space stands for any run of blanks."""

COMMENT = r"^\s*(?:#+|%+|//)"
VALUES = (Kind.NUMBER, Kind.DATE)

_COMMENT = re.compile(COMMENT)


def is_comment(line: str) -> bool:
    """Spreadsheet errors such as #N/A start like comments, but are cells."""
    return _COMMENT.match(line) is not None and not re.match(r"#[A-Z/0]+[!?A]", line)


def is_header(line: str) -> bool:
    """Whether a line could be a header, with no other line to compare. A row may start with a word too."""
    cells = re.split(r"\s*[\t;|,]\s*", line)
    has_number = Kind.NUMBER in map(kind_of, cells if len(cells) > 1 else line.split())
    return re.fullmatch(r"[^\d{+-][^\n:=]*", line) is not None and not has_number


def cell_pattern(separator: str) -> str:
    """One cell with the separator after it."""
    if separator == " ":
        return r'"[^"]*"\s|\S+\s'
    return rf' *"(?:[^"]|"")*" *[{separator}]|[^{separator}]*[{separator}]'


def split(line: str, separator: str) -> list[str]:
    if '"' in line:
        cells = (cell[:-1].strip() for cell in re.findall(cell_pattern(separator), line.rstrip("\r\n") + separator))
        return [cell.removeprefix('"').removesuffix('"').replace('""', '"').strip() for cell in cells]
    return line.split() if separator == " " else [cell.strip() for cell in line.split(separator)]


def spread(rows: Sequence[T], count: int = 8) -> list[T]:
    """A few rows from all over, and the last few, which lie furthest from any preamble."""
    if len(rows) <= 2 * count:
        return list(rows)
    # An odd stride meets every phase of a column that fills each second or fourth row.
    return [*rows[1 : -count : (len(rows) - count) // count | 1], *rows[-count:]]


def weigh_widths(rows: Sequence[Sequence[Kind]]) -> dict[int, float]:
    """How much each row width looks like a table's: values count for it, and text a little against it."""
    weights: dict[int, float] = Counter()  # type: ignore[assignment]
    for kinds in rows:
        if values := kinds.count(Kind.NUMBER) + kinds.count(Kind.DATE):
            weights[len(kinds)] += values - 0.01 * min(kinds.count(Kind.TEXT), 50)
    return weights


def filled(cells: Sequence[object]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1]), 0)


def heading(cell: str) -> str:
    """A cell as a name to compare. A header may be commented out."""
    return folded(cell.lstrip("#% "))


def separator_of(sample: Sequence[str], name: str | None = None) -> str:
    """The separator that cuts the sample into the most values, in rows of one width.

    For a table of words, give the `name` of a column: one that sets it apart wins, and then one that gives the
    most rows one width. Blanks then never separate.
    """

    def fit(separator: str) -> tuple[bool, int]:
        is_apart = any(folded(name or "") in map(heading, split(line, separator)) for line in sample[:30])
        sizes = Counter(len(split(line, separator)) for line in spread(sample))
        return is_apart, max((count for size, count in sizes.items() if size > 1), default=0)

    if name is not None:
        return max(SEPARATORS.strip(" "), key=fit)
    text = "\n".join(sample)
    present = [separator for separator in SEPARATORS if separator in text]
    if len(present) == 1 and present != [" "]:
        return present[0]

    def weight(separator: str) -> float:
        # A comma in a line whose numbers are already set apart is a decimal mark.
        lines = [line for line in sample if separator != "," or not re.search(r"\d *[\t;|][\t;| ]*[-+]?\d", line)]
        rows = [kinds_of(split(line, separator)) for line in lines]
        return max(weigh_widths(rows).values(), default=0.0)

    # A single column has no separator; any that its cells lack will do.
    best = max([*(s for s in present if s != " "), "\t"], key=weight)
    crowded = sum(any(_holds_several(cell) for cell in split(line, best)) for line in sample)
    return " " if 3 * crowded >= len(sample) and weight(" ") > weight(best) else best


def _holds_several(cell: str) -> bool:
    return " " in cell and sum(kind_of(word) in VALUES for word in cell.split()) > 1
