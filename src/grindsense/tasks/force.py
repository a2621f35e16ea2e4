"""Force: a number for each window, learned from a reference that was recorded beside the sensors."""

import numpy as np

from grindsense.learners.smooth import Ridge
from grindsense.learners.trees import Boosting, ExtraTrees
from grindsense.tasks.preset import Preset
from grindsense.tasks.task import Task

_FORESTS = (
    ExtraTrees(view="level history", features=0.6, trees=50, leaf=2),
    ExtraTrees(view="tared", trees=50, leaf=3),
)
_WITHOUT_PAST = ExtraTrees(view="window", features=0.3, trees=30, leaf=5, is_fallback=True)
"""It answers while a recording's past is unknown."""

_AUTO = Preset(
    shaft_speed=True,
    copies=4,
    enough_rows=16_000,
    learners=(*_FORESTS, Ridge(view="history"), _WITHOUT_PAST),
    trains_on_idle=True,
    # Boosting earns its time only where forests have to be small.
    budget_learners=(*_FORESTS, Boosting(view="history"), Ridge(view="history"), _WITHOUT_PAST),
)

_PAPER = Preset(
    bank="force",
    shaft_speed=True,
    low_pass_hz=100,
    search="gp",
    folds=32,
    random_folds_if_large=5,
    searches_each_set=True,
    repeats=1,
)

TASK = Task(
    name="force",
    title="Force model",
    labels="signal",
    loss="absolute",
    presets={"auto": _AUTO, "paper": _PAPER},
    keys=("window", "hop", "per"),
    baseline=np.median,
)
