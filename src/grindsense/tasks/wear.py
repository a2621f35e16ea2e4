"""Wear: a number for each pass, which grows along a tool's life."""

from grindsense.learners.sensorless import WearCurve
from grindsense.learners.smooth import Ridge
from grindsense.learners.trees import Boosting, CurveAndTrees, ExtraTrees
from grindsense.tasks.preset import Preset
from grindsense.tasks.task import Task

_AUTO = Preset(
    bank="wear",
    learners=(
        WearCurve(),
        ExtraTrees(trees=50, leaf=2),
        Ridge(),
        ExtraTrees(view="age", trees=50, leaf=2),
        ExtraTrees(view="recent passes", trees=50, leaf=2),
        Boosting(view="recent passes", rounds=200, rate=0.07, depth=3, random_splits=True),
        Ridge(view="recent passes"),
        Ridge(view="fresh tool"),
        CurveAndTrees(view="fresh tool", trees=50, leaf=2),
    ),
    # A microcontroller cannot hold a whole pass, so it cannot find its phases.
    budget_bank="cheap",
)

_PAPER = Preset(
    bank="wear",
    low_pass_hz=2000,
    search="leaderboard",
    not_in_c="needs a pass's phases",
    random_folds_if_large=5,
    compares_files=True,
    searches_each_set=True,
    repeats=1,
)

TASK = Task(
    name="wear",
    title="Wear model",
    labels="number",
    loss="squared",
    presets={"auto": _AUTO, "paper": _PAPER},
    keys=("limit", "risk", "split", "position", "min_speed", "phase_by", "phase_slope"),
    front_end="passes",
    course="wear",
)
