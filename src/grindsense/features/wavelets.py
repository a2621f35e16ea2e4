"""Energies and entropies of Daubechies wavelet levels, for a block of windows, with symmetric extension."""

from math import sqrt

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.jit import compiled
from grindsense.features.catalogue import MOST_LEVELS, WAVELET_TAPS
from grindsense.features.lanes import get, lanes, put, x_log_x
from grindsense.features.plan import FIRST_WAVELET, Slot

_SCALING_FILTERS = (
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
_TAPS = np.array(list(WAVELET_TAPS.values()))
MARGIN = max(WAVELET_TAPS.values())
"""A signal has this many spare rows at each end, for its mirror images."""

_LOW = np.array([np.pad(taps, (0, MARGIN - len(taps))) for taps in _SCALING_FILTERS])
_HIGH = np.array([np.pad(taps[::-1], (0, MARGIN - len(taps))) for taps in _SCALING_FILTERS]) * (-1) ** np.arange(MARGIN)


@compiled
def _split(signal: Floats, n: int, wavelet: int, smooth: Floats, detail: Floats) -> int:
    """One level of the transform. Gives the number of coefficients."""
    taps = _TAPS[wavelet]
    for i in range(taps - 1):
        put(signal, MARGIN - 1 - i, get(signal, MARGIN + i))
        put(signal, MARGIN + n + i, get(signal, MARGIN + n - 1 - i))
    count = int(n + taps - 1) // 2
    for i in range(count):
        low = high = lanes(0.0)
        for tap in range(taps):
            value = get(signal, MARGIN + 2 * i + 2 - taps + tap)
            low += value * _LOW[wavelet, tap]
            high += value * _HIGH[wavelet, tap]
        put(smooth, MARGIN + i, low)
        put(detail, MARGIN + i, high)
    return count


@compiled
def _measure(coefficients: Floats, count: int, gain: float, with_entropy: int, table: Floats, slot: int) -> None:
    """Σ c² and -Σ c² ln c², after adding `gain` times the window's mean to each coefficient."""
    offset = get(table, Slot.mean) * gain
    energy = entropy = lanes(0.0)
    for i in range(MARGIN, MARGIN + count):
        value = get(coefficients, i) + offset
        energy += value * value
    if with_entropy:
        for i in range(MARGIN, MARGIN + count):
            value = get(coefficients, i) + offset
            entropy -= x_log_x(value * value)
    put(table, slot, energy)
    put(table, slot + 1, entropy)


@compiled
def cascades(centred: Floats, n: int, wanted: int, work: Floats, table: Floats) -> None:
    """Go as deep as `wanted` asks. It has four bits a level: energy and entropy of the detail and the approximation.

    The cascade runs on the centred signal, so an offset costs no digits. The mean adds nothing to a detail, and
    √2 times more to each level's approximation.
    """
    detail = work[2]
    for wavelet in range(len(_TAPS)):
        first = 4 * MOST_LEVELS * wavelet
        bits = (wanted >> first) & ((1 << 4 * MOST_LEVELS) - 1)
        signal, count, gain, slot = centred, n, 1.0, FIRST_WAVELET + first
        for level in range(MOST_LEVELS):
            if not bits:
                break
            smooth = work[level % 2]
            count = _split(signal, count, wavelet, smooth, detail)
            gain *= sqrt(2.0)
            if bits & 0b0011:
                _measure(detail, count, 0.0, bits & 0b0010, table, slot)
            if bits & 0b1100:
                _measure(smooth, count, gain, bits & 0b1000, table, slot + 2)
            signal, bits, slot = smooth, bits >> 4, slot + 4
