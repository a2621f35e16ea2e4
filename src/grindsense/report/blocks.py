"""What a page is made of. Every string here is plain text: `page` escapes it for HTML and for plotly."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import Any, ClassVar

from grindsense.training.evaluate.verdict import amount

Trace = dict[str, Any]
MOST_TILES, MOST_ROWS = 16, 1000
NO_VALUE = "–"


@dataclass(frozen=True)
class Piece:
    """Points `[start, stop)` of a plot's traces, which can be shown alone, with `shift` taken off their x."""

    label: str
    start: int
    stop: int
    shift: float = 0.0


@dataclass(frozen=True, eq=False)
class Plot:
    """A plotly figure as plain dicts, which may hold arrays. A trace with a name is in the key.

    Colours come from `plots`, which a dark theme can replace. The `note` stands under the plot.
    """

    traces: Sequence[Trace]
    layout: dict[str, Any]
    caption: str = ""
    pieces: Sequence[Piece] = ()
    note: str = ""


@dataclass(frozen=True, eq=False)
class Chart:
    """The reader picks one of the `pages`, and sees its plots side by side. `reading` says what they show.

    `stacked` plots stand one over the other, and zoom together.
    """

    kind: ClassVar[str] = "chart"
    title: str
    reading: str
    pages: dict[str, Sequence[Plot]]
    wide: bool = False
    stacked: bool = False


@dataclass(frozen=True)
class Cell:
    """`shade` from -1 to 1 colours it. `more` is folded away under the text."""

    text: str
    shade: float = 0.0
    more: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Table:
    """The first `words` columns hold words, and the others numbers. `plot` is the same as a picture, to be saved."""

    kind: ClassVar[str] = "table"
    title: str
    reading: str
    head: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    foot: Sequence[Sequence[str]] = ()
    words: int = 1
    wide: bool = False
    plot: Plot | None = None


Block = Chart | Table


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Figure:
    """A headline number."""

    label: str
    value: str
    remark: str = ""


@dataclass(frozen=True, eq=False)
class Lead:
    """The top of a page. `figures` has a row for each of its headings, and `advice` says what to do.

    The `rule` says what the figures count.
    """

    title: str
    facts: Sequence[str]
    lines: Sequence[str]
    cautions: Sequence[str] = ()
    banner: str = ""
    figures: Mapping[str, Sequence[Figure]] = field(default_factory=dict)
    advice: Sequence[str] = ()
    rule: str = ""


def chart(title: str, reading: str, plot: Plot, *, wide: bool = False) -> Chart:
    return Chart(title, reading, {"": [plot]}, wide)


def number(value: float | None, unit: str = "") -> str:
    return NO_VALUE if value is None or not isfinite(value) else amount(value, unit)


def percent(share: float | None) -> str:
    return NO_VALUE if share is None or not isfinite(share) else f"{share:.1%}"


def decimal(value: float | None) -> str:
    return NO_VALUE if value is None or not isfinite(value) else f"{value:z.2f}"


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def sentence(parts: Iterable[str]) -> str:
    return " ".join(part for part in parts if part)
