"""Growing one tree that lowers the weighted squared error of several outputs. On one-hot classes that is Gini."""

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.core.jit import compiled
from grindsense.models.trees.splits import LANES, LOWEST, best_split, random_split

MIDWAY = 0.5007
MARGIN = 0.0707
"""Where a threshold may lie in the gap between two sides. Not round, or it would land on whole-numbered inputs."""


@compiled
def grow(
    values: Floats,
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
    can split. Without `codes`, thresholds are random and `values` must be laid out as that ring. Under a limit on
    leaves, the node with the largest error goes first. `luck` holds uniform numbers: the tree's only randomness.
    """
    outputs, ring = y.shape[1], len(order) - tried
    room = min(most_leaves, len(rows))
    columns, thresholds = np.empty(room, np.int32), np.empty(room, np.float32)
    children, gains, means = np.empty((room, 2), np.int32), np.empty(room), np.empty((room, outputs))
    terms, totals = np.empty((1 + outputs, len(rows)), np.float32), np.empty(1 + outputs)
    work = np.empty((4 + outputs, (tried + LANES - 1) // LANES * LANES), np.float32)
    sums, filled = np.zeros((bins, 1 + outputs)), np.zeros((bins + 63) // 64, np.uint64)
    spare = np.empty(len(rows), np.uint32)
    # A waiting node is its start and stop in `rows`, its level, and 2 x parent + side.
    waiting, errors = np.empty((room, 4), np.int64), np.zeros(room)
    waiting[0, 0], waiting[0, 1], waiting[0, 2], waiting[0, 3] = 0, len(rows), 0, -1
    count, splits, leaves, draw = np.int64(1), 0, 0, 0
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
        error, lightest = _gather(y, weights, node, terms, totals)
        gain, column, threshold, left = -1.0, 0, LOWEST, 0
        if error > 0 and len(node) >= 2 * leaf and level < depth and splits + 1 < room and ring:
            least = (leaf - 1) * totals[0] / len(node) + lightest / 2
            first = int(luck[draw % len(luck)] * ring) % ring
            for _ in range(0, ring, tried):
                if len(codes):
                    candidates = order[first : first + tried]
                    gain, column, threshold = best_split(
                        values, codes, node, terms, totals, least, candidates, sums, filled
                    )
                else:
                    cuts = luck[int(luck[(draw + 1) % len(luck)] * (len(luck) - work.shape[1])) :]
                    gain, column, threshold = random_split(values, node, terms, totals, least, first, tried, cuts, work)
                first, draw = (first + tried) % ring, draw + 2
                if gain >= 0:
                    left, threshold = _partition(values, node, column, threshold, len(codes) > 0, spare)
                    break
        if 0 < left < len(node):
            columns[splits] = column if len(codes) else order[column]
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
def _gather(y: Floats, weights: Floats, rows: Ints, terms: Floats, totals: Floats) -> tuple[float, float]:
    """Fill `terms` and `totals` for a node. Return its squared error and its smallest weight."""
    weight, lightest, error = 0.0, np.inf, 0.0
    for i in range(len(rows)):
        terms[0, i] = weights[rows[i]]
        weight += terms[0, i]
        lightest = min(lightest, terms[0, i])
    totals[0] = weight
    for output in range(y.shape[1]):
        origin, total, squares = y[rows[0], output], 0.0, 0.0
        for i in range(len(rows)):
            step = y[rows[i], output] - origin
            terms[1 + output, i] = terms[0, i] * step
            total += terms[1 + output, i]
            squares += terms[1 + output, i] * step
        totals[1 + output] = total
        error += squares - total * total / weight
    return error, lightest


@compiled
def _partition(
    values: Floats, rows: Ints, column: int, threshold: float, midway: bool, spare: Ints
) -> tuple[int, float]:
    """Move the rows above the threshold to the end. Return how many stay, and a threshold clear of both sides."""
    left = right = 0
    below, above = LOWEST, -LOWEST
    for i in range(len(rows)):
        row = rows[i]
        value = values[row, column]
        over = value > threshold
        rows[np.uint32(left)] = spare[np.uint32(right)] = row
        left, right = left + 1 - over, right + over
        low, high = LOWEST if over else value, value if over else -LOWEST
        below, above = low if low > below else below, high if high < above else above
    for i in range(right):
        rows[left + i] = spare[i]
    gap = np.float64(above) - below
    inside = np.float32(
        below + MIDWAY * gap if midway else min(max(threshold, below + MARGIN * gap), above - MARGIN * gap)
    )
    return left, inside if below > LOWEST and inside < above else below
