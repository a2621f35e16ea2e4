"""Hjorth's parameters: how quickly a signal changes, and how far it is from a tone."""

import numpy as np

from grindsense.core.arrays import Floats


def mobility(windows: Floats, rate_hz: float) -> Floats:
    """sd(steps) / sd(samples), per second. For a tone far below the rate, it is the angular frequency."""
    return rate_hz * _ratio(_spread(np.diff(windows)), _spread(windows))


def complexity(windows: Floats, rate_hz: float) -> Floats:
    """The steps' mobility over the samples': 1 for a tone, and more for a wider spectrum."""
    return _ratio(mobility(np.diff(windows), rate_hz), mobility(windows, rate_hz))


def _spread(windows: Floats) -> Floats:
    return np.std(windows - windows[:, :1], axis=1) if windows.size else np.zeros(len(windows))


def _ratio(a: Floats, b: Floats) -> Floats:
    return np.divide(a, b, out=np.zeros(len(a)), where=b > 0)
