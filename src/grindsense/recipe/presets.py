"""What each task and method does. Nothing else in the package knows one paper from another."""

from dataclasses import replace

from grindsense.recipe.budget import for_budget
from grindsense.recipe.preset import Learner, Preset
from grindsense.recipe.study import Study

_CLASS_LEARNERS = (
    Learner("extra_trees", options={"features": 0.1}),
    Learner("svm"),
    Learner("ridge"),
    Learner("random_kernels", "windows"),
)

ROUTER_LEARNERS = _CLASS_LEARNERS[:1]
"""What recognises the disc, or whatever else `per` names."""

_PRESETS = {
    ("force", "auto"): Preset(
        learners=(
            Learner("extra_trees", "history"),
            Learner("extra_trees", "tared"),
            Learner("boosting", "history"),
            Learner("kernel_ridge", "tared levels"),
        ),
        copies=3,
        shaft_speed=True,
        trains_on_idle=True,
    ),
    ("wear", "auto"): Preset(
        learners=(
            Learner("curve", "clock"),
            Learner("extra_trees"),
            Learner("extra_trees", "life"),
            Learner("curve_and_trees", "life"),
        ),
        bank="wear",
    ),
    ("state", "auto"): Preset(learners=_CLASS_LEARNERS, smooth=12, copies=2, across_axes=True),
    ("activity", "auto"): Preset(
        learners=_CLASS_LEARNERS, window_s=10, smooth=3, copies=4, turn_deg=15, across_axes=True
    ),
    ("force", "paper"): Preset("gp", bank="force", folds=32, repeats=1, shaft_speed=True, low_pass_hz=100),
    ("wear", "paper"): Preset("leaderboard", bank="wear", repeats=1, low_pass_hz=2000),
    ("state", "paper"): Preset(
        "single",
        (Learner("belt_cnn", "windows", label="CNN"), Learner("feature_net", label="network")),
        bank="level",
        hop_share=0.9,
        random_folds=1,
        repeats=10,
    ),
    ("activity", "paper"): Preset(
        "single",
        (Learner("feature_net", label="network"),),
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
    if study.budget is not None:
        preset = for_budget(preset, study)
    return replace(
        preset,
        smooth=study.smooth or preset.smooth,
        folds=study.folds or preset.folds,
        repeats=study.repeats or preset.repeats,
    )
