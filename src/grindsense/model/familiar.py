"""Whether a row is like the training data: column by column, and as a whole."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.frozen import Array, Frozen
from grindsense.frontends.rows import FeatureRows
from grindsense.runtime.scaling import Scaling
from grindsense.runtime.shapes import squared_distances, squared_norms

_TILE_ROWS = 1024


class Bounds(Frozen):
    """A row is outside when more than `tolerated` of these columns are not between `low` and `high`."""

    columns: tuple[str, ...]
    low: Array
    high: Array
    tolerated: int = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.low.shape == self.high.shape == (len(self.columns),):
            raise ValueError("each column needs its bounds")
        return self

    def rejects(self, rows: FeatureRows) -> Bools:
        x = rows.columns(self.columns)
        outside: Bools = ((x < self.low) | (x > self.high)).sum(axis=1) > self.tolerated
        return outside

    def furthest(self, rows: FeatureRows) -> tuple[Ints, Bools]:
        """For each row, the column that is the most widths outside its bounds, and whether it is above them."""
        x = rows.columns(self.columns)
        with np.errstate(all="ignore"):
            column = np.nan_to_num(np.maximum(self.low - x, x - self.high) / (self.high - self.low)).argmax(axis=1)
        return column, x[np.arange(len(x)), column] > self.high[column]

    def widened(self, other: Self) -> Self:
        return self.but(low=np.fmin(self.low, other.low), high=np.fmax(self.high, other.high))


class Novelty(Frozen):
    """A row is novel when its mean squared distance to the nearest `neighbours` of the `centres` is over `most`.

    The centres are training rows. A row's place among them is z = scaling(x) · mixing, and `by_direction` it is
    z / √(1 + |z|²), which tells classes apart by their pattern however strongly a person shows it.
    """

    columns: tuple[str, ...]
    scaling: Scaling
    mixing: Array | None = None
    by_direction: bool = False
    centres: Array
    neighbours: int = Field(default=3, ge=1, le=3)
    most: float = np.inf

    @model_validator(mode="after")
    def _check(self) -> Self:
        reads, width = (len(self.columns),) * 2 if self.mixing is None else self.mixing.shape
        if self.centres.shape[1:] != (width,) or len(self.centres) < self.neighbours:
            raise ValueError("novelty needs centres with a value for each coordinate")
        if not self.scaling.centre.shape == (reads,) == (len(self.columns),) or width > reads:
            raise ValueError("novelty needs a scale for each column")
        return self

    def places(self, x: Floats) -> Floats:
        z = self.scaling.apply(x)
        if self.mixing is not None:
            z = z @ self.mixing
        return z / np.sqrt(1 + squared_norms(z))[:, None] if self.by_direction else z

    def distances(self, x: Floats) -> Floats:
        sums = np.empty(len(x))
        for start in range(0, len(x), _TILE_ROWS):
            squares = squared_distances(self.places(x[start : start + _TILE_ROWS]), *self._centres)
            squares.partition(self.neighbours - 1, axis=1)
            sums[start : start + _TILE_ROWS] = squares[:, : self.neighbours].sum(axis=1)
        return sums / self.neighbours

    def rejects(self, rows: FeatureRows) -> Bools:
        return self.distances(rows.columns(self.columns)) > self.most

    def departures(self, rows: FeatureRows) -> Floats:
        """[rows, columns]: what each column adds to the squared distance from the nearest centre."""
        z = self.places(rows.columns(self.columns))
        gaps: Floats = z - self.centres[squared_distances(z, *self._centres).argmin(axis=1)]
        if self.mixing is not None and gaps.shape[1] < len(self.columns):
            gaps = gaps @ self.mixing.T
        return gaps * gaps

    @cached_property
    def _centres(self) -> tuple[Floats, Floats]:
        centres = self.centres.astype(np.float64)
        return centres, squared_norms(centres)
