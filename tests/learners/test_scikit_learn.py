import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import ensemble, linear_model, svm, tree
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

import grindsense
from grindsense import GrindsenseError
from grindsense.learners.scikit_learn import runtime_model
from grindsense.model.head import InMemory

X, NEW = np.random.default_rng(0).normal([0, 3, 0, 0], [1, 2, 1, 0.5], (2, 200, 4))
NUMBER = np.sin(X[:, 0]) + 0.5 * X[:, 1] + X[:, 2] * X[:, 3]


def seeded(estimator):
    return clone(estimator).set_params(**{key: 0 for key in estimator.get_params() if key.endswith("random_state")})


class Doubled(linear_model.Ridge):
    def predict(self, x):
        return 2 * super().predict(x)


@pytest.mark.parametrize(
    "estimator",
    [
        linear_model.LinearRegression(),
        linear_model.Lasso(0.01, fit_intercept=False),
        linear_model.SGDRegressor(),
        make_pipeline(MinMaxScaler(), StandardScaler(), linear_model.HuberRegressor()),
        tree.DecisionTreeRegressor(),
        tree.DecisionTreeRegressor(min_samples_split=1000),
        ensemble.RandomForestRegressor(5),
        make_pipeline(RobustScaler(), ensemble.ExtraTreesRegressor(5)),
        ensemble.GradientBoostingRegressor(n_estimators=10, loss="absolute_error"),
        ensemble.HistGradientBoostingRegressor(max_iter=10),
        svm.SVR(),
        svm.NuSVR(kernel="linear"),
        make_pipeline(MinMaxScaler(), svm.SVR(kernel="poly", degree=2, coef0=0.5)),
        GridSearchCV(make_pipeline(StandardScaler(), svm.SVR()), {"svr__C": [1, 3]}, cv=2),
    ],
    ids=str,
)
def test_a_converted_regressor_gives_scikit_learns_estimates(estimator):
    estimator = seeded(estimator).fit(X, NUMBER)
    model = runtime_model(estimator, X, 0)
    assert not isinstance(model, InMemory)
    np.testing.assert_allclose(model.predict(NEW)[:, 0], estimator.predict(NEW), atol=1e-5)


@pytest.mark.parametrize("present", [[0, 1, 2, 3], [0, 2, 3], [1, 3]])
@pytest.mark.parametrize(
    "estimator",
    [
        linear_model.LogisticRegression(),
        linear_model.RidgeClassifier(),
        LinearDiscriminantAnalysis(),
        svm.LinearSVC(),
        ensemble.RandomForestClassifier(5, min_samples_leaf=5, class_weight="balanced"),
        ensemble.GradientBoostingClassifier(n_estimators=5),
        ensemble.HistGradientBoostingClassifier(max_iter=5),
        ensemble.AdaBoostClassifier(n_estimators=5),
        make_pipeline(StandardScaler(), svm.SVC(break_ties=True)),
        svm.SVC(kernel="linear", break_ties=True),
        svm.NuSVC(kernel="poly", break_ties=True),
    ],
    ids=str,
)
def test_a_converted_classifier_gives_scikit_learns_scores_and_never_a_class_that_it_lacks(estimator, present):
    labels = np.array(present)[np.argsort(np.argsort(NUMBER)) * len(present) // len(NUMBER)]
    estimator = seeded(estimator).fit(X, labels)
    model = runtime_model(estimator, X, 4)
    assert not isinstance(model, InMemory)
    scores, expected = (
        model.predict(NEW),
        (getattr(estimator, "decision_function", None) or estimator.predict_proba)(NEW),
    )
    np.testing.assert_allclose(scores[:, present] if expected.ndim == 2 else scores[:, present[1]], expected, atol=1e-5)
    np.testing.assert_array_equal(scores.argmax(axis=1), estimator.predict(NEW))


@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsRegressor(),
        Doubled(),
        linear_model.PoissonRegressor(),
        ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=5),
        svm.SVR(kernel="sigmoid"),
        make_pipeline(PCA(2), linear_model.Ridge()),
    ],
    ids=str,
)
def test_any_other_stays_in_memory_and_gives_its_estimates(estimator):
    estimator = seeded(estimator).fit(X, 5 + NUMBER)
    model = runtime_model(estimator, X, 0)
    assert isinstance(model, InMemory)
    np.testing.assert_allclose(model.predict(NEW)[:, 0], estimator.predict(NEW))


