"""Everything that a model file holds."""

from dataclasses import replace
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.frozen import Array, Frozen
from grindsense.core.names import find_column
from grindsense.core.recording import Reading
from grindsense.features.history import split_view
from grindsense.frontends.passes import Passes
from grindsense.frontends.rows import NOTHING, RECENT, FeatureRows
from grindsense.frontends.table import FeatureTable
from grindsense.frontends.windows import Windows
from grindsense.model.context import AGE_COLUMN, MEASURED, STEP_COLUMN, Context
from grindsense.model.familiar import Bounds, Novelty
from grindsense.model.head import Head, InMemory, Member
from grindsense.model.profile_errors import ProfileErrors
from grindsense.model.promise import Promise
from grindsense.model.reliance import reliance_on
from grindsense.parallel.compiling import expect
from grindsense.recipe.study import Study
from grindsense.runtime.correction import follow_offset
from grindsense.runtime.countdown import steady

FrontEnd = Windows | Passes | FeatureTable

Course = Literal["varies", "wear", "stages", "sequence"]
"""How a target runs over time, which is all that prediction knows of a task.

It varies freely, or is a number that follows a tool's wear, or has classes that are stages of wear, or has classes that
follow each other in a sequence.
"""


class ReplaySample(Frozen):
    """A bounded sample of the training rows, for `adapt`. `x` is relative to `centre`, so that float32 holds it."""

    columns: tuple[str, ...]
    centre: Array
    x: Array
    y: Array
    known: Array
    per: Array
    windows: Array | None = None

    @property
    def rows(self) -> FeatureRows:
        no_time = np.zeros(len(self.y))
        rows = FeatureRows.of(self.columns, self.x + self.centre, no_time, no_time)
        return replace(rows, known=self.known, windows=self.windows)


class Excerpt(Frozen):
    """A little of the training data, for the exported self-test, with the settings that it was recorded at.

    Each piece is [samples, sensors]: one stretch of a recording, each file of a few passes, or a few table rows.
    """

    pieces: tuple[Array, ...]
    settings: Array


class Files(Frozen):
    """How the training files were read, by index column.

    A remembered rate serves files that have no clock. It overrides a file's own only if it did so in training.
    """

    readings: dict[str, Reading] = Field(default_factory=dict)
    rate_overrides: bool = False


class Model(Frozen):
    study: Study
    course: Course = "varies"
    files: Files
    front: Annotated[FrontEnd, Field(discriminator="kind")]
    context: Context
    heads: tuple[Head, ...] = Field(min_length=1)
    router: Head | None = None
    """Recognises which of the heads is to answer."""
    idle: Member | None = None
    """Scores over 0.5 where the tool does no work."""
    familiar: Bounds
    novelty: tuple[Novelty, ...] = ()
    start: Bounds | None = None
    """What the first windows of the training recordings were like, if the model reads a recording's past."""
    reliance: Array | None = None
    """See `leans_on`."""
    promises: dict[str, Promise] = Field(default_factory=dict)
    """By target, where training had a score."""
    memory: ReplaySample | None = None
    excerpt: Excerpt | None = None
    profile_errors: dict[str, ProfileErrors] = Field(default_factory=dict)
    """By target, for a force model that was validated."""

    def model_post_init(self, context: object) -> None:
        if self.estimates_wear:
            expect(follow_offset, steady)

    @property
    def all_heads(self) -> list[Head]:
        """The router, if there is one, and then the heads."""
        return [self.router, *self.heads] if self.router else list(self.heads)

    @property
    def members(self) -> list[Member]:
        # A saved history's arrays follow this order.
        heads = (*self.heads, self.router) if self.router else self.heads
        return [member for head in heads for member in head.parts] + ([self.idle] if self.idle else [])

    @cached_property
    def columns(self) -> list[str]:
        """Every column that is read: features, their views, settings and the tool's age."""
        readers: list[Member | Bounds | Novelty] = [*self.members, self.familiar, *self.novelty]
        readers += [self.start] if self.start else []
        read = [name for reader in readers for name in reader.columns]
        return list(dict.fromkeys(read + ([AGE_COLUMN, STEP_COLUMN] if self.context.clock else [])))

    @cached_property
    def features(self) -> list[str]:
        """The features that the front end has to compute, and no others."""
        given = set(self.context.columns)
        return [name for name in dict.fromkeys(split_view(name)[0] for name in self.columns) if name not in given]

    @property
    def classifies(self) -> bool:
        return bool(self.heads[0].classes)

    @cached_property
    def least_known(self) -> int:
        """What has to be known around a row for it to be `ok`."""
        return max(RECENT if self.front.time_scale else NOTHING, *(head.blends[-1].needs for head in self.heads))

    @property
    def why_unsavable(self) -> str | None:
        """Why no file can hold the model, if none can."""
        if name := next((member.name for member in self.members if isinstance(member.model, InMemory)), None):
            return (
                f"{name} cannot be saved, because a model file holds only arrays and never a pickle. It predicts in "
                "memory. To save the model, use a linear model, a forest, boosted trees or an SVM."
            )
        return None

    @property
    def reads_windows(self) -> bool:
        return any(member.channels for member in self.members)

    @cached_property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(head.target for head in self.heads))

    @property
    def estimates_wear(self) -> bool:
        return self.course == "wear"

    @cached_property
    def measurement_headings(self) -> dict[str, str]:
        """By target, the column whose measurements correct a tool. One that has another role keeps that."""
        taken = [*self.study.target, *self.subjects, *filter(None, [self.context.group, self.context.order])]
        headings = {}
        for head in self.heads if self.estimates_wear else ():
            name = MEASURED if len(self.targets) == 1 else f"{MEASURED}_{head.target}"
            if find_column(name, taken) is None:
                headings[head.target] = f"{name} [{head.unit}]" if head.unit else name
        return headings

    @property
    def estimates_load(self) -> bool:
        """Whether it follows a number through a recording, as a force model does."""
        return bool(self.front.hop_s) and not self.classifies

    @property
    def has_timeline(self) -> bool:
        """Whether its classes follow each other within a recording."""
        return self.course == "sequence"

    @property
    def worn_classes(self) -> list[str]:
        """The last class, where the classes are states of wear in their order."""
        return [self.heads[0].classes[-1]] if self.course == "stages" and self.study.classes else []

    @cached_property
    def leans_on(self) -> Floats:
        """For each feature of a table, its `reliance_on`. A model of format 1 has it from its replay sample."""
        if self.reliance is None and self.memory is not None:
            return reliance_on(self.features, self.all_heads, self.memory.rows)
        return np.zeros(len(self.features), np.float32) if self.reliance is None else self.reliance

    @cached_property
    def subjects(self) -> list[str]:
        """What a reason can name: the channels, then the settings."""
        return [*self.front.channels, *(setting.name for setting in self.context.settings)]

    def subjects_of(self, columns: tuple[str, ...]) -> Ints:
        return np.array([self._subject_of[split_view(name)[0]] for name in columns], int)

    @cached_property
    def _subject_of(self) -> dict[str, int]:
        place = {name: at for at, name in enumerate(self.subjects)}
        settings = {column: place[setting.name] for setting in self.context.settings for column in setting.columns}
        return {name: place[self.front.channel_of(name)] for name in self.features} | settings

    def is_idle(self, rows: FeatureRows) -> Bools:
        return np.zeros(len(rows), bool) if self.idle is None else self.idle.predict(rows)[:, 0] > 0.5
