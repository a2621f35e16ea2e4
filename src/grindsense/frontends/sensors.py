"""The channels that a model was trained on, and what it demands of a new recording."""

from collections.abc import Sequence

import numpy as np

from grindsense.core.arrays import Bools, Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.frozen import Frozen
from grindsense.core.recording import SAME_RATE
from grindsense.core.units import same_unit

LARGEST = 1e30
"""No sensor gives more than this."""


class Sensor(Frozen):
    """A value outside `low` to `high` is corrupt. `typical` stands in until the first sound value arrives.

    `file` is the index column that names its file. There it is called `called`, if another file has that name too.
    """

    name: str
    unit: str = ""
    rate_hz: float = 0.0
    low: float
    high: float
    typical: float
    file: str = "file"
    called: str | None = None

    def check(self, owner: object, unit: str, rate_hz: float | None) -> None:
        if not same_unit(self.unit, unit):
            raise GrindsenseError(
                f'{owner}: "{self.name}" is in {unit}, but the model knows it in {self.unit}. Convert it first.'
            )
        if rate_hz is not None and rate_hz < self.rate_hz * (1 - SAME_RATE):
            raise GrindsenseError(
                f'{owner}: "{self.name}" is sampled at {rate_hz:.4g} Hz, but the model needs {self.rate_hz:.4g} Hz. '
                "Record faster, correct the clock with --rate or --time-unit, or train at this rate."
            )


class Guard:
    """Replaces each missing or corrupt sample with the sensor's last sound one."""

    def __init__(self, sensors: Sequence[Sensor]) -> None:
        self._low = np.array([sensor.low for sensor in sensors])
        self._high = np.array([sensor.high for sensor in sensors])
        self._last = np.array([sensor.typical for sensor in sensors])

    def push(self, values: Floats) -> tuple[Floats, Bools]:
        """The mended values [sensors, samples], and which samples needed it."""
        mended = np.zeros(values.shape[1], bool)
        suspect = np.flatnonzero(~((values.min(axis=1) >= self._low) & (values.max(axis=1) <= self._high)))
        if len(suspect):
            values = values.copy()
        for row in suspect:
            sound = (values[row] >= self._low[row]) & (values[row] <= self._high[row])
            latest = np.maximum.accumulate(np.where(sound, np.arange(len(sound)), -1))
            values[row] = np.where(latest < 0, self._last[row], values[row, latest])
            mended |= ~sound
        self._last = values[:, -1].copy()
        return values, mended
