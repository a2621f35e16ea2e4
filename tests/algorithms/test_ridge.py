import numpy as np
import pytest
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from grindsense.algorithms.ridge import fit_ridge


def problem(rows, columns):
    rng = np.random.default_rng(1)
    hidden = rng.normal(size=(rows, 4))
    x = hidden @ rng.normal(size=(4, columns)) + rng.normal(size=(rows, columns)) + 5
    return x, hidden[:, :2] + rng.normal(size=(rows, 2)) + 3


def penalties(x, weights):
    top = np.linalg.norm((x - np.average(x, axis=0, weights=weights)) * np.sqrt(weights)[:, None], 2) ** 2
    return top * np.logspace(2, -10, 25)


@pytest.mark.parametrize("shape", [(80, 12), (40, 150)])
@pytest.mark.parametrize("unevenness", [0, 0.9])
def test_leave_one_out_matches_scikit_learn(shape, unevenness):
    x, y = problem(*shape)
    weights = 1 + unevenness * np.linspace(-1, 1, len(x))
    peer = RidgeCV(alphas=penalties(x, weights)).fit(x, y, sample_weight=weights)
    np.testing.assert_allclose(fit_ridge(x, y, weights=7 * weights).predict(x), peer.predict(x), atol=1e-5)


@pytest.mark.parametrize("shape", [(90, 12), (42, 150)])
def test_held_out_groups_choose_what_refitting_would(shape):
    x, y = problem(*shape)
    groups = np.arange(len(x)) % 3
    x, y = x + 2 * np.random.default_rng(0).normal(size=(3, x.shape[1]))[groups], y + groups[:, None] % 2

    def error(penalty):
        return np.square(cross_val_predict(Ridge(penalty), x, y, groups=groups, cv=LeaveOneGroupOut()) - y).sum()

    peer = Ridge(min(penalties(x, np.ones(len(x))), key=error)).fit(x, y)
    np.testing.assert_allclose(fit_ridge(x, y, groups=groups).predict(x), peer.predict(x), atol=1e-8)


@pytest.mark.parametrize("shape", [(80, 12), (40, 150)])
def test_a_penalty_share_is_of_the_total_variance(shape):
    x, y = problem(*shape)
    peer = Ridge(0.3 * x.var(axis=0).sum()).fit(x, y)
    np.testing.assert_allclose(fit_ridge(x, y, penalty_share=0.3).predict(x), peer.predict(x), atol=1e-8)


def test_wide_float32_with_a_large_offset_and_more_rows_than_are_tuned_on_predicts_as_well_as_float64():
    x, y = problem(1300, 1100)
    single = (x + 1e4).astype(np.float32)
    ours = fit_ridge(single[:900], y[:900]).predict(single[900:])
    peer = RidgeCV(alphas=np.logspace(0, 7, 15)).fit(x[:900], y[:900]).predict(x[900:])
    assert np.square(ours - y[900:]).mean() < 1.02 * np.square(peer - y[900:]).mean()


def test_rows_without_weight_change_nothing():
    x, y = problem(60, 5)
    weights = (np.arange(60) >= 10).astype(float)
    spoilt = np.where(weights[:, None] > 0, y, 1e3)
    np.testing.assert_allclose(fit_ridge(x, spoilt, weights=weights).predict(x), fit_ridge(x[10:], y[10:]).predict(x))


@pytest.mark.parametrize("rows", [1, 2, 30])
def test_constant_features_give_the_mean(rows):
    x, y = np.full((rows, 4), 0.1, np.float32), np.arange(rows, dtype=float)[:, None]
    np.testing.assert_allclose(fit_ridge(x, y, groups=np.arange(rows) % 2).predict(x + 1), y.mean())


@pytest.mark.parametrize("groups", [None, np.arange(200) % 4])
def test_noise_keeps_the_gap_between_near_twins_from_being_amplified(groups):
    level, gap = np.random.default_rng(0).normal(size=(2, 200))
    x, y = np.column_stack([level, level + 1e-3 * gap]), (level + 0.3 * gap)[:, None]
    assert np.abs(fit_ridge(x, y, groups=groups).weights).max() > 100
    model = fit_ridge(x, y, groups=groups, noise=0.03)
    assert np.abs(model.weights).max() < 1
    np.testing.assert_allclose(model.predict(x)[:, 0], Ridge(200 * 0.03**2).fit(x, y).predict(x).ravel(), atol=0.1)
