"""Each statistic against an independent library."""

import numpy as np
import pandas as pd
import pytest
import scipy.signal
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from grindsense.features.catalogue import ACTIVITY_STATS, FAMILIES, PERCENTILES
from grindsense.features.extractor import Extractor

SIZES = [4, 5, 7, 14, 50, 100, 101, 256, 257, 1040, 4410]


def signal(size, count=11):
    rng = np.random.default_rng(size)
    return rng.gamma(2.0, size=(count, size)) - 1.5 + np.sin(np.arange(size) * rng.uniform(0, 3, (count, 1)))


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("offset", "tolerance"), [(0, 1e-9), (1e6, 1e-6)])
@pytest.mark.parametrize("rate_hz", [1000.0, 537.6])
def test_statistics_match_numpy_scipy_and_pywavelets(
    describe, whole_array, every_stat, size, offset, tolerance, rate_hz
):
    x = signal(size) + offset
    stats = [stat for stat in every_stat(size, rate_hz) if not stat.startswith("sample_")]
    ours = describe(x, stats, rate_hz)
    for stat, expected in zip(stats, whole_array(x, stats, rate_hz).T, strict=True):
        assert_allclose(ours[stat], expected, rtol=tolerance, atol=tolerance * np.abs(expected).max(), err_msg=stat)


@pytest.mark.parametrize("size", [4, 101, 1040])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_activity_statistics_follow_pandas_in_the_authors_order(describe, size, offset):
    frame = pd.DataFrame(signal(size).T + offset)
    deviation = (frame - frame.mean()).abs().mean()
    expected = [
        *frame.agg(["min", "max", "mean", "kurt", "sem", "std", "var", "skew"]).to_numpy(),
        deviation,
        frame.sum(),
    ]
    assert_allclose(list(describe(frame.to_numpy().T, ACTIVITY_STATS).values()), expected, rtol=1e-6)


