"""An evaluation's figures, typed. A field's name here is a key of its metrics.json."""

from dataclasses import dataclass

from grindsense.model.promise import Promise
from grindsense.training.evaluate.metrics import LifeScore


@dataclass(frozen=True, kw_only=True)
class Fared:
    """How the scored rows of one group, one period or all the data fared.

    `error` is in the task's measure. For numbers, `bias` is the mean of estimate less truth, and `coverage` the share
    of truths inside the interval. For classes, `expected_error` is what the confidences implied.
    """

    name: str
    examples: int
    error: float
    bias: float | None = None
    coverage: float | None = None
    expected_error: float | None = None
    unfamiliar: float


@dataclass(frozen=True, kw_only=True)
class TargetEvaluation:
    """`signs` are the reasons why it has `drifted`. `unscored` labelled examples were bad data."""

    unit: str
    drifted: bool
    signs: list[str]
    promised: Promise | None
    overall: Fared
    unscored: int
    per_group: list[Fared]
    per_period: list[Fared]
    life: LifeScore | None


@dataclass(frozen=True, kw_only=True)
class ModelEvaluation:
    name: str
    task: str
    error_is: str
    drifted: bool
    targets: dict[str, TargetEvaluation]


@dataclass(frozen=True, kw_only=True)
class Difference:
    """The error of `model` less that of the first model, with a 95% interval from the groups or periods `over`."""

    model: str
    against: str
    target: str
    difference: float
    low: float | None
    high: float | None
    over: str
    pairs: int


@dataclass(frozen=True, kw_only=True)
class EvaluationMetrics:
    """`drifted` is true if any of the models has. `group` is what the groups are values of."""

    drifted: bool
    group: str
    simulated: bool
    models: list[ModelEvaluation]
    differences: list[Difference]
    cautions: list[str]
    notes: list[str]
