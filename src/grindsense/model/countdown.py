"""The passes that are left until a wear limit, and what to do about it."""

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.frontends.rows import FeatureRows
from grindsense.model.context import AGE_COLUMN, STEP_COLUMN
from grindsense.model.head import Member
from grindsense.runtime.curve import Curve

VERDICTS = ("fine", "dress soon", "dress now")
_PRIOR_LIFE = 0.3
_SOON_PASSES, _SOON_LIFE = 2, 0.1


def is_rising(curve: Member | None) -> bool:
    """Whether the target grows with a tool's age, as it is taken to where there is no curve."""
    return curve is None or not isinstance(curve.model, Curve) or bool(curve.model.gain > 0)


def passes_left(
    curve: Member, rows: FeatureRows, wear: Floats, half_width: Floats, limit: float, pace_margin: float
) -> tuple[Floats, Floats, Floats, Ints]:
    """The expected passes, the bounds of their interval, and an index into `VERDICTS`.

    A tool's wear gives the age u of a typical tool with that wear. It has aged at the pace (u + u₀) / (age + u₀),
    where u₀, 30% of a life, keeps a young tool's pace near 1. It is taken to go on at that pace.
    """
    assert isinstance(curve.model, Curve)
    x, (age, step) = curve.inputs(rows), rows.columns([AGE_COLUMN, STEP_COLUMN]).T
    end = curve.model.age_at(limit, x)
    now = curve.model.age_at(wear, x)
    with np.errstate(all="ignore"):
        pace = np.nan_to_num((now + _PRIOR_LIFE * end) / (age + _PRIOR_LIFE * end), nan=1.0, posinf=1.0)
        pace = np.maximum(pace, 1e-3)
        left, one, other = (
            np.maximum(end - at, 0) / (pace * step)
            for at in (now, curve.model.age_at(wear + half_width, x), curve.model.age_at(wear - half_width, x))
        )
    low, high = np.minimum(one, other) / pace_margin, np.maximum(one, other) * pace_margin
    soon = (low < 1) | (left < np.maximum(_SOON_PASSES, _SOON_LIFE * end / (pace * step)))
    return left, low, high, np.where(left < 1, 2, soon.astype(int))
