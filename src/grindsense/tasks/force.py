"""Force: a number for each window, learned from a reference that was recorded beside the sensors."""

from dataclasses import replace

import numpy as np

from grindsense.learners.smooth import Ridge
from grindsense.learners.trees import Boosting, ExtraTrees
from grindsense.tasks.preset import Preset
from grindsense.tasks.task import Task

# A study has many windows, and may have a head for each disc and target, so its learners are lean.
_FOREST = ExtraTrees(small_study=8000, shuffles=8, is_rounded=True, draft_share=0.5)
_FORESTS = (
    replace(_FOREST, view="level history", features=0.6, trees=40, leaf=3),
    replace(_FOREST, view="tared", trees=48, leaf=4),
)
_RIDGE = Ridge(view="history", wide_rows=400, draft_share=0.01)
_WITHOUT_PAST = replace(_FOREST, view="window", trees=24, leaf=6, is_fallback=True)
"""It answers while a recording's past is unknown."""

_AUTO = Preset(
    shaft_speed=True,
    copies=4,
    enough_rows=16_000,
    learners=(*_FORESTS, _RIDGE, _WITHOUT_PAST),
    draft_rows=1500,
    trains_on_idle=True,
    # Boosting earns its time only where forests have to be small.
    budget_learners=(*_FORESTS, Boosting(view="history"), _RIDGE, _WITHOUT_PAST),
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
