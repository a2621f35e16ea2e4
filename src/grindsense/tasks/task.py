"""What a task has to say about itself."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import GrindsenseError, optional
from grindsense.learners.learner import Learner
from grindsense.learners.problem import Loss
from grindsense.model.model import Course
from grindsense.recipe.study import Study
from grindsense.tasks.compact import compact
from grindsense.tasks.preset import Preset

Measure = Literal["mae", "rmse", "error"]
_MEASURES: dict[Loss, Measure] = {"absolute": "mae", "squared": "rmse", "brier": "error"}


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    name: str
    title: str
    """The heading of its report."""
    labels: Literal["signal", "number", "class"]
    """A signal is a channel that was recorded beside the inputs. The others are columns of the index."""
    loss: Loss
    """What training minimises: "brier" for classes. It also settles the measure that is reported."""
    presets: Mapping[str, Preset]
    """By method."""
    keys: tuple[str, ...] = ()
    """The study keys that it takes, of those that some tasks do not."""
    front_end: Literal["windows", "passes"] = "windows"
    """How its recordings become rows. Every task also takes a feature table."""
    course: Course = "varies"
    baseline: Callable[[Floats], float | np.floating] = np.mean
    """A number's best guess without sensors, from the training labels. A wear curve stands in where there is one."""
    working_spans: Callable[[Iterable[Floats], float], Ints] | None = None
    """From samples, in parts, and their rate to each `[start, stop)` of work, if the rest is not to count."""
    subject: str = "the class"
    """What its classes tell, for messages."""
    caution: str = ""
    """What the report says of every score. `{group}` stands for the column of groups."""

    @property
    def has_lives(self) -> bool:
        """Whether rows are sorted into tools' lives, and have an age."""
        return self.course == "wear"

    @property
    def classifies(self) -> bool:
        return self.labels == "class"

    @property
    def measure(self) -> Measure:
        return _MEASURES[self.loss]

    def preset(
        self, study: Study, learners: Sequence[Learner | Literal["auto"]] = (), *, has_changes: bool = False
    ) -> Preset:
        """The method's preset, with the study's keys in it. `learners` replace its own, which "auto" stands for.

        `has_changes` says that the class changes within recordings.
        """
        if study.method not in self.presets:
            raise GrindsenseError(f"{self.name} has no method {study.method}. Leave out --method.")
        preset = self.presets[study.method]
        if has_changes and preset.timeline:
            preset = preset.timeline
        if study.unlabelled is not None and not preset.follows_changes:
            raise GrindsenseError(
                "--unlabelled names the time between stretches, so it needs an index with start_s and end_s, and "
                "--method auto. Leave it out."
            )
        if study.budget is not None and preset.not_in_c:
            raise GrindsenseError(
                f"the {study.method}'s {self.name} model {preset.not_in_c}, which C lacks. "
                "Leave out --method or --budget."
            )
        if preset.needs_torch:
            optional("torch", extra="deep", purpose=f"--method {study.method} for {self.name}")
        if study.is_compact:
            preset = compact(preset)
        chosen = [one for given in learners for one in (preset.learners if given == "auto" else [given])]
        return replace(
            preset,
            learners=tuple(chosen) or preset.learners,
            smooth=study.smooth or preset.smooth,
            folds=study.folds or preset.folds,
            repeats=study.repeats or preset.repeats,
        )
