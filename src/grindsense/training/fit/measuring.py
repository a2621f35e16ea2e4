"""How far a measurement in service is to be believed, and for how long."""

from itertools import product

import numpy as np

from grindsense.core.arrays import Bools, Floats
from grindsense.runtime.correction import UNMEASURED, Correction

_NOISES, _DRIFTS = (0.03, 0.1, 0.3, 0.5, 0.75), (0.003, 0.01, 0.03, 0.1, 0.3)
_MEASUREMENTS_IN_LIFE = (2, 4, 8)
_EVIDENCE = 3.0
"""The log likelihood by which a correction has to beat the default one."""


def fit_correction(estimates: Floats, half_widths: Floats, wear: Floats, fresh: Bools) -> Correction:
    """Give held-out lives a few of their labels as measurements, and keep what best foretells the others.

    The loss is that of a Laplace distribution with the same 90% interval, so that no single tool decides.
    """
    labelled, life = np.flatnonzero(np.isfinite(wear + estimates) & (half_widths > 0)), np.cumsum(fresh)
    _, first, of_label, counts = np.unique(life[labelled], return_index=True, return_inverse=True, return_counts=True)
    place = np.arange(len(labelled)) - first[of_label]
    tried = [Correction(), *(Correction(noise=noise, drift=drift) for noise, drift in product(_NOISES, _DRIFTS))]
    losses = np.zeros(len(tried))
    for measurements in _MEASUREMENTS_IN_LIFE:
        every = np.maximum(counts // measurements, 1)[of_label]
        measured, told = np.full(len(wear), np.nan), labelled[place % every == every - 1]
        measured[told], judged = wear[told], labelled[place >= every]
        for number, correction in enumerate(tried):
            corrected, halves = correction.follow(estimates, half_widths, measured, fresh, np.array(UNMEASURED))
            miss, half = np.abs(corrected[0] - wear)[judged], halves[0, judged]
            losses[number] += np.sum(np.log(10) * miss / half + np.log(half)) / len(_MEASUREMENTS_IN_LIFE)
    losses[0] -= _EVIDENCE
    return tried[int(losses.argmin())]
