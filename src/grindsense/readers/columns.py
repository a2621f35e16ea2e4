"""What a format's reader is asked for, and what it hands back before any clock is worked out."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.errors import listing, no_such
from grindsense.core.names import find, folded
from grindsense.core.recording import Finding, Reading
from grindsense.core.tiles import Spool, per_tile
from grindsense.readers import limits
from grindsense.readers.naming import time_rank

UNIT_HEADINGS = ("unit", "units", "uom", "einheit")
"""Beside tags, a column of this name gives each tag's unit."""


@dataclass(frozen=True, eq=False)
class Column:
    """`is_time` says that the format itself makes this the clock; `is_date`, that the values are parsed stamps.

    In a column of tags, the values are codes for the `words`.
    """

    name: str
    values: Floats = field(repr=False)
    unit: str = ""
    is_time: bool = False
    is_date: bool = False
    words: Mapping[float, str] | None = None


@dataclass(frozen=True, eq=False)
class ColumnGroup:
    """Columns of one length. Groups with the same `label` (a sheet, a group) make one recording.

    `rate_hz` and `start_s` are the clock that the file states, and `breaks` the rows before which the header came
    again. `names` lists the columns that were not loaded too, for messages.
    """

    columns: Sequence[Column]
    rate_hz: float | None = None
    start_s: float = 0.0
    label: str = ""
    breaks: tuple[int, ...] = ()
    findings: tuple[Finding, ...] = ()
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Request:
    """With `preview`, the file's start is enough. With `on_disk`, long columns go to temporary files."""

    path: Path
    reading: Reading
    channels: Sequence[str] | None = None
    preview: bool = False
    on_disk: bool = False

    def spools(self, count: int) -> list[Spool]:
        """Where to put the values of so many columns. On disk, each takes an open file."""
        may_move = self.on_disk and 0 < count <= limits.COLUMNS_ON_DISK
        return [Spool(limits.HELD_SAMPLES / count if may_move else math.inf, np.float64) for _ in range(count)]

    def gathered(self, read: Callable[[slice], Sequence[Floats]], length: int, width: int) -> list[Floats]:
        """`width` columns of a file that can `read` any of its `length` rows."""
        if not self.on_disk or length * width <= limits.HELD_SAMPLES:
            return list(read(slice(0, length)))
        spools, size = self.spools(width), max(limits.HELD_SAMPLES // width // 2, 1)
        for start in range(0, length, size):
            for spool, values in zip(spools, read(slice(start, min(start + size, length))), strict=True):
                spool.add(values, length)
        return [spool.array() for spool in spools]

    def wants(self, name: str) -> bool:
        return self.channels is None or any(
            fnmatchcase(folded(name), folded(pattern).replace("[", "[[]")) for pattern in self.channels
        )

    def needs(self, name: str, unit: str = "") -> bool:
        """Whether to load a column: it is wanted, it may be the clock, or its tags will name it."""
        return self.wants(name) or bool(self.reading.tag_columns) or time_rank(name, unit, self.reading.time) > 0

    def needs_words(self, name: str) -> bool:
        """Whether to load a column of text."""
        tags = self.reading.tag_columns
        return bool(tags) and (folded(name) in UNIT_HEADINGS or find(name, tags) is not None)

    def sheets(self, labels: Iterable[str], kind: str) -> list[str]:
        """The sheet or group that the user named, or else all."""
        known = list(labels)
        if self.reading.sheet is None:
            return known
        found = find(self.reading.sheet, known)
        if found is None:
            raise no_such(self.path, kind, self.reading.sheet, known)
        return [found]


def is_empty(values: Floats) -> bool:
    return not len(values) or (math.isnan(values[0]) and all(per_tile(lambda part: np.isnan(part).all(), values)))


def left_out(what: str, names: Iterable[object]) -> tuple[Finding, ...]:
    """A finding that names what was skipped, if anything was."""
    return (Finding("skipped", f"{what} were skipped: {skipped}."),) if (skipped := listing(names)) else ()


def cut_off(detail: str = "its last samples are lost") -> tuple[Finding, ...]:
    return (Finding("dropped", f"The file is cut off: {detail}. Copy it again if you can."),)
