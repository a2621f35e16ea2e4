import numpy as np
import pytest
from scipy.stats import iqr, zscore
from sklearn.svm import SVR

from grindsense.algorithms.svr import fit_svr

rng = np.random.default_rng(0)
X = rng.normal(size=(240, 4))
Y = 100 * (np.sin(X[:, 0]) + X[:, 1] + 0.1 * rng.normal(size=240)) + 900


@pytest.mark.parametrize("degree", [None, 1, 2, 3])
def test_regression_matches_scikit_learn_under_matlabs_conventions(degree):
    c = iqr(Y, interpolation="hazen") / 1.349
    kernel = {"kernel": "rbf"} if degree is None else {"kernel": "poly", "degree": degree, "coef0": 1}
    expected = SVR(C=c, epsilon=c / 10, gamma=1 / 3**2, **kernel).fit(zscore(X), Y).predict(zscore(X))
    x = X * [1, 10, 100, 0.1] + 7
    np.testing.assert_allclose(fit_svr(x, Y, degree=degree, scale=3).predict(x)[:, 0], expected, atol=0.02 * c)


@pytest.mark.parametrize("degree", [None, 1])
def test_a_constant_target_is_returned(degree):
    np.testing.assert_allclose(fit_svr(X, np.full(240, 4.0), degree=degree).predict(X), 4)
