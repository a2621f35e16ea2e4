"""A user's scikit-learn estimator as a learner."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.learners.conversion import converted, mixed
from grindsense.learners.learner import Learner
from grindsense.learners.problem import Problem
from grindsense.learners.smooth import standardised
from grindsense.learners.trees import tree_member
from grindsense.model.head import Fitted, InMemory, Member
from grindsense.runtime.linear import Linear
from grindsense.runtime.trees import Trees
from grindsense.runtime.votes import Votes

_CHECKED_ROWS, _LEAST_AGREEING = 300, 0.9
_LONGEST_NAME = 80


@dataclass(frozen=True, kw_only=True)
class ScikitLearner(Learner):
    """A clone of the `estimator`, fitted on standardised features. It becomes arrays where the runtime has its kind."""

    title = "estimator"

    estimator: Any

    def fit(self, problem: Problem, rows: Ints) -> Member:
        scaling, x = standardised(problem, rows, self.view)
        y = problem.y[rows].astype(int) if problem.classes else problem.y[rows]
        model: Fitted
        if problem.classes and not np.ptp(y):
            model = Linear(weights=np.zeros((x.shape[1], len(problem.classes))), bias=problem.outputs(rows[:1])[0])
        else:
            model = runtime_model(self._fitted(x, y, problem.seed), x, len(problem.classes))
        columns = problem.views[self.view]
        if isinstance(model, Trees) and len(used := model.used()):
            arrays = {name: array[used] for name, array in scaling if isinstance(array, np.ndarray)}
            return tree_member(self.name, columns, model).but(scaling=scaling.but(**arrays))
        return Member(name=self.name, columns=tuple(columns), scaling=scaling, model=model)

    def _fitted(self, x: Floats, y: Floats | Ints, seed: int) -> Any:
        estimator = clone(self.estimator)
        for key, value in estimator.get_params().items():
            if key.endswith("random_state") and value is None:
                estimator.set_params(**{key: seed})
            elif key.endswith("decision_function_shape"):
                estimator.set_params(**{key: "ovr"})
        try:
            estimator.fit(x, y).predict(x[:1])
        except ValueError as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise GrindsenseError(
                f"{self.name} cannot learn from a fold of {len(x):,} examples: {cause}. Change its parameters."
            ) from error
        return estimator


def user_learners(given: Sequence[Any], task: str, *, classifies: bool) -> list[Learner | Literal["auto"]]:
    """The entries of `learners=`, each estimator under a name that no other has."""
    learners: list[Learner | Literal["auto"]] = []
    seen = Counter[str]()
    for estimator in given:
        if isinstance(estimator, str) and estimator.lower() == "auto":
            learners += [] if "auto" in learners else ["auto"]
            continue
        if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
            raise GrindsenseError(
                f'learners takes "auto" and scikit-learn estimators, such as SVC(), not {estimator!r}.'
            )
        name = re.sub(r"\s+", " ", repr(estimator))
        name = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 2]}…)"
        if not (is_classifier if classifies else is_regressor)(estimator):
            raise GrindsenseError(f"{task} needs a {'classifier' if classifies else 'regressor'}, which {name} is not.")
        seen[name] += 1
        learners.append(ScikitLearner(estimator=estimator, label=name if seen[name] == 1 else f"{name} {seen[name]}"))
    return learners


def runtime_model(estimator: Any, x: Floats, classes: int) -> Fitted:
    """The fitted estimator, with an output for each of the `classes`, or one if there are none.

    The arrays are used only if they give the estimator's outputs on these training rows. So a subclass that predicts
    in another way, or a model with a link function, stays in memory.
    """
    sample = x[:: len(x) // _CHECKED_ROWS + 1]
    wanted = _outputs(estimator, sample)
    mixing, offset = _by_class(estimator, wanted, classes) if classes else (np.ones((1, 1)), np.zeros(1))
    model = converted(estimator, x.shape[1])
    if model is not None and (found := model.predict(sample)).shape == wanted.shape:
        constant = np.median(wanted - found, axis=0) if isinstance(model, Trees) else np.zeros(wanted.shape[1])
        # A row that lies on a threshold may fall to the other side by rounding.
        agree = np.abs(found + constant - wanted).max(axis=1) <= 1e-4 * wanted.std() + 1e-7 * np.abs(wanted).max()
        if agree.mean() >= _LEAST_AGREEING:
            if isinstance(model, Votes):
                return model.but(signs=model.signs @ mixing)
            return mixed(model, mixing, offset + constant @ mixing)
    return InMemory(predict=partial(_scores, estimator, mixing, offset))


def _outputs(estimator: Any, x: Floats) -> Floats:
    if not is_classifier(estimator):
        outputs = estimator.predict(x)
    elif hasattr(estimator, "decision_function"):
        outputs = estimator.decision_function(x)
    elif hasattr(estimator, "predict_proba"):
        outputs = estimator.predict_proba(x)
    else:
        outputs = np.equal.outer(estimator.predict(x), estimator.classes_)
    return np.asarray(outputs, float).reshape(len(x), -1)


def _by_class(estimator: Any, outputs: Floats, classes: int) -> tuple[Floats, Floats]:
    """What turns its outputs into a score for every class. A class that it never saw scores below them all."""
    places = np.eye(classes)[estimator.classes_]
    mixing = places if outputs.shape[1] > 1 else places[1:] - places[:1]
    return mixing, np.where(places.any(axis=0), 0, -np.abs(outputs).max() - 1)


def _scores(estimator: Any, mixing: Floats, offset: Floats, x: Floats) -> Floats:
    scores: Floats = _outputs(estimator, x) @ mixing + offset if len(x) else np.empty((0, len(offset)))
    return scores
