"""Described windows, passes or table rows: what a front end gives and an estimator takes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints

NOTHING, AGE, LIFE = range(3)
"""What is known about the tool at a row: nothing, its age, or also its passes since it was fresh."""


@lru_cache(maxsize=256)
def _places(names: tuple[str, ...], wanted: tuple[str, ...]) -> Ints:
    """A stream asks for the same columns at every window."""
    position = {name: column for column, name in enumerate(names)}
    return np.array([position[name] for name in wanted], int)


@dataclass(frozen=True, eq=False)
class FeatureRows:
    """`fresh` marks the first row of a gap-free run or of a tool's life. `windows` holds raw samples, if asked for."""

    names: tuple[str, ...]
    x: Floats
    start_s: Floats
    end_s: Floats
    bad: Bools
    fresh: Bools
    known: Ints
    windows: Floats | None = None

    @classmethod
    def of(cls, names: Sequence[str], x: Floats, start_s: Floats, end_s: Floats) -> Self:
        no = np.zeros(len(x), bool)
        return cls(tuple(names), x, start_s, end_s, no, no, np.full(len(x), LIFE))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        stacked = {name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._arrays}
        return cls(parts[0].names, **stacked)

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: Ints | Bools | slice) -> Self:
        return replace(self, **{name: getattr(self, name)[which] for name in self._arrays})

    def with_columns(self, names: Sequence[str], x: Floats) -> Self:
        return replace(self, names=(*self.names, *names), x=np.hstack([self.x, x])) if names else self

    def columns(self, names: Sequence[str]) -> Floats:
        return self.x.take(_places(self.names, tuple(names)), axis=1)

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    @property
    def _arrays(self) -> list[str]:
        return [field.name for field in fields(self)[1:] if getattr(self, field.name) is not None]
