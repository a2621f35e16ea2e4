import numpy as np
import pytest
from scipy.optimize import curve_fit

from grindsense.algorithms.wear_curve import fit_curve


def law(x, start, gain, effect, power):
    return start + gain * np.exp(effect * x[:, 1]) * x[:, 0] ** power


def test_the_curve_matches_scipy_least_squares():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.uniform(0, 80, 600), rng.choice([0.25, 0.5, 1.0], 600)])
    y = law(x, 0.05, 0.01, 1.2, 0.7) + rng.normal(0, 0.01, 600)
    theirs = law(x, *curve_fit(law, x, y, [0, 0.01, 1, 1])[0])
    np.testing.assert_allclose(fit_curve(x, y).predict(x)[:, 0], theirs, atol=2e-3)


@pytest.mark.parametrize("slope", [2.0, -2.0])
def test_age_at_inverts_the_curve_whether_it_rises_or_falls(slope):
    x = np.column_stack([np.arange(1.0, 41), np.full(40, 3000.0)])
    curve = fit_curve(x, 100 + slope * x[:, 0] ** 1.3)
    np.testing.assert_allclose(curve.age_at(curve.predict(x)[:, 0], x), x[:, 0], rtol=1e-6)


@pytest.mark.parametrize("count", [1, 5])
def test_settings_far_from_zero_do_not_overflow_or_spoil_the_fit(count):
    rng = np.random.default_rng(0)
    age, settings = rng.uniform(0, 80, 400), rng.normal(size=(400, count))
    y = age * np.exp(0.4 * settings.sum(axis=1))
    x = np.column_stack([age, 1e4 + settings])
    assert np.std(fit_curve(x, y).predict(x)[:, 0] - y) < np.std(fit_curve(x[:, :1], y).predict(x[:, :1])[:, 0] - y)
