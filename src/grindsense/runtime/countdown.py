"""The remaining useful life: how many passes a tool has until its wear reaches a limit."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from grindsense.core.arrays import Bools, Floats
from grindsense.core.frozen import Array, Frozen
from grindsense.parallel.compiling import compiled, entry
from grindsense.runtime.curve import Curve

_QUICK_PASSES, _CAUSE_TO_CLIMB = 8.0, 1.25


class WearPath(Frozen):
    """The `ages` at which the usual tool reaches the `levels` of wear, where the curve's settings give this `rise`.

    The levels grow. Those of a falling target are negated.
    """

    levels: Array
    ages: Array
    rise: float

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.levels.ndim != 1 or not len(self.levels) or self.levels.shape != self.ages.shape:
            raise ValueError("a path needs an age at each level")
        return self

    def age_at(self, wear: Floats | float, curve: Curve, x: Floats) -> Floats:
        """At the settings of each of the curve's input rows."""
        age: Floats = np.interp(curve.direction * wear, self.levels, self.ages) * self.slowness(curve, x)
        return age

    def slowness(self, curve: Curve, x: Floats) -> Floats:
        """How many times longer a tool lasts at each row's settings."""
        with np.errstate(all="ignore"):
            slowness: Floats = np.clip(
                np.nan_to_num(self.rise / curve.rise(x), nan=1.0) ** (1 / curve.power), 1e-6, 1e6
            )
        return slowness


class Countdown(Frozen):
    """passes = scale · (g(limit) - g(wear)) / (step · pace^persistence), where g is the usual age at a wear.

    The tool has aged at the pace (g(wear) + u₀) / (age + u₀), where u₀, the share `prior` of a life, keeps a young
    one's near 1. Advice takes the wear to be `caution` half-widths of its interval worse than estimated. It is "dress
    soon" under `soon_passes` at the latest. A model of format 1 has no `path`, and takes g from its curve.
    """

    path: WearPath | None = None
    prior: float = 0.3
    persistence: float = 1.0
    scale: float = Field(default=1.0, gt=0)
    caution: float = 0.0
    soon_passes: float = 2.0
    fastest: float = np.inf

    def age_at(self, wear: Floats | float, curve: Curve, x: Floats) -> Floats:
        return curve.age_at(wear, x) if self.path is None else self.path.age_at(wear, curve, x)

    def furthest(self, now: Floats, age: Floats, step: Floats) -> Floats:
        """However wide its interval, a tool is at most `fastest` times as far along as its wear or its age say.

        It is NaN where the age is unknown.
        """
        with np.errstate(all="ignore"):
            furthest: Floats = self.fastest * np.maximum(now, age + step)
        return furthest

    def stride(self, now: Floats, end: Floats, age: Floats, step: Floats) -> Floats:
        """The usual age that one pass adds to a tool whose wear is usual at the age `now`."""
        with np.errstate(all="ignore"):
            pace = np.nan_to_num((now + self.prior * end) / (age + self.prior * end), nan=1.0, posinf=1.0)
        stride: Floats = np.maximum(pace, 1e-3) ** self.persistence * step / self.scale
        return stride


@entry("f8[] f8[] f8[] f8[] b1[] b1[] f8[]")
@compiled
def steady(
    left: Floats, low: Floats, high: Floats, verdict: Floats, restarts: Bools, skip: Bools, state: Floats
) -> None:
    """Keep the passes `left` from climbing without cause, and "dress now" (2) from flickering, in place.

    They are averaged over an eighth of the passes that are left. The countdown follows that average down, and up only
    once it lies a quarter higher. It stays within its interval. "Dress now" stands until all is fine (0). `state` has
    the last average, countdown and verdict, and NaN at first. A `skip` row is left as it is, and leaves no trace.
    """
    for row in range(len(left)):
        if restarts[row]:
            state[:3] = np.nan
        if skip[row] or np.isnan(left[row]):
            continue
        mean = left[row]
        if not np.isnan(state[0]):
            expected = max(state[0] - 1, 0)
            mean = expected + (mean - expected) * _QUICK_PASSES / max(min(mean, expected), _QUICK_PASSES)
        shown = state[1] if state[1] < mean <= _CAUSE_TO_CLIMB * state[1] + 1 else mean
        left[row] = min(max(shown, low[row]), high[row])
        if state[2] == 2 and verdict[row] > 0:
            verdict[row] = 2
        state[0], state[1], state[2] = mean, left[row], verdict[row]
