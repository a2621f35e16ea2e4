"""Rows of features, one for each window, pass or table row: what a front end gives and a predictor takes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import polars as pl

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.frontends.causes import Cause, Fault

NOTHING, AGE, LIFE = range(3)
"""What is known of a tool's past at a pass: nothing, its age, or also its passes since it was fresh."""

RECENT, SINCE_START = AGE, LIFE
"""The same at a window: the recent windows, or also the sensors' levels at a start like those in training."""

_IN_FRAME = ("start_s", "end_s", "cause", "channel")
_MOST_SEEN = 256
_seen: dict[tuple[int, int], tuple[Ints, tuple[str, ...], tuple[str, ...]]] = {}


@lru_cache(maxsize=256)
def _places(names: tuple[str, ...], wanted: tuple[str, ...]) -> Ints:
    """A stream asks for the same columns at every window."""
    position = {name: column for column, name in enumerate(names)}
    return np.array([position[name] for name in wanted], int)


def _places_again(names: tuple[str, ...], wanted: tuple[str, ...]) -> Ints:
    """Even hashing hundreds of names takes longer than copying a row, so the very same tuples are known by identity."""
    key = id(names), id(wanted)
    if (known := _seen.get(key)) is None:
        if len(_seen) >= _MOST_SEEN:
            _seen.clear()
        # Holding the tuples keeps their identities from being given to others.
        known = _seen[key] = _places(names, wanted), names, wanted
    return known[0]


@dataclass(frozen=True, eq=False)
class FeatureRows:
    names: tuple[str, ...]
    x: Floats
    start_s: Floats
    end_s: Floats
    cause: Ints
    """Why the row is bad data, as a `Cause`, or 0."""
    channel: Ints
    """The number of the channel that is at fault, or -1."""
    fresh: Bools
    """Marks the first row of a recording, or of a tool's life."""
    missed: Ints
    """How many windows a gap took just before this one."""
    known: Ints
    windows: Floats | None = None
    """The raw samples [rows, channels, samples], if they were asked for."""

    @classmethod
    def of(cls, names: Sequence[str], x: Floats, start_s: Floats, end_s: Floats) -> Self:
        zeros = np.zeros(len(x), int)
        return cls(tuple(names), x, start_s, end_s, zeros, zeros - 1, zeros > 0, zeros, zeros + LIFE)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        stacked = {name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._arrays}
        return cls(parts[0].names, **stacked)

    @classmethod
    def from_frame(cls, names: Sequence[str], frame: pl.DataFrame) -> Self:
        arrays = {name: frame[name].to_numpy(writable=True) for name in ("x", *_IN_FRAME)}
        rows = cls.of(names, arrays["x"][:, : len(names)], arrays["start_s"], arrays["end_s"])
        return replace(rows, cause=arrays["cause"], channel=arrays["channel"])

    def to_frame(self, file: str) -> pl.DataFrame:
        """What a front end found, in a form that can be stored."""
        # Polars has no arrays of no width.
        x = self.x if self.names else np.zeros((len(self), 1))
        return pl.DataFrame({"file": [file] * len(self), "x": x, **{name: getattr(self, name) for name in _IN_FRAME}})

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: Ints | Bools | slice) -> Self:
        return replace(self, **{name: getattr(self, name)[which] for name in self._arrays})

    @cached_property
    def bad(self) -> Bools:
        return self.cause > 0

    def refusing(self, which: Bools | bool, cause: Cause, channel: Ints | int = -1) -> Self:
        """With these rows as bad data. One that is so already keeps its cause."""
        new = which & ~self.bad
        if not new.any():
            return self
        return replace(self, cause=np.where(new, cause, self.cause), channel=np.where(new, channel, self.channel))

    def commonest_reason(self, channels: list[str]) -> str | None:
        """Why most of the bad rows are so."""
        faults = Counter(zip(self.cause[self.bad].tolist(), self.channel[self.bad].tolist(), strict=True))
        return next((Fault(Cause(cause), at).reason(channels) for (cause, at), _ in faults.most_common(1)), None)

    def with_columns(self, names: Sequence[str], x: Floats) -> Self:
        return replace(self, names=(*self.names, *names), x=np.hstack([self.x, x])) if names else self

    def columns(self, names: Sequence[str]) -> Floats:
        return self.x.take(_places_again(self.names, tuple(names)), axis=1)

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    @property
    def _arrays(self) -> list[str]:
        return [field.name for field in fields(self)[1:] if getattr(self, field.name) is not None]
