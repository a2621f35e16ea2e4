"""Logs in which sensors take turns, and a tag says whose each row is: `ACC,t,x,y,z`, then `GYR,t,x,y,z`."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from grindsense.readers.cells import Kind, kind_of
from grindsense.readers.layout import Layout

FEWEST_ROWS = 3
"""A word on fewer rows than this is a message."""

_SENSOR = re.compile(r"(?i)(?<![a-z])(?:acc|gyr|mag|imu|baro|sensor)")
_SAMPLE_BYTES = 1 << 15


@dataclass(frozen=True)
class Tags:
    """`row` matches a tagged line, and its group is the tag."""

    row: re.Pattern[bytes]

    def counted(self, blocks: Iterable[bytes]) -> Counter[bytes]:
        return Counter(tag for block in blocks for tag in self.row.findall(block))

    def rows_of(self, tag: bytes, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """The other tags' lines become empty, so that messages still count lines as the file does."""
        return (self.row.sub(lambda row: row[0] if row[1] == tag else b"", block) for block in blocks)


def find_tags(block: bytes, layout: Layout) -> Tags | None:
    """The tags of the table that starts in this block, if it has any."""
    header = layout.header
    for place in (place for place, kind in enumerate(header.kinds) if kind is Kind.TEXT):
        row = _row_pattern(place, layout.separator)
        words = [word.decode(errors="replace") for word in row.findall(block[:_SAMPLE_BYTES])]
        tags = [word for word in words if kind_of(word) is Kind.TEXT]
        if _take_turns(tags, header.names[place]):
            return Tags(row)
    return None


def may_be_tagged(block: bytes, layout: Layout) -> bool:
    """Whether more rows are worth waiting for, to see if tags take turns."""
    return Kind.TEXT in layout.header.kinds and bool(_SENSOR.search(block.decode(errors="replace")))


def _row_pattern(place: int, separator: str) -> re.Pattern[bytes]:
    """A word in this cell, on a line in which some cell starts with a number."""
    marks = r" \t" if separator == " " else separator
    between = f"[{marks}]" + "++" * (separator == " ")
    has_number = rf'(?=(?:.*[{marks}])? *"?[-+]?\.?\d)'
    word = rf' *"?([^{marks}\d\s"#%+.-][^{marks}\r\n"]*?)"? *(?=[{marks}\r]|$)'
    return re.compile(rf"(?m)^{has_number} *+(?:[^{marks}\n]*+{between}){{{place}}}{word}.*".encode())


def _take_turns(words: Sequence[str], heading: str) -> bool:
    """Words that name sensors need only come back. Others must do so singly and steadily, as no label or state does."""
    runs: dict[str, list[range]] = defaultdict(list)
    start = 0
    for word, same in itertools.groupby(words):
        runs[word].append(range(start, start := start + len(list(same))))
    back = {word: own for word, own in runs.items() if len(own) >= FEWEST_ROWS}
    if len(back) < 2 or 2 * sum(len(run) for own in back.values() for run in own) < len(words):
        return False
    if sum(bool(_SENSOR.search(word)) for word in back) >= 2 or heading.casefold() == "sensor":
        return True
    return any(_is_steady(own, len(words)) for own in back.values())


def _is_steady(runs: Sequence[range], count: int) -> bool:
    waits = [later.start - run.start for run, later in itertools.pairwise(runs)]
    longest = max(*waits, runs[0].start, count - runs[-1].start)
    return len(runs) >= 8 and median(map(len, runs)) == 1 and longest <= 1.5 * median(waits) + 1
