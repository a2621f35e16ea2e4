"""A job of estimating, and the interface by which each kind of front end does it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple, TypeAlias, TypeVar

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.shelf import Kept
from grindsense.frontends.causes import Cause
from grindsense.frontends.rows import FeatureRows
from grindsense.model.life import along_lives
from grindsense.model.measurements import with_measurements
from grindsense.model.model import Model
from grindsense.model.predictor import Predictor
from grindsense.monitor.carried import Carried
from grindsense.monitor.entries import Entry
from grindsense.monitor.stream import Stream

T = TypeVar("T")


class Piece(NamedTuple):
    """What one stretch of one recording comes to, apart from all others. It has `seconds` of samples.

    A long stretch comes in several pieces, one after the other.
    """

    stretch: int
    """Its number within the entry. A file with several recordings repeats the numbers."""
    frame: Kept
    seconds: float = 0.0


Outcome: TypeAlias = list[Piece] | GrindsenseError


@dataclass(frozen=True)
class Job:
    """Estimating with `model` for the rows of `index`.

    `starts_fresh` tells whether a tool's first row counts as its first pass where nothing says otherwise.
    """

    model: Model
    index: Index
    limit: float | None = None
    split: bool = False
    probabilities: bool = False
    starts_fresh: bool = True
    carried: Carried = field(default_factory=Carried)

    @cached_property
    def settings(self) -> Floats:
        """By row of the index."""
        return self.model.context.setting_values(self.index)

    def predictor(self) -> Predictor:
        return Predictor(self.model, limit=self.limit, probabilities=self.probabilities)

    def estimates_along_lives(self, rows: FeatureRows, origin: Ints) -> pl.DataFrame:
        """Estimate along each tool's life, and give the rows back in their own order. `origin` is their index row."""
        rows = with_measurements(self.model, rows, self.index, origin)
        rows, sequence = along_lives(self.model.context, rows, self.index, origin, starts_fresh=self.starts_fresh)
        targets = len(self.model.targets)
        estimates = self.predictor().push(rows)[(np.argsort(sequence)[:, None] * targets + np.arange(targets)).ravel()]
        return self.carried.onto(estimates, np.repeat(origin, targets))


class Runner(ABC):
    """Runs one kind of front end on a stream. Its subclass `RecordingRunner` also runs it on recordings."""

    @staticmethod
    @abstractmethod
    def stream(
        model: Model, values: Mapping[str, object], *, rate_hz: float | None, limit: float | None, detect: bool | None
    ) -> Stream: ...

    def __init__(self, job: Job) -> None:
        self.job = job


class RecordingRunner(Runner):
    gives_estimates: ClassVar[bool]
    """Whether a piece holds its final estimates, or only what `joined` needs for them."""

    @abstractmethod
    def outcomes(self, entries: Sequence[Entry]) -> list[Outcome]:
        """Each entry's pieces, or why it cannot be used. Different calls may run on different machines."""

    @abstractmethod
    def unusable(self, name: str, row: int) -> pl.DataFrame:
        """The frame that stands for an index row whose file cannot be used."""

    def joined(self, frames: Sequence[pl.DataFrame], rows: Sequence[int]) -> pl.DataFrame:
        """The estimates from all pieces' frames, each with its row in the index."""
        return self.job.carried.onto(pl.concat(frames), np.repeat(rows, [len(frame) for frame in frames]))

    def _unusable_row(self) -> FeatureRows:
        features, no_time = self.job.model.features, np.full(1, np.nan)
        return FeatureRows.of(features, np.zeros((1, len(features))), no_time, no_time).refusing(True, Cause.UNREADABLE)


def attempt(entry: Entry, work: Callable[[], T]) -> T | GrindsenseError:
    try:
        return work()
    except GrindsenseError as fault:
        # A new error, since this one's traceback would keep the samples alive.
        return GrindsenseError(str(fault))
    except MemoryError:
        return GrindsenseError(f"{entry.name} does not fit in memory. Split it into shorter recordings.")
