"""A run's figures, typed. `as_json` makes metrics.json of them, so a field's name here is a key that users read."""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np

from grindsense.algorithms.nets import Curves
from grindsense.align.sync import Alignment
from grindsense.core.frozen import Frozen
from grindsense.training.data.notes import Note

# How a field goes into JSON, where it is not simply under its name.
_IF_SET, _INLINE, _HIDDEN = {"json": "if set"}, {"json": "inline"}, {"json": "hidden"}


@dataclass(frozen=True, kw_only=True)
class Errors:
    """`error` is in the task's measure: the MAE, the RMSE or the share of wrong labels."""

    error: float


@dataclass(frozen=True, kw_only=True)
class NumberErrors(Errors):
    """rMAE is the MAE over the mean truth. It has no meaning, and is None, where that mean is near zero."""

    examples: int
    mae: float
    rmse: float
    rmae: float | None
    r: float | None
    r2: float | None


@dataclass(frozen=True, kw_only=True)
class Part:
    """The score of one group or one file."""

    group: str | None = field(default=None, metadata=_IF_SET)
    file: str | None = field(default=None, metadata=_IF_SET)

    @property
    def name(self) -> str:
        return self.group or self.file or ""


@dataclass(frozen=True, kw_only=True)
class NumberPart(NumberErrors, Part):
    error: float = field(metadata=_HIDDEN)
    coverage: float
    interval_width: float


@dataclass(frozen=True, kw_only=True)
class NumberScore(NumberErrors):
    coverage: float
    interval_width: float
    baseline: NumberErrors
    per_group: list[NumberPart]
    per_file: list[NumberPart]


@dataclass(frozen=True, kw_only=True)
class ClassPart(Part):
    examples: int
    error: float


@dataclass(frozen=True, kw_only=True)
class Vote(ClassPart):
    """The commonest `estimate` for a file's windows of one true class, and its `share` of them."""

    truth: str
    estimate: str
    share: float


@dataclass(frozen=True, kw_only=True)
class OneClass:
    name: str = field(metadata={"key": "class"})
    examples: int
    precision: float | None
    recall: float | None


@dataclass(frozen=True, kw_only=True)
class ClassScore(Errors):
    """`confusion` has a row for each true class. `calibration_error` is the mean gap of confidence from accuracy."""

    examples: int
    accuracy: float
    balanced_accuracy: float
    log_loss: float
    calibration_error: float
    beyond_neighbour: float
    classes: list[str]
    confusion: list[list[int]]
    per_class: list[OneClass]
    baseline: Errors
    per_group: list[ClassPart]
    per_file: list[Vote]


@dataclass(frozen=True)
class WrongTime:
    file: str
    seconds: float
    wrong_share: float


@dataclass(frozen=True)
class StretchMiss:
    """A true stretch, the wrong `estimate` that it mostly got, and all its wrong time."""

    file: str
    start_s: float
    end_s: float
    truth: str
    estimate: str
    wrong_s: float


@dataclass(frozen=True, kw_only=True)
class TimelineScore:
    """A true stretch is `missed`, and an estimated one `invented`, if the two timelines never agree within it.

    An offset is from a true change to the nearest estimated one, for the `changes` between stretches that were found.
    """

    wrong_share: float
    scored_s: float
    unestimated_s: float
    true_stretches: int
    missed: int
    estimated_stretches: int
    invented: int
    changes: int
    median_offset_s: float | None
    p90_offset_s: float | None
    median_lateness_s: float | None
    per_file: list[WrongTime]
    worst: list[StretchMiss]


@dataclass(frozen=True, kw_only=True)
class ChosenScale:
    """What a timeline's model came to, in seconds."""

    median_stretch_s: float
    window_s: float
    hop_s: float
    back_s: float
    ahead_s: float
    delay_s: float


@dataclass(frozen=True)
class Unscored:
    """How many examples would be in the score but for being bad data, and the groups that have no others."""

    examples: int
    groups: list[str]


@dataclass(frozen=True)
class Timing:
    """Whether a piece of advice came `late`, or in how many lives, and otherwise the share of life that it `wasted`."""

    late: int
    wasted: float | None


@dataclass(frozen=True)
class Life:
    """It was due after so many `passes`. Each advice first came after the pass that its `_at` gives, or never."""

    group: str
    passes: int
    warning: Timing
    dress_now: Timing
    warning_at: int | None
    dress_now_at: int | None


@dataclass(frozen=True, kw_only=True)
class LifeScore:
    """Of the `lives` that reached the limit. The `warning` is the first advice that is not "fine".

    `clock_mae_passes` is the error of the other lives' median length, less the age.
    """

    limit: float
    lives: int
    unfinished_lives: int
    unfinished_told_to_dress: int
    warning: Timing
    dress_now: Timing
    mae_passes: float | None
    clock_mae_passes: float | None
    coverage: float | None
    per_life: list[Life]


