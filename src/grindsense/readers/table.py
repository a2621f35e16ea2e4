"""What a format's reader is asked for, and what it hands back before any clock is worked out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from grindsense.core.arrays import Floats
from grindsense.core.errors import no_such
from grindsense.core.names import find, folded
from grindsense.core.recording import Finding, Reading
from grindsense.readers.naming import time_rank


@dataclass(frozen=True, eq=False)
class Column:
    """`is_time` says that the format itself makes this the clock; `is_date`, that the values are parsed stamps."""

    name: str
    values: Floats = field(repr=False)
    unit: str = ""
    is_time: bool = False
    is_date: bool = False


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of one length. Tables with the same `label` (a sheet, a group) make one recording.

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
    """With `preview`, the file's start is enough."""

    path: Path
    reading: Reading
    channels: Sequence[str] | None = None
    preview: bool = False

    def wants(self, name: str) -> bool:
        return self.channels is None or any(
            fnmatchcase(folded(name), folded(pattern).replace("[", "[[]")) for pattern in self.channels
        )

    def needs(self, name: str, unit: str = "") -> bool:
        """Whether to load a column: it is wanted, or it may be the clock."""
        return self.wants(name) or time_rank(name, unit, self.reading.time) > 0

    def sheets(self, labels: Iterable[str], kind: str) -> list[str]:
        """The sheet or group that the user named, or else all."""
        known = list(labels)
        if self.reading.sheet is None:
            return known
        found = find(self.reading.sheet, known)
        if found is None:
            raise no_such(self.path, kind, self.reading.sheet, known)
        return [found]
