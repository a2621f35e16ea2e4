import numpy as np
import pytest
from scipy import integrate, stats
from scipy.spatial.distance import cdist
from sklearn.linear_model import lars_path
from sklearn.metrics import mutual_info_score

from grindsense.selection.rank import f_test, lasso, mutual_information, rrelieff

RANKINGS = [f_test, lasso, mutual_information, rrelieff]


def problem(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    return x, 2 * x[:, 0] + x[:, 1] ** 2 + 0.3 * rng.normal(size=rows)


def deciles(values):
    return (stats.rankdata(values).astype(int) - 1) * 10 // len(values)


def anova(column, y):
    return stats.f_oneway(*(y[deciles(column) == index] for index in range(10)))


def test_the_f_test_matches_scipy():
    x, y = problem(200, 5)
    np.testing.assert_allclose(f_test(x, y), [-np.log(anova(column, y).pvalue) for column in x.T], rtol=1e-8)


@pytest.mark.parametrize(("rows", "noise"), [(2000, 0.1), (10_000, 2.4)])
def test_the_f_test_stays_exact_where_p_underflows(rows, noise):
    x, _ = problem(rows, 2)
    y = x[:, 0] + noise * x[:, 1]
    f, law = anova(x[:, 0], y).statistic, stats.f(9, rows - 10)
    tail = integrate.quad(lambda value: np.exp(law.logpdf(value) - law.logpdf(f)), f, 2 * f, epsrel=1e-10)[0]
    assert f_test(x, y)[0] == pytest.approx(-law.logpdf(f) - np.log(tail))
    assert f_test(x, y)[0] > 600


def test_a_rare_flag_gets_its_own_bin_either_way_up():
    _, y = problem(200, 2)
    flag = np.arange(200) < 6
    expected = -np.log(stats.f_oneway(y[flag], y[~flag]).pvalue)
    np.testing.assert_allclose(f_test(np.column_stack([flag, ~flag]).astype(float), y), expected)


def test_mutual_information_matches_scikit_learn_less_chance():
    x, y = problem(1000, 4)
    expected = [mutual_info_score(deciles(column), deciles(y)) - 81 / 2000 for column in x.T]
    np.testing.assert_allclose(mutual_information(x, y), expected, atol=1e-12)


@pytest.mark.parametrize("shape", [(120, 30), (40, 90)])
def test_lasso_scores_are_the_entries_on_scikit_learns_path(shape):
    x, y = problem(*shape)
    x = x + x @ np.random.default_rng(1).normal(size=(shape[1], 3)) @ x[:3] / 10
    penalties, _, path = lars_path(stats.zscore(x), stats.zscore(y), method="lasso")
    entered = path.any(axis=1)
    expected = penalties[(path != 0).argmax(axis=1) - 1]
    np.testing.assert_allclose(lasso(x, y)[entered], expected[entered], atol=1e-7)
    assert np.all(lasso(x, y)[~entered] < expected[entered].min())


def test_lasso_passes_over_copies():
    x, y = problem(300, 120)
    best = np.argsort(-lasso(np.hstack([x, -3 * x]), y))[:50]
    np.testing.assert_array_equal(best % 120, np.argsort(-lasso(x, y))[:50])


def test_rrelieff_matches_the_published_loop():
    x, y = problem(90, 5)
    unit, target = x / np.ptp(x, axis=0), y / np.ptp(y)
    n_y, n_x, n_both = 0.0, np.zeros(5), np.zeros(5)
    for row, distances in enumerate(cdist(unit, unit, "cityblock")):
        for other in np.argsort(distances)[1:11]:
            dy, dx = abs(target[row] - target[other]), np.abs(unit[row] - unit[other])
            n_y, n_x, n_both = n_y + dy / 10, n_x + dx / 10, n_both + dy * dx / 10
    np.testing.assert_allclose(rrelieff(x, y), n_both / n_y - (n_x - n_both) / (90 - n_y), atol=1e-6)


@pytest.mark.parametrize("ranking", RANKINGS)
def test_the_useful_columns_lead_in_a_tall_table_with_gaps_and_a_constant(ranking):
    x, y = problem(30_000, 8)
    x[:, 2], x[::50, 0], x[::70, 3] = 0.1, np.nan, np.inf
    scores = ranking(x.astype(np.float32), y)
    assert scores[2] == pytest.approx(0, abs=1e-12)
    assert scores.argmax() == 0 if ranking is lasso else set(np.argsort(-scores)[:2]) == {0, 1}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ranking", RANKINGS)
@pytest.mark.parametrize("rows", [1, 2, 3, 25])
def test_few_rows_or_a_constant_target_give_finite_scores(ranking, rows):
    x, y = problem(rows, 4)
    assert np.isfinite(ranking(x, y)).all()
    np.testing.assert_allclose(ranking(x, np.full(rows, 0.1)), 0, atol=1e-12)
