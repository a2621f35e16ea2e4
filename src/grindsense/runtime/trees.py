"""An ensemble of decision trees as flat arrays."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from grindsense.core.arrays import Floats, Ints
from grindsense.core.frozen import Array, Frozen
from grindsense.parallel.compiling import compiled, entry
from grindsense.parallel.threads import thread_map

TILE_ROWS = 512


class Trees(Frozen):
    """y = bias + Σ over trees of the leaf that x reaches.

    With v = float32(x[columns] - centres), split s leads to children[s, 1] if v[features[s]] > thresholds[s], and
    otherwise to children[s, 0], as NaN does. A root or child c ≥ 0 is a later split, and c < 0 is leaves[-1 - c].
    The centres let float32 resolve a column that has a large offset.
    """

    kind: Literal["trees"] = "trees"
    columns: Array
    centres: Array
    roots: Array
    features: Array
    thresholds: Array
    children: Array
    leaves: Array
    bias: Array

    @model_validator(mode="after")
    def _every_walk_ends_in_a_leaf(self) -> Self:
        splits, outputs = self.features.size, self.bias.size
        leaves = self.leaves.size // max(outputs, 1)
        for name, dtype, shape in (
            ("columns", "int32", (self.columns.size,)),
            ("centres", "float64", (self.columns.size,)),
            ("roots", "int32", (self.roots.size,)),
            ("features", "int32", (splits,)),
            ("thresholds", "float32", (splits,)),
            ("children", "int32", (splits, 2)),
            ("leaves", "float32", (leaves, outputs)),
            ("bias", "float64", (outputs,)),
        ):
            array = getattr(self, name)
            if array.dtype != dtype or array.shape != shape or not np.isfinite(array).all():
                raise ValueError(f"the trees' {name} must be finite {dtype} of shape {shape}")
        if (self.columns < 0).any() or ((self.features < 0) | (self.features >= self.columns.size)).any():
            raise ValueError("a split reads a column that is out of range")
        if any(((links < -leaves) | (links >= splits)).any() for links in (self.roots, self.children)):
            raise ValueError("a root or child is out of range")
        if ((self.children >= 0) & (self.children <= np.arange(splits)[:, None])).any():
            raise ValueError("a child comes before its parent, which allows a cycle")
        return self

    def predict(self, x: Floats) -> Floats:
        """[rows, columns] to float64 [rows, outputs]."""
        if x.ndim != 2 or x.shape[1] < self._width:
            raise ValueError(f"the trees read {self._width} columns, but x has shape {x.shape}")
        out = np.empty((len(x), len(self.bias)))
        out[:] = self.bias
        arrays = (self.columns, self.centres, self.roots, self.features, self.thresholds, self.children, self.leaves)

        def job(start: int) -> None:
            rows = slice(start, start + TILE_ROWS)
            _add_leaves(np.ascontiguousarray(x[rows], np.float64), *arrays, out[rows])

        thread_map(job, range(0, len(x), TILE_ROWS))
        return out

    @cached_property
    def _width(self) -> int:
        return int(self.columns.max(initial=-1)) + 1

    def used(self) -> Ints:
        """The columns of x that some split reads, ascending."""
        return np.unique(self.columns).astype(np.intp)

    def narrowed(self, columns: Ints) -> Self:
        """The same function of x[:, columns], which must include `used()`."""
        place = {int(column): index for index, column in enumerate(columns)}
        return self.but(columns=np.array([place.get(column, -1) for column in self.columns.tolist()], np.int32))


@entry("f4[,] i4 i4[] f4[] i4[,] i4[]")
@compiled
def descend(values: Floats, root: np.int32, features: Ints, thresholds: Floats, children: Ints, reached: Ints) -> None:
    """Put into `reached` the leaf of one tree that each row of `values` reaches."""
    walking = np.empty(len(values), np.uint32)
    for row in range(len(values)):
        walking[row] = row
        reached[row] = root
    left = len(values) if root >= 0 else 0
    # All rows step down together, without a branch, so that their cache misses overlap.
    while left:
        kept = 0
        for place in range(left):
            walker = walking[place]
            split = np.uint32(reached[walker])
            child = children[split, np.uint32(values[walker, np.uint32(features[split])] > thresholds[split])]
            reached[walker] = child
            walking[np.uint32(kept)] = walker
            kept += child >= 0
        left = kept
    for row in range(len(values)):
        reached[row] = -1 - reached[row]


@entry("f8[,] i4[] f8[] i4[] i4[] f4[] i4[,] f4[,] f8[,]", usual=True)
@compiled
def _add_leaves(
    x: Floats,
    columns: Ints,
    centres: Floats,
    roots: Ints,
    features: Ints,
    thresholds: Floats,
    children: Ints,
    leaves: Floats,
    out: Floats,
) -> None:
    values = np.empty((len(x), len(columns)), np.float32)
    reached = np.empty(len(x), np.int32)
    for row in range(len(x)):
        for feature in range(len(columns)):
            values[row, feature] = x[row, columns[feature]] - centres[feature]
    for root in roots:
        descend(values, root, features, thresholds, children, reached)
        for output in range(leaves.shape[1]):
            for row in range(len(x)):
                out[row, output] += leaves[np.uint32(reached[row]), output]
