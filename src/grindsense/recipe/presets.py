"""What each task and method does. Nothing else in the package knows one paper from another."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from grindsense.recipe.study import Study


@dataclass(frozen=True)
class Learner:
    """An `algorithm` of `study.algorithms` on a `view` of `study.views`. If it `borrows`, it sees pre-training data."""

    algorithm: str
    view: str = "plain"
    options: dict[str, Any] = field(default_factory=dict)
    label: str = ""
    borrows: bool = False

    @property
    def name(self) -> str:
        name = self.label or self.algorithm.replace("_", " ") + ("" if self.view == "plain" else f" on {self.view}")
        return name + (", pre-trained" if self.borrows else "")


@dataclass(frozen=True)
class Preset:
    """`search` is how a model is chosen; "portfolio" blends the `learners`, and "single" takes the first that applies.

    `bank` names the statistics. `copies` bounds how often a small data set is cut again at other offsets, with each
    three-axis sensor turned by about `turn_deg`. `smooth` is the number of windows over which class scores are averaged.
    """

    search: Literal["portfolio", "single", "gp", "leaderboard"] = "portfolio"
    learners: tuple[Learner, ...] = ()
    bank: str = "auto"
    window_s: float = 0.1
    hop_share: float = 1.0
    folds: int = 5
    random_folds: int = 5
    repeats: int = 3
    smooth: int = 1
    copies: int = 1
    turn_deg: float = 0.0
    across_axes: bool = False
    shaft_speed: bool = False
    clip_outliers: bool = False
    rolling_mean_s: float = 0.0
    low_pass_hz: float | None = None
    trains_on_idle: bool = False

    @property
    def reads_windows(self) -> bool:
        return any(learner.view == "windows" for learner in self.learners)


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
    return replace(
        preset,
        smooth=study.smooth or preset.smooth,
        folds=study.folds or preset.folds,
        repeats=study.repeats or preset.repeats,
    )
