"""What every ensemble shares: drawing rows and columns for a tree, and joining trees into one model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from grindsense.algorithms.trees.growing import grow
from grindsense.algorithms.trees.table import Table
from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.parallel.compiling import compiled, entry
from grindsense.parallel.simd import LANES_32
from grindsense.runtime.trees import Trees

UNLIMITED = 2**31 - 1


class Tree(NamedTuple):
    """Splits as in `Trees`, over the columns of a table. The root is split 0, or the only leaf."""

    features: Ints
    thresholds: Floats
    children: Ints
    gains: Floats
    leaves: Floats

    @property
    def root(self) -> np.int32:
        return np.int32(0 if len(self.features) else -1)


@dataclass(frozen=True)
class Limits:
    """The share of columns that a split tries, the fewest rows in a leaf, and the bounds on a tree's size.

    Under unequal weights, `leaf` counts rows of the node's mean weight.
    """

    features: float
    leaf: int
    depth: int | None = None
    most_leaves: int | None = None

    def __post_init__(self) -> None:
        sizes = (self.leaf, self.depth, self.most_leaves)
        if not 0 < self.features <= 1 or any(size is not None and size < 1 for size in sizes):
            raise GrindsenseError("features must be a share above 0, and leaf, depth and most_leaves at least 1.")


@dataclass(frozen=True, eq=False)
class Grower:
    """A table with its columns shuffled into a ring, of which each split tries one stretch.

    `blocks` is a copy of the values in the ring's order, so a few trees share one grower.
    """

    table: Table
    limits: Limits
    tried: int
    order: Ints
    blocks: Floats

    @classmethod
    def shuffled(cls, table: Table, limits: Limits, rng: np.random.Generator) -> Self:
        count = len(table.columns)
        tried = min(count, max(1, round(limits.features * count)))
        order = np.resize(rng.permutation(count), count + tried).astype(np.uint32)
        shape = (-(-len(order) // LANES_32), len(table.values), LANES_32)
        space = np.empty(math.prod(shape) + LANES_32, np.float32)
        aligned = -space.ctypes.data // space.itemsize % LANES_32  # Each row of a block is then one cache line.
        blocks = space[aligned : aligned - LANES_32].reshape(shape)
        _arrange(table.values, np.resize(order, shape[0] * LANES_32), blocks)
        return cls(table, limits, tried, order, blocks)

    def grow(self, y: Floats, weights: Floats, rows: Ints, rng: np.random.Generator) -> Tree:
        """One tree on some rows. y should be near 1 in size, since gains are summed in float32."""
        limits = self.limits
        depth, most_leaves = limits.depth or UNLIMITED, limits.most_leaves or UNLIMITED
        luck = rng.random(2 * min(len(rows), 2 ** min(depth, 31)) + 2 * self.tried + 1024, np.float32)
        data = (self.blocks, self.table.codes, self.table.bins, self.order, y, weights, rows.astype(np.uint32))
        parts = grow(*data, self.tried, limits.leaf, depth, most_leaves, luck)
        return Tree._make(part.copy() for part in parts)  # Copies free the room that the tree did not use.


def some_rows(rows: int, wanted: int, rng: np.random.Generator) -> Ints:
    """Up to `wanted` distinct rows, ascending so that memory is read in order."""
    return np.arange(rows) if wanted >= rows else np.sort(rng.choice(rows, wanted, replace=False, shuffle=False))


def join(table: Table, trees: Sequence[Tree], bias: Floats, scale: float) -> tuple[Trees, Floats]:
    """The model bias + scale Σ trees, and each input column's share of the error that the splits removed."""
    roots, children = [], []
    splits = leaves = 0
    for tree in trees:
        roots.append(splits if tree.root == 0 else -1 - leaves)
        children.append(tree.children + np.where(tree.children < 0, np.int32(-leaves), np.int32(splits)))
        splits, leaves = splits + len(tree.features), leaves + len(tree.leaves)
    features = np.concatenate([tree.features for tree in trees])
    used = np.bincount(features, minlength=len(table.columns)) > 0
    model = Trees(
        columns=table.columns[used].astype(np.int32),
        centres=table.centres[used],
        roots=np.array(roots, np.int32),
        features=(np.cumsum(used, dtype=np.int32) - 1)[features],
        thresholds=np.concatenate([tree.thresholds for tree in trees]),
        children=np.concatenate(children),
        leaves=np.concatenate([scale * tree.leaves for tree in trees], dtype=np.float32),
        bias=bias,
    )
    gains = np.bincount(table.columns[features], np.concatenate([tree.gains for tree in trees]), table.width)
    return model, gains / (gains.sum() or 1.0)


@entry("f4[,] u4[] f4[,,]", usual=True)
@compiled
def _arrange(values: Floats, order: Ints, blocks: Floats) -> None:
    for start in range(0, len(values), LANES_32):
        for block in range(len(blocks)):
            for row in range(start, min(start + LANES_32, len(values))):
                for lane in range(LANES_32):
                    blocks[block, np.uint32(row), lane] = values[np.uint32(row), order[block * LANES_32 + lane]]
