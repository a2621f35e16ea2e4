import runpy
from pathlib import Path

import numpy as np
import pytest

from grindsense.features import catalogue
from grindsense.features.extractor import Extractor


@pytest.fixture(scope="session")
def whole_array():
    return runpy.run_path(Path(__file__).resolve().parents[2] / "benchmarks" / "features_numpy.py")["whole_array"]


@pytest.fixture(scope="session")
def every_stat():
    def names(size, rate_hz=1000.0):
        plain = [stat for family in catalogue.FAMILIES.values() for stat in family]
        wavelets = [
            catalogue.wavelet_stat(wavelet, part, level + 1, measure)
            for wavelet in catalogue.WAVELET_TAPS
            for level in range(catalogue.wavelet_levels(wavelet, size))
            for part in "da"
            for measure in ("energy", "entropy")
        ]
        banks = catalogue.force_bank(size, rate_hz) + catalogue.auto_bank(size, rate_hz)
        return list(dict.fromkeys(plain + wavelets + banks))

    return names


@pytest.fixture(scope="session")
def describe():
    """Each statistic of `x` [windows, samples], by name."""

    def columns(x, stats, rate_hz=1000.0):
        count, size = x.shape
        extractor = Extractor(["x"], [f"x:{stat}" for stat in stats], size, rate_hz)
        return dict(zip(stats, extractor(x.reshape(1, -1), np.arange(count) * size).T, strict=True))

    return columns
