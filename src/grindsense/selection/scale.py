"""Learning a scaling from training rows. Values that are missing or infinite are ignored."""

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.runtime.scaling import Scaling, compressed

ROUNDING = 1e-12
"""A column that varies by less than this share of its size is constant."""


def standardise(x: Floats, clip_margin: float | None = None) -> Scaling:
    """To mean 0 and sd 1. With a margin, later values are clipped to the training range widened by that share."""
    known = np.isfinite(x)
    counts = np.maximum(known.sum(axis=0), 1)
    deviations = np.where(known, x, np.float64(0))
    centre = deviations.sum(axis=0) / counts
    np.subtract(deviations, centre, out=deviations, where=known)
    sd = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / counts)
    low, high = np.full_like(centre, -np.inf), np.full_like(centre, np.inf)
    if clip_margin is not None:
        low = centre + deviations.min(axis=0, initial=0)
        high = centre + deviations.max(axis=0, initial=0)
        low, high = low - clip_margin * (high - low), high + clip_margin * (high - low)
    return Scaling(centre=centre, scale=_or_one(sd, centre), low=low, high=high)


def standardise_compressed(x: Floats, clip_margin: float) -> tuple[Scaling, Floats]:
    """Like `standardise`, but a column that is never negative and has a long upper tail is compressed first.

    It also gives the scaled x. Energies span orders of magnitude, and without this a few loud windows would set every
    distance.
    """
    sample = np.nan_to_num(x[:: len(x) // 500 + 1], posinf=0, neginf=0)
    mean, sd = sample.mean(axis=0), sample.std(axis=0)
    z = (sample - mean) / np.where(sd > 0, sd, 1)
    long_tailed = (sample.min(axis=0) >= 0) & ((z * z * z).mean(axis=0) > 1)
    knee = long_tailed * 0.1 * np.maximum(np.median(sample, axis=0), 1e-3 * mean)
    bent = compressed(x, knee)
    scaling = standardise(bent, clip_margin)
    return scaling.but(knee=knee if knee.any() else None), scaling.apply(bent)


def quantile_range(x: Floats) -> Scaling:
    """To 0..1 between the 0.001 and 0.999 quantiles, and clipped there."""
    known = np.isfinite(x)
    values = np.where(known, x, np.float64(np.nan))
    values[:, ~known.any(axis=0)] = 0
    low, high = np.nanquantile(values, [0.001, 0.999], axis=0)
    return Scaling(centre=low, scale=_or_one(high - low, low), low=low, high=high)


def _or_one(scale: Floats, size: Floats) -> Floats:
    return np.where(scale > ROUNDING * np.abs(size), scale, 1.0)
