"""The parts of a pipeline that a task and a method settle."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Learner:
    """An `algorithm` of `study.learners`, as `module:function`, on a `view` of `study.views`.

    If it `borrows`, it sees pre-training data, and if it `remembers`, the rows that a model kept for `adapt`. Its
    weight in a blend is multiplied by `trust`. While it is only being tried, `draft` overrides its options. If
    `only_small`, it earns its time only under a flash budget.
    """

    algorithm: str
    view: str = "plain"
    options: dict[str, Any] = field(default_factory=dict)
    label: str = ""
    borrows: bool = False
    remembers: bool = False
    trust: float = 1.0
    draft: dict[str, Any] = field(default_factory=dict)
    only_small: bool = False

    @property
    def name(self) -> str:
        function = self.algorithm.rpartition(":")[2]
        name = self.label or function.replace("_", " ") + ("" if self.view == "plain" else f" on {self.view}")
        return name + (", pre-trained" if self.borrows else "")


@dataclass(frozen=True)
class Preset:
    """`search` is how a model is chosen; "portfolio" blends the `learners`, and "single" takes the first that applies.

    `bank` names the statistics. Up to `copies` cuts at different offsets bring a small study to `enough_rows`, each
    with its three-axis sensors turned by about `turn_deg`. Class scores are averaged over `smooth` windows.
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
    enough_rows: int = 0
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
