import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from grindsense.algorithms.kernel_ridge import fit_kernel_ridge

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 3))
Y = np.sin(X[:, :2]) + 0.1 * rng.normal(size=(400, 2)) + 50
WEIGHTS = np.linspace(0.1, 1.9, 400)


def test_it_solves_the_bordered_system_of_weighted_least_squares():
    k = rbf_kernel(X, gamma=0.5 / 1.5**2)
    system = np.block([[k + np.diag(0.3 / WEIGHTS), np.ones((400, 1))], [np.ones((1, 400)), np.zeros((1, 1))]])
    solution = np.linalg.solve(system, np.vstack([Y, [0, 0]]))
    model = fit_kernel_ridge(X, Y, length=1.5, penalty=0.3, weights=4 * WEIGHTS)
    np.testing.assert_allclose(model.predict(X), k @ solution[:-1] + solution[-1], atol=1e-9)


def test_a_few_centres_come_close_to_all():
    few = fit_kernel_ridge(X, Y, weights=WEIGHTS, most_centres=150)
    assert len(few.centres) == 150
    assert np.abs(few.predict(X) - fit_kernel_ridge(X, Y, weights=WEIGHTS).predict(X)).mean() < 2e-3


def test_the_default_length_follows_the_units():
    moved = 1e3 * X + 1e6
    np.testing.assert_allclose(fit_kernel_ridge(moved, Y).predict(moved), fit_kernel_ridge(X, Y).predict(X))
