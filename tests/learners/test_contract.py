"""What every learner promises. A new one fails `test_every_learner_is_here` until it has a case."""

import inspect
import pickle
import pkgutil
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVR

import grindsense.learners
from grindsense.algorithms.gp.search import GpChoice
from grindsense.embedded.footprint import spent_bytes
from grindsense.learners.convolutions import RandomKernels
from grindsense.learners.learner import CompactLearner, Learner
from grindsense.learners.networks import BeltCnn, FeatureNet, Network
from grindsense.learners.regressors import RankedGp, RankedRegressor
from grindsense.learners.scikit_learn import ScikitLearner
from grindsense.learners.sensorless import Offset, WearCurve
from grindsense.learners.small_smooth import SmallKernel, SmallRidge
from grindsense.learners.small_trees import CurveAndSmallForest, SmallBoosting, SmallForest
from grindsense.learners.smooth import Ridge, Svm
from grindsense.learners.trees import Boosting, CurveAndTrees, ExtraTrees
from grindsense.model.head import Member

ROOM = {"flash_bytes": 4000, "column_bytes": 20}
FOR_BOTH = [
    ExtraTrees(),
    Boosting(),
    Ridge(),
    SmallForest(**ROOM),
    SmallBoosting(**ROOM),
    SmallRidge(**ROOM),
    SmallKernel(**ROOM),
]
FOR_NUMBERS = [
    Offset(),
    WearCurve(),
    CurveAndTrees(),
    CurveAndSmallForest(**ROOM),
    RankedGp(ranking="lasso", kernel=GpChoice("matern52", False, "constant")),
    RankedRegressor(regressor="LR-all"),
    ScikitLearner(estimator=SVR()),
]
FOR_CLASSES = [
    Svm(),
    RandomKernels(features=200),
    RandomKernels(features=200, beside="plain"),
    BeltCnn(),
    FeatureNet(hidden=64),
    ScikitLearner(estimator=RandomForestClassifier(10)),
]
CASES = [(learner, ()) for learner in FOR_BOTH + FOR_NUMBERS]
CASES += [(learner, ("a", "b", "c")) for learner in FOR_BOTH + FOR_CLASSES]
TRAINING, TEST = np.arange(90), np.arange(90, 120)


@pytest.fixture(scope="module", params=CASES, ids=lambda case: f"{case[0].title}, {len(case[1])} classes")
def fitted(request, make_problem):
    learner, classes = request.param
    problem = replace(make_problem(classes), epochs=2)
    return learner, problem, learner.fit(problem, TRAINING)


def test_every_learner_is_here():
    modules = [
        import_module(f"grindsense.learners.{m.name}") for m in pkgutil.iter_modules(grindsense.learners.__path__)
    ]
    kinds = {kind for module in modules for _, kind in inspect.getmembers(module, inspect.isclass)}
    concrete = {kind for kind in kinds if issubclass(kind, Learner) and not inspect.isabstract(kind)}
    assert concrete == {type(learner) for learner, _ in CASES}


def test_it_learns_what_there_is_to_learn(fitted):
    learner, problem, member = fitted
    scores, y = member.predict(problem.rows[TEST]), problem.y[TEST]
    assert member.name == learner.name
    assert scores.shape == (len(TEST), len(problem.classes) or 1)
    if isinstance(learner, Network):
        assert member.curves.loss[-1] < member.curves.loss[0]
    elif isinstance(learner, Offset):
        assert scores == pytest.approx(problem.y[TRAINING].mean())
    elif problem.classes:
        assert (scores.argmax(axis=1) == y).mean() > 0.6
    else:
        assert np.abs(scores[:, 0] - y).mean() < 0.5 * y.std()


def test_other_rows_do_not_touch_it_and_a_workers_copy_fits_the_same(fitted):
    learner, problem, member = fitted
    y, x, windows = problem.y.copy(), problem.rows.x.copy(), problem.rows.windows.copy()
    y[TEST], x[TEST], windows[TEST] = 0, 1000, 1000
    spoiled = replace(problem, y=y, rows=replace(problem.rows, x=x, windows=windows))
    again = pickle.loads(pickle.dumps(learner)).fit(spoiled, TRAINING)
    np.testing.assert_array_equal(again.predict(problem.rows), member.predict(problem.rows))


def test_its_member_is_saved_as_arrays_and_judges_each_row_alone(fitted):
    _, problem, member = fitted
    tensors = {}
    text = Member.__pydantic_serializer__.to_json(member, context=tensors)
    loaded = Member.model_validate_json(text, context=tensors)
    np.testing.assert_allclose(
        loaded.predict(problem.rows[7:8]), member.predict(problem.rows)[7:8], rtol=1e-3, atol=1e-5
    )


@pytest.mark.parametrize("learner", [one for one in FOR_BOTH + FOR_NUMBERS if isinstance(one, CompactLearner)])
def test_a_compact_learner_keeps_to_its_room(learner, make_problem):
    assert spent_bytes(learner.fit(make_problem(), TRAINING), learner.column_bytes) <= learner.flash_bytes


@pytest.mark.parametrize("learner", [ExtraTrees(trees=40, draft_share=0.25), Ridge(draft_share=0.1)])
def test_a_draft_is_leaner_only_where_the_study_is_large(learner, make_problem):
    small = make_problem()
    large, everything = replace(small, draft_rows=30), np.ones(120, bool)
    assert learner.draft(small) == learner != learner.draft(large)
    counts = [len(learner.training_rows(problem, everything)) for problem in (small.draft(), large, large.draft())]
    assert counts == [120, 120, 30]


def test_only_a_pre_trained_learner_sees_pre_training_rows_and_none_sees_an_unlabelled_one(make_problem):
    problem = make_problem(rows=6)
    problem = replace(problem, group=np.array([0, 0, 0, 1, -1, -1]), y=np.array([1, np.nan, 1, 1, 1, np.nan]))
    assert Ridge().training_rows(problem, problem.group == 0).tolist() == [0, 2]
    assert Ridge(pretrained=True).training_rows(problem, problem.group == 0).tolist() == [0, 2, 4]
