"""What changes in a preset when the model has to fit a microcontroller."""

from collections import Counter
from dataclasses import replace

from grindsense.learners.learner import Learner
from grindsense.learners.sensorless import WearCurve
from grindsense.learners.small_smooth import SmallKernel, SmallRidge
from grindsense.learners.small_trees import CurveAndSmallForest, SmallBoosting, SmallForest
from grindsense.learners.smooth import Ridge, Svm
from grindsense.learners.trees import Boosting, CurveAndTrees, ExtraTrees
from grindsense.tasks.preset import Preset

COMPACT: dict[type[Learner], type[Learner]] = {
    WearCurve: WearCurve,
    ExtraTrees: SmallForest,
    CurveAndTrees: CurveAndSmallForest,
    Boosting: SmallBoosting,
    Ridge: SmallRidge,
    Svm: SmallKernel,
}
"""What stands in for a learner under a flash budget. One that is not here is passed over."""


def compact(preset: Preset) -> Preset:
    """With learners and features that fit a microcontroller.

    A small budget affords only the first learners, so each kind comes once before any comes again.
    """
    seen: Counter[type[Learner]] = Counter()
    turns = []
    for learner in preset.budget_learners or preset.learners:
        if kind := COMPACT.get(type(learner)):
            kept = {name: getattr(learner, name) for name in ("view", "label", "trust", "is_fallback")}
            turns.append((seen[kind], kind(**kept)))
            seen[kind] += 1
    learners = tuple(learner for _, learner in sorted(turns, key=lambda turn: turn[0]))
    bank = preset.budget_bank or preset.bank
    return replace(preset, learners=learners, bank=bank, shaft_speed=False, draft_rows=None)
