"""Fitting wear to the work done."""

import numpy as np

from grindsense.algorithms.space import column_scales
from grindsense.core.arrays import Floats
from grindsense.runtime.curve import Curve

_STEPS, _REWEIGHED_AT = 40, (15, 25)
_WEAK, _STRAIGHTNESS = 0.1, 27
_MOST_POWER = 4.0
_MOST_EXPONENT = 500.0


def fit_curve(x: Floats, y: Floats, lives: int | None = None) -> Curve:
    """Least squares for rows of [age, settings...], by damped Gauss-Newton steps.

    A weak prior pulls the power towards 1 and the settings' effects towards 0, for studies of few tools.
    The misses along one life are much alike. So given the number of `lives`, the power's prior grows with the misses,
    and the fewer the lives are, the more evidence it takes to leave the straight line.
    """
    life = float(x[:, 0].max()) or 1.0
    age, (centre, width) = np.maximum(x[:, 0], 0) / life, column_scales(x[:, 1:])
    width = np.where(width > 0, width, np.inf)
    # The centring ends up in the gain, so the effects are bounded to keep that finite.
    most = np.r_[np.log(_MOST_POWER), _MOST_EXPONENT / np.maximum(len(centre) * np.abs(centre) / width, 1)]
    settings, size = (x[:, 1:] - centre) / width, float(y.std()) or 1.0
    z, log_age = (y - y.mean()) / size, np.log(np.where(age > 0, age, 1))
    prior = np.r_[1e-9, 1e-9, np.full(1 + settings.shape[1], _WEAK)]

    def misfit(p: Floats) -> tuple[float, Floats, Floats]:
        power = np.exp(p[2])
        shape = np.exp(np.clip(settings @ p[3:], -30, 30)) * age**power
        rise = p[1] * shape
        error = z - p[0] - rise
        slopes = np.column_stack([np.ones(len(z)), shape, rise * power * log_age, rise[:, None] * settings])
        return float(error @ error + prior @ p**2), error, slopes

    p = np.zeros(len(prior))
    p[:2] = np.linalg.lstsq(np.column_stack([np.ones(len(z)), age]), z)[0]
    (loss, error, slopes), damping = misfit(p), 1e-3
    for step in range(_STEPS):
        if lives and step in _REWEIGHED_AT:
            prior[2] = max(_WEAK, error @ error * _STRAIGHTNESS / max(lives, 3) ** 2)
            (loss, error, slopes), damping = misfit(p), 1e-3
        curvature = slopes.T @ slopes + np.diag(prior)
        trial = p + np.linalg.solve(curvature + damping * np.diag(np.diag(curvature)), slopes.T @ error - prior * p)
        trial[2:] = np.clip(trial[2:], -most, most)
        if (tried := misfit(trial))[0] < loss:
            p, (loss, error, slopes), damping = trial, tried, damping / 3
        else:
            damping *= 10
    effects = p[3:] / width
    gain = float(p[1] * size * np.exp(-effects @ centre))
    start, power = float(y.mean() + p[0] * size), float(np.exp(p[2]))
    return Curve(start=start, gain=gain, life=life, power=power, effects=effects, straightens=True)
