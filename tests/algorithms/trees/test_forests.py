from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestRegressor
from sklearn.model_selection import GroupKFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from grindsense.algorithms.trees import forests
from grindsense.algorithms.trees.forests import fit_extra_trees, fit_forest, fit_tree
from grindsense.core.errors import GrindsenseError

LEARNERS = [fit_tree, partial(fit_forest, trees=5), partial(fit_extra_trees, trees=5)]
INTERPOLATORS = LEARNERS[::2]


def problem(rows, columns=20):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns)).astype(np.float32).astype(np.float64)
    return x, (2 * np.sin(x[:, 0]) + x[:, 1] * x[:, 2] + x[:, -1] + 0.1 * rng.normal(size=rows))[:, None]


@pytest.mark.parametrize("leaf", [1, 4, 12, 36])
@pytest.mark.parametrize("outputs", [1, 3])
def test_one_tree_is_scikit_learns_cart(leaf, outputs):
    x, y = problem(600)
    x[:, 0] = x[:, 0].round(1)
    y = np.hstack([y, x[:, 3:5] ** 2])[:, :outputs]
    peer = DecisionTreeRegressor(min_samples_leaf=leaf, random_state=0).fit(x, y)
    model, importance = fit_tree(x, y, leaf=leaf)
    np.testing.assert_allclose(model.predict(x), peer.predict(x).reshape(y.shape), atol=1e-5)
    # In the smallest nodes several columns make the same split, and either may get the credit.
    np.testing.assert_allclose(importance, peer.feature_importances_, atol=0.03 if leaf < 12 else 1e-5)


def test_one_hot_classes_split_by_gini():
    x, y = problem(600)
    labels = np.digitize(y[:, 0], [-1, 0, 1])
    peer = DecisionTreeClassifier(min_samples_leaf=50, random_state=0).fit(x, labels)
    np.testing.assert_allclose(fit_tree(x, np.eye(4)[labels], leaf=50)[0].predict(x), peer.predict_proba(x), atol=1e-6)


def test_a_weight_counts_like_repeating_the_row():
    x, y = problem(300)
    x = np.sign(x[:, :4])
    repeats = np.random.default_rng(1).integers(0, 4, len(x))
    weighted, repeated = fit_tree(x, y, weights=repeats), fit_tree(x.repeat(repeats, 0), y.repeat(repeats, 0))
    np.testing.assert_allclose(weighted[0].predict(x), repeated[0].predict(x), atol=1e-5)
    np.testing.assert_allclose(weighted[1], repeated[1], atol=1e-5)


@pytest.mark.parametrize(("fit", "peer"), [(fit_extra_trees, ExtraTreesRegressor), (fit_forest, RandomForestRegressor)])
def test_forests_are_as_accurate_as_scikit_learns(fit, peer):
    x, y = problem(2500)
    model, importance = fit(x[:500], y[:500])
    theirs = peer(max_features=0.3, random_state=0).fit(x[:500], y[:500, 0])
    assert np.std(model.predict(x[500:]) - y[500:]) < 1.04 * np.std(theirs.predict(x[500:]) - y[500:, 0])
    np.testing.assert_allclose(importance, theirs.feature_importances_, atol=0.03)


@pytest.mark.parametrize("fit", LEARNERS)
@pytest.mark.parametrize(("scale", "offset"), [(2.0**-100, 0), (2.0**100, 0), (1, 2.0**30)])
def test_the_scale_and_offset_of_inputs_and_targets_do_not_matter(fit, scale, offset):
    x, y = (np.round(part * 256) / 256 for part in problem(200))
    moved = x * scale + offset
    estimates = (fit(moved, y * scale + offset)[0].predict(moved) - offset) / scale
    np.testing.assert_allclose(estimates, fit(x, y)[0].predict(x), atol=1e-4)


@pytest.mark.parametrize("fit", LEARNERS)
@given(data=st.data(), rows=st.integers(1, 70), columns=st.integers(0, 20))
def test_any_inputs_give_estimates_within_the_targets_range(fit, data, rows, columns):
    x = data.draw(arrays(np.float64, (rows, columns), fill=st.nothing() if rows * columns < 200 else None))
    y = data.draw(arrays(np.float64, (rows, 2), elements=st.floats(-1, 1)))
    estimates = fit(x, y)[0].predict(x)
    assert (estimates >= y.min(axis=0) - 1e-6).all()
    assert (estimates <= y.max(axis=0) + 1e-6).all()


@pytest.mark.parametrize("fit", INTERPOLATORS)
def test_full_trees_fit_their_rows_despite_gaps_constants_and_wild_values(fit):
    x, y = problem(300)
    x[::3, 0], x[:, 4], x[:, 5], x[7, 6], x[8, 7] = np.nan, 7.0, np.nan, 1e300, -np.inf
    model, importance = fit(x, y)
    np.testing.assert_allclose(model.predict(x), y, atol=1e-5)
    assert not {4, 5} & set(model.used())
    assert importance.sum() == pytest.approx(1)


