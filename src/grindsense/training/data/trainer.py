"""The training half of a front end."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, Self, TypeVar

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.features.catalogue import channels_of
from grindsense.features.history import History
from grindsense.frontends.rows import FeatureRows
from grindsense.learners.views import common_views, levels_among
from grindsense.model.context import Context
from grindsense.model.model import FrontEnd
from grindsense.training.data.dataset import Dataset
from grindsense.training.data.examples import Examples
from grindsense.training.data.notes import Note

F = TypeVar("F", bound=FrontEnd)

EXCERPT_ROWS, EXCERPT_VALUES = 24, 30_000


@dataclass(frozen=True)
class Trainer(ABC, Generic[F]):
    """It learns a `front` end from a dataset, builds examples with it, and says what its features are like."""

    reads: ClassVar[str] = 'an index with a "file" column'
    rows_follow_on: ClassVar[bool] = True
    """Whether neighbouring rows are neighbours in time, so that class scores are smoothed unasked."""

    front: F

    @classmethod
    @abstractmethod
    def learned(cls, dataset: Dataset) -> tuple[Self, list[Note]]:
        """Choose the inputs and how to cut them, and learn the checks of the data. The notes say what is left out."""

    @abstractmethod
    def examples(self, dataset: Dataset) -> Examples:
        """Every feature of the preset's bank, for every row."""

    @abstractmethod
    def relearned(self, dataset: Dataset, kept: Bools) -> F:
        """With the checks of only these rows of the index. What says which examples there are stays as it is."""

    @abstractmethod
    def gives_same_rows(self, dataset: Dataset, other: F) -> bool:
        """Whether the other's checks, though they differ a little, pass and refuse the same data."""

    @abstractmethod
    def excerpt(self, examples: Examples, usable: Ints, first: int) -> list[Floats]:
        """A little input, [samples, sensors] a piece, for the exported self-test. Row `first` is the first at work."""

    def resolved_keys(self) -> dict[str, object]:
        """What the study's defaults came to."""
        return {"inputs": [sensor.name for sensor in self.front.sensors]}

    def views(self, context: Context, features: Sequence[str]) -> dict[str, list[str]]:
        """The sets of columns that learners may read, by name."""
        return common_views(context, features)

    def viewed(self, rows: FeatureRows, columns: Sequence[str]) -> FeatureRows:
        """The rows with these views of their features too."""
        return rows.with_columns(columns, History(rows.names, columns).push(rows.x, rows.fresh, rows.bad))

    def steadied(self, features: Sequence[str]) -> list[str]:
        """The columns in which to compare these features with training's. One short window's scatter widely."""
        return list(features)

    def levels(self, features: Sequence[str]) -> list[str]:
        """The features that give each input's level and spread."""
        return levels_among(features)

    def sensors_behind(self, features: Sequence[str]) -> dict[str, set[str]]:
        """The sensors that each feature is computed from. A setting or the tool's age has none."""
        behind = {sensor.name: {sensor.name} for sensor in self.front.sensors}
        for derived in (derived for signal in self.front.signals for derived in signal.derived):
            behind[derived.name] = {sensor for name in derived.of for sensor in behind[name]}

        def sources(feature: str) -> set[str]:
            try:
                return {sensor for channel in channels_of(feature, behind) for sensor in behind[channel]}
            except GrindsenseError:
                return set()

        return {feature: sources(feature) for feature in set(features)}

    def input_bytes(self) -> int:
        """The flash that a model pays for an input only if it reads it."""
        return 0

    def optional_parts(self) -> set[str]:
        """The parts of the C runtime that compute further features, if a budget has room for them."""
        return set()

    def is_afforded(self, column: str, parts: set[str]) -> bool:
        """Whether a microcontroller with these optional parts computes the column."""
        return True
