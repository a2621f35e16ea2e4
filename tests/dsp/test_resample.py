import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly

from grindsense.core.errors import GrindsenseError
from grindsense.dsp.resample import Resampler, sample_at

RATES = [(20_000, 1000), (44_100, 1000), (537.6, 500), (950, 1000), (100, 1000)]


def resampled(values, source_hz, target_hz, cuts=()):
    resampler = Resampler(source_hz, target_hz)
    parts = [resampler.push(chunk) for chunk in np.split(values, sorted(cuts), axis=1)] + [resampler.finish()]
    return np.concatenate([part[0] for part in parts], axis=1), np.concatenate([part[1] for part in parts])


@given(st.sampled_from([*RATES, (1001, 1000)]), st.lists(st.integers(0, 4000), max_size=12))
def test_chunking_does_not_change_a_bit(rates, cuts):
    values = np.random.default_rng(0).normal(size=(2, 4000))
    for chunked, at_once in zip(resampled(values, *rates, cuts), resampled(values, *rates), strict=True):
        np.testing.assert_array_equal(chunked, at_once)


@pytest.mark.parametrize(("source_hz", "target_hz"), RATES)
def test_a_tone_keeps_its_size_and_phase(source_hz, target_hz):
    n, cycles = round(2 * source_hz), 0.38 * min(source_hz, target_hz) / source_hz
    out, positions = resampled(np.sin(2 * np.pi * cycles * np.arange(n))[None], source_hz, target_hz)
    assert len(positions) == math.ceil(n * target_hz / source_hz)
    np.testing.assert_allclose(out[0, 300:-300], np.sin(2 * np.pi * cycles * positions)[300:-300], atol=1e-3)


@pytest.mark.parametrize("hz", [505, 1000, 7321])
def test_what_would_alias_is_removed(hz):
    out, _ = resampled(np.sin(2 * np.pi * hz * np.arange(44_100) / 44_100)[None], 44_100, 1000)
    assert np.abs(out[0, 30:-30]).max() < 1e-3


def test_agrees_with_scipy_in_the_pass_band():
    values = resample_poly(np.random.default_rng(0).normal(size=400), 60, 1, window=("kaiser", 9))
    theirs = resample_poly(values, 1, 20, window=("kaiser", 9))
    np.testing.assert_allclose(resampled(values[None], 20, 1)[0][0, 30:-30], theirs[30:-30], atol=2e-3)


@pytest.mark.parametrize("rates", RATES)
def test_a_large_constant_is_exact_up_to_the_edges(rates):
    assert (resampled(np.full((1, 500), 1e12 + 0.25), *rates)[0] == 1e12 + 0.25).all()


def test_close_rates_pass_through_at_once():
    resampler, values = Resampler(1004, 1000), np.array([[1.0, np.nan, 3.0]])
    assert resampler.passes_through
    resampler.push(values)
    out, positions = resampler.push(values)
    np.testing.assert_array_equal(out, values)
    assert positions.tolist() == [3, 4, 5]
    assert resampler.finish()[0].shape == (1, 0)


def test_memory_stays_bounded():
    resampler = Resampler(44_100, 1000)
    for _ in range(50):
        resampler.push(np.zeros((1, 1000)))
    assert resampler._held.shape[1] < 2300


def test_whole_positions_give_the_samples_back():
    values = np.random.default_rng(0).normal(size=(1, 50))
    np.testing.assert_allclose(sample_at(values, np.arange(50.0), 0.5), values, atol=1e-12)


def test_an_absurd_ratio_is_refused():
    with pytest.raises(GrindsenseError, match="--rate"):
        Resampler(1e9, 10)
