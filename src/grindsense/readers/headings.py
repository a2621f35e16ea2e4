"""What a table's headings say about which of its columns may hold tags."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from grindsense.core.recording import Reading
from grindsense.readers.cells import Kind
from grindsense.readers.dialect import VALUES
from grindsense.readers.naming import ROLES, time_rank, words

_CHANNEL = "sensor|channel|kanal|signal|field|variable|metric|parameter|tag|topic|messstelle"
_OF_CHANNELS = re.compile(rf"(?:{_CHANNEL})(?:name|id|type)?")
_OF_SOURCES = re.compile(r"name|host|measurement")
_OF_UNITS = re.compile(r"units?|uom|einheit")
_OF_VALUES = re.compile(r"value|val|wert|messwert")
_OF_NODES = re.compile(
    r"(?:node|device|board|slave|imu|knoten|gerät)(?:id|no|nr)?|(?:sensor|channel|kanal|tag|can|source)(?:id|no|nr)"
)
_OF_ANY_NUMBER = re.compile(r"id|addr(?:ess)?|channel|kanal|sensor")
_OF_LABELS = re.compile(
    r"label|state|status|phase|class|activity|mode|quality|flag|pred|zustand|trial|run|subject|user|operator"
    r"|direction|richtung|gcode|command|checksum|crc|seq|count|(?:dir|gear|cmd|block|satz|nc|tool|wheel|belt|pass)$"
)


@dataclass(frozen=True)
class Headings:
    """What is known of a table's columns before any row is looked at."""

    names: Sequence[str]
    units: Sequence[str]
    kinds: Sequence[Kind]
    reading: Reading

    @cached_property
    def suspects(self) -> list[int]:
        """The columns that may hold tags, the likeliest first. Numbers may only under a heading such as `node`."""
        places = [
            place
            for place, kind in enumerate(self.kinds)
            if kind is Kind.TEXT or (kind is Kind.NUMBER and may_be_id(self._role(place)))
            if self._role(place) != "label"
        ]
        return sorted(places, key=lambda place: (not self._matches(place, _OF_CHANNELS), place in self.of_units))

    @cached_property
    def of_units(self) -> list[int]:
        return [p for p, kind in enumerate(self.kinds) if kind is Kind.TEXT and self._matches(p, _OF_UNITS)]

    @cached_property
    def clocks(self) -> list[int]:
        timed, time = (place for place, kind in enumerate(self.kinds) if kind in VALUES), self.reading.time
        return [p for p in timed if self.kinds[p] is Kind.DATE or time_rank(self.names[p], self.units[p], time)]

    @property
    def are_all_labels(self) -> bool:
        """Then tags are so unlikely that no long search is made for them."""
        return all(map(self.of_labels, self.suspects))

    def signals(self, tags: int) -> list[int]:
        return [p for p, kind in enumerate(self.kinds) if kind is Kind.NUMBER and p != tags and p not in self.clocks]

    def of_sensors(self, place: int) -> bool:
        """Whether the heading leaves no doubt. Numbers that the file itself heads `sensor` are as often readings."""
        return self._role(place) == "sensor" and not self.of_readings(place)

    def of_readings(self, place: int) -> bool:
        return self.kinds[place] is Kind.NUMBER and _key(self.names[place]) == "sensor"

    def of_nodes(self, place: int) -> bool:
        return self._matches(place, _OF_NODES)

    def of_labels(self, place: int) -> bool:
        is_open = self.kinds[place] is Kind.TEXT and not self.of_sensors(place)
        return is_open and any(map(_OF_LABELS.match, words(self.names[place])))

    def of_channels(self, place: int) -> bool:
        """Whether the column is headed as in a long table of time, name and value."""
        if self.of_labels(place) or self.of_readings(place):
            return False
        values = [p for p in range(len(self.names)) if self._matches(p, _OF_VALUES)]
        if self.kinds[place] is Kind.NUMBER:
            return self.of_sensors(place) or (bool(values) and self._matches(place, _OF_CHANNELS))
        is_long = place + 1 in values or (bool(values) and self._matches(place, _OF_SOURCES))
        return is_long or self._matches(place, _OF_CHANNELS)

    def is_declared(self, place: int) -> bool:
        """Whether the user has said that the column holds tags."""
        return self._given(place) == "sensor"

    def remedy(self, place: int, role: str) -> str:
        """The flag that gives the column this role, ready to paste if that is safe."""
        names = [*self.names[:place], role, *self.names[place + 1 :]]
        if len(names) <= 12 and all(re.fullmatch(r"\w[\w .-]*", name) for name in names):
            return f'--columns "{",".join(names)}"'
        return f'--columns, with "{role}" as name {place + 1}'

    def _given(self, place: int) -> str:
        return _key("".join((self.reading.columns or ())[place : place + 1]))

    def _role(self, place: int) -> str:
        """`sensor` or `label` in the column's place in --columns outweighs its heading."""
        return self._given(place) if self._given(place) in ROLES else _key(self.names[place])

    def _matches(self, place: int, pattern: re.Pattern[str]) -> bool:
        return pattern.fullmatch(self._role(place)) is not None


@lru_cache(maxsize=4096)
def may_be_id(name: str) -> bool:
    return any(pattern.fullmatch(_key(name)) for pattern in (_OF_NODES, _OF_ANY_NUMBER))


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
