import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import Matern

from grindsense.algorithms.gp.likelihood import Likelihood
from grindsense.runtime.shapes import SHAPES, basis_terms

rng = np.random.default_rng(0)
Z = rng.normal(size=(40, 3))
Z[1] = Z[0]
Y = np.sin(Z[:, 0]) + 0.3 * rng.normal(size=40)
TERMS = basis_terms("linear", Z)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("lengths", [[1.3], [0.7, 1.5, 3.0]])
@pytest.mark.parametrize("y", [Y, 1e-3 * Y], ids=["above the noise floor", "on it"])
def test_the_gradient_matches_finite_differences(shape, lengths, y):
    likelihood, logs = Likelihood(shape, Z, y, TERMS), np.log([0.2, 1.7, *lengths])
    steps = 1e-3 * np.eye(len(logs))
    numeric = [(likelihood.at(logs + step).loss - likelihood.at(logs - step).loss) / 2e-3 for step in steps]
    np.testing.assert_allclose(likelihood.at(logs).gradient, numeric, atol=2e-3)


def test_the_loss_is_the_density_of_what_the_trend_cannot_explain_at_the_best_signal_variance():
    contrasts = null_space(TERMS.T)
    covariance = contrasts.T @ (Matern(1.3, nu=2.5)(Z) + 0.2 * np.eye(40)) @ contrasts
    constant = np.linalg.slogdet(TERMS.T @ TERMS)[1] - 36 * np.log(2 * np.pi)
    loss, _, signal = Likelihood("matern52", Z, Y, TERMS).at(np.log([0.2, 1.0, 1.3]))
    below, best, above = (
        constant - 2 * multivariate_normal(cov=share * signal * covariance).logpdf(Y @ contrasts)
        for share in (0.99, 1, 1.01)
    )
    assert loss == pytest.approx(best)
    assert best < min(below, above)
