"""Learning what a change of class should cost, from the held-out scores of whole recordings."""

import numpy as np

from grindsense.core.arrays import Bools, Floats
from grindsense.learners.problem import Problem
from grindsense.model.waiting import hops_of
from grindsense.runtime.decoder import Decoder
from grindsense.training.fit.calibration import inverse_temperature, smoothed

_COSTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
"""In log odds, as the blend's scores are. The least comes first, and so wins a tie."""

_PER_EXTRA_CHANGE = 0.04
"""Twice as many changes as the labels have count as this share of wrong time."""


def fit_decoder(problem: Problem, scores: Floats, judged: Bools, lag: int) -> Decoder:
    """`scores` are the blend's, and NaN where a row was not held out."""
    tested = np.isfinite(scores[:, 0])
    scores, hops, judged = smoothed(problem, scores)[tested], hops_of(problem.rows)[tested], judged[tested]
    truth, no = problem.y[tested][judged].astype(int), np.zeros(len(hops), bool)
    changes = max(int(np.count_nonzero(np.diff(truth))), 1)

    def decoded(decoder: Decoder) -> Floats:
        return decoder.decode(scores, hops, no, lag, slice(None), np.zeros(len(problem.classes)))[judged]

    def loss(decoder: Decoder) -> float:
        chosen = decoded(decoder).argmax(axis=1)
        extra = max(int(np.count_nonzero(np.diff(chosen))) / changes - 1, 0)
        return float(np.mean(chosen != truth) + _PER_EXTRA_CHANGE * extra)

    best = min((Decoder(cost=cost) for cost in _COSTS), key=loss)
    return best.but(gain=inverse_temperature(decoded(best), truth))
