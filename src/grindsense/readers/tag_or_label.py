"""Whether a column's words are tags, which say whose each row is, or labels, which say what went on at the time."""

import itertools
import re
from enum import IntEnum
from functools import lru_cache

import numpy as np

from grindsense.readers import limits
from grindsense.readers.cells import Kind, kind_of
from grindsense.readers.headings import Headings
from grindsense.readers.turns import FEWEST_ROWS, Excerpt, Turns

SENSOR = re.compile(r"(?i)(?<![a-z])(?:acc|gyr|mag|imu|baro|sensor)")

_STATE = re.compile(
    r"(?i)true|false|wahr|falsch|yes|no|on|off|ok|good|bad|high|low|idle|up|down|c?cw|open|closed|pos|neg|fwd|rev"
)
_MOST_SENSOR_NUMBER = 16
_SOME_CONTRAST, _CLEAR_CONTRAST = 1.3, 3.0


class Verdict(IntEnum):
    """`UNSHOWN` words change as often as tags, but are likelier labels. `OPEN` ones may as well be either."""

    LABELS = 0
    UNSHOWN = 1
    OPEN = 2
    TAGS = 3


@lru_cache(maxsize=4096)
def tag_in(cell: str) -> str:
    """Nothing for a missing value. The numbers 1.0 and 1 are one tag."""
    return "" if kind_of(cell) is Kind.EMPTY else re.sub(r"^(\d+)\.0$", r"\1", cell)


def verdict_on(excerpt: Excerpt, headings: Headings, place: int) -> Verdict:
    """What the column holds, by some rows that follow each other."""
    # Most columns of words are labels that seldom change, and are done with here.
    if sum(1 for _ in itertools.groupby(excerpt(place))) < 2 * FEWEST_ROWS:
        return Verdict.LABELS
    turns = _turns(excerpt, headings, place)
    if turns is None or np.count_nonzero(np.bincount(turns.codes[turns.starts]) >= FEWEST_ROWS) < 2:
        return Verdict.LABELS
    verdict = _weighed(turns, headings, place)
    return Verdict.TAGS if verdict and headings.is_declared(place) else verdict


def _weighed(turns: Turns, headings: Headings, place: int) -> Verdict:
    is_text, are_states = headings.kinds[place] is Kind.TEXT, any(map(_STATE.fullmatch, turns.tags))
    are_states |= {tag.casefold() for tag in turns.tags} == {"y", "n"}
    if sum(bool(SENSOR.search(tag)) for tag in turns.tags) >= 2 or headings.of_sensors(place):
        return Verdict.TAGS

    clocks = [turns.values(clock) for clock in headings.clocks]
    signals = [own for own in map(turns.values, headings.signals(place)) if turns.moves_in(own)]
    clash, contrast = any(map(turns.clash_in, clocks)), max(map(turns.contrast_in, signals), default=0.0)
    is_clear = contrast > _CLEAR_CONTRAST
    if headings.of_labels(place) or are_states or (headings.of_readings(place) and _are_readings(turns.tags)):
        if clash and (is_clear or not is_text or headings.of_channels(place)):
            return Verdict.TAGS
        if not (is_clear and turns.is_brisk):
            return Verdict.LABELS
        return Verdict.OPEN if turns.is_steady else Verdict.UNSHOWN
    if clash:
        return Verdict.TAGS
    if not (turns.is_steady or turns.flickers):
        return Verdict.LABELS
    if is_clear or (is_text and headings.of_channels(place)):
        return Verdict.TAGS
    if signals and contrast <= _SOME_CONTRAST and all(map(turns.run_on_in, signals)):
        return Verdict.LABELS
    # A counter of packets is steady too, so numbers need a heading that speaks for them.
    rotates = is_text and turns.is_steady and (turns.is_brisk or contrast > _SOME_CONTRAST)
    if rotates or headings.of_channels(place) or headings.of_nodes(place) or any(map(turns.keep_time_in, clocks)):
        return Verdict.TAGS
    return Verdict.OPEN if contrast > _SOME_CONTRAST else Verdict.UNSHOWN


def _are_readings(tags: list[str]) -> bool:
    return tags == ["0", "1"] or max(map(int, tags)) > _MOST_SENSOR_NUMBER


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
    if headings.kinds[place] is Kind.NUMBER and (len(tags) > limits.TAGS or not "".join(tags).isdecimal()):
        return None
    code_of = dict(zip(tag_of, np.searchsorted(tags, list(tag_of.values())).tolist(), strict=True))
    codes = np.array([code_of[cell] for cell in cells])
    usual = (np.bincount(codes) >= FEWEST_ROWS) & (tags != "")
    rows = np.flatnonzero(usual[codes])
    if np.count_nonzero(usual) < 2 or 2 * len(rows) < len(cells):
        return None
    return Turns(excerpt, rows, tags[usual].tolist(), (np.cumsum(usual) - 1)[codes[rows]])
