"""Every choice of a training run. The keys of a study file are these fields, and so are the flags of `train`."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from grindsense.core.errors import GrindsenseError, suggestion
from grindsense.core.frozen import Frozen
from grindsense.core.recording import Reading

F = TypeVar("F", bound=Frozen)


def _split_names(value: Any) -> Any:
    """`a, b(c, d)` is two names: commas inside brackets do not split."""
    if not isinstance(value, str):
        return value
    names = [""]
    for part in re.split(r"(,)", value):
        is_inside = len(re.findall(r"[(\[]", names[-1])) > len(re.findall(r"[)\]]", names[-1]))
        if part == "," and not is_inside:
            names.append("")
        else:
            names[-1] += part
    return [name.strip() for name in names if name.strip()]


def names_from(given: str | Sequence[str]) -> tuple[str, ...]:
    """A list of names may be one string with commas."""
    return tuple(_split_names(given))


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _bytes(value: object) -> object:
    if not isinstance(value, str):
        return value
    size = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([km]?)i?b?\s*", value.lower())
    if size is None:
        raise ValueError("write a size such as 64kB")
    return round(float(size[1]) * 1024 ** " km".index(size[2] or " "))


Names = Annotated[tuple[str, ...], BeforeValidator(_split_names)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Seconds = Annotated[Positive, Field(le=1e9)]

DEFAULT_RISK = 0.1
LIFE_USED = "life_used"
"""The target of a wear study that names none. It is 1 at the last pass of a life."""


class Study(Frozen):
    """Every choice of a training run. `StudyFlags` in cli/train.py describes the keys."""

    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    task: Annotated[str, BeforeValidator(_lower)]
    index: str | None = None
    target: Annotated[Names, Field(min_length=1)]
    group: str | None = None
    method: Annotated[Literal["auto", "paper"], BeforeValidator(_lower)] = "auto"
    inputs: Names = ()
    derive: Names = ()
    window: Seconds | None = None
    hop: Seconds | None = None
    settings: Names = ()
    align_files: bool = False

    align: bool = True
    per: str | None = None

    order: str | None = None
    limit: Annotated[float, Field(allow_inf_nan=False)] | None = None
    risk: Annotated[float, Field(ge=0.001, le=0.5)] | None = None
    split: bool = False
    position: str | None = None
    min_speed: Positive | None = None
    phase_by: Names = ()
    phase_slope: Positive | None = None

    classes: Names = ()
    smooth: Annotated[int, Field(ge=1, le=64)] | None = None
    delay: Annotated[float, Field(ge=0, le=1e9)] | None = None
    unlabelled: Annotated[str, Field(pattern=r"\S")] | None = None
    epochs: Annotated[int, Field(ge=1, le=10_000)] | None = None

    pretrain: str | None = None
    budget: Annotated[int, BeforeValidator(_bytes), Field(gt=0)] | None = None
    ram: Annotated[int, BeforeValidator(_bytes), Field(gt=0)] | None = None
    processor: str | None = None
    compare: Names = ()
    curves: bool = False
    repeats: Annotated[int, Field(ge=1, le=100)] | None = None
    folds: Annotated[int, Field(ge=2, le=1000)] | None = None
    validated: bool = Field(default=True, alias="validate")
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    simulated: bool = False

    rate: float | None = None
    time: str | None = None
    time_unit: str | None = None
    columns: Names | None = None
    sheet: str | None = None
    tags: Names | None = None
    reading_of: dict[str, Reading] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _with_default_target(cls, values: Any) -> Any:
        if isinstance(values, dict) and _lower(values.get("task")) == "wear" and not values.get("target"):
            return values | {"target": LIFE_USED, "limit": values.get("limit") or 1.0}
        return values

    @property
    def reading(self) -> Reading:
        """How to read the index's `file` column. `reading_of` has that for its other file columns."""
        return reading_from({name: getattr(self, name) for name in Reading.model_fields})

    @property
    def is_compact(self) -> bool:
        """Whether the model is made to fit the budget. A paper's method stays as it is, and is only measured."""
        return self.budget is not None and self.method == "auto"


class ReadingKeys(TypedDict, total=False):
    """The keywords that say what a source does not. `grindsense.read` describes them."""

    rate: float | None
    time: str | None
    time_unit: str | None
    columns: str | Sequence[str] | None
    sheet: str | None
    tags: str | Sequence[str] | None


def reading_from(flags: Mapping[str, Any], defaults: Reading | None = None) -> Reading:
    given = {key: value for key, value in flags.items() if value is not None}
    for key in given.keys() & {"columns", "tags"}:
        given[key] = _split_names(given[key])
    if "time_unit" in given:
        given["time_unit"] = str(given["time_unit"]).lower().replace("µ", "u")
    return checked(Reading, (defaults.model_dump() if defaults else {}) | given)


def checked(kind: type[F], values: Mapping[str, Any], owner: str = "") -> F:
    """Validate what a user typed, and put the first fault in plain words."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = error.errors()
        fault = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])
        key = ".".join(str(part) for part in fault["loc"] if isinstance(part, str))
        if fault["type"] == "extra_forbidden":
            known = [field.alias or name for name, field in kind.model_fields.items()]
            problem = f'"{key}" is not a setting.{suggestion(str(fault["loc"][-1]), known)}'
        elif fault["type"] == "missing":
            remedy = (
                'Add a line such as task = "force"' if key == "task" else f"Give it in the study file, or as --{key}"
            )
            problem = f'"{key}" is missing. {remedy}.'
        else:
            reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            problem = f"{key} cannot be {fault['input']!r}: {reason}."
        raise GrindsenseError(f"{owner}: {problem}" if owner else problem) from None
