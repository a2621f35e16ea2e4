"""Causal views of a feature along a recording or a tool's life, named `FEATURE|VIEW`.

| View | Value |
|---|---|
| `change4` | x minus x four rows earlier |
| `mean16`, `min16`, `max16` | over the last 16 rows, this one included |
| `over_mean16`, `over_min16`, `over_max16` | x minus that |
| `first3`, `tare3` | the median of the first three rows, and x minus that |
| `so_far` | the mean of all rows so far |

Early in a sequence, a view uses the rows that there are.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.parallel.compiling import compiled, entry

VIEWS = ("", "change", "mean", "min", "max", "over_mean", "over_min", "over_max", "tare", "first", "so_far")
FROM_START = ("tare", "first", "so_far")
SURROUNDING_VIEWS = ("before", "after", "around", "step", "sd_before", "sd_after")
"""These are named in the same way, and `features/surroundings.py` computes them."""
_PLAIN, _CHANGE, _MEAN, _MIN, _MAX, _OVER_MEAN, _OVER_MIN, _OVER_MAX, _TARE, _START, _SO_FAR = range(len(VIEWS))
_RING = 128
_FIRST = 3
_NAME = re.compile(rf"(.+)\|({'|'.join(VIEWS[1:] + SURROUNDING_VIEWS)})(\d{{0,2}})", re.DOTALL)


@lru_cache(maxsize=1 << 16)
def split_view(name: str) -> tuple[str, str, int]:
    """The feature, the view (empty for the feature itself) and the number of rows."""
    parts = _NAME.fullmatch(name)
    return (parts[1], parts[2], int(parts[3] or 0)) if parts else (name, "", 0)


def reads_past(name: str) -> bool:
    """Whether a column is one of these causal views."""
    return split_view(name)[1] in VIEWS[1:]


class History:
    """Computes the `wanted` columns from rows of `features`, which may arrive in pieces of any size."""

    def __init__(self, features: Sequence[str], wanted: Sequence[str]) -> None:
        position = {name: column for column, name in enumerate(features)}
        parts = [split_view(name) for name in wanted]
        self._columns = np.array([position[feature] for feature, _, _ in parts], np.int64)
        self._views = np.array([VIEWS.index(view) for _, view, _ in parts], np.int64)
        self._lengths = np.array([max(length, 1) for _, _, length in parts], np.int64)
        self._kept = np.unique(self._columns[self._views != _PLAIN])
        self._slots = np.searchsorted(self._kept, self._columns)
        self.remembered = tuple(features[column] for column in self._kept.tolist())
        """The feature that each row of the `state` is about."""
        # Per kept feature: a ring of recent values, the first values, their median, the sum, and the count.
        self.state = np.zeros((len(self._kept), _RING + _FIRST + 3))

    def push(self, x: Floats, fresh: Bools, skip: Bools) -> Floats:
        """A sequence starts again at each `fresh` row. A `skip` row is not remembered, and its views are NaN."""
        out = np.take(x, self._columns, axis=1)
        if len(self._kept):
            kept = np.take(x, self._kept, axis=1)
            _fill_views(kept, fresh, skip, self._slots, self._views, self._lengths, self.state, out)
        return out


@compiled
def _remember(value: float, state: Floats) -> None:
    count = int(state[-1])
    if np.isnan(value):
        return
    state[count % _RING] = value
    if count < _FIRST:
        state[_RING + count] = value
        a, b = state[_RING], state[_RING + min(count, 1)]
        state[-3] = (a + b) / 2 if count < 2 else max(min(a, b), min(max(a, b), value))
    state[-2] = state[-2] + value if count else value
    state[-1] = count + 1


@compiled
def _view(value: float, state: Floats, view: int, length: int) -> float:
    last = int(state[-1]) - 1
    if last < 0:
        return np.nan
    if view == _CHANGE:
        return float(value - state[max(last - length, 0) % _RING])
    if view == _TARE:
        return float(value - state[-3])
    if view == _START:
        return float(state[-3])
    if view == _SO_FAR:
        return float(state[-2] / state[-1])
    total, low, high, count = 0.0, np.inf, -np.inf, min(length, last + 1)
    for row in range(last + 1 - count, last + 1):
        past = state[row & (_RING - 1)]
        total, low, high = total + past, min(low, past), max(high, past)
    summary = low if view in (_MIN, _OVER_MIN) else high if view in (_MAX, _OVER_MAX) else total / count
    return value - summary if view >= _OVER_MEAN else summary


@entry("f8[,] b1[] b1[] i8[] i8[] i8[] f8[,] f8[,]", usual=True)
@compiled
def _fill_views(
    x: Floats, fresh: Bools, skip: Bools, slots: Ints, views: Ints, lengths: Ints, state: Floats, out: Floats
) -> None:
    for row in range(len(x)):
        for slot in range(len(state)):
            if fresh[row]:
                state[slot, -1] = 0
            if not skip[row]:
                _remember(x[row, slot], state[slot])
        for column in range(len(views)):
            if views[column] != _PLAIN:
                slot = slots[column]
                value = np.nan if skip[row] else _view(x[row, slot], state[slot], views[column], lengths[column])
                out[row, column] = value
