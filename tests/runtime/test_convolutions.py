import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.ndimage import correlate1d

from grindsense.algorithms.random_kernels import fit_convolutions
from grindsense.core.errors import GrindsenseError
from grindsense.runtime.convolutions import LEVEL, SHAPE, SLOPE, Convolutions


def noise(n=12, channels=3, size=50):
    return np.random.default_rng(0).normal(size=(n, channels, size))


def by_scipy(model, windows, slack):
    features = []
    for mix, view, dilation, kernels, thresholds in zip(
        model.mixes, model.views, model.dilations, model.taps, model.thresholds, strict=True
    ):
        signal = (mix * model.scales) @ (windows - model.centres[:, None])
        if view == SHAPE:
            signal -= signal.mean(axis=1, keepdims=True)
        if view == SLOPE:
            signal = np.diff(signal, append=signal[:, -1:])
        for taps, cuts in zip(kernels, thresholds, strict=True):
            kernel = np.zeros(8 * dilation + 1)
            kernel[::dilation] = -1
            kernel[taps * dilation] = 2
            response = correlate1d(signal, kernel, mode="constant") / 3
            features.append((response[:, :, None] > cuts + slack).mean(axis=1))
    return np.hstack(features)


@given(channels=st.sampled_from([1, 2, 5, 64]), size=st.sampled_from([1, 2, 10, 16, 17, 100, 1025]))
def test_features_are_shares_of_a_dilated_correlation_above_a_threshold(channels, size):
    windows = noise(4, channels, size)
    model = fit_convolutions(windows, features=168)
    shares = model.transform(windows)
    assert shares.dtype == np.float32
    assert (shares >= by_scipy(model, windows, 1e-5) - 1e-7).all()
    assert (shares <= by_scipy(model, windows, -1e-5) + 1e-7).all()


def test_a_window_gives_the_same_features_alone_and_in_any_company():
    windows = noise(300)
    model = fit_convolutions(windows)
    together = model.transform(np.asfortranarray(windows))
    for row in (0, 150, 299):
        np.testing.assert_array_equal(model.transform(windows[row : row + 1])[0], together[row])
    assert model.transform(windows[:0]).shape == (0, model.features)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float64, 1e11), (np.float32, 1e7)])
def test_an_offset_that_was_never_seen_leaves_shape_and_slope_alone(dtype, offset):
    counts = np.round(3 * noise())
    model = fit_convolutions(counts, features=500)
    blind = np.repeat(model.views != LEVEL, model.thresholds[0].size)
    moved = model.transform((counts + offset).astype(dtype))
    np.testing.assert_allclose(moved[:, blind], model.transform(counts)[:, blind], atol=1e-6)


def test_a_window_with_a_missing_sample_has_missing_features_and_spoils_no_other():
    windows = noise()
    model = fit_convolutions(windows, features=100)
    clean = model.transform(windows)
    windows[0, 1, 5], windows[1, 0, 0] = np.nan, np.inf
    shares = model.transform(windows)
    assert np.isnan(shares[:2]).all()
    np.testing.assert_array_equal(shares[2:], clean[2:])


def test_windows_of_another_shape_are_refused():
    with pytest.raises(GrindsenseError, match="3 channels, 50 samples"):
        fit_convolutions(noise(), features=28).transform(noise(channels=4))


def test_convolutions_survive_json_and_tensors():
    model, tensors = fit_convolutions(noise(), features=100), {}
    loaded = Convolutions.model_validate_json(model.model_dump_json(context=tensors), context=tensors)
    np.testing.assert_array_equal(loaded.transform(noise()), model.transform(noise()))


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("taps", lambda taps: taps + 9),
        ("taps", lambda taps: taps - 9),
        ("taps", lambda taps: taps.astype(float)),
        ("dilations", lambda dilations: dilations * 0),
        ("dilations", lambda dilations: dilations + 10**9),
        ("views", lambda views: views + 3),
        ("mixes", lambda mixes: mixes[1:]),
        ("mixes", lambda mixes: mixes[0]),
        ("scales", lambda scales: scales * np.nan),
        ("thresholds", lambda thresholds: thresholds[..., :3]),
    ],
)
def test_inconsistent_arrays_are_refused(name, spoil):
    model = fit_convolutions(noise(), features=100)
    with pytest.raises(ValidationError):
        model.but(**{name: spoil(getattr(model, name))})
