"""Searching one node for a split: directly on its values, or on histograms of their bins.

Both read `terms` [terms, rows of the node]: the weights w, then w (y - y₀) for each output that varies in the node.
y₀ belongs to the node's first row, so that sums keep their precision in float32.
`totals` holds their sums. A side with weight a and sums s, in a node with weight W and sums S, lowers the squared
error by gain = Σ (s - a S / W)² W / (a (W - a)). Each side needs a weight above `least`.
`blocks` [blocks, rows, LANES_32] holds the values, with the columns shuffled into a ring.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from grindsense.core.arrays import Floats, Ints
from grindsense.parallel.compiling import branch, compiled
from grindsense.parallel.simd import LANES_32, counting_32, get, get_flat, greater, lanes_32, lesser, put, where

LOWEST = np.float32(-3e38)
"""Below every value in a table: a threshold that parts NaN from the rest."""


@compiled
def direct_split(
    blocks: Floats,
    rows: Ints,
    terms: Floats,
    totals: Floats,
    least: float,
    first: int,
    tried: int,
    exhaustive: bool,
    luck: Floats,
    draw: int,
    found: Floats,
) -> tuple[float, int, np.float32]:
    """The gain, place and threshold of the best cut among ring places `first` to `first + tried`.

    A column is cut at every row's value if `exhaustive`, and otherwise once, by the uniform numbers from luck[draw].
    SIMD runs across the columns of a block, so a node of two rows is as efficient as a large one. `found` is scratch.
    """
    zero, none = lanes_32(0), lanes_32(-1)
    best, best_place, best_cut = none, zero, zero
    for block in range(first // LANES_32, (first + tried - 1) // LANES_32 + 1):
        origin = block * blocks.shape[1]
        place = counting_32() + block * LANES_32
        for candidate in range(len(rows) if exhaustive else 1):
            if exhaustive:
                cut = greater(get(blocks, origin + rows[candidate]), LOWEST)
            else:
                low, high = lanes_32(np.inf), lanes_32(-np.inf)
                for i in range(len(rows)):
                    value = get(blocks, origin + rows[i])
                    low, high = lesser(value, low), greater(value, high)
                cut = low + get_flat(luck, draw + (block - first // LANES_32) * LANES_32) * (high - low)
                cut = where(high > cut, cut, low)
            right = total = zero
            for i in range(len(rows)):
                above = get(blocks, origin + rows[i]) > cut
                right += where(above, terms[0, i], zero)
                total += where(above, terms[1, i], zero)
            excess = total - right * (totals[1] / totals[0])
            squares = excess * excess
            for term in range(2, len(totals)):
                total = zero
                for i in range(len(rows)):
                    total += where(get(blocks, origin + rows[i]) > cut, terms[term, i], zero)
                excess = total - right * (totals[term] / totals[0])
                squares += excess * excess
            left = totals[0] - right
            gain = where(lesser(right, left) > least, squares / (left * right), none)
            gain = where(place < first + tried, where(place < first, none, gain), none)
            best_place, best_cut = where(gain > best, place, best_place), where(gain > best, cut, best_cut)
            best = greater(gain, best)
    put(found, 0, best)
    put(found, 1, best_place)
    put(found, 2, best_cut)
    # Small nodes tie often. The earliest place wins, since that is random and the lane is not.
    top, earliest = np.float32(-1), np.float32(np.inf)
    for lane in range(LANES_32):
        top = found[0, lane] if found[0, lane] > top else top
    for lane in range(LANES_32):
        tied = found[1, lane] if found[0, lane] == top else np.float32(np.inf)
        earliest = tied if tied < earliest else earliest
    return top * totals[0], int(earliest), found[2, int(earliest) % LANES_32]


@branch("f4[,,] u2[,] u4[] u4[] f4[,] f8[] f8 i8 i8 f8[,] u8[] f8[]", returns="f8 i8 f4")
def binned_split(
    blocks: Floats,
    codes: Ints,
    order: Ints,
    rows: Ints,
    terms: Floats,
    totals: Floats,
    least: float,
    first: int,
    tried: int,
    sums: Floats,
    filled: Ints,
    further: Floats,
) -> tuple[float, int, np.float32]:
    """Like `direct_split`, for the best cut between two bins. `order` names the column at each place of the ring.

    `sums` [bins, terms] is a histogram, and `filled` has a bit for each bin in use, so that a small node pays for
    its rows and not for every bin. Both come and go as zeros. `further` is scratch.
    """
    weight, mean = totals[0], totals[1] / totals[0]
    best, chosen, chosen_code = -1.0, 0, np.uint64(0)
    for candidate in range(first, first + tried):
        column = order[candidate]
        if len(rows) > len(sums):
            for i in range(len(rows)):
                code = codes[column, rows[i]]
                sums[code, 0] += terms[0, i]
                sums[code, 1] += terms[1, i]
            for place in range(len(sums)):
                filled[place >> 6] |= np.uint64(sums[place, 0] > 0) << np.uint64(place & 63)
        else:
            for i in range(len(rows)):
                code = codes[column, rows[i]]
                sums[code, 0] += terms[0, i]
                sums[code, 1] += terms[1, i]
                filled[np.uint64(code >> 6)] |= np.uint64(1) << np.uint64(code & 63)
        for term in range(2, len(totals)):
            further[term] = 0.0
            for i in range(len(rows)):
                sums[codes[column, rows[i]], term] += terms[term, i]
        left = excess = 0.0
        for word in range(len(filled)):
            bits = filled[word]
            filled[word] = 0
            while bits:
                found = np.uint64(64 * word) + trailing_zeros(bits)
                bits &= bits - np.uint64(1)
                added = sums[found, 0]
                left += added
                excess += sums[found, 1] - added * mean
                sums[found, 0] = sums[found, 1] = 0.0
                squares = excess * excess
                for term in range(2, len(totals)):
                    further[term] += sums[found, term] - added * totals[term] / weight
                    sums[found, term] = 0.0
                    squares += further[term] * further[term]
                right = weight - left
                if (squares > best * left * right) & (left > least) & (right > least):
                    best, chosen, chosen_code = squares / (left * right), candidate, found
    threshold = LOWEST
    block, lane = chosen // LANES_32, chosen % LANES_32
    for row in rows:
        value = blocks[block, row, lane] if codes[order[chosen], row] <= chosen_code else LOWEST
        threshold = value if value > threshold else threshold
    return best * weight, chosen, threshold
