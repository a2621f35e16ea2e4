"""A check of the sensors' gain. A weaker signal alone may be a lighter cut, but a lighter cut keeps its noise.

A gain g multiplies a feature by g^d, and so shifts the features' logarithms by d · ln g. Where their covariance in
training is C, the best linear estimate of ln g has the weights C⁻¹d / (dᵀC⁻¹d).
"""

from collections.abc import Sequence

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.features.extractor import Extractor
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.windows import Windows
from grindsense.model.familiar import Novelty
from grindsense.runtime.scaling import compressed
from grindsense.selection.scale import standardise
from grindsense.training.fit.novelty import calibrated

_MOST_COLUMNS, _ROWS_PER_COLUMN = 160, 4
_PASSED, _MARGIN = 0.93, 1.0
_RIDGE = 1e-2
_LEAST_CHANGE = np.log(1.6)
"""A gain that is off by less passes, however well it can be told."""


def degrees_of(front: Windows, features: Sequence[str]) -> Floats:
    """Each feature's d, or NaN if it has none."""
    noise = np.random.default_rng(0).normal(1, 1, (len(front.channels), front.size))
    describe = Extractor(front.channels, features, front.size, front.signal.rate_hz)
    once, twice = (describe(gain * noise, np.zeros(1, np.int64))[0] for gain in (1, 2))
    with np.errstate(all="ignore"):
        degrees = np.log2(twice / once)
    return np.where(np.abs(degrees - np.rint(degrees)) < 1e-6, np.rint(degrees), np.nan)


def fit_gain_check(rows: FeatureRows, degrees: Floats, group: Ints, is_original: Bools, seed: int) -> Novelty | None:
    """None if held-out groups scatter so much that half the gain would pass."""
    usable = np.flatnonzero(np.isfinite(degrees) & (rows.x.min(axis=0, initial=np.inf) > 0))
    count = min(len(usable), _MOST_COLUMNS, len(rows) // _ROWS_PER_COLUMN)
    kept = usable[np.linspace(0, len(usable) - 1, count).round().astype(int)]
    if not degrees[kept].any():
        return None
    knee = 1e-3 * np.median(rows.x[:, kept], axis=0)

    def fitted(training: Ints) -> Novelty:
        logs = compressed(rows.x[np.ix_(training, kept)], knee)
        scaling = standardise(logs)
        z, shift = scaling.apply(logs), degrees[kept] / scaling.scale
        weights = np.linalg.solve(z.T @ z / len(z) + _RIDGE * np.eye(count), shift)
        return Novelty(
            columns=tuple(rows.names[at] for at in kept),
            scaling=scaling.but(knee=knee),
            mixing=(weights / (weights @ shift))[:, None],
            centres=np.zeros((1, 1), np.float32),
            neighbours=1,
        )

    check = calibrated(fitted, rows, group, is_original, seed, _PASSED, _MARGIN)
    if check is None or check.most > np.log(2) ** 2:
        return None
    return check.but(most=max(check.most, _LEAST_CHANGE**2))