@pytest.mark.parametrize("size", [100, 101, 1000])
def test_conventions_match_scipys_own_functions(describe, every_stat, size):
    x = signal(size)
    ours = describe(x, every_stat(size))
    hz, power = scipy.signal.periodogram(x, 1000, scaling="spectrum")
    assert_allclose(ours["skewness"], scipy.stats.skew(x, axis=1))
    assert_allclose(ours["kurtosis"], scipy.stats.kurtosis(x, axis=1, fisher=False))
    assert_allclose(ours["slope"], np.polyfit(np.arange(size) / 1000, x.T, 1)[0])
    assert_allclose(ours["band_80_150hz"], power[:, (hz >= 80) & (hz < 150)].sum(axis=1))
    assert_allclose(ours["band_350_500hz"], power[:, hz >= 350].sum(axis=1))
    assert_allclose(ours["spectral_entropy"], scipy.stats.entropy(power, base=size // 2, axis=1))
    for window, row in enumerate(power):
        found, _ = scipy.signal.find_peaks(np.append(row, 0))
        assert_allclose([ours[f"peak{rank}_hz"][window] for rank in "123"], hz[found[np.argsort(-row[found])[:3]]])


def test_percentiles_are_hazens_at_every_short_size(describe):
    for size in range(1, 260):
        x = signal(size).round(1)
        expected = np.percentile(x, list(PERCENTILES.values()), axis=1, method="hazen")
        assert_allclose(list(describe(x, list(PERCENTILES)).values()), expected, atol=1e-12)


@pytest.mark.parametrize("size", [100, 1000])
def test_a_tone_has_one_peak_and_all_its_power_in_one_band(describe, every_stat, size):
    x = 9.81 + 2 * np.sin(2 * np.pi * 120 * np.arange(size)[None] / 1000)
    ours = describe(x, every_stat(size))
    assert_allclose([ours[stat] for stat in ("peak1_hz", "mean_frequency", "median_frequency")], 120)
    assert_allclose([ours["peak1_power"], ours["band_80_150hz"]], 2)
    assert ours["peak2_power"] == ours["peak2_hz"] == 0


@pytest.mark.parametrize("size", [1, 2, 3, 4, 100, 101, 1001])
@pytest.mark.parametrize("value", [0.0, 0.1, -1e9 / 7])
def test_a_flat_window_has_defined_values(describe, whole_array, every_stat, size, value):
    x = np.full((1, size), value)
    expected = dict.fromkeys(["mean", "min", "max", *PERCENTILES], value)
    expected |= dict.fromkeys(["rms", "abs_mean", "abs_root_mean"], abs(value))
    expected |= {f"{kind}_factor": float(value != 0) for kind in ("crest", "shape", "impulse", "margin")}
    stats = every_stat(size)
    sums = ["sum", "abs_sum", "energy", "root_sum_squares", *(s for s in stats if s.startswith("db") and "_a" in s)]
    expected |= dict(zip(sums, whole_array(x, sums, 1000)[0], strict=True))
    for stat, ours in describe(x, stats).items():
        assert_allclose(ours, expected.get(stat, 0.0), rtol=1e-11, err_msg=stat)


@pytest.mark.parametrize("size", [100, 1000])
@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_a_channels_scale_costs_no_digits(describe, whole_array, every_stat, size, scale):
    x = signal(size) * scale
    stats = [stat for stat in every_stat(size) if not stat.startswith("sample_")]
    assert_allclose(list(describe(x, stats).values()), whole_array(x, stats, 1000).T, rtol=1e-8)


@pytest.mark.parametrize("size", [100, 1000])
def test_an_offset_leaves_the_shape_and_the_spectrum_untouched(describe, size):
    x = (signal(size) * 100).round()
    stats = ["sd", "db4_d2_entropy", *FAMILIES["shape"], *FAMILIES["trend"], *FAMILIES["frequency"]]
    assert_array_equal(list(describe(x + 1e14, stats).values()), list(describe(x, stats).values()))


@given(arrays(float, st.sampled_from([(2, 2), (2, 9), (2, 100), (2, 300)]), elements=st.floats(-1.7e308, 1.7e308)))
def test_finite_samples_give_finite_features(every_stat, x):
    size = x.shape[1]
    features = [f"a:{stat}" for stat in every_stat(size)] + ["a~b:corr"]
    assert np.isfinite(Extractor("ab", features, size, 1000)(x, [0])).all()


@pytest.mark.parametrize("size", [5, 100, 4410])
def test_correlation_is_pearsons_and_zero_when_flat(size):
    values = np.vstack([np.full(size * 3, 0.1), signal(size * 3, 3) * [[1e-8], [1], [1e8]] + [[0], [1e6], [0]]])
    starts = np.array([0, 1, size * 2])
    ours = Extractor("fabc", ["a~b:corr", "c~b:corr", "a~f:corr"], size, 1)(values, starts)
    for start, row in zip(starts, ours, strict=True):
        r = np.corrcoef(values[1:, start : start + size])
        assert_allclose(row, [r[0, 1], r[2, 1], 0])


def test_hjorths_parameters_of_a_tone_a_flat_window_and_a_gap(describe):
    x = np.vstack(
        [5 + np.sin(2 * np.pi * 10 * np.arange(2000) / 1000), np.full(2000, 0.1), np.r_[np.nan, np.ones(1999)]]
    )
    found = describe(x, ["mobility", "sd", "complexity"])
    assert_allclose(found["mobility"], [2 * np.pi * 10, 0, np.nan], rtol=2e-3)
    assert_allclose(found["complexity"], [1, 0, np.nan], rtol=2e-3)
    assert_array_equal(found["sd"], describe(x, ["sd"])["sd"])


SHAPES = {
    "noise": lambda rng, shape: rng.normal(size=shape),
    "few levels": lambda rng, shape: rng.integers(0, 3, shape) * 0.1,
    "a spike": lambda rng, shape: rng.normal(size=shape) + 1e12 * (np.arange(shape[1]) == 1),
    "any magnitude": lambda rng, shape: rng.choice([-1, 1], shape) * 10.0 ** rng.uniform(-320, 50, shape),
}


@pytest.mark.parametrize("kind", SHAPES)
def test_percentiles_are_numpys_at_every_length(describe, kind):
    rng = np.random.default_rng(0)
    for size in [*range(1, 270), 511, 2049, 30_000]:
        x = SHAPES[kind](rng, (3, size))
        expected = np.percentile(x, list(PERCENTILES.values()), axis=1, method="hazen")
        assert_allclose(list(describe(x, list(PERCENTILES)).values()), expected, rtol=1e-7, atol=1e-300, err_msg=size)


def test_the_spectrum_is_scipys_at_every_length(describe, whole_array):
    for size in [*range(4, 300), 2 * 127 * 2, 1000, 1024, 2 * 3**6, 4410, 2 * 1009, 16_384, 16_386]:
        x, stats = signal(size), ["mean_frequency", "spectral_entropy", "peak1_power"]
        assert_allclose(list(describe(x, stats).values()), whole_array(x, stats, 1000).T, rtol=1e-9, err_msg=size)
