"""How much of a recording's past can be relied on at each window.

A force model that reads the past was trained on recordings that start in one way, mostly with the tool at rest. A
recording that starts otherwise has an unknown past, until the windows that are read have all been seen, or until it
looks like such a start for a while and is taken to begin there. A gap spoils the recent past, but not the start.
"""

from dataclasses import replace

import numpy as np

from grindsense.core.arrays import Bools, Ints
from grindsense.frontends.rows import NOTHING, RECENT, SINCE_START, FeatureRows
from grindsense.parallel.compiling import compiled, entry

START_WINDOWS = 3
"""A start is this many windows. Within a recording, as many more must come before it."""

LONGEST_VIEW, LONGEST_CHANGE = 64, 16
"""The most windows that any view reaches back, and that one which counts on their exact number does."""

HARMLESS_MISSES = 2
"""So many windows in a row may be missing without harm."""


class Past:
    """Follows one stream of windows, which may arrive in pieces of any size."""

    def __init__(self) -> None:
        self._state = np.zeros(4, np.int64)

    def push(self, rows: FeatureRows, like_start: Bools) -> FeatureRows:
        """The rows with `known` set, and `fresh` also where the past starts again."""
        fresh, known = rows.fresh.copy(), np.empty(len(rows), np.int64)
        _follow(like_start, rows.bad, rows.missed, self._state, fresh, known)
        return replace(rows, fresh=fresh, known=known)


def windows_since_start(rows: FeatureRows) -> Ints:
    """For each row, the sound rows of its recording that come before it."""
    before: Ints = np.cumsum(~rows.bad) - ~rows.bad
    return before - np.maximum.accumulate(np.where(rows.fresh, before, 0))


def as_in_training(rows: FeatureRows) -> FeatureRows:
    """The rows with `known`, where each recording's start is one by definition."""
    return Past().push(rows, windows_since_start(rows) < START_WINDOWS)


@entry("b1[] b1[] i8[] i8[] b1[] i8[]", usual=True)
@compiled
def _follow(like_start: Bools, bad: Bools, missed: Ints, state: Ints, fresh: Bools, known: Ints) -> None:
    # The windows of a start that were seen, or -1 without one; the like-start windows in a row; the windows that are
    # missing in a row; and the windows to go until the recent past is whole.
    started, calm, missing, unsettled = state[0], state[1], state[2], state[3]
    for row in range(len(fresh)):
        if fresh[row]:
            started, calm, missing, unsettled = 0, 0, 0, 0
        missing += missed[row] + bad[row]
        if not bad[row]:
            if missing > HARMLESS_MISSES and started:
                unsettled = max(unsettled, min(max(missing, LONGEST_CHANGE), LONGEST_VIEW))
            missing, calm = 0, calm + 1 if like_start[row] else 0
            if calm > START_WINDOWS and started < 0:
                fresh[row], started, unsettled = True, 0, 0
            if 0 <= started < START_WINDOWS:
                started, unsettled = (started + 1, unsettled) if calm else (-1, LONGEST_VIEW)
        known[row] = NOTHING if unsettled else RECENT if started < 0 else SINCE_START
        if unsettled and not bad[row]:
            unsettled -= 1
    state[0], state[1], state[2], state[3] = started, calm, missing, unsettled
