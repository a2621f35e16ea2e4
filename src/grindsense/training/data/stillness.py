"""How long each sensor may hold one value before it counts as stuck. What many recordings do is no fault."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grindsense.core.arrays import Floats, true_spans
from grindsense.frontends.sensors import Sensor

_FEWEST_SAMPLES = 16
_COARSE_S = 2.0
"""A sensor whose noise is under one step of its converter often repeats itself, and may do so for this long."""

_MARGIN = 2
_OFTEN, _NARROW, _MOST_OF_A_FILE = 0.2, 0.1, 0.25


class Stillness(NamedTuple):
    """One recording's distinct long runs of equal samples, how often it repeats one outside them, and its length."""

    seconds: Floats
    values: Floats
    repeating: float
    total_s: float


def many_of(count: int) -> int:
    """How many of this number of recordings or passes must share a trait for it to be normal."""
    return 1 if count < 8 else max(2, math.ceil(0.02 * count))


def stillness_of(values: Floats, rate_hz: float) -> Stillness:
    is_number = values == values
    values = values if is_number.all() else values[is_number]
    spans = true_spans(values[1:] == values[:-1])
    repeats = spans[:, 1] - spans[:, 0]
    long = repeats + 1 >= _FEWEST_SAMPLES / _MARGIN
    repeating = repeats[~long].sum() / max(len(values) - repeats[long].sum(), 1)
    # A coarse sensor has millions of runs in a day, but few that differ.
    seconds, levels = (repeats[long] + 1) / rate_hz, values[spans[long, 0]]
    order = np.lexsort((seconds, levels))
    seconds, levels, is_new = seconds[order], levels[order], np.ones(len(order), bool)
    is_new[1:] = (seconds[1:] != seconds[:-1]) | (levels[1:] != levels[:-1])
    return Stillness(seconds[is_new], levels[is_new], float(repeating), len(values) / rate_hz)


def with_stillness(sensor: Sensor, recordings: Sequence[Stillness], usual_range: float) -> Sensor:
    """A sensor that stands still at one level only, as at zero or where it clips, may rest there for any time.

    Elsewhere it may hold a value twice as long as many recordings did. One that holds any value for long, as a set
    point does, is never stuck.
    """
    least_s = _FEWEST_SAMPLES / sensor.rate_hz
    many = many_of(len(recordings))
    if sorted(found.repeating for found in recordings)[-many] > _OFTEN:
        least_s = max(least_s, _COARSE_S)
    still = [found for found in recordings if (_MARGIN * found.seconds > least_s).any()]
    if len(still) < many:
        return sensor.but(stuck_s=least_s, rests=None)
    levels = np.concatenate([found.values[_MARGIN * found.seconds > least_s] for found in still])
    if np.ptp(levels) <= _NARROW * usual_range:
        reach = _NARROW / 2 * usual_range
        return sensor.but(stuck_s=least_s, rests=(levels.min() - reach, levels.max() + reach))
    if sorted(found.seconds.max() / found.total_s for found in still)[-many] > _MOST_OF_A_FILE:
        return sensor.but(stuck_s=None, rests=None)
    return sensor.but(stuck_s=_MARGIN * sorted(found.seconds.max() for found in still)[-many], rests=None)


def stuck_seconds(sensor: Sensor, recording: Stillness) -> Floats:
    """For how long each of a recording's long runs counts as stuck."""
    low, high = sensor.rests or (np.inf, -np.inf)
    resting = (low <= recording.values) & (recording.values <= high)
    return np.where(resting, 0, np.maximum(recording.seconds - (sensor.stuck_s or np.inf), 0))
