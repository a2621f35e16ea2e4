"""What changes in a preset when the model has to fit a microcontroller."""

from collections import Counter
from dataclasses import replace

from grindsense.recipe.preset import Preset
from grindsense.recipe.study import Study

_COMPACT = {
    "sensorless:curve": "sensorless:curve",
    "trees:extra_trees": "small_trees:small_forest",
    "trees:curve_and_trees": "small_trees:curve_and_small_forest",
    "trees:boosting": "small_trees:small_boosting",
    "smooth:ridge": "small_smooth:small_ridge",
    "smooth:svm": "small_smooth:small_kernel",
}


def is_compact(study: Study) -> bool:
    return study.budget is not None and study.method == "auto"


def for_budget(preset: Preset, study: Study) -> Preset:
    """Each learner gives way to its compact kin, and a pass is described whole. A paper's method stays as it is.

    A small budget affords only the first learners, so each algorithm comes once before any comes again.
    """
    if not is_compact(study):
        return preset
    seen: Counter[str] = Counter()
    turns = []
    for own in preset.learners:
        if algorithm := _COMPACT.get(own.algorithm):
            turns.append((seen[algorithm], replace(own, algorithm=algorithm, options={}, only_small=False)))
            seen[algorithm] += 1
    learners = tuple(learner for _, learner in sorted(turns, key=lambda turn: turn[0]))
    return replace(preset, learners=learners, bank="cheap" if study.task == "wear" else preset.bank, shaft_speed=False)
