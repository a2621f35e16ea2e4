"""Following a tool's wear from pass to pass."""

import numpy as np

from grindsense.core.arrays import Bools, Floats
from grindsense.core.frozen import Frozen
from grindsense.parallel.compiling import compiled, entry


class Tracking(Frozen):
    """The track moves with the wear curve, then by a share of its distance to the pass's own estimate.

    The share is `up` or `down`, by the direction. A distance counts for at most `most`, so that one odd pass
    cannot throw the track. A fresh tool's starts the share `first` of the way from the curve to its first estimate.
    """

    up: float
    down: float
    most: float
    first: float = 1.0

    def follow(self, estimates: Floats, curve: Floats, fresh: Bools, skip: Bools, state: Floats) -> Floats:
        """`state` holds the track's distance from the curve, NaN at first, and is updated."""
        offsets = estimates - curve
        offsets[fresh & ~skip] *= self.first
        return curve + _follow(offsets, fresh, skip, self.up, self.down, self.most, state)


@entry("f8[] b1[] b1[] f8 f8 f8 f8[]")
@compiled
def _follow(offsets: Floats, fresh: Bools, skip: Bools, up: float, down: float, most: float, state: Floats) -> Floats:
    for row in range(len(offsets)):
        if fresh[row]:
            state[0] = np.nan
        if skip[row] or np.isnan(offsets[row]):
            continue
        distance = min(max(offsets[row] - state[0], -most), most)
        state[0] = offsets[row] if np.isnan(state[0]) else state[0] + distance * (up if distance > 0 else down)
        offsets[row] = state[0]
    return offsets