TABLE = pl.DataFrame(X, list("abcd")).with_columns(y=np.digitize(NUMBER, [1, 2]), tool=np.arange(200) % 3)


def train(learners, **keys):
    return grindsense.train("state", TABLE, **{"target": "y", "group": "tool", "learners": learners} | keys)


def leaderboard(result):
    return list(next(iter(result.metrics["targets"].values()))["models"][0]["leaderboard"])


@pytest.mark.parametrize("estimator", [ensemble.RandomForestClassifier(n_estimators=10), svm.SVC()], ids=str)
def test_an_estimator_is_scored_shown_and_saved(estimator, tmp_path):
    result = train([estimator], output=tmp_path)
    assert not hasattr(estimator, "classes_")
    assert leaderboard(result) == [str(estimator)]
    assert result.metrics["targets"]["y"]["accuracy"] > 0.7
    assert str(estimator) in (tmp_path / "report.html").read_text("utf-8")
    assert_frame_equal(grindsense.load(tmp_path).predict(TABLE), result.monitor.predict(TABLE))
    assert_frame_equal(train(estimator).predictions, result.predictions)


def test_auto_keeps_the_tasks_learners_and_twins_get_two_names():
    names = leaderboard(train([svm.SVC(), "auto", svm.SVC()], validate=False))
    assert {"SVC()", "SVC() 2", "extra trees", "ridge"} <= set(names)


def test_a_converted_forest_runs_live_in_c_and_can_be_adapted(force_index, make_force_trial, tmp_path):
    forest = ensemble.RandomForestRegressor(5, max_depth=4, max_features=0.3)
    monitor = grindsense.train("force", force_index, target="Fz", learners=[forest], validate=False).monitor
    trial = make_force_trial(9)
    batch, live = monitor.predict(trial), monitor.stream().push(trial.select("current [A]", "shake [g]").to_numpy())
    np.testing.assert_allclose(live["estimate"], batch["estimate"])
    grindsense.export_c(monitor, tmp_path)
    heavier = trial.with_columns(pl.col("Fz [N]") + 5)
    adapted = grindsense.adapt(monitor, None, recordings=[heavier]).monitor
    assert (adapted.predict(trial)["estimate"] - batch["estimate"]).mean() == pytest.approx(5, abs=1)


def test_one_that_cannot_be_converted_predicts_and_says_why_it_is_not_saved(tmp_path):
    for _ in range(2):
        result = train([KNeighborsClassifier()], output=tmp_path / "run")
    assert {path.name for path in (tmp_path / "run").iterdir()} == {
        "report.html",
        "metrics.json",
        "predictions.csv",
        "study.toml",
    }
    assert any("cannot be saved" in line for line in result.verdict)
    assert (result.monitor.predict(TABLE)["estimate"] == TABLE["y"].cast(str)).mean() > 0.7
    for save in (result.save, result.monitor.save, lambda path: grindsense.export_c(result.monitor, path)):
        with pytest.raises(GrindsenseError, match=r"KNeighborsClassifier\(\) cannot be saved"):
            save(tmp_path / "other")
    assert not (tmp_path / "other").exists()
    train([svm.LinearSVC()], output=tmp_path / "run")
    with pytest.raises(GrindsenseError, match="holds an earlier model"):
        train([KNeighborsClassifier()], output=tmp_path / "run")


@pytest.mark.parametrize(
    ("learners", "keys", "says"),
    [
        ([svm.SVR()], {}, "needs a classifier"),
        ([svm.SVC], {}, "such as SVC"),
        (["forest"], {}, "such as SVC"),
        ([], {}, "is empty"),
        ([svm.SVC()], {"method": "paper"}, "Leave one of them out"),
        ([svm.SVC()], {"budget": "64kB"}, "Leave out learners= or budget="),
        ([KNeighborsClassifier(100)], {}, "cannot learn from a fold of"),
    ],
)
def test_an_unfit_learner_is_refused(learners, keys, says):
    with pytest.raises(GrindsenseError, match=says):
        train(learners, **keys)
