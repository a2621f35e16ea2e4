"""From learners' held-out estimates to a calibrated blend: its weights, and its temperature or interval."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.learners.problem import Problem
from grindsense.model.head import Band, Blend, softmax
from grindsense.model.life import sequences
from grindsense.model.predictor import Smoother
from grindsense.runtime.tracking import Tracking

_TOLERANCE, _LEAST_WEIGHT = 0.25, 0.07
_MOST_ROWS = 4000

COVERAGE = 0.9
_GAINS = (0.7, 0.4, 0.2, 0.1, 0.05, 0.02)
_FIRST_SHARES = (1, 0.5, 0.2)
_NEAR_PERFECT = 0.005
_MOST_KNOTS, _ROWS_PER_KNOT = 5, 60
_TAIL, _FEWEST_IN_TAIL, _WIDENING, _FAR = 0.04, 10, 0.5, 100
_LABELS_TO_EARN = 5


Loss = Callable[[Floats, Floats], Floats]


def brier(scores: Floats, y: Floats) -> Floats:
    miss = softmax(scores)
    miss[np.arange(len(y)), y.astype(int)] -= 1
    loss: Floats = np.einsum("ij,ij->i", miss, miss)
    return loss


LOSSES: dict[str, Loss] = {
    "absolute": lambda scores, y: np.abs(scores[:, 0] - y),
    "squared": lambda scores, y: (scores[:, 0] - y) ** 2,
    "brier": brier,
}


def blend_weights(losses: Floats, trust: Floats) -> Floats:
    """Weights that sum to 1, from each learner's held-out loss on a squared scale.

    A weight falls by e for each quarter that a loss exceeds the least. Weights that are fitted freely follow the
    luck of a few groups, and did worse on new ones. A very small weight is dropped, as it would cost time to run.
    """
    weights: Floats = trust * np.exp((losses.min() - losses) / (_TOLERANCE * losses.min() + 1e-200))
    weights[weights < min(_LEAST_WEIGHT * weights.sum(), weights.max())] = 0
    return weights / float(weights.sum())


def inverse_temperature(scores: Floats, labels: Ints) -> float:
    """The factor on the scores (one over the temperature) that gives the least log loss.

    As in Platt's scaling, a label is taken as slightly uncertain, so that a run with no error stays short of 100%.
    """
    every = len(labels) // _MOST_ROWS + 1
    scores, labels = scores[::every], labels[::every]
    scores = scores - scores.mean(axis=1, keepdims=True)
    size = float(scores.std()) or 1.0
    wanted = (1 - 1 / (len(labels) + 2)) * scores[np.arange(len(labels)), labels].mean()
    low, high = np.log(0.01 / size), np.log(100 / size)
    for _ in range(14):
        middle = (low + high) / 2
        expected = (softmax(np.exp(middle) * scores) * scores).sum(axis=1).mean()
        low, high = (middle, high) if expected < wanted else (low, middle)
    return float(np.exp((low + high) / 2))


def smoothed(problem: Problem, scores: Floats) -> Floats:
    """Class scores as the predictor would average them. Rows with no score are passed over."""
    skip = np.isnan(scores[:, 0]) | problem.idle
    return Smoother(len(problem.classes), problem.smooth).push(scores, problem.rows, skip)


def class_blend(problem: Problem, held_out: Sequence[Floats], trust: Floats, judged: Bools) -> Blend:
    labels = problem.y[judged].astype(int)
    scores = np.stack([smoothed(problem, tried)[judged] for tried in held_out])
    factors = np.array([inverse_temperature(tried, labels) for tried in scores])
    losses = np.array([LOSSES["brier"](tried, labels).mean() for tried in scores * factors[:, None, None]])
    weights = factors * blend_weights(losses + _NEAR_PERFECT, trust)
    return Blend(weights=tuple(weights * inverse_temperature(np.tensordot(weights, scores, 1), labels)))


def number_blend(
    problem: Problem, held_out: Sequence[Floats], trust: Floats, judged: Bools, clock: int | None, *, tracks: bool
) -> tuple[Blend, Floats]:
    """The blend and its held-out estimates. `clock` is the wear curve's place. If it `tracks`, that is tried."""
    y, group, loss = problem.y[judged], problem.group[judged], LOSSES[problem.loss]
    losses = np.array([loss(one[judged], y).mean() for one in held_out])
    weights = blend_weights(losses**2 if problem.loss == "absolute" else losses, trust)
    estimates, tracking = _weighed(held_out, weights), None
    if clock is not None:
        saved = 1 - loss(estimates[judged, None], y).mean() / max(losses[clock], 1e-200)
        weights = leaning_on(clock, weights, saved, len(y))
        estimates = _weighed(held_out, weights)
    if clock is not None and tracks and weights[clock] < 1:
        curve, raw, least = held_out[clock][:, 0], estimates, loss(estimates[judged, None], y).mean()
        most = 3 * float(np.sqrt(np.mean((raw[judged] - y) ** 2)))
        for gain, falling, first in product(_GAINS, (1, 0.5), _FIRST_SHARES):
            tried = Tracking(up=gain, down=gain * falling, most=most, first=first)
            followed = tried.follow(raw, curve, problem.rows.fresh, np.isnan(raw), np.full(1, np.nan))
            if (error := loss(followed[judged, None], y).mean()) < least:
                tracking, estimates, least = tried, followed, error
    misses, has_ends = np.abs(estimates[judged] - y), problem.context.clock is not None
    band = band_of(estimates[judged], misses, len(np.unique(group)))
    band = with_ends(band, estimates[judged], misses) if has_ends else band
    return Blend(weights=tuple(weights), band=band, tracking=tracking), estimates


