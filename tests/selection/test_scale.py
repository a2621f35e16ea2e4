import numpy as np
from sklearn.preprocessing import StandardScaler

from grindsense.selection.scale import quantile_range, standardise

X = np.random.default_rng(0).normal(size=(300, 3)) * [1, 1e-3, 50] + [0, 1e4, -7]


def test_standardising_matches_scikit_learn_and_ignores_unknown_values():
    x = X.astype(np.float32)
    x[::7, 0] = np.nan
    expected = np.nan_to_num(StandardScaler().fit_transform(x.astype(float)))
    np.testing.assert_allclose(standardise(np.where(np.isnan(x), np.inf, x)).apply(x), expected, atol=1e-7)


def test_a_margin_clips_at_the_widened_range():
    scaling = standardise(X, clip_margin=0.5)
    np.testing.assert_allclose(scaling.low, X.min(axis=0) - np.ptp(X, axis=0) / 2)
    np.testing.assert_allclose(scaling.high, X.max(axis=0) + np.ptp(X, axis=0) / 2)


def test_the_quantiles_become_zero_and_one():
    scaling = quantile_range(X)
    probes = np.quantile(X, [0, 0.001, 0.999, 1], axis=0)
    np.testing.assert_allclose(scaling.apply(probes), np.repeat([[0], [0], [1], [1]], 3, axis=1), atol=1e-9)


def test_constant_and_empty_columns_become_zero():
    x = np.tile([0.1, 0.0, np.nan], (77, 1))
    for scaling in (standardise(x), standardise(x, 0.2), quantile_range(x)):
        np.testing.assert_allclose(scaling.apply(x), 0, atol=1e-12)
        np.testing.assert_array_equal(scaling.scale, 1)
