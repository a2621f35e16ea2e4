"""The lines of a text table as rows of cells, to see whether they are tagged."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from grindsense.core.recording import Reading
from grindsense.readers.cells import Kind
from grindsense.readers.dialect import split
from grindsense.readers.headings import Headings
from grindsense.readers.layout import Layout
from grindsense.readers.tag_or_label import SENSOR, tag_in
from grindsense.readers.turns import Excerpt


def headings_of(layout: Layout, reading: Reading) -> Headings:
    return Headings(layout.header.names, layout.header.units, layout.header.kinds, reading)


def excerpt_of(lines: Iterable[bytes], layout: Layout) -> Excerpt:
    @cache
    def cells() -> list[list[str]]:
        text = b"\n".join(lines).decode(errors="replace")
        rows, separator = _row_pattern(layout.separator).findall(text), layout.separator
        is_plain = '"' not in text and separator != " "
        return [row.split(separator) for row in rows] if is_plain else [split(row, separator) for row in rows]

    return cache(lambda place: [row[place].strip() if place < len(row) else "" for row in cells()])


def tags_in(block: bytes, layout: Layout, place: int) -> list[str | None]:
    """Each line's tag, or None for a line that is no row."""
    is_row = _row_pattern(layout.separator).match
    lines = block.decode(errors="replace").split("\n")
    return [
        tag_in("".join(split(line, layout.separator)[place : place + 1])) if is_row(line) else None for line in lines
    ]


def may_be_tagged(excerpt: Excerpt, headings: Headings) -> bool:
    """Whether more rows are worth waiting for, to see if tags take turns."""
    return any(
        headings.of_channels(place)
        or (len(set(excerpt(place))) > 1 and not headings.of_labels(place))
        or (headings.kinds[place] is Kind.TEXT and any(map(SENSOR.search, excerpt(place))))
        for place in headings.suspects
    )


@lru_cache
def _row_pattern(separator: str) -> re.Pattern[str]:
    """A line that is no comment, and in which some cell starts with a number."""
    marks = r" \t" if separator == " " else separator
    return re.compile(rf'(?m)^(?! *[#%]| *//)(?:[^{marks}\n]*+[{marks}])*? *"?[-+]?\.?\d.*')
