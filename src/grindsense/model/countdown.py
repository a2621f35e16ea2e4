"""The passes that are left until a wear limit, and what to do about it."""

from typing import NamedTuple

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.frontends.rows import FeatureRows
from grindsense.model.context import AGE_COLUMN, STEP_COLUMN
from grindsense.model.head import Head, Member
from grindsense.runtime.curve import Curve

VERDICTS = ("fine", "dress soon", "dress now")
_SOON_LIFE = 0.1


class LifeLeft(NamedTuple):
    """The expected passes, the bounds of their 90% interval, and a place in `VERDICTS`."""

    passes_left: Floats
    passes_left_low: Floats
    passes_left_high: Floats
    verdict: Floats


def is_rising(curve: Member | None) -> bool:
    """Whether the target grows with a tool's age, as it is taken to where there is no curve."""
    return curve is None or not isinstance(curve.model, Curve) or curve.model.direction > 0


def curve_of(head: Head, rows: FeatureRows) -> tuple[Curve, Floats]:
    """A wear head's curve, and its inputs."""
    assert head.curve is not None
    assert isinstance(head.curve.model, Curve)
    return head.curve.model, head.curve.inputs(rows)


def life_left(head: Head, rows: FeatureRows, wear: Floats, half_width: Floats, limit: float) -> LifeLeft:
    """Each row on its own, from its wear and the half-width of that wear's interval."""
    (curve, x), countdown = curve_of(head, rows), head.countdown
    worse = curve.direction * np.array([0, 1, -1, countdown.caution])[:, None] * half_width
    end, ages = countdown.age_at(limit, curve, x), countdown.age_at(wear + worse, curve, x)
    age, step = rows.columns([AGE_COLUMN, STEP_COLUMN]).T
    stride, ages = countdown.stride(ages[0], end, age, step), np.fmin(ages, countdown.furthest(ages[0], age, step))
    with np.errstate(all="ignore"):
        left, low, high, cautious = np.maximum(end - ages, 0) / stride
        low, high, notice = low / head.pace_margin, high * head.pace_margin, _SOON_LIFE * end / stride
    is_soon = (low < 1) | (cautious < np.maximum(countdown.soon_passes, notice))
    return LifeLeft(left, low, high, np.where(cautious < 1, 2.0, is_soon))
