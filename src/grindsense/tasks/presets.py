"""What each task and method does. Nothing else in the package knows one paper from another."""

from dataclasses import replace

from grindsense.recipe.budget import for_budget
from grindsense.recipe.preset import Learner, Preset
from grindsense.recipe.study import Study

_TREES = Learner("trees:extra_trees", options={"features": 0.25})
_CONVOLUTIONS = Learner("convolutions:random_kernels", "windows", draft={"features": 2000})
_CLASS_LEARNERS = (_TREES, Learner("smooth:svm"), Learner("smooth:ridge"), _CONVOLUTIONS)
_BOOSTING = {"rounds": 200, "rate": 0.07, "depth": 3, "random_splits": True}

ROUTER_LEARNERS = (Learner("trees:extra_trees", options={"features": 0.1, "trees": 50}),)
"""What recognises the disc, or whatever else `per` names."""

_PRESETS = {
    ("force", "auto"): Preset(
        learners=(
            Learner("trees:extra_trees", "level history", {"features": 0.6, "trees": 50, "leaf": 2}),
            Learner("trees:extra_trees", "tared", {"leaf": 3, "trees": 50}),
            Learner("trees:boosting", "history", only_small=True),
            Learner("smooth:ridge", "history"),
        ),
        copies=4,
        enough_rows=16_000,
        shaft_speed=True,
        trains_on_idle=True,
    ),
    ("wear", "auto"): Preset(
        learners=(
            Learner("sensorless:curve", "clock", label="wear curve"),
            Learner("trees:extra_trees", options={"leaf": 2, "trees": 50}),
            Learner("smooth:ridge"),
            Learner("trees:extra_trees", "age", {"leaf": 2, "trees": 50}),
            Learner("trees:extra_trees", "recent passes", {"leaf": 2, "trees": 50}),
            Learner("trees:boosting", "recent passes", _BOOSTING),
            Learner("smooth:ridge", "recent passes"),
            Learner("smooth:ridge", "fresh tool"),
            Learner("trees:curve_and_trees", "fresh tool", {"leaf": 2, "trees": 50}),
        ),
        bank="wear",
    ),
    ("state", "auto"): Preset(
        # A few groups often share their sensors' offsets, so holding one out understates the harm of relying on them.
        learners=(
            *_CLASS_LEARNERS,
            Learner("smooth:svm", "offset-free", trust=3),
            Learner("smooth:ridge", "offset-free", trust=3),
        ),
        random_folds=2,
        smooth=12,
        copies=2,
        enough_rows=2000,
        across_axes=True,
    ),
    ("activity", "auto"): Preset(
        learners=_CLASS_LEARNERS,
        random_folds=2,
        window_s=10,
        smooth=3,
        copies=4,
        enough_rows=5000,
        turn_deg=10,
        across_axes=True,
    ),
    ("force", "paper"): Preset("gp", bank="force", folds=32, repeats=1, shaft_speed=True, low_pass_hz=100),
    ("wear", "paper"): Preset("leaderboard", bank="wear", repeats=1, low_pass_hz=2000),
    ("state", "paper"): Preset(
        "single",
        (Learner("networks:belt_cnn", "windows", label="CNN"), Learner("networks:feature_net", label="network")),
        bank="level",
        hop_share=0.9,
        random_folds=1,
        repeats=10,
    ),
    ("activity", "paper"): Preset(
        "single",
        (Learner("networks:feature_net", label="network"),),
        bank="activity",
        window_s=10,
        hop_share=0.5,
        folds=10,
        random_folds=1,
        repeats=5,
        clip_outliers=True,
        rolling_mean_s=0.25,
    ),
}


def preset_of(study: Study) -> Preset:
    preset = _PRESETS[study.task, study.method]
    preset = for_budget(preset, study)
    return replace(
        preset,
        learners=tuple(own for own in preset.learners if not own.only_small),
        smooth=study.smooth or preset.smooth,
        folds=study.folds or preset.folds,
        repeats=study.repeats or preset.repeats,
    )
