"""Growing one tree that lowers the weighted squared error of several outputs. On one-hot classes that is Gini."""

import numpy as np

from grindsense.algorithms.trees.splits import LOWEST, binned_split, direct_split
from grindsense.core.arrays import Floats, Ints
from grindsense.parallel.compiling import compiled, entry
from grindsense.parallel.simd import LANES_32

MIDWAY = 0.5007
MARGIN = 0.0707
"""Where a threshold may lie in the gap between two sides. Not round, or it would land on whole-numbered inputs."""

FEW_ROWS = 48
"""Up to here, trying every value with SIMD is quicker than a histogram."""


@entry("f4[,,] u2[,] i8 u4[] f8[,] f8[] u4[] i8 i8 i8 i8 f4[]", usual=True)
@compiled
def grow(
    blocks: Floats,
    codes: Ints,
    bins: int,
    order: Ints,
    y: Floats,
    weights: Floats,
    rows: Ints,
    tried: int,
    leaf: int,
    depth: int,
    most_leaves: int,
    luck: Floats,
) -> tuple[Ints, Floats, Ints, Floats, Floats]:
    """Grow on `rows`, which get reordered. Return the splits' columns, thresholds, children and gains, and leaf means.

    A split tries `tried` neighbours in the ring `order`, from a random start, and moves on round the ring while none
    can split. Without `codes`, thresholds are random. Under a limit on leaves, the node with the largest
    error goes first. `luck` holds uniform numbers: the tree's only randomness.
    """
    outputs, ring = y.shape[1], len(order) - tried
    room = min(most_leaves, len(rows))
    columns, thresholds = np.empty(room, np.int32), np.empty(room, np.float32)
    children, gains, means = np.empty((room, 2), np.int32), np.empty(room), np.empty((room, outputs))
    terms, totals = np.empty((1 + outputs, len(rows)), np.float32), np.empty(1 + outputs)
    found, best = np.empty((3, LANES_32), np.float32), len(codes) > 0
    sums, filled = np.zeros((bins, 1 + outputs)), np.zeros((bins + 63) // 64, np.uint64)
    spare, further = np.empty(len(rows), np.uint32), np.empty(1 + outputs)
    # A waiting node is its start and stop in `rows`, its level, and 2 x parent + side.
    waiting, errors = np.empty((room, 4), np.int64), np.zeros(room)
    waiting[0, 0], waiting[0, 1], waiting[0, 2], waiting[0, 3] = 0, len(rows), 0, -1
    count, splits, leaves, draw = 1, 0, 0, 0
    limited = most_leaves < len(rows)
    while count:
        count -= 1
        pick = count
        if limited and splits + 1 < room:
            for other in range(count):
                if errors[other] > errors[pick]:
                    pick = other
        start, stop, level, link = waiting[pick, 0], waiting[pick, 1], waiting[pick, 2], waiting[pick, 3]
        errors[pick] = errors[count]
        for field in range(4):
            waiting[pick, field] = waiting[count, field]
        node = rows[start:stop]
        _, lightest, used = _gather(y, weights, node, terms, totals)
        gain, place, threshold, left = -1.0, 0, LOWEST, 0
        if used > 1 and len(node) >= 2 * leaf and level < depth and splits + 1 < room and ring:
            least = (leaf - 1) * totals[0] / len(node) + lightest / 2
            first = int(luck[draw % len(luck)] * ring) % ring
            # Every split of two rows is as good as any other.
            stretch = 1 if len(node) == 2 else tried
            for _attempt in range(0, ring, stretch):
                if best and len(node) > FEW_ROWS:
                    gain, place, threshold = binned_split(
                        blocks, codes, order, node, terms, totals[:used], least, first, stretch, sums, filled, further
                    )
                else:
                    cuts = int(luck[(draw + 1) % len(luck)] * (len(luck) - tried - 2 * LANES_32))
                    gain, place, threshold = direct_split(
                        blocks, node, terms, totals[:used], least, first, stretch, best, luck, cuts, found
                    )
                first, draw = (first + stretch) % ring, draw + 2
                if gain >= 0:
                    left, threshold = _partition(blocks, node, place, threshold, best, spare)
                    break
        if 0 < left < len(node):
            columns[splits] = order[place]
            thresholds[splits], gains[splits] = threshold, gain
            for side in range(2):
                low, high = (start + left, stop) if side else (start, start + left)
                waiting[count, 0], waiting[count, 1] = low, high
                waiting[count, 2], waiting[count, 3] = level + 1, 2 * splits + side
                if limited:
                    errors[count] = _gather(y, weights, rows[low:high], terms, totals)[0]
                count += 1
            index, splits = splits, splits + 1
        else:
            origin = node[0]
            for output in range(outputs):
                total = 0.0
                for row in node:
                    total += weights[row] * (y[row, output] - y[origin, output])
                means[leaves, output] = y[origin, output] + total / totals[0]
            index, leaves = -1 - leaves, leaves + 1
        if link >= 0:
            children[link >> 1, link & 1] = index
    return columns[:splits], thresholds[:splits], children[:splits], gains[:splits], means[:leaves]


@compiled
def _gather(y: Floats, weights: Floats, rows: Ints, terms: Floats, totals: Floats) -> tuple[float, float, np.uint32]:
    """Fill `terms` and `totals` for a node. Return its squared error, its smallest weight and the number of terms."""
    weight, lightest, error, used = 0.0, np.inf, 0.0, np.uint32(1)
    for i in range(len(rows)):
        terms[0, i] = weights[rows[i]]
        weight += terms[0, i]
        lightest = min(lightest, terms[0, i])
    totals[0] = weight
    for output in range(y.shape[1]):
        origin, total, squares = y[rows[0], output], 0.0, 0.0
        for i in range(len(rows)):
            step = y[rows[i], output] - origin
            terms[used, i] = terms[0, i] * step
            total += terms[used, i]
            squares += terms[used, i] * step
        totals[used] = total
        used = np.uint32(used + (squares > 0))
        error += squares - total * total / weight
    return error, lightest, used


@compiled
def _partition(
    blocks: Floats, rows: Ints, place: int, threshold: np.float32, midway: bool, spare: Ints
) -> tuple[int, np.float32]:
    """Move the rows above the threshold to the end. Return how many stay, and a threshold clear of both sides."""
    left = right = 0
    block, lane = np.uint32(place // LANES_32), np.uint32(place % LANES_32)
    for i in range(len(rows)):
        row = rows[i]
        over = blocks[block, row, lane] > threshold
        rows[np.uint32(left)] = spare[np.uint32(right)] = row
        left, right = left + 1 - over, right + over
    # The gap has loops of its own: in the loop above, it would compile to branches that no processor can predict.
    below, above = LOWEST, -LOWEST
    for i in range(left):
        value = blocks[block, rows[i], lane]
        below = value if value > below else below
    for i in range(right):
        rows[np.uint32(left + i)] = spare[i]
        value = blocks[block, spare[i], lane]
        above = value if value < above else above
    gap = np.float64(above) - below
    inside = np.float32(
        below + MIDWAY * gap if midway else min(max(np.float64(threshold), below + MARGIN * gap), above - MARGIN * gap)
    )
    return left, inside if below > LOWEST and inside < above else below
