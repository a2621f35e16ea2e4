"""Views of a feature over the windows around a moment, named `FEATURE|VIEW` like those of its history.

| View | Value |
|---|---|
| `before8`, `after8` | the mean over this window and those up to 8 hops earlier, or later |
| `around3` | the mean over the windows up to 3 hops to either side |
| `step8` | `after8` minus `before8` |
| `sd_before8`, `sd_after8` | the standard deviation over the same windows as those two |

Bad data is passed over, and at an edge or a gap a view uses the windows that there are.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.features.history import SURROUNDING_VIEWS, split_view
from grindsense.parallel.compiling import compiled, entry

_BEFORE, _AFTER, _AROUND, _STEP, _SD_BEFORE, _SD_AFTER = range(len(SURROUNDING_VIEWS))
_PLAIN = -1


class Surroundings:
    """Computes the `wanted` columns from rows of `features`. No view looks more than `ahead` hops ahead."""

    def __init__(self, features: Sequence[str], wanted: Sequence[str], ahead: int) -> None:
        position = {name: column for column, name in enumerate(features)}
        parts = [split_view(name) for name in wanted]
        views = [(SURROUNDING_VIEWS.index(view) if view else _PLAIN, reach) for _, view, reach in parts]
        self._targets = np.array(sorted(range(len(wanted)), key=views.__getitem__), np.int64)
        self._sources = np.array([position[parts[at][0]] for at in self._targets], np.int64)
        # Each distinct view with its reach back and ahead, and the number of its columns.
        counted = [(view, reach, min(reach, ahead), count) for (view, reach), count in sorted(Counter(views).items())]
        self._views = np.array(counted, np.int64).reshape(-1, 4)

    def __call__(self, x: Floats, hops: Ints, skip: Bools, rows: slice = slice(None)) -> Floats:
        """The columns for these `rows`. `hops` rises, and tells where each row of `x` lies."""
        first, stop, _ = rows.indices(len(x))
        out = np.empty((stop - first, len(self._targets)))
        _fill(np.ascontiguousarray(x), hops, skip, first, self._views, self._sources, self._targets, out)
        return out


@compiled
def _moments(x: Floats, skip: Bools, row: int, first: int, stop: int, sources: Ints, moments: Floats) -> None:
    """The mean and the mean square of the differences from this row, which a sensor's offset does not swamp."""
    moments[:, : len(sources)] = 0
    count = 0
    for other in range(first, stop):
        if not skip[other]:
            count += 1
            for at in range(len(sources)):
                difference = x[other, sources[at]] - x[row, sources[at]]
                moments[0, at] += difference
                moments[1, at] += difference * difference
    for at in range(len(sources)):
        moments[0, at] /= max(count, 1)
        moments[1, at] /= max(count, 1)


@entry("f8[,] i8[] b1[] i8 i8[,] i8[] i8[] f8[,]")
@compiled
def _fill(
    x: Floats, hops: Ints, skip: Bools, first_row: int, views: Ints, sources: Ints, targets: Ints, out: Floats
) -> None:
    moments, earlier = np.empty((2, len(sources))), np.empty((2, len(sources)))
    for row in range(first_row, first_row + len(out)):
        done = 0
        for number in range(len(views)):
            view, count = views[number, 0], views[number, 3]
            first, stop, read = row, row + 1, sources[done : done + count]
            while view != _AFTER and view != _SD_AFTER and first and hops[row] - hops[first - 1] <= views[number, 1]:
                first -= 1
            looks_ahead = view != _BEFORE and view != _SD_BEFORE
            while looks_ahead and stop < len(x) and hops[stop] - hops[row] <= views[number, 2]:
                stop += 1
            if view == _STEP:
                _moments(x, skip, row, first, row + 1, read, earlier)
            _moments(x, skip, row, row if view == _STEP else first, stop, read, moments)
            for at in range(count):
                if view == _STEP:
                    value = moments[0, at] - earlier[0, at]
                elif view >= _SD_BEFORE:
                    value = np.sqrt(max(moments[1, at] - moments[0, at] * moments[0, at], 0.0))
                else:
                    value = x[row, read[at]] + moments[0, at]
                out[row - first_row, targets[done + at]] = value
            done += count
