import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grindsense.dsp.filters import OutlierClip, RollingMean, low_pass, remove_drift, spectrum
from grindsense.dsp.smooth import centred_mean, filled

TIME = np.arange(8000) / 1000


def noise(n=300):
    return np.random.default_rng(0).normal(size=(2, n))


@pytest.mark.parametrize(("hz", "gain"), [(10, 1), (100, 0.5), (300, 0)])
def test_low_pass_has_the_butterworth_gain_and_no_delay(hz, gain):
    tone = np.sin(2 * np.pi * hz * TIME)
    np.testing.assert_allclose(low_pass(tone[None], 1000, 100, 4)[0, 200:-200], gain * tone[200:-200], atol=1e-4)


@pytest.mark.parametrize("n", [0, 1, 2, 5, 40])
def test_short_inputs_are_safe(n):
    values = np.full((2, n), 7.0)
    np.testing.assert_allclose(low_pass(values, 1000, 100, 5), values)
    np.testing.assert_allclose(remove_drift(values, 1000), 0 * values)


def test_a_cut_off_at_nyquist_changes_nothing():
    np.testing.assert_array_equal(low_pass(noise(), 200, 100, 4), noise())


def test_a_missing_sample_does_not_spread():
    values = noise()
    values[0, 5] = np.nan
    for out in low_pass(values, 1000, 100, 4), remove_drift(values, 100):
        np.testing.assert_array_equal(np.isnan(out), np.isnan(values))


def test_drift_is_removed_and_the_load_is_kept():
    load = 10.0 * ((TIME > 2) & (TIME < 5))
    np.testing.assert_allclose(remove_drift((load + 1e3 - 0.7 * TIME)[None], 1000)[0], load, atol=1e-9)


def test_the_spectrum_reads_a_sines_amplitude():
    hz, amplitude = spectrum(50 + 3 * np.sin(2 * np.pi * 125 * TIME), 1000)
    assert (hz[amplitude.argmax()], amplitude.max()) == pytest.approx((125, 3))


@given(st.sampled_from([lambda: RollingMean(26), lambda: RollingMean(1), OutlierClip]), st.lists(st.integers(0, 300)))
def test_chunking_does_not_change_a_bit(make, cuts):
    values = noise() ** 5
    values[0, 100] = np.nan
    stream = make()
    chunked = [stream.push(chunk) for chunk in np.split(values, sorted(cuts), axis=1)]
    np.testing.assert_array_equal(np.concatenate(chunked, axis=1), make().push(values))


def test_means_agree_with_pandas():
    table = pd.DataFrame(noise().T)
    np.testing.assert_allclose(RollingMean(26).push(noise())[:, 25:], table.rolling(26).mean().T.iloc[:, 25:])
    np.testing.assert_allclose(centred_mean(noise(), 3), table.rolling(7, center=True, min_periods=1).mean().T)


def test_spikes_are_clipped_and_steps_pass():
    clean = noise()
    clean[1, 150:] += 1000
    values = clean.copy()
    values[0, 100:102] = 1e30
    out = OutlierClip().push(values)
    assert np.abs(out[0]).max() < 15
    np.testing.assert_array_equal(out[1, 153:], clean[1, 153:])
    assert (out == clean).mean() > 0.97


def test_filling_draws_straight_lines():
    assert filled(np.array([[np.nan, 1, np.inf, 3], [np.nan] * 4])).tolist() == [[1, 1, 2, 3], [0] * 4]


def test_the_spectra_of_stacked_passes_survive_a_missing_sample():
    passes = np.tile(3 * np.sin(2 * np.pi * np.arange(2048) / 64), (2, 3, 1))
    passes[1, 2, 700] = np.nan
    np.testing.assert_allclose(spectrum(passes, 64)[1].max(axis=-1), np.full((2, 3), 3), rtol=1e-3)
