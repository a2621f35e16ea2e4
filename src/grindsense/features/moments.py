"""Statistics in time, for a block of windows. `x` holds the samples, and `c` the samples less their mean."""

from math import sqrt

from grindsense.core.arrays import Floats
from grindsense.features.plan import Slot
from grindsense.parallel.compiling import compiled
from grindsense.parallel.simd import Lanes, get, greater, lanes, lesser, put, ratio, where

LARGEST = 1e60
"""Samples are clipped to this, so that fourth powers stay finite."""


@compiled
def level(x: Floats, n: int, c: Floats, table: Floats) -> Lanes:
    """Clip `x`, fill `c`, and find the extremes and two moments. Gives 0, or NaN if a sample is not finite."""
    # Sums run from the first sample, so that a flat window centres to exact zeros and an offset costs no digits.
    origin = low = high = greater(lesser(get(x, 0), LARGEST), -LARGEST)
    total = poison = squares = lanes(0.0)
    for i in range(n):
        raw = get(x, i)
        poison += raw * 0.0
        value = greater(lesser(raw, LARGEST), -LARGEST)
        put(x, i, value)
        total += value - origin
        low, high = lesser(low, value), greater(high, value)
    shift = total / n
    for i in range(n):
        value = get(x, i) - origin - shift
        put(c, i, value)
        squares += value * value
    mean = origin + shift
    variance = ratio(squares, n - 1)
    energy = squares + mean * mean * n
    rms = sqrt(squares / n + mean * mean)
    put(table, Slot.mean, mean)
    put(table, Slot.sum, mean * n)
    put(table, Slot.min, low)
    put(table, Slot.max, high)
    put(table, Slot.peak_to_peak, high - low)
    put(table, Slot.sd, sqrt(variance))
    put(table, Slot.variance, variance)
    put(table, Slot.sem, sqrt(variance / n))
    put(table, Slot.rms, rms)
    put(table, Slot.energy, energy)
    put(table, Slot.root_sum_squares, sqrt(energy))
    put(table, Slot.crest_factor, ratio(greater(abs(low), abs(high)), rms))
    return poison


@compiled
def magnitude(x: Floats, n: int, table: Floats) -> None:
    total = roots = crossings = lanes(0.0)
    was_below = where(get(x, 0) < 0.0, 1.0, 0.0)
    for i in range(n):
        value = get(x, i)
        total += abs(value)
        roots += sqrt(abs(value))
        below = where(value < 0.0, 1.0, 0.0)
        crossings += abs(below - was_below)
        was_below = below
    peak = greater(abs(get(table, Slot.min)), abs(get(table, Slot.max)))
    mean, root_mean = total / n, roots / n
    put(table, Slot.abs_sum, total)
    put(table, Slot.abs_mean, mean)
    put(table, Slot.abs_root_mean, root_mean * root_mean)
    put(table, Slot.shape_factor, ratio(get(table, Slot.rms), mean))
    put(table, Slot.impulse_factor, ratio(peak, mean))
    put(table, Slot.margin_factor, ratio(peak, root_mean * root_mean))
    put(table, Slot.zero_crossing_rate, ratio(crossings, n - 1))


@compiled
def shape(c: Floats, n: int, table: Floats) -> None:
    cubes = fourths = deviations = crossings = lanes(0.0)
    was_below = where(get(c, 0) < 0.0, 1.0, 0.0)
    for i in range(n):
        value = get(c, i)
        square = value * value
        cubes += square * value
        fourths += square * square
        deviations += abs(value)
        below = where(value < 0.0, 1.0, 0.0)
        crossings += abs(below - was_below)
        was_below = below
    m2 = get(table, Slot.variance) * ((n - 1) / n)
    skewness, kurtosis = ratio(cubes / n, m2 * sqrt(m2)), ratio(fourths / n, m2 * m2)
    excess = ratio((kurtosis * (n + 1) - 3 * (n - 1)) * (n - 1), (n - 2) * max(n - 3, 0))
    put(table, Slot.skewness, skewness)
    put(table, Slot.kurtosis, kurtosis)
    put(table, Slot.sample_skewness, ratio(skewness * sqrt(n * (n - 1.0)), n - 2))
    put(table, Slot.sample_excess_kurtosis, where(kurtosis > 0.0, excess, 0.0))
    put(table, Slot.mean_abs_deviation, deviations / n)
    put(table, Slot.mean_crossing_rate, ratio(crossings, n - 1))


@compiled
def trend(c: Floats, n: int, rate_hz: float, table: Floats) -> None:
    moment = steps = products = previous = lanes(0.0)
    last = get(c, 0)
    time = lanes((1 - n) / 2)
    for quarter in range(4):
        first, stop = n * quarter // 4, n * (quarter + 1) // 4
        total = lanes(0.0)
        for i in range(first, stop):
            value = get(c, i)
            total += value
            moment += value * time
            time += 1.0
            steps += abs(value - last)
            products += value * previous
            last = previous = value
        put(table, Slot.quarter1 + quarter, ratio(total, stop - first))
    put(table, Slot.slope, ratio(moment * rate_hz, n * (n * n - 1.0) / 12))
    put(table, Slot.mean_abs_diff, ratio(steps, n - 1))
    put(table, Slot.autocorrelation, ratio(products, get(table, Slot.variance) * (n - 1)))
