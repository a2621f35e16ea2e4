"""Finding the samples at which an accelerometer sat on the end of its range, as they arrive."""

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.parallel.compiling import compiled, entry

_LEAST_REACH_M_S2 = 15.0
"""No accelerometer for tools ends under 2 g."""

_FEWEST, _NEAR = 10, 0.02
_EXTREME, _ON, _BESIDE, _IN_A_ROW, _FLAT_TOPS = range(5)


class Clipping:
    """A smooth peak spends longer just under its top than on it. A clipped one does not."""

    def __init__(self, axes: int) -> None:
        self._ends = np.zeros((axes, 2, 5))

    def push(self, values: Floats) -> None:
        _follow(np.ascontiguousarray(values), self._ends)

    @property
    def samples(self) -> int:
        """How many samples of the worst axis are clipped."""
        ends = self._ends.transpose(2, 0, 1)
        # A tone in step with the clock meets its top again and again, but neither nears it nor stays on it.
        is_clipped = (ends[_ON] > np.maximum(ends[_BESIDE], _FEWEST)) & (ends[_BESIDE] + ends[_FLAT_TOPS] > 0)
        return int((ends[_ON] * is_clipped).sum(axis=1).max())


@entry("f8[,] f8[,,]")
@compiled
def _follow(values: Floats, ends: Floats) -> None:
    for axis in range(len(values)):
        for side in range(2):
            end = ends[axis, side]
            for value in values[axis]:
                reach = -value if side else value
                if reach > end[_EXTREME] and reach > _LEAST_REACH_M_S2:
                    end[:] = 0
                    end[_EXTREME] = reach
                if reach == end[_EXTREME] > 0:
                    end[_ON] += 1
                    end[_IN_A_ROW] += 1
                    end[_FLAT_TOPS] += end[_IN_A_ROW] == 3
                else:
                    end[_IN_A_ROW] = 0
                    end[_BESIDE] += reach > (1 - _NEAR) * end[_EXTREME]
