"""Finding a learner by its name. Its module is imported only then, since some need scikit-learn or torch."""

import threading
from collections.abc import Callable
from pkgutil import resolve_name

from grindsense.core.arrays import Bools, Ints
from grindsense.learners.problem import Problem
from grindsense.model.head import Member
from grindsense.recipe.preset import Learner

Algorithm = Callable[[Problem, Ints, Learner], Member]

# Libraries with circular imports can fail when two threads import them at once.
_importing = threading.Lock()


def fit_member(problem: Problem, learner: Learner, available: Bools) -> Member:
    with _importing:
        algorithm: Algorithm = resolve_name(f"{__package__}.{learner.algorithm}")
    return algorithm(problem, problem.training_rows(learner, available), learner)