@dataclass(frozen=True)
class WithoutAge:
    """For a target that is only the tool's age: the RMSE in passes of the sensors alone, and of a constant guess."""

    error_passes: float
    baseline_passes: float


@dataclass(frozen=True, kw_only=True)
class SensorSet:
    """Each list has a figure for each seed. `leaders` are the models that did best in a search, with their errors."""

    name: str
    sensors: tuple[str, ...]
    leaders: dict[str, float]
    error: list[float]
    loss: list[float] | None = field(metadata=_IF_SET)
    train_s: list[float]
    test_s: list[float]
    within_noise: bool = False


@dataclass(frozen=True)
class Comparison:
    sets: list[SensorSet]
    best: str
    smallest: str


@dataclass(frozen=True)
class ByWindow:
    """A length of window has `errors`, or else a `problem`."""

    window_s: float
    hop_s: float
    errors: Errors | None = field(default=None, metadata=_INLINE)
    problem: str | None = field(default=None, metadata=_IF_SET)


@dataclass(frozen=True)
class ByAmount:
    start: str
    share: float
    error: float


@dataclass(frozen=True)
class ByGroup:
    start: str
    included: bool
    group: str
    error: float


@dataclass(frozen=True)
class BySize:
    model: str
    bytes: int
    error: float


@dataclass(frozen=True)
class DataCurves:
    """What `--curves` finds. A `start` is "from scratch" or "pre-trained"."""

    amount: list[ByAmount]
    groups: list[ByGroup]
    size: list[BySize]


@dataclass(frozen=True)
class Adaptation:
    """The errors on the new recordings, and on the training rows that the model remembers.

    Too few examples to hold any out are not `tested`. A model that `forgot` is clearly worse on the remembered rows.
    """

    before: float
    after: float
    changed: bool
    tested: bool = True
    remembered_before: float | None = field(default=None, metadata=_IF_SET)
    remembered_after: float | None = field(default=None, metadata=_IF_SET)
    forgot: bool = False


@dataclass(frozen=True)
class Chosen:
    """One head's share for each member, and the error of each learner that was tried."""

    when: str | None
    blend: dict[str, float]
    leaderboard: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class TargetMetrics:
    unit: str
    models: list[Chosen]
    score: NumberScore | ClassScore | None = field(default=None, metadata=_INLINE)
    timeline: TimelineScore | None = field(default=None, metadata=_IF_SET)
    unscored: Unscored | None = field(default=None, metadata=_IF_SET)
    random_split: Errors | None = field(default=None, metadata=_IF_SET)
    importance: dict[str, float] | None = field(default=None, metadata=_IF_SET)
    life: LifeScore | None = field(default=None, metadata=_IF_SET)
    without_age: WithoutAge | None = field(default=None, metadata=_IF_SET)
    learning_curves: list[Curves] | None = field(default=None, metadata=_IF_SET)
    comparison: Comparison | None = field(default=None, metadata=_IF_SET)
    windows: list[ByWindow] | None = field(default=None, metadata=_IF_SET)
    curves: DataCurves | None = field(default=None, metadata=_IF_SET)
    adaptation: Adaptation | None = field(default=None, metadata=_IF_SET)


@dataclass(frozen=True)
class Input:
    name: str
    unit: str
    rate_hz: float | None


@dataclass(frozen=True)
class BudgetCost:
    """The errors are by target, and empty without validation."""

    limit_bytes: int
    flash_bytes: int
    ram_bytes: int
    error: dict[str, float]
    unconstrained_error: dict[str, float]
    processor: str = "Cortex-M4F"
    ram_limit_bytes: int | None = None


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """`error_is` names the measure that each `error` is in. `group` is the column whose values were held out."""

    task: str
    method: str
    error_is: str
    simulated: bool
    validated: bool = False
    group: str
    groups: int
    per: str | None
    has_clock: bool
    examples: int
    inputs: list[Input]
    features_used: int
    targets: dict[str, TargetMetrics]
    alignments: dict[str, Alignment]
    notes: list[Note]
    folds: int | None = field(default=None, metadata=_IF_SET)
    time_scale: ChosenScale | None = field(default=None, metadata=_IF_SET)
    recognition: Errors | None = field(default=None, metadata=_IF_SET)
    budget: BudgetCost | None = field(default=None, metadata=_IF_SET)


def as_json(value: Any) -> Any:
    """As dicts and lists. JSON has no NaN or infinity, so these become None."""
    if is_dataclass(value):
        document: dict[str, Any] = {}
        for part in fields(value):
            item, how = as_json(getattr(value, part.name)), part.metadata
            if how == _INLINE:
                document.update(item or {})
            elif how != _HIDDEN and (item is not None or how != _IF_SET):
                document[how.get("key", part.name)] = item
        return document
    if isinstance(value, dict | Frozen):
        return {key: as_json(item) for key, item in dict(value).items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value
