import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.svm import SVR

from grindsense.algorithms.comparison import REGRESSORS, compare
from grindsense.selection.binned import f_test
from grindsense.selection.scale import standardise


def problem(rows, columns):
    """Standardised columns of which the last ten follow y."""
    rng = np.random.default_rng(0)
    y, x = rng.uniform(0, 2650, rows), rng.normal(size=(rows, columns))
    x[:, -10:] += y[:, None] / 200
    return (x - x.mean(axis=0)) / x.std(axis=0), y


def prepare(x, y):
    return standardise(x), np.argsort(-f_test(x, y))


@pytest.mark.parametrize("name", REGRESSORS)
def test_every_regressor_learns(name):
    x, y = problem(300, 10)
    estimates = REGRESSORS[name](x[:200], y[:200], 0).predict(x[200:])
    assert np.std(estimates[:, 0] - y[200:]) < 0.4 * y.std()


@pytest.mark.parametrize("columns", [12, 90])
def test_the_linear_model_is_least_squares(columns):
    x, y = problem(80, columns)
    peer = LinearRegression().fit(x[:60], y[:60])
    np.testing.assert_allclose(REGRESSORS["LR"](x[:60], y[:60], 0).predict(x)[:, 0], peer.predict(x), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "kernel"),
    [
        ("SVM-L", {"kernel": "poly", "degree": 1, "gamma": 1 / 16}),
        ("SVM-Q", {"kernel": "poly", "degree": 2, "gamma": 1 / 16}),
        ("SVM-C", {"kernel": "poly", "degree": 3, "gamma": 1 / 16}),
        ("SVM-FG", {"gamma": 1}),
        ("SVM-MG", {"gamma": 1 / 16}),
        ("SVM-CG", {"gamma": 1 / 256}),
    ],
)
def test_the_svms_have_the_papers_kernels(name, kernel):
    x, y = problem(100, 16)
    c = np.subtract(*np.percentile(y, [75, 25], method="hazen")) / 1.349
    peer = SVR(C=c, epsilon=c / 10, coef0=1, **kernel).fit(x, y)
    np.testing.assert_allclose(REGRESSORS[name](x, y, 0).predict(x)[:, 0], peer.predict(x), atol=0.01 * c)


@pytest.mark.parametrize(("columns", "sizes"), [(51, ["all", "50", "20"]), (50, ["all", "20"]), (20, ["all"])])
def test_each_regressor_is_tried_at_each_smaller_size(columns, sizes):
    x, y = problem(40, columns)
    estimates = compare(x, y, list(KFold(2).split(x)), prepare, 0)
    assert len(REGRESSORS) == 16
    assert list(estimates) == [f"{name}-{size}" for size in sizes for name in REGRESSORS]
    assert np.isfinite(list(estimates.values())).all()
    assert np.std(estimates[f"GPR-M-{sizes[-1]}"] - y) < 0.4 * y.std()


def test_an_estimate_owes_nothing_to_the_other_held_out_rows_or_their_targets():
    x, y = problem(60, 25)
    folds = [(np.arange(40), np.arange(40, 60))]
    before = compare(x, y, folds, prepare, 0)
    x[41:], y[40:] = 50 * x[41:], 0
    for name, after in compare(x, y, folds, prepare, 0).items():
        assert after[40] == pytest.approx(before[name][40]), name
        assert np.isnan(after[:40]).all()


def test_gaps_constants_and_very_few_rows_are_no_obstacle():
    x, y = problem(6, 12)
    x[0, 0], x[:, 1], x[:, 2] = np.nan, 3.0, np.nan
    assert np.isfinite(list(compare(x, y, list(KFold(2).split(x)), prepare, 0).values())).all()
