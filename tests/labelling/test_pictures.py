from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from grindsense.core.recording import Channel
from grindsense.labelling.spectrogram import colour_range, decibels
from grindsense.labelling.traces import Trace


def trace_of(values, times=None):
    return Trace(Channel("x", values, 100), np.arange(len(values)) / 100 if times is None else times, 100)


def noise(count):
    return np.random.default_rng(0).normal(size=count)


@given(start_s=st.floats(-5, 100), span_s=st.floats(0.001, 200), columns=st.integers(1, 60))
def test_each_column_has_the_true_extremes_of_its_samples(start_s, span_s, columns):
    values, steps = noise(10_000), np.random.default_rng(1).uniform(0.005, 0.015, 10_000)
    values[3000:3700], values[::11], steps[5000] = np.nan, np.nan, 20
    times = steps.cumsum()
    points, are_samples = trace_of(values, times).points(start_s, start_s + span_s, columns)
    if are_samples:
        assert set(times[(times >= start_s) & (times < start_s + span_s)]) <= set(points[:, 0])
        np.testing.assert_array_equal(points[:, 1], values[np.searchsorted(times, points[:, 0])])
        return
    borders = np.linspace(start_s, start_s + span_s, columns + 1)
    parts = [(a, b, values[(times >= a) & (times < b)]) for a, b in pairwise(borders)]
    expected = [[(a + b) / 2, np.fmin.reduce(part), np.fmax.reduce(part)] for a, b, part in parts if len(part)]
    np.testing.assert_array_equal(points, expected)


@pytest.mark.parametrize("count", [2000, 200_000])
def test_a_corrupt_sample_sets_no_scale_but_a_rare_burst_does(count):
    values = noise(count)
    clean = colour_range(trace_of(values.copy()), 32)
    values[count // 2] = 1e9
    assert trace_of(values).plausible[1] < 50
    assert colour_range(trace_of(values), 32) == pytest.approx(clean, abs=1)
    values[: count // 200] = 500
    assert trace_of(values).plausible[1] > 500


def test_the_spectrogram_is_scipys():
    values = noise(4000)
    _, times, power = signal.spectrogram(values, 100, "hann", 64, 32)
    found = decibels(trace_of(values), times[0] - 0.16, times[-1] + 0.16 - 1e-9, len(times), 64)
    np.testing.assert_allclose(found, 10 * np.log10(power.T), atol=1e-6)


def test_a_wide_column_is_welchs_mean():
    values = noise(32 * 101)
    (found,) = decibels(trace_of(values), 0.16, 32.16 - 1e-9, 1, 64)
    np.testing.assert_allclose(found, 10 * np.log10(signal.welch(values, 100, "hann", 64)[1]), atol=1e-6)


def test_the_spectrogram_is_blank_over_gaps_and_long_dropouts_only():
    values, times = noise(1000), np.arange(1000) / 100
    times[500:] += 2
    values[150], values[300:400] = np.nan, np.nan
    blank = np.isnan(decibels(trace_of(values, times), 0, 12, 12, 16)).all(axis=1)
    assert np.flatnonzero(blank).tolist() == [3, 5, 6]
