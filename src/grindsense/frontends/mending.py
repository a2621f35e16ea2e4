"""Samples that were lost, missing, corrupt or stuck: finding them, and putting the last sound value in their place."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.recording import GAP_STEPS
from grindsense.frontends.causes import Cause, Fault
from grindsense.frontends.sensors import Sensor
from grindsense.parallel.compiling import compiled, entry

MOST_MENDED = 0.1
"""A window or pass in which more than this share of the samples is at fault is bad data."""

BRIDGED_S = 1.0
"""A gap up to this long counts as missing samples. So does one of a few samples, or of a tenth of a window."""

_MOST_BRIDGED_SAMPLES = 1 << 20
_CODES = len(Cause)
_LOST, _MISSING, _CORRUPT, _STUCK = map(int, (Cause.LOST, Cause.MISSING, Cause.CORRUPT, Cause.STUCK))


def longest_bridge(rate_hz: float, window_s: float = 0, least_s: float = BRIDGED_S) -> int:
    """The most lost samples in a row that count as missing."""
    return max(round(max(least_s, MOST_MENDED * window_s) * rate_hz), GAP_STEPS)


def lost_before(times: Floats, previous_s: float, rate_hz: float) -> Ints:
    """How many samples the stamps say were lost just before each. It is negative where the clock went back."""
    steps = np.empty(len(times))
    steps[:1], steps[1:] = times[:1] - previous_s, times[1:] - times[:-1]
    steps *= rate_hz
    lost = np.zeros(len(times), int)
    odd = np.flatnonzero((steps >= 1.5) | (steps < -GAP_STEPS))
    lost[odd] = np.rint(steps[odd].clip(-1e15, 1e15)) - 1
    return lost


def bridged(values: Floats, times: Floats, lost: Ints, rate_hz: float) -> Iterator[tuple[Floats, Floats]]:
    """The samples [sensors, n] and their times with a missing sample for each lost one, in pieces of bounded size."""
    if not lost.any():
        yield values, times
        return
    cuts = np.flatnonzero(np.diff(np.cumsum(lost) // _MOST_BRIDGED_SAMPLES)) + 1
    for start, stop in pairwise([0, *cuts, len(times)]):
        counts = lost[start:stop] + 1
        places = np.cumsum(counts) - 1
        filled = np.full((len(values), places[-1] + 1), np.nan)
        filled[:, places] = values[:, start:stop]
        ahead = np.repeat(places, counts) - np.arange(places[-1] + 1)
        yield filled, np.repeat(times[start:stop], counts) - ahead / rate_hz


class Guard:
    """Checks samples as they arrive at `rate_hz`. Without a rate, no sensor counts as stuck."""

    def __init__(self, sensors: Sequence[Sensor], rate_hz: float | None = None) -> None:
        self._limits = np.array(
            [(s.low, s.high, s.stuck_after(rate_hz), *(s.rests or (np.inf, -np.inf))) for s in sensors], float
        )
        self._last = np.array([sensor.typical for sensor in sensors], float)
        self._repeats = np.zeros(len(sensors))

    def push(self, values: Floats) -> tuple[Floats, Ints]:
        """The mended values [sensors, samples], and for each sample 0, or its fault as `commonest_fault` reads it."""
        mended, faults = np.array(values, np.float64, order="C"), np.zeros(values.shape[1], np.int32)
        _mend(mended, self._limits, self._last, self._repeats, faults)
        return mended, faults


def commonest_fault(faults: Ints) -> Fault:
    sensor, cause = divmod(int(np.bincount(faults)[1:].argmax()) + 1, _CODES)
    return Fault(Cause(cause), -1 if cause == Cause.LOST else sensor)


def is_corrupt(faults: Ints) -> Bools:
    return np.asarray(faults % _CODES == Cause.CORRUPT)


@entry("f8[,] f8[,] f8[] f8[] i4[]", usual=True)
@compiled
def _mend(values: Floats, limits: Floats, last: Floats, repeats: Floats, faults: Ints) -> None:
    """A sample's fault is that of its first faulty sensor. It is lost if every sensor is missing."""
    for sensor in range(len(values)):
        low, high, stuck_after = limits[sensor, 0], limits[sensor, 1], limits[sensor, 2]
        sound, count = last[sensor], repeats[sensor]
        for at in range(values.shape[1]):
            value, cause = values[sensor, at], 0
            if low <= value <= high:
                count = count + 1 if value == sound else 1
                sound = value
                if count > stuck_after and not limits[sensor, 3] <= value <= limits[sensor, 4]:
                    cause = _STUCK
            else:
                values[sensor, at] = sound
                cause = _MISSING if value != value else _CORRUPT
            if faults[at] == _LOST and cause != _MISSING:
                faults[at] = _MISSING
            elif cause and not faults[at]:
                faults[at] = _LOST if cause == _MISSING and sensor == 0 else cause + _CODES * sensor
        last[sensor], repeats[sensor] = sound, count
