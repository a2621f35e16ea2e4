"""Percentiles, for a block of windows. `picked` gets the samples that have the `ranks` once they are sorted."""

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.features.plan import Slot
from grindsense.parallel.compiling import branch, compiled
from grindsense.parallel.simd import LANES, get, lanes, put

_BUCKETS, _FEW = 1024, 12


@branch("f8[,] i8 i8[] f8[,]")
def by_network(x: Floats, n: int, ranks: Ints, picked: Floats) -> None:
    """Sort each lane in place by a bitonic network, two stages to a sweep. Row n stands for all rows past the end."""
    put(x, n, lanes(np.inf))
    for first in range(0, n, 2):
        _order_two(x, first, first + 1)
    size = 4
    while size < 2 * n:
        step = size // 4
        for start in range(0, n, size):
            for i in range(min(step, n - start - step)):
                low, high = start + i, start + size - 1 - i
                _order_four(x, low, low + step, min(high - step, n), min(high, n), True)
        while step > 2:
            step //= 4
            for start in range(0, n, 4 * step):
                for i in range(start, min(start + step, n - step)):
                    _order_four(x, i, i + step, min(i + 2 * step, n), min(i + 3 * step, n), False)
        if step == 2:
            for first in range(0, n, 2):
                _order_two(x, first, first + 1)
        size *= 2
    for i in range(len(ranks)):
        put(picked, i, get(x, ranks[i]))


@compiled
def _order_two(x: Floats, i: int, j: int) -> None:
    a, b = get(x, i), get(x, j)
    put(x, i, min(a, b))
    put(x, j, max(a, b))


@compiled
def _order_four(x: Floats, i: int, j: int, k: int, m: int, mirrored: bool) -> None:
    a, b, c, d = get(x, i), get(x, j), get(x, k), get(x, m)
    if mirrored:
        c, d = d, c
    a, b, c, d = min(a, c), min(b, d), max(a, c), max(b, d)
    put(x, i, min(a, b))
    put(x, j, max(a, b))
    put(x, k, min(c, d))
    put(x, m, max(c, d))


@branch("f8[,] i8 i8[] f8[,] i8 f8[,]", returns="b1")
def by_buckets(x: Floats, n: int, ranks: Ints, table: Floats, filled: int, picked: Floats) -> bool:
    """Deal each of the `filled` lanes into buckets of even width, and so on within those that hold a rank.

    Gives whether there was the memory to do so.
    """
    samples, dealt = np.empty(n), np.empty(n)
    buckets, ends = np.empty(n, np.uint16), np.empty(_BUCKETS + 1, np.uint32)
    waiting = np.empty((len(ranks), 2), np.int64)
    for lane in range(min(filled, LANES)):
        for i in range(n):
            samples[i] = x[i, lane]
        waiting[0, 0], waiting[0, 1], count = 0, n, 1
        while count:
            count -= 1
            start, stop = waiting[count, 0], waiting[count, 1]
            part, low, high = samples[start:stop], table[Slot.min.value, lane], table[Slot.max.value, lane]
            if len(part) <= _FEW:
                _insert(part)
                continue
            if len(part) < n:
                low, high = _extremes(part)
            if low == high:
                continue
            used = min(len(part) // 2, _BUCKETS)
            _deal(part, low, high, used, buckets, ends, dealt)
            reached = start
            for rank in ranks:
                if reached <= rank < stop:
                    bucket = _bucket_of(ends, used, rank - start)
                    reached = start + ends[bucket]
                    waiting[count, 0], waiting[count, 1] = start + (ends[bucket - 1] if bucket else 0), reached
                    count += 1
        for at in range(len(ranks)):
            picked[at, lane] = samples[ranks[at]]
    return True


@compiled
def _bucket_of(ends: Ints, used: int, place: int) -> int:
    bucket = 0
    for other in range(used):
        bucket += ends[other] <= place
    return bucket


@compiled
def _extremes(values: Floats) -> tuple[float, float]:
    low = high = values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
    return low, high


@compiled
def _deal(values: Floats, low: float, high: float, used: int, buckets: Ints, ends: Ints, dealt: Floats) -> None:
    """Order `values` by bucket, and note where each ends. The extremes part, so that every deal gets somewhere."""
    # Tiny widths are raised first, or their inverse would overflow.
    boost = 2.0**600 if high - low < 1e-200 else 1.0
    scale = (used - 0.5) / ((high - low) * boost)
    for i in range(len(values)):
        buckets[i] = np.int32((values[i] - low) * boost * scale)
    ends[: used + 1] = 0
    for i in range(len(values)):
        ends[np.uint32(buckets[i] + 1)] += 1
    total = np.uint32(0)
    for bucket in range(used):
        total += ends[bucket]
        ends[bucket] = total
    for i in range(len(values)):
        bucket = buckets[i]
        dealt[ends[bucket]] = values[i]
        ends[bucket] += 1
    for i in range(len(values)):
        values[i] = dealt[i]


@compiled
def _insert(values: Floats) -> None:
    for i in range(1, len(values)):
        value, place = values[i], i
        while place and values[place - 1] > value:
            values[place], place = values[place - 1], place - 1
        values[place] = value


@compiled
def percentiles(picked: Floats, fractions: Floats, table: Floats) -> None:
    for i in range(len(fractions)):
        below = get(picked, 2 * i)
        put(table, Slot.p5 + i, below + (get(picked, 2 * i + 1) - below) * fractions[i])
    put(table, Slot.iqr, get(table, Slot.p75) - get(table, Slot.p25))
