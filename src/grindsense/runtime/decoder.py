"""Viterbi decoding with a fixed lag, and one cost for any change of class."""

import numpy as np
from pydantic import Field

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.frozen import Frozen
from grindsense.parallel.compiling import compiled, entry

FREE_AFTER = 4
"""Across a gap of this many hops, a change costs nothing."""


class Decoder(Frozen):
    """A path's worth is the sum of its classes' scores, less `cost` for each change.

    A class's decoded score in a row is `gain` times the worth of the best path through it, from the recording's start
    to a fixed lag after that row. Every change costs the same, so no order of the classes is preferred.
    """

    cost: float = Field(ge=0)
    gain: float = 1.0

    def decode(self, scores: Floats, hops: Ints, skip: Bools, lag: int, rows: slice, paths: Floats) -> Floats:
        """The decoded scores of these `rows`. `hops` rises, and tells where each row of `scores` lies.

        `paths` has the worth of the best path to each class just before them, and is brought up to date.
        """
        first, stop, _ = rows.indices(len(scores))
        out = np.empty((stop - first, scores.shape[1]))
        _decode(np.where(skip[:, None], 0.0, scores), hops, self.cost, lag, first, paths, out)
        return self.gain * out


@compiled
def _allow_change(paths: Floats, cost: float, hops_apart: int) -> None:
    # With `paths.max()`, loading this kernel would import numba's compiler.
    best = -np.inf
    for worth in paths:
        best = max(best, worth)
    for at in range(len(paths)):
        paths[at] = 0.0 if hops_apart > FREE_AFTER else max(paths[at] - best, -cost)


@entry("f8[,] i8[] f8 i8 i8 f8[] f8[,]")
@compiled
def _decode(scores: Floats, hops: Ints, cost: float, lag: int, first: int, paths: Floats, out: Floats) -> None:
    for row in range(first, first + len(out)):
        _allow_change(paths, cost, hops[row] - hops[row - 1] if row else FREE_AFTER + 1)
        paths += scores[row]
        last, onward = row, out[row - first]
        while last + 1 < len(hops) and hops[last + 1] - hops[row] <= lag:
            last += 1
        onward[:] = 0
        for later in range(last, row, -1):
            onward += scores[later]
            _allow_change(onward, cost, hops[later] - hops[later - 1])
        onward += paths