def _weighed(held_out: Sequence[Floats], weights: Floats) -> Floats:
    total: Floats = np.sum(
        [weight * one[:, 0] for weight, one in zip(weights, held_out, strict=True) if weight], axis=0
    )
    return total


def leaning_on(clock: int, weights: Floats, saved: float, labels: int) -> Floats:
    """The sensors earn their weight by the share of the clock's loss that they `saved`, times the labels."""
    earned = 1 - np.exp(-labels * max(saved, 0) / _LABELS_TO_EARN)
    if earned > 1 - _LEAST_WEIGHT:
        return weights
    leaning: Floats = weights * earned * (earned > _LEAST_WEIGHT)
    leaning[clock] += 1 - leaning.sum()
    return leaning


def band_of(estimates: Floats, misses: Floats, groups: int) -> Band:
    """The band follows the mean miss at each level of the estimate, and is scaled to hold 90% of the misses."""
    count = min(max(len(misses) // _ROWS_PER_KNOT, 1), _MOST_KNOTS)
    levels = np.array_split(np.argsort(estimates, kind="stable"), count)
    knots = np.array([estimates[rows].mean() for rows in levels])
    shape = np.array([0.75 * misses[rows].mean() + 0.25 * misses.mean() for rows in levels])
    if not misses.any():
        return Band(knots=knots, half_widths=shape)
    return Band(knots=knots, half_widths=shape * covering(misses / np.interp(estimates, knots, shape), groups))


def with_ends(band: Band, estimates: Floats, misses: Floats) -> Band:
    """Learners flatten out towards the most and the least wear that they saw, so the band widens there and beyond.

    At each end it holds 90% of the outermost misses. From there on it grows by half of the distance.
    """
    order, count = np.argsort(estimates, kind="stable"), int(_TAIL * len(misses))
    ends = []
    for rows in (order[: max(count, 1)], order[-max(count, 1) :]):
        knot = float(estimates[rows].mean())
        seen = np.quantile(misses[rows], COVERAGE) if count >= _FEWEST_IN_TAIL else 0
        ends.append((knot, max(float(band.half_width(np.array([knot]))[0]), float(seen))))
    (low, at_low), (high, at_high), far = *ends, _FAR * float(np.ptp(estimates))
    knots, first = np.unique(np.r_[low - far, low, band.knots, high, high + far], return_index=True)
    widths = np.r_[at_low + _WIDENING * far, at_low, band.half_widths, at_high, at_high + _WIDENING * far]
    return Band(knots=knots, half_widths=widths[first])


def covering(misses: Floats, groups: int) -> float:
    """The bound on 90% of a new group's misses. Few groups show less than the whole variety, so it errs high."""
    level = COVERAGE + (1 - COVERAGE) / (groups + 1)
    return float(np.quantile(misses, level, method="higher"))


def true_passes_left(wear: Floats, fresh: Bools, limit: float, *, rising: bool = True) -> Floats:
    """The passes until the measured wear, interpolated, reaches the limit. NaN along a life that never gets there."""
    left = np.full(len(wear), np.nan)
    for start, stop in sequences(fresh):
        over = (wear[start:stop] - limit) * (1 if rising else -1)
        measured = np.flatnonzero(np.isfinite(over))
        if len(beyond := np.flatnonzero(over[measured] >= 0)) and beyond[0] > 0:
            around = measured[beyond[0] - 1 : beyond[0] + 1]
            left[start:stop] = np.interp(0, over[around], around) - np.arange(stop - start)
    return left
