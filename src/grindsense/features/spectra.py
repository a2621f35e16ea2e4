"""Statistics of the periodogram, for a block of windows.

Row k of `power` belongs to k / n of the rate. It is one-sided, has no mean, and sums to the mean square about the mean.
Rows 0 and n // 2 + 1 are zero.
"""

from math import log

from grindsense.core.arrays import Floats, Ints
from grindsense.features.plan import FIRST_BAND, Slot
from grindsense.features.shannon import shannon
from grindsense.parallel.compiling import compiled
from grindsense.parallel.simd import get, greater, lanes, lesser, put, ratio, where

PEAK_FLOOR = 1e-20
"""A local maximum under this share of the variance is rounding noise."""


@compiled
def scale(power: Floats, n: int) -> None:
    """Turn squared magnitudes into the periodogram."""
    for k in range(1, n // 2 + 1):
        put(power, k, get(power, k) * ((2.0 if 2 * k < n else 1.0) * (1 / (n * n))))
    put(power, 0, lanes(0.0))
    put(power, n // 2 + 1, lanes(0.0))


@compiled
def frequencies(power: Floats, n: int, rate_hz: float, table: Floats) -> None:
    """The centroid, and the frequency that halves the power when each bin's is spread evenly over its width."""
    total = moment = running = passed = before = lanes(0.0)
    for k in range(1, n // 2 + 1):
        total += get(power, k)
        moment += get(power, k) * k
    half, after = total * 0.5, total
    for k in range(1, n // 2 + 1):
        running += get(power, k)
        under = running < half
        passed += where(under, 1.0, 0.0)
        before = where(under, running, before)
        after = lesser(after, where(under, total, running))
    median = passed + 0.5 + ratio(half - before, after - before)
    put(table, Slot.mean_frequency, ratio(moment, total) * (rate_hz / n))
    put(table, Slot.median_frequency, where(total > 0.0, median * (rate_hz / n), 0.0))


@compiled
def entropy(power: Floats, n: int, shares: Floats, table: Floats) -> None:
    total = lanes(0.0)
    for k in range(1, n // 2 + 1):
        total += get(power, k)
    for k in range(1, n // 2 + 1):
        put(shares, k - 1, ratio(get(power, k), total))
    put(table, Slot.spectral_entropy, ratio(shannon(shares, n // 2), log(max(n // 2, 1))))


@compiled
def peaks(power: Floats, n: int, rate_hz: float, table: Floats) -> None:
    """The three highest local maxima, kept in order as the bins go by."""
    first = second = third = first_hz = second_hz = third_hz = lanes(0.0)
    floor = get(table, Slot.variance) * PEAK_FLOOR
    for k in range(1, n // 2 + 1):
        here, hz = get(power, k), k * (rate_hz / n)
        height = where(here > greater(get(power, k - 1), floor), where(here < get(power, k + 1), 0.0, here), 0.0)
        third_hz = where(height > second, second_hz, where(height > third, hz, third_hz))
        second_hz = where(height > first, first_hz, where(height > second, hz, second_hz))
        first_hz = where(height > first, hz, first_hz)
        third = greater(third, lesser(second, height))
        second = greater(second, lesser(first, height))
        first = greater(first, height)
    put(table, Slot.peak1_power, first)
    put(table, Slot.peak1_hz, first_hz)
    put(table, Slot.peak2_power, second)
    put(table, Slot.peak2_hz, second_hz)
    put(table, Slot.peak3_power, third)
    put(table, Slot.peak3_hz, third_hz)


@compiled
def band_powers(power: Floats, bands: Ints, table: Floats) -> None:
    for band in range(len(bands)):
        total = lanes(0.0)
        for k in range(bands[band, 0], bands[band, 1]):
            total += get(power, k)
        put(table, FIRST_BAND + band, total)
