"""The parts of a pipeline that a task and a method settle."""

from dataclasses import dataclass
from typing import Literal

from grindsense.learners.learner import Learner


@dataclass(frozen=True, kw_only=True)
class Preset:
    timeline: "Preset | None" = None
    """What takes this preset's place where the class changes within recordings."""
    follows_changes: bool = False
    """Whether it is such a preset. It chooses its window from the labels."""

    # Cleaning and describing.
    window_s: float = 0.1
    hop_share: float = 1.0
    bank: str = "auto"
    """The statistics that describe a window or a pass."""
    across_axes: bool = False
    """Whether to add the magnitude of each three-axis sensor, and correlations between channels."""
    shaft_speed: bool = False
    clip_outliers: bool = False
    rolling_mean_s: float = 0.0
    low_pass_hz: float | None = None

    # Augmenting a small study: up to `copies` cuts at different offsets bring it to `enough_rows`.
    copies: int = 1
    enough_rows: int = 0
    turn_deg: float = 0.0
    """About how far each copy's three-axis sensors are turned."""

    # Fitting.
    search: Literal["portfolio", "single", "gp", "leaderboard"] = "portfolio"
    """How a model is chosen. "portfolio" blends the `learners`, and "single" takes the first that applies."""
    learners: tuple[Learner, ...] = ()
    most_rows: int | None = None
    """Where neighbouring rows are much alike, a learner takes only so many, evenly spaced."""
    draft_rows: int | None = None
    """While learners are only being compared, they take so many rows, or a quarter of all if that is more."""
    trains_on_idle: bool = False
    smooth: int = 1
    """The windows over which class scores are averaged."""
    needs_torch: bool = False

    # Under a flash budget.
    budget_learners: tuple[Learner, ...] = ()
    """In place of `learners`, if they differ."""
    budget_bank: str | None = None
    not_in_c: str = ""
    """Why no budget can be met, if none can: it ends "the model ..."."""

    # Scoring.
    folds: int = 5
    random_folds: int = 5
    """The fifths of a random split that are tested."""
    random_folds_if_large: int = 2
    compares_files: bool = False
    """Whether the input files are compared unasked."""
    searches_each_set: bool = False
    """Whether each set of sensors gets a search. Otherwise the learners that each fold chose are fitted again."""
    repeats: int = 3

    @property
    def reads_windows(self) -> bool:
        return any(learner.view == "windows" for learner in self.learners)
