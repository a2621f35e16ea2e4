import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

from grindsense.algorithms.gp.fit import condition_gp, fit_gp
from grindsense.algorithms.gp.held_out import held_out_gp
from grindsense.algorithms.gp.tune import Hyperparameters, tune_gp
from grindsense.algorithms.space import Kernel
from grindsense.runtime.shapes import BASES, SHAPES, basis_terms

LENGTHS = np.array([1.0, 2.0, 4.0])


def problem(rows, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, size=(rows, 3))
    return x, np.sin(2 * x[:, 0]) + 0.5 * x[:, 1] ** 2 + noise * rng.normal(size=rows)


def fixed(basis="constant", shape="matern52", noise_variance=0.02):
    return Hyperparameters(Kernel(shape, np.full(3, 0.2), LENGTHS), basis, 2.0, noise_variance)


def rmse(estimates, y):
    return np.sqrt(np.mean((np.ravel(estimates) - y) ** 2))


@pytest.mark.parametrize("basis", BASES)
def test_mean_and_spread_match_scikit_learn_around_the_generalised_least_squares_trend(basis):
    (x, y), (new, _) = problem(90), problem(30, seed=1)
    kernel = 2.0 * Matern(LENGTHS, nu=2.5) + WhiteKernel(0.02)
    terms = basis_terms(basis, x)
    solved = np.linalg.solve(kernel(x), terms)
    beta = np.linalg.solve(terms.T @ solved, solved.T @ y)
    mean, sd = GaussianProcessRegressor(kernel, optimizer=None).fit(x, y - terms @ beta).predict(new, return_std=True)
    model = condition_gp(x, y, fixed(basis))
    np.testing.assert_allclose(model.predict(new)[:, 0], mean + basis_terms(basis, new) @ beta, atol=1e-7)
    np.testing.assert_allclose(model.spread(new), sd, rtol=1e-4)


@pytest.mark.parametrize(("noise_variance", "tolerance"), [(0.02, 0.01), (2e-6, 0.15)])
def test_inducing_points_come_close_to_the_exact_answer(noise_variance, tolerance):
    (x, y), (new, _) = problem(1300, noise=noise_variance**0.5), problem(100, seed=1)
    peer = GaussianProcessRegressor(2.0 * RBF(LENGTHS) + WhiteKernel(noise_variance), optimizer=None).fit(x, y)
    mean, sd = peer.predict(new, return_std=True)
    for most_exact in (100, 4000):
        model = condition_gp(x, y, fixed("constant", "squared_exponential", noise_variance), most_exact=most_exact)
        assert len(model.centres) == (1000 if most_exact == 100 else 1300)
        assert model.uncertainty.factor.nbytes == 4_000_000
        assert rmse(model.predict(new), mean) < 0.01
        assert np.abs(model.spread(new) / sd - 1).mean() < tolerance


def test_tuning_does_as_well_as_scikit_learns_and_finds_the_noise_and_the_idle_column():
    (x, y), (new, truth) = problem(150), problem(300, seed=1)
    kernel = ConstantKernel() * RBF(np.ones(3), (0.1, 1e9)) + WhiteKernel(0.1)
    peer = GaussianProcessRegressor(kernel, normalize_y=True).fit(x, y)
    tuned = tune_gp(x, y, shape="squared_exponential", ard=True)
    assert rmse(condition_gp(x, y, tuned).predict(new), truth) < 1.02 * rmse(peer.predict(new), truth)
    assert tuned.noise_variance**0.5 == pytest.approx(0.1, rel=0.15)
    assert tuned.kernel.lengths[2] > 20 * tuned.kernel.lengths[0]


def test_ninety_percent_intervals_cover_about_that():
    (x, y), (new, truth) = problem(800), problem(1500, seed=1)
    model = fit_gp(x, y, shape="matern52")
    assert 0.86 < (np.abs(model.predict(new)[:, 0] - truth) < 1.645 * model.spread(new)).mean() < 0.94


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("ard", [False, True])
def test_duplicate_rows_and_constant_or_collinear_columns_fit_cleanly(shape, ard):
    x, y = problem(40, noise=0)
    x = np.column_stack([x, np.full(40, 0.1), 2 * x[:, 0] + 1e6, np.arange(40) % 2])
    model = fit_gp(np.tile(x, (2, 1)), np.tile(y, 2), shape=shape, ard=ard, basis="quadratic")
    assert rmse(model.predict(x), y) < 0.02
    assert np.all(model.spread(x) >= 0.0099 * y.std())


@pytest.mark.parametrize(("rows", "basis"), [(1, "constant"), (2, "constant"), (8, "linear"), (14, "quadratic")])
def test_few_rows_get_a_smaller_basis(rows, basis):
    x, y = problem(rows)
    model = fit_gp(x, y, shape="matern32", basis="quadratic")
    assert model.basis == basis
    assert np.abs(model.predict(x)[:, 0] - y).max() <= np.ptp(y) + 1e-9


def test_a_constant_target_or_constant_inputs_give_the_mean():
    x, y = problem(30)
    np.testing.assert_allclose(fit_gp(x, np.full(30, 0.3), shape="exponential", ard=True).predict(x + 1), 0.3)
    blind = fit_gp(0 * x, y, shape="matern52", basis="linear")
    np.testing.assert_allclose(blind.predict(0 * x), y.mean())
    np.testing.assert_allclose(blind.spread(0 * x), y.std(), rtol=0.1)


def test_units_and_offsets_change_nothing():
    x, y = problem(80)
    moved = x * [1e3, 1, 1e-3] + 1e4
    plain, other = fit_gp(x, y, shape="matern32", ard=True), fit_gp(moved, 1e3 * y + 1e7, shape="matern32", ard=True)
    np.testing.assert_allclose((other.predict(moved) - 1e7) / 1e3, plain.predict(x), atol=1e-3)
    np.testing.assert_allclose(other.spread(moved) / 1e3, plain.spread(x), rtol=1e-2)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize(("most_exact", "tolerance"), [(4000, 1e-4), (10, 2e-3)])
def test_held_out_groups_match_fitting_again(basis, most_exact, tolerance):
    x, y = problem(90)
    groups = np.arange(90) % 3 * 5
    means, sds = held_out_gp(x, y, groups, fixed(basis), most_exact=most_exact)
    for group in np.unique(groups):
        own = groups == group
        model = condition_gp(x[~own], y[~own], fixed(basis))
        np.testing.assert_allclose(means[own], model.predict(x[own])[:, 0], atol=tolerance)
        np.testing.assert_allclose(sds[own], model.spread(x[own]), rtol=tolerance)


def test_a_groups_targets_never_reach_its_own_estimates_even_when_a_column_marks_it():
    x, y = problem(60)
    groups = np.arange(60) % 3
    x[:, 2] = own = groups == 0
    before, after = (held_out_gp(x, y + shift * own, groups, fixed("linear"))[0] for shift in (0, 100))
    np.testing.assert_allclose(after[own], before[own], atol=1e-6)
