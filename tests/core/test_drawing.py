import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from grindsense.core.drawing import envelope, without_spikes


def noise(count):
    return np.random.default_rng(count).normal(size=count)


@given(st.integers(1, 5000), st.integers(2, 300))
def test_an_envelope_is_of_true_samples_in_order_and_keeps_the_peaks(count, most):
    values = noise(count)
    shown = envelope(np.arange(count) / 100, values, 100, most)
    assert np.array_equal(shown.values, values[np.round(shown.times * 100).astype(int)])
    assert (np.diff(shown.times) > 0).all()
    assert (shown.values.min(), shown.values.max()) == (values.min(), values.max())
    assert len(shown.times) <= most + 1
    assert (shown.stretch == 0) == (count <= most)


def test_an_envelope_breaks_at_a_gap_and_where_values_are_missing():
    values = noise(1000)
    values[700:800] = np.nan
    shown = envelope(np.r_[0:500, 900:1400] / 100, values, 100, 100)
    gap, *missing = np.flatnonzero(np.isnan(shown.values))
    assert shown.times[gap] < 5 < 9 <= shown.times[gap + 1]
    assert shown.times[missing].tolist() == [11, 11.2, 11.4, 11.6, 11.8]


def test_a_burst_or_a_switch_is_no_spike():
    burst = noise(5000) * np.where(np.arange(5000) < 100, 100, 1)
    assert without_spikes(burst) == without_spikes(np.r_[np.zeros(999), 1]) == ({}, "")
