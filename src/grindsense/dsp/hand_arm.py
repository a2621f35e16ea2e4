"""Wh, the frequency weighting for hand-arm vibration of ISO 5349-1, as a digital filter for any rate.

A bilinear transform is a fifth too low at a quarter of the rate. So each pole and zero is mapped by z = exp(s / rate),
and a short symmetric FIR filter, fitted by least squares, makes up what the gain then lacks.
"""

from functools import lru_cache

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.dsp.biquads import gain

LOW_HZ, HIGH_HZ = 6.310, 1258.9
_CORNER_HZ, _CORNER_Q, _BUTTERWORTH_Q = 15.915, 0.64, 0.5**0.5

TRUE_UP_TO = 0.4
"""The filter follows the curve up to this share of the rate, which is about where a logger's own filter sets in."""

_REACH = 4


def wh_gain(hz: Floats) -> Floats:
    """The standard's curve."""
    s = 1j * np.asarray(hz)
    high_pass = s**2 / np.polyval(_pair(LOW_HZ, _BUTTERWORTH_Q), s)
    low_pass = HIGH_HZ**2 / np.polyval(_pair(HIGH_HZ, _BUTTERWORTH_Q), s)
    slope = (s + _CORNER_HZ) * _CORNER_HZ / np.polyval(_pair(_CORNER_HZ, _CORNER_Q), s)
    gains: Floats = np.abs(high_pass * low_pass * slope)
    return gains


@lru_cache(maxsize=16)
def wh_sections(rate_hz: float) -> Floats:
    """The first section is the high-pass by itself, which takes out gravity and the hand's motion."""

    def poles(hz: float, q: float) -> Floats:
        return np.real(np.poly(np.exp(2 * np.pi * np.roots(_pair(hz, q)) / rate_hz)))

    sections = np.array(
        [
            [1, -2, 1, *poles(LOW_HZ, _BUTTERWORTH_Q)],
            [1, -np.exp(-2 * np.pi * _CORNER_HZ / rate_hz), 0, *poles(_CORNER_HZ, _CORNER_Q)],
            [1, 0, 0, *poles(HIGH_HZ, _BUTTERWORTH_Q)],
        ]
    )
    sections[0, :3] /= gain(sections[:1], np.array([0.5]))
    cycles = np.linspace(0.001, 0.5, 200)
    lacking = wh_gain(cycles * rate_hz) / gain(sections, cycles)
    weights = np.where(cycles <= TRUE_UP_TO, 1, 0.05)
    cosines = np.cos(2 * np.pi * np.outer(cycles, np.arange(_REACH + 1)))
    terms = np.linalg.lstsq(cosines * (weights / lacking)[:, None], weights)[0]
    taps = np.r_[terms[:0:-1] / 2, terms[0], terms[1:] / 2]
    return np.vstack([sections, _in_sections(taps)])


def _pair(hz: float, q: float) -> list[float]:
    return [1, hz / q, hz**2]


def _in_sections(taps: Floats) -> Floats:
    """An FIR filter of even order, with the same gain at 0 Hz."""
    zeros = np.roots(taps)
    pairs = [(zero, zero.conjugate()) for zero in zeros[zeros.imag > 0]] + [*zeros[zeros.imag == 0].reshape(-1, 2)]
    sections = np.array([[*np.real(np.poly(pair)), 1, 0, 0] for pair in pairs])
    sections[:, :3] /= sections[:, :3].sum(axis=1, keepdims=True)
    sections[0, :3] *= taps.sum()
    return sections
