import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from grindsense.algorithms.gp.estimator import GaussianProcess
from grindsense.core.errors import GrindsenseError

X = np.linspace(0, 6, 50)[:, None]
Y = np.sin(X[:, 0]) + 0.1 * np.random.default_rng(0).normal(size=50)


@parametrize_with_checks([GaussianProcess()])
def test_it_keeps_scikit_learns_protocol(estimator, check):
    check(estimator)


def test_intervals_are_normal_quantiles():
    process = GaussianProcess("matern52").fit(X, Y)
    mean, sd = process.predict(X, return_std=True)
    np.testing.assert_allclose(process.predict_interval(X, 0.95), [mean - 1.96 * sd, mean + 1.96 * sd], atol=1e-4)
    with pytest.raises(GrindsenseError, match="between 0 and 1"):
        process.predict_interval(X, 90)


def test_a_misspelt_shape_gets_a_suggestion():
    with pytest.raises(GrindsenseError, match='Did you mean "matern52"'):
        GaussianProcess("matern_52").fit(X, Y)
