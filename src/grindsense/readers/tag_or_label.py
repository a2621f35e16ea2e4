"""Whether a column's words are tags, which say whose each row is, or labels, which say what went on at the time."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from grindsense.core.errors import GrindsenseError, listing
from grindsense.readers import limits
from grindsense.readers.cells import Kind, kind_of
from grindsense.readers.dialect import VALUES
from grindsense.readers.naming import time_rank, words
from grindsense.readers.turns import FEWEST_ROWS, Excerpt, Turns

SENSOR = re.compile(r"(?i)(?<![a-z])(?:acc|gyr|mag|imu|baro|sensor)")

_CHANNEL = "sensor|channel|kanal|signal|field|variable|metric|parameter|tag|topic|messstelle"
_OF_CHANNELS = re.compile(rf"(?:{_CHANNEL})(?:name|id|type)?")
_OF_UNITS = re.compile(r"units?|uom|einheit")
_OF_VALUES = re.compile(r"value|val|wert|messwert")
_OF_IDS = re.compile(
    r"(?:node|device|board|slave|imu|knoten|gerät)(?:id|no|nr)?|(?:sensor|channel|kanal|tag|can|source)(?:id|no|nr)"
    r"|id|addr(?:ess)?|channel|kanal"
)
_OF_LABELS = re.compile(
    r"label|state|status|phase|class|activity|mode|quality|flag|event|predict|zustand|trial|run|subject|user|operator"
)
_STATES = {"true", "false", "wahr", "falsch", "yes", "no", "on", "off", "ok", "good", "bad", "high", "low", "idle"}
_MOST_SENSOR_IDS = 16


@dataclass(frozen=True)
class Headings:
    """What is known of a table's columns before any row is looked at. `time` is the user's choice of clock."""

    names: Sequence[str]
    units: Sequence[str]
    kinds: Sequence[Kind]
    time: str | None = None

    @cached_property
    def suspects(self) -> list[int]:
        """The columns that may hold tags, the likeliest first. Numbers may only under a heading such as `node`."""
        places = [
            place
            for place, kind in enumerate(self.kinds)
            if kind is Kind.TEXT or (kind is Kind.NUMBER and may_be_id(self.names[place]))
        ]
        return sorted(places, key=lambda place: (not self.matches(place, _OF_CHANNELS), place in self.of_units))

    @cached_property
    def of_units(self) -> list[int]:
        return [p for p, kind in enumerate(self.kinds) if kind is Kind.TEXT and self.matches(p, _OF_UNITS)]

    @cached_property
    def clocks(self) -> list[int]:
        timed = (place for place, kind in enumerate(self.kinds) if kind in VALUES)
        return [p for p in timed if self.kinds[p] is Kind.DATE or time_rank(self.names[p], self.units[p], self.time)]

    def signals(self, tags: int) -> list[int]:
        return [p for p, kind in enumerate(self.kinds) if kind is Kind.NUMBER and p != tags and p not in self.clocks]

    def matches(self, place: int, pattern: re.Pattern[str]) -> bool:
        return pattern.fullmatch(_key(self.names[place])) is not None

    def of_labels(self, place: int) -> bool:
        if self.kinds[place] is Kind.NUMBER:
            # Numbers under `sensor` are as often its readings.
            return _key(self.names[place]) == "sensor"
        return any(map(_OF_LABELS.match, words(self.names[place])))

    def of_channels(self, place: int) -> bool:
        """Whether the column is headed as in a long table of time, name and value."""
        is_long = self.kinds[place] is Kind.TEXT and any(_OF_VALUES.fullmatch(_key(name)) for name in self.names)
        return (is_long or self.matches(place, _OF_CHANNELS)) and not self.of_labels(place)


@lru_cache(maxsize=4096)
def may_be_id(name: str) -> bool:
    return _key(name) == "sensor" or _OF_IDS.fullmatch(_key(name)) is not None


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


@lru_cache(maxsize=4096)
def tag_in(cell: str) -> str:
    """Nothing for a missing value. The numbers 1.0 and 1 are one tag."""
    return "" if kind_of(cell) is Kind.EMPTY else re.sub(r"^(\d+)\.0$", r"\1", cell)


def take_turns(excerpt: Excerpt, headings: Headings, place: int, owner: object) -> bool:
    """Whether the column holds tags, by some rows that follow each other. Rows that leave it open are refused."""
    # Most columns of words are labels that seldom change, and are done with here.
    if sum(1 for _ in itertools.groupby(excerpt(place))) < 2 * FEWEST_ROWS:
        return False
    turns = _turns(excerpt, headings, place)
    if turns is None or np.count_nonzero(np.bincount(turns.codes[turns.starts]) >= FEWEST_ROWS) < 2:
        return False
    is_text, heading = headings.kinds[place] is Kind.TEXT, headings.names[place]
    if is_text and (sum(bool(SENSOR.search(tag)) for tag in turns.tags) >= 2 or heading.casefold() == "sensor"):
        return True
    if (is_text or not headings.of_labels(place)) and turns.is_steady:
        return True
    clocks = [turns.values(clock) for clock in headings.clocks]
    if any(map(turns.clash_in, clocks)):
        return True
    if not turns.flickers or (is_text and headings.of_labels(place)) or _STATES & {t.casefold() for t in turns.tags}:
        return False
    signals = [own for own in map(turns.values, headings.signals(place)) if np.isfinite(own).any()]
    if headings.of_channels(place) or any(map(turns.keep_time_in, clocks)) or any(map(turns.jump_in, signals)):
        return True
    if headings.of_labels(place) or all(map(turns.run_on_in, signals)):
        return False
    column = f'"{heading}"' if heading else place + 1
    raise GrindsenseError(
        f"{owner}: column {column} changes between {listing(turns.tags, most=4)} every few rows, so the rows may be "
        'of several sensors. If so, name that column "sensor"; if it is a label, name it "label".'
    )


def may_follow_each_other(start: Excerpt, end: Excerpt, headings: Headings, place: int) -> bool:
    """Whether the table may list one channel after another: it ends on another word, and names suggest it."""
    first, last = start(place)[:1], end(place)[-1:]
    named = all(map(SENSOR.search, first + last)) and not headings.of_labels(place)
    return first != last and (named or headings.of_channels(place))


def overlap(spread: Excerpt, headings: Headings, place: int) -> bool:
    """Whether the words cover the same time, by rows from all over."""
    turns = _turns(spread, headings, place)
    return turns is not None and any(turns.overlap_in(turns.values(clock)) for clock in headings.clocks)


def _turns(excerpt: Excerpt, headings: Headings, place: int) -> Turns | None:
    """None unless two or more words, each on several rows, fill most rows."""
    cells = excerpt(place)
    if len(spellings := set(cells)) < 2 or not headings.signals(place):
        return None
    tag_of = {cell: tag_in(cell) for cell in spellings}
    tags = np.array(sorted(set(tag_of.values())))
    most = _MOST_SENSOR_IDS if headings.of_labels(place) else limits.TAGS
    if headings.kinds[place] is Kind.NUMBER and (len(tags) > most or "".join(tags).strip("0123456789")):
        return None
    code_of = dict(zip(tag_of, np.searchsorted(tags, list(tag_of.values())).tolist(), strict=True))
    codes = np.array([code_of[cell] for cell in cells])
    usual = (np.bincount(codes) >= FEWEST_ROWS) & (tags != "")
    rows = np.flatnonzero(usual[codes])
    if np.count_nonzero(usual) < 2 or 2 * len(rows) < len(cells):
        return None
    return Turns(excerpt, rows, tags[usual].tolist(), (np.cumsum(usual) - 1)[codes[rows]])
