"""The channels that a model was trained on, and what it demands of a new recording."""

from collections.abc import Sequence

import numpy as np

from grindsense.core.arrays import Bools, Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.frozen import Frozen
from grindsense.core.recording import SAME_RATE

LARGEST = 1e30
"""No sensor gives more than this."""

_UNIT_SPELLINGS = {
    "A": ("amp", "amps", "ampere", "amperes", "a"),
    "V": ("volt", "volts", "v"),
    "N": ("newton", "newtons", "n"),
    "Nm": ("n.m", "n*m", "n·m"),
    "m/s2": ("m/s/s", "ms-2"),
    "deg/s": ("°/s", "dps"),
}
_UNIT = {spelling: unit for unit, spellings in _UNIT_SPELLINGS.items() for spelling in spellings}


def same_unit(one: str, other: str) -> bool:
    """A unit that is not stated matches any. Letter case counts only where it tells milli from mega."""

    def plain(unit: str) -> str:
        unit = unit.translate({ord("²"): "2", ord("µ"): "u", ord("μ"): "u", ord("^"): None, ord(" "): None})
        return _UNIT.get(unit.lower(), unit)

    one, other = plain(one), plain(other)
    milli_or_mega = {one[:1], other[:1]} == {"m", "M"} and one[1:] == other[1:] and one[1:] in ("N", "V", "W", "Pa")
    return not one or not other or (one.lower() == other.lower() and not milli_or_mega)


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
