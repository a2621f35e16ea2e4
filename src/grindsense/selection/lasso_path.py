"""Ranking by the order in which features enter the LASSO's path."""

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.selection.sample import standard_sample

MOST_ROWS = 10_000
MOST_ENTRIES = 100
TINY = 1e-9


def lasso(x: Floats, y: Floats, seed: int = 0) -> Floats:
    """The largest penalty at which each feature has a weight in min |y - x w|² / 2n + penalty |w|₁, all standardised.

    The path is followed exactly, from kink to kink, until 100 features have entered. The rest score their
    covariance with the last residual, which is at most the last penalty. Of equal columns only one enters.
    """
    x, y = standard_sample(x, y, MOST_ROWS, seed)
    gram, covariances = x.T @ x / len(x), y @ x / len(x)
    scores, weights = np.zeros(len(gram)), np.zeros(len(gram))
    active = [int(np.abs(covariances).argmax())]
    penalty = scores[active[0]] = abs(covariances[active[0]])
    for _ in range(4 * MOST_ENTRIES):
        if penalty < TINY or np.count_nonzero(scores) >= MOST_ENTRIES:
            break
        among = gram[np.ix_(active, active)] + 1e-13 * np.eye(len(active))
        direction = np.linalg.solve(among, np.sign(covariances[active]))
        fall = direction @ gram[active]
        to_enter = np.minimum(_steps(penalty - covariances, 1 - fall), _steps(penalty + covariances, 1 + fall))
        to_enter[active] = np.inf
        to_leave = _steps(np.abs(weights[active]), -direction * np.sign(weights[active]))
        step = min(to_enter.min(), to_leave.min(), penalty)
        weights[active] += step * direction
        covariances -= step * fall
        penalty -= step
        if step == to_leave.min():
            weights[active.pop(int(to_leave.argmin()))] = 0
        elif step == to_enter.min():
            active.append(int(to_enter.argmin()))
            scores[active[-1]] = scores[active[-1]] or penalty
    return np.where(scores > 0, scores, np.minimum(np.abs(covariances), penalty) * (1 - TINY))


def _steps(gaps: Floats, speeds: Floats) -> Floats:
    """How far the penalty falls before each gap closes. A column that the active ones span has no speed."""
    return np.asarray(np.divide(np.maximum(gaps, 0), speeds, out=np.full(len(gaps), np.inf), where=speeds > 1e-7))
