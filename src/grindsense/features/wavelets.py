"""Energies and entropies of Daubechies wavelet levels, for a block of windows, with symmetric extension."""

from math import sqrt

from grindsense.core.arrays import Floats
from grindsense.features.catalogue import MOST_LEVELS, WAVELET_TAPS
from grindsense.features.plan import FIRST_WAVELET, Slot
from grindsense.features.shannon import shannon
from grindsense.parallel.compiling import branch, compiled
from grindsense.parallel.simd import Lanes, get, lanes, put

_DB1, _DB2, _DB4 = (
    (0.7071067811865476, 0.7071067811865476),
    (0.48296291314453416, 0.8365163037378079, 0.2241438680420134, -0.12940952255126037),
    (
        0.2303778133088965,
        0.7148465705529157,
        0.6308807679298589,
        -0.027983769416859854,
        -0.18703481171909309,
        0.030841381835560764,
        0.0328830116668852,
        -0.010597401785069032,
    ),
)
MARGIN = max(WAVELET_TAPS.values())
"""A signal has this many spare rows at each end, for its mirror images."""


@compiled
def _split(signal: Floats, n: int, taps: tuple[float, ...], smooth: Floats, squares: Floats) -> tuple[int, Lanes]:
    """One level: fill the approximation and the squared detail, and give their length and the detail's energy."""
    width = len(taps)
    for i in range(width - 1):
        put(signal, MARGIN - 1 - i, get(signal, MARGIN + i))
        put(signal, MARGIN + n + i, get(signal, MARGIN + n - 1 - i))
    count = (n + width - 1) // 2
    energy = lanes(0.0)
    for i in range(count):
        low = high = lanes(0.0)
        for tap in range(0, width, 2):
            first = MARGIN + 2 * i + 2 - width + tap
            even, odd = get(signal, first), get(signal, first + 1)
            low = low + even * taps[tap] + odd * taps[tap + 1]
            high = high + even * taps[width - 1 - tap] - odd * taps[width - 2 - tap]
        put(smooth, MARGIN + i, low)
        put(squares, i, high * high)
        energy += high * high
    return count, energy


@compiled
def _energy(coefficients: Floats, count: int, offset: Lanes, squares: Floats) -> Lanes:
    total = lanes(0.0)
    for i in range(count):
        value = get(coefficients, MARGIN + i) + offset
        square = value * value
        put(squares, i, square)
        total += square
    return total


@branch("f8[,] i8 i8 f8[,,] f8[,]")
def cascades(centred: Floats, n: int, wanted: int, work: Floats, table: Floats) -> None:
    """Go as deep as `wanted` asks. It has four bits a level: energy and entropy of the detail and the approximation.

    The cascade runs on the centred signal, so an offset costs no digits. The mean adds nothing to a detail, and
    √2 times more to each level's approximation.
    """
    squares = work[2]
    for wavelet in range(3):
        first = 4 * MOST_LEVELS * wavelet
        bits = (wanted >> first) & ((1 << 4 * MOST_LEVELS) - 1)
        signal, count, mean, slot = centred, n, get(table, Slot.mean), FIRST_WAVELET + first
        for level in range(MOST_LEVELS):
            if not bits:
                break
            smooth = work[level % 2]
            # Each length of filter is a type of its own, so its loop is unrolled.
            if wavelet == 0:
                count, energy = _split(signal, count, _DB1, smooth, squares)
            elif wavelet == 1:
                count, energy = _split(signal, count, _DB2, smooth, squares)
            else:
                count, energy = _split(signal, count, _DB4, smooth, squares)
            mean *= sqrt(2.0)
            put(table, slot, energy)
            if bits & 0b0010:
                put(table, slot + 1, shannon(squares, count))
            if bits & 0b1100:
                put(table, slot + 2, _energy(smooth, count, mean, squares))
            if bits & 0b1000:
                put(table, slot + 3, shannon(squares, count))
            signal, bits, slot = smooth, bits >> 4, slot + 4
