import numpy as np
import pytest
from scipy.special import softmax
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from grindsense.algorithms.trees import boosting
from grindsense.algorithms.trees.boosting import fit_boosting
from grindsense.core.errors import GrindsenseError


def problem(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 8)).astype(np.float32).astype(np.float64)
    return x, (2 * np.sin(x[:, 0]) + np.abs(x[:, 1]) + x[:, 2] + 0.1 * rng.normal(size=rows))[:, None]


def test_with_a_bin_for_each_value_it_is_scikit_learns_boosting():
    x, y = problem(120)
    model, _ = fit_boosting(x, y, rounds=20, depth=3, leaf=8, features=1.0)
    peer = GradientBoostingRegressor(n_estimators=20, max_depth=3, min_samples_leaf=8, random_state=0).fit(x, y[:, 0])
    np.testing.assert_allclose(model.predict(x)[:, 0], peer.predict(x), atol=1e-5)


@pytest.mark.parametrize("random_splits", [False, True])
@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_it_learns_several_outputs_from_part_of_the_rows(loss, random_splits, monkeypatch):
    monkeypatch.setattr(boosting, "MOST_ROWS", 500)
    x, y = problem(2000)
    y = 1e6 + np.hstack([y, x[:, :1] ** 2])
    model, importance = fit_boosting(x[:1000], y[:1000], rounds=200, loss=loss, random_splits=random_splits)
    assert (np.abs(model.predict(x[1000:]) - y[1000:]).mean(axis=0) < 0.2 * y.std(axis=0)).all()
    assert set(np.argsort(importance)[-3:]) == {0, 1, 2}


def test_absolute_loss_shrugs_off_wild_targets():
    x, y = problem(1500)
    spoiled = y[:1000].copy()
    spoiled[::20] = 1e6
    model, _ = fit_boosting(x[:1000], spoiled, leaf=20, loss="absolute")
    assert np.abs(model.predict(x[1000:]) - y[1000:]).mean() < 0.25 * y.std()


def test_absolute_loss_starts_from_the_weighted_median():
    y = np.array([[1.0], [2.0], [10.0], [20.0]])
    for weights, median in ((np.ones(4), 6), (np.array([1, 1, 1, 5]), 20)):
        model, _ = fit_boosting(np.zeros((4, 1)), y, loss="absolute", weights=weights)
        assert model.predict(np.zeros((1, 1))) == pytest.approx(median)


@pytest.mark.parametrize("options", [{}, {"random_splits": True, "rounds": 400}])
def test_softmax_gives_logits_as_good_as_scikit_learns(options):
    x, y = problem(2000)
    labels = np.digitize(y[:, 0], [0, 2])
    model, _ = fit_boosting(x[:800], np.eye(4)[labels[:800]], loss="softmax", **options)
    shares = softmax(model.predict(x[800:]), axis=1)
    peer = HistGradientBoostingClassifier(max_depth=4, max_iter=50, random_state=0).fit(x[:800], labels[:800])
    ours = log_loss(labels[800:], shares, labels=range(4))
    assert ours < 1.15 * log_loss(labels[800:], peer.predict_proba(x[800:]))
    assert shares[:, 3].max() < 0.01


def test_a_rare_value_keeps_a_bin_of_its_own():
    x = np.zeros((5000, 1))
    x[:3], x[3:2000] = 1, 2
    model, _ = fit_boosting(x, (x == 1) * 1.0, rounds=1, rate=1.0, leaf=1)
    np.testing.assert_allclose(model.predict(x), x == 1, atol=1e-6)


@pytest.mark.parametrize("bad", [{"rounds": 0}, {"rate": 0}, {"depth": 0}])
def test_bad_arguments_are_refused(bad):
    with pytest.raises(GrindsenseError):
        fit_boosting(*problem(10), **bad)
