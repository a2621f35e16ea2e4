"""Searching one node for a split: at one random threshold a column, or at the best of every bin.

Both read `terms` [1 + outputs, rows of the node]: the weights w, then w (y - y₀) for each output, where y₀ belongs to
the node's first row. Against y₀, sums keep their precision in float32, and most terms of one-hot classes are zero.
`totals` holds their sums. A side with weight a and sums s, in a node with weight W and sums S, lowers the squared
error by gain = Σ (s - a S / W)² W / (a (W - a)). Each side needs a weight of at least `least`.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from grindsense.core.arrays import Floats, Ints
from grindsense.core.jit import compiled

LOWEST = np.float32(-3e38)
"""Below every value in a table: a threshold that parts NaN from the rest."""

LANES = 8
"""Loops over columns run to a multiple of this, so that they end on a whole SIMD register."""


@compiled
def random_split(
    values: Floats,
    rows: Ints,
    terms: Floats,
    totals: Floats,
    least: float,
    first: int,
    tried: int,
    luck: Floats,
    work: Floats,
) -> tuple[float, int, float]:
    """The gain, column and threshold of the best of columns `first` to `first + tried`, each cut at a random place.

    The candidates lie side by side in each row, so SIMD runs across them and a node of two rows is as efficient
    as a large one. `luck` holds a uniform number for each, and `work` has 3 + len(terms) rows of scratch space.
    """
    width = np.uint64(work.shape[1])
    offset = np.uint64(first)
    zero = np.float32(0)
    last = len(rows) - 1
    for j in range(width):
        work[0, j] = np.inf
        work[1, j] = -np.inf
    for i in range(0, len(rows), 2):
        one, other = rows[i], rows[min(i + 1, last)]
        for j in range(width):
            u, v, low, high = values[one, offset + j], values[other, offset + j], work[0, j], work[1, j]
            low, high = u if u < low else low, u if u > high else high
            work[0, j], work[1, j] = v if v < low else low, v if v > high else high
    for j in range(width):
        low, high = work[0, j], work[1, j]
        cut = low + luck[j] * (high - low)
        work[0, j] = cut if cut < high else low
        work[2, j] = zero
    for term in range(len(terms)):
        for j in range(width):
            work[3 + term, j] = zero
    for i in range(0, len(rows), 2):
        one, other = rows[i], rows[min(i + 1, last)]
        for term in range(len(terms)):
            p, q = terms[term, i], terms[term, i + 1] if i < last else zero
            if p != 0 or q != 0:
                for j in range(width):
                    u, v, cut = values[one, offset + j], values[other, offset + j], work[0, j]
                    work[3 + term, j] += (p if u > cut else zero) + (q if v > cut else zero)
    for term in range(1, len(terms)):
        mean = np.float32(totals[term] / totals[0])
        for j in range(width):
            excess = work[3 + term, j] - mean * work[3, j]
            work[2, j] += excess * excess
    weight, lightest = np.float32(totals[0]), np.float32(least)
    for j in range(width):
        right, left = work[3, j], weight - work[3, j]
        gain = work[2, j] * weight / (left * right)
        work[2, j] = gain if (left >= lightest) & (right >= lightest) else np.float32(-1)
    best, chosen = np.float32(-1), 0
    for place in range(tried):
        if work[2, place] > best:
            best, chosen = work[2, place], place
    return np.float64(best), first + chosen, work[0, chosen]


@compiled
def best_split(
    values: Floats,
    codes: Ints,
    rows: Ints,
    terms: Floats,
    totals: Floats,
    least: float,
    candidates: Ints,
    sums: Floats,
    filled: Ints,
) -> tuple[float, int, float]:
    """The gain, column and threshold of the best cut between two bins of any candidate column.

    `sums` [bins, terms] is a histogram, and `filled` has a bit for each bin in use, so that a small node pays for
    its rows and not for every bin. Both come and go as zeros.
    """
    weight, mean = totals[0], totals[1] / totals[0]
    further = np.empty(len(terms))
    best, chosen, chosen_code = -1.0, 0, np.uint64(0)
    for column in candidates:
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
        for term in range(2, len(terms)):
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
                for term in range(2, len(terms)):
                    further[term] += sums[found, term] - added * totals[term] / weight
                    sums[found, term] = 0.0
                    squares += further[term] * further[term]
                right = weight - left
                if (squares > best * left * right) & (left >= least) & (right >= least):
                    best, chosen, chosen_code = squares / (left * right), column, found
    threshold = LOWEST
    for row in rows:
        if codes[chosen, row] <= chosen_code and values[row, chosen] > threshold:
            threshold = values[row, chosen]
    return best * weight, chosen, threshold
