"""What follows from a wear head's estimates along a life: corrections by measurements, the countdown and advice."""

import numpy as np

from grindsense.core.arrays import Bools, Floats
from grindsense.frontends.rows import FeatureRows
from grindsense.model.countdown import VERDICTS, life_left
from grindsense.model.head import Head
from grindsense.runtime.correction import UNMEASURED
from grindsense.runtime.countdown import steady

Advice = dict[str, float | str]
"""`passes_left`, its bounds and the `verdict`. It is empty without a limit or a latest estimate."""

_LIMIT = 3
"""A countdown's state is what `steady` keeps, and then the limit that it counts down to."""


class WearFollower:
    """Follows one tool for each of the `heads`. Writing into the arrays of its `state` restores it."""

    def __init__(self, heads: tuple[Head, ...], limit: float | None) -> None:
        self._heads, self._limit = heads, limit
        self._corrections, self._countdowns = np.tile(UNMEASURED, (len(heads), 1)), np.full((len(heads), 4), np.nan)
        self.state = {"corrections": self._corrections, "countdowns": self._countdowns}
        self._latest: FeatureRows | None = None

    def measured(self, value: float, target: str) -> Advice:
        """Take in the wear that was measured after the latest row, and give that row's advice as it now is."""
        advice: Advice = {}
        for head, correction, countdown in zip(self._heads, self._corrections, self._countdowns, strict=True):
            if head.target != target:
                continue
            wear, half = head.correction.measure(value, correction)
            countdown[:] = np.nan
            if self._latest is not None and self._limit is not None and np.isfinite(wear):
                life = life_left(head, self._latest, np.array([wear]), np.array([half]), self._limit)
                advice |= {name: float(values[0]) for name, values in life._asdict().items()}
                advice["verdict"] = VERDICTS[int(life.verdict[0])]
        return advice

    def columns(
        self, number: int, rows: FeatureRows, estimate: Floats, half: Floats, measured: Floats, outside: Bools
    ) -> dict[str, Floats]:
        """One head's columns. An estimate is from before its row's measurement, and the advice from after it."""
        head, correction = self._heads[number], self._corrections[number]
        (estimate, wear), (half, wear_half) = head.correction.follow(estimate, half, measured, rows.fresh, correction)
        bounded = np.maximum([estimate, estimate - half, estimate + half], head.floor)
        columns = dict(zip(("estimate", "low", "high"), bounded, strict=True))
        if self._limit is None or head.curve is None:
            return columns
        self._latest = rows[np.array([-1])] if len(rows) else self._latest
        life, state = life_left(head, rows, wear, wear_half, self._limit), self._countdowns[number]
        if head.countdown.path is not None:
            if state[_LIMIT] != self._limit:
                state[:] = np.nan, np.nan, np.nan, self._limit
            # A measurement is cause to start again with the next row, as after `measured`.
            is_measured = ~np.isnan(measured)
            steady(*life, rows.fresh | is_measured, outside | is_measured, state)
        return columns | life._asdict()