@pytest.mark.parametrize("rows", [20, 200])
def test_a_split_can_part_the_missing_from_the_rest(rows):
    x = problem(rows)[0][:, :1]
    x[::2] = np.nan
    model, _ = fit_tree(x, np.isnan(x).astype(float))
    assert len(model.leaves) == 2
    assert model.predict(np.array([[np.nan], [-1e30], [0]])).ravel().tolist() == [1, 0, 0]


@pytest.mark.parametrize("fit", LEARNERS)
@pytest.mark.parametrize(("level", "step"), [(3, 1), (0, 1), (1e7, 0.01)])
def test_no_split_parts_values_that_differ_in_their_last_bits(fit, level, step):
    rng = np.random.default_rng(0)
    steps = np.r_[np.zeros(80), np.ones(20)]
    noise = np.spacing(max(level, 1.0)) * rng.integers(-2, 3, (100, 2))
    x = np.column_stack([level + step * steps, np.full(100, 5.0 + level)]) + noise
    model, _ = fit(x, steps + rng.normal(size=100))
    assert len(np.unique(model.predict(x))) == 2
    assert model.used().tolist() == [0]


@pytest.mark.parametrize("rows", [8, 300])
def test_a_wild_value_does_not_hide_the_rest_of_its_column(rows):
    x, y = problem(rows)
    x[0, 0] = 1e34
    np.testing.assert_allclose(fit_tree(x[:, :1], y)[0].predict(x), y, atol=1e-5)


@pytest.mark.parametrize("fit", LEARNERS)
def test_rounding_the_inputs_differently_changes_nothing(fit):
    x, y = problem(300)
    counts = np.round(3 * x)
    model, _ = fit(counts, y)
    for nudge in (-1e-5, 1e-5):
        np.testing.assert_array_equal(model.predict(counts + nudge), model.predict(counts))


@pytest.mark.parametrize("fit", [fit_extra_trees, fit_forest])
def test_the_seed_decides_and_the_threads_do_not(fit, monkeypatch):
    x, y = problem(100)
    estimates = []
    for threads, seed in (("1", 0), ("3", 0), ("3", 1)):
        monkeypatch.setenv("GRINDSENSE_THREADS", threads)
        estimates.append(fit(x, y, trees=50, seed=seed)[0].predict(x + 0.3))
    np.testing.assert_array_equal(estimates[0], estimates[1])
    assert not np.array_equal(estimates[1], estimates[2])


@pytest.mark.parametrize("fit", [fit_extra_trees, fit_forest])
def test_trees_keep_to_their_limits(fit, monkeypatch):
    x, y = problem(500)
    assert np.unique(fit(x, y, trees=1, leaf=20)[0].predict(x), return_counts=True)[1].min() >= 15
    monkeypatch.setattr(forests, "MOST_ROWS", 100)
    model, _ = fit(x, y, trees=30)
    assert len(model.leaves) <= 30 * 100
    assert np.std(model.predict(x) - y) < 0.8 * y.std()


def test_scarce_leaves_go_where_the_error_is():
    x = np.arange(200.0)[:, None]
    y = np.where(x < 100, 1000 + x // 25 * 10, 0.01 * (x % 2))
    model, _ = fit_extra_trees(x, y, trees=1, most_leaves=30)
    assert len(model.leaves) == 30
    assert np.abs(model.predict(x) - y)[:100].max() < 0.01


@pytest.mark.parametrize(
    "bad",
    [
        {"y": np.full((9, 1), np.nan)},
        {"y": np.zeros((8, 1))},
        {"weights": -np.ones(9)},
        {"weights": np.zeros(9)},
        {"features": 0},
        {"leaf": 0},
        {"trees": 0},
    ],
)
def test_bad_arguments_are_refused(bad):
    with pytest.raises(GrindsenseError):
        fit_extra_trees(**{"x": np.eye(9), "y": np.ones((9, 1))} | bad)


def test_extra_trees_match_scikit_learn_on_unseen_tools(shared):
    table = pl.read_csv(shared / "data/turning/table.csv", infer_schema_length=None)
    x, y = table.select("^(TV|CV3).*$").to_numpy(), table["Vb"].to_numpy()
    ours, theirs = np.empty((2, len(y)))
    for train, test in GroupKFold(3).split(x, y, table["tool"]):
        ours[test] = fit_extra_trees(x[train], y[train], trees=60)[0].predict(x[test])[:, 0]
        theirs[test] = (
            ExtraTreesRegressor(60, max_features=0.3, random_state=0).fit(x[train], y[train]).predict(x[test])
        )
    assert np.linalg.norm(ours - y) < 1.04 * np.linalg.norm(theirs - y)


def test_extra_trees_match_scikit_learn_on_unseen_people(shared):
    table = pl.read_csv(shared / "data/rotary-tool/table.csv")
    x, y = table[:, 1:111].to_numpy(), table["Activity"].cast(int).to_numpy()
    ours, theirs = np.empty((2, len(y)))
    for train, test in GroupKFold(5).split(x, y, table["Subject Number"]):
        ours[test] = fit_extra_trees(x[train], np.eye(4)[y[train]])[0].predict(x[test]).argmax(axis=1)
        theirs[test] = ExtraTreesClassifier(max_features=0.3, random_state=0).fit(x[train], y[train]).predict(x[test])
    assert np.mean(ours == y) > np.mean(theirs == y) - 0.03
