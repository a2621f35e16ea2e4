"""Constants that take one or two bytes in C. Training rounds them, so exporting them loses nothing."""

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.runtime.trees import Trees

THRESHOLD_TAIL = 0x5555
"""The lower half of a packed threshold's float32. It keeps thresholds off round numbers, where real values gather."""


def byte_step(values: Floats) -> float:
    """The least power of two of which 127 reach the largest value."""
    largest = float(np.abs(values).max(initial=0))
    return max(float(2 ** np.ceil(np.log2(largest / 127))), 2.0**-100) if largest else 1.0


def to_bytes(values: Floats) -> Floats:
    step = byte_step(values)
    return np.asarray(np.rint(values / step) * step, np.float32)


def are_bytes(values: Floats) -> bool:
    return np.array_equal(values, to_bytes(values))


def to_halves(thresholds: Floats) -> Floats:
    bits = thresholds.astype(np.float32).view(np.uint32)
    return np.asarray(bits >> 16 << 16 | THRESHOLD_TAIL, np.uint32).view(np.float32)


def split_starts(trees: Trees) -> Ints:
    """Tree t has the splits from starts[t] up to starts[t + 1], and one leaf more. A lone leaf has none."""
    ends = np.append(np.where(trees.roots >= 0, trees.roots, len(trees.features)), len(trees.features))
    return np.minimum.accumulate(ends[::-1])[::-1]


def leaves_by_tree(trees: Trees) -> list[Floats]:
    return np.split(trees.leaves, split_starts(trees)[1:-1] + np.arange(1, len(trees.roots)))


def packed(trees: Trees, least: Floats) -> Trees:
    """No threshold is nearer to its column's centre than `least`, so that none tells rounding noise apart."""
    leaves = np.concatenate([to_bytes(tree) for tree in leaves_by_tree(trees)])
    sizes = np.maximum(np.abs(trees.thresholds), least[trees.features])
    return trees.but(thresholds=to_halves(np.copysign(sizes, trees.thresholds)), leaves=leaves)


def is_packed(trees: Trees) -> bool:
    return np.array_equal(trees.thresholds, to_halves(trees.thresholds)) and all(map(are_bytes, leaves_by_tree(trees)))
