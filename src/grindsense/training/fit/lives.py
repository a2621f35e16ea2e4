"""What a wear head learns from whole lives: the usual path of the wear, and a countdown that holds on held-out ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from statistics import NormalDist

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.frontends.rows import FeatureRows
from grindsense.learners.problem import Problem
from grindsense.model.context import AGE_COLUMN, STEP_COLUMN
from grindsense.model.countdown import curve_of, life_left
from grindsense.model.head import Head
from grindsense.model.life import sequences
from grindsense.runtime.correction import SDS_IN_HALF
from grindsense.runtime.countdown import Countdown, WearPath
from grindsense.runtime.curve import Curve
from grindsense.training.fit.calibration import covering, true_passes_left
from grindsense.training.fit.measuring import fit_correction

PATH_BANDS = 10
_PRIOR_TOOLS, _PRIOR_LIFE, _FAR = 0.2, 0.1, 100
_SOON_PASSES, _FASTEST = 3, 3
_LIMIT_SHARES = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_PERSISTENCES, _SCALES = (0.5, 0.25, 0.75, 0, 1), (1, 0.85, 1.2, 0.7)
_DEFAULT_PACE_MARGIN, _MOST_PACE_MARGIN, _MOST_CAUTION = 1.5, 4.0, 5.0


@dataclass(frozen=True, eq=False)
class _Trial:
    """The held-out rows that come before one `limit`, in lives that reached it. Each has its true passes `left`."""

    limit: float
    rows: FeatureRows
    life: Ints
    left: Floats
    passes: Floats
    measured: Floats
    wear: Floats
    half_width: Floats


def with_lives(head: Head, problem: Problem, available: Bools, estimates: Floats) -> Head:
    """The head, which has its curve, with all else that follows a tool. `estimates` are its leading blend's, held out.

    Nothing here depends on the study's limit, so that any other may be given later.
    """
    band, (curve, x) = head.blends[0].band, curve_of(head, problem.rows)
    assert band is not None
    wear = np.where(available & problem.judged, problem.y, np.nan)
    half_width = band.half_width(estimates)
    path = wear_path(curve, x, wear, problem.rows.fresh)
    trials = list(_trials(problem.rows, wear, estimates, half_width, curve))
    head = head.but(
        countdown=Countdown(
            path=path, prior=_PRIOR_LIFE, soon_passes=_SOON_PASSES, fastest=_FASTEST, persistence=_PERSISTENCES[0]
        ),
        correction=fit_correction(estimates, half_width, wear, problem.rows.fresh),
        oldest=curve.life,
    )
    if trials:
        head = head.but(countdown=_best_pace(head, trials))
    caution = _caution(head, trials, problem.risk)
    return head.but(countdown=head.countdown.but(caution=caution), pace_margin=_pace_margin(head, trials))


def wear_path(curve: Curve, x: Floats, wear: Floats, fresh: Bools) -> WearPath:
    """For each band of wear, the age that the lives spent in it over the wear that they gained in it.

    So each life counts as far as it got, and a final rise stays steep at whatever age it came. Beyond the most wear
    that was seen, the last band's rate goes on. `x` is the curve's input.
    """
    known = np.isfinite(wear + x.sum(axis=1))
    usual = WearPath(levels=np.zeros(1), ages=np.zeros(1), rise=float(np.median(curve.rise(x[known]))))
    signed, ages = np.where(known, curve.direction * wear, np.nan), x[:, 0] / usual.slowness(curve, x)
    # Half of the bands are split where the labels are, and half evenly, since a final rise has few labels.
    shares = np.linspace(0, 1, PATH_BANDS // 2 + 1)
    levels = np.quantile(signed[known], shares)
    levels = np.unique(np.r_[levels, levels[0] + shares[1:-1] * np.ptp(levels)])
    spent, gained, widths = np.zeros(len(levels) - 1), np.zeros(len(levels) - 1), np.diff(levels)
    for rows in _measured_lives(signed, fresh):
        # The middle of the rising bounds from above and below evens out the gauge's noise.
        rising = (np.maximum.accumulate(signed[rows]) + np.minimum.accumulate(signed[rows][::-1])[::-1]) / 2
        passed = np.clip(levels, rising[0], rising[-1])
        at = np.interp(passed, rising, np.maximum.accumulate(ages[rows]))
        spent, gained = spent + np.diff(at), gained + np.diff(passed)
    if not (spent.sum() > 0 and gained.sum() > 0):
        # With one measurement of each tool, only the curve tells how fast they wear.
        rise = max(abs(usual.rise), 1e-100)
        return usual.but(
            levels=curve.direction * curve.start + np.array([0, _FAR * rise]), ages=np.array([0, _FAR * curve.life])
        )
    rates = (spent + _PRIOR_TOOLS * widths * spent.sum() / gained.sum()) / (gained + _PRIOR_TOOLS * widths)
    # A first measurement may come late, so the path goes back to the age 0 at the first band's rate.
    firsts = np.array([rows[0] for rows in _measured_lives(signed, fresh)])
    ages_at = np.r_[0, np.cumsum(rates * widths)]
    early = max(float(np.median(ages[firsts] - np.interp(signed[firsts], levels, ages_at))), 1e-9 * ages_at[-1])
    beyond = _FAR * np.ptp(levels)
    return usual.but(
        levels=np.r_[levels[0] - early / rates[0], levels, levels[-1] + beyond],
        ages=np.r_[0, early + ages_at, early + ages_at[-1] + beyond * rates[-1]],
    )


def _measured_lives(wear: Floats, fresh: Bools) -> list[Ints]:
    """The measured rows of each life that has two or more."""
    lives = (start + np.flatnonzero(np.isfinite(wear[start:stop])) for start, stop in sequences(fresh).tolist())
    return [rows for rows in lives if len(rows) > 1]


def _trials(rows: FeatureRows, wear: Floats, estimates: Floats, half_width: Floats, curve: Curve) -> Iterator[_Trial]:
    """With limits over the second half of the usual life's wear."""
    signed, life = curve.direction * wear, np.cumsum(rows.fresh, dtype=int)
    if not (lives := _measured_lives(signed, rows.fresh)):
        return
    first, last = np.median([(signed[one].min(), signed[one].max()) for one in lives], axis=0)
    starts = np.maximum.accumulate(np.where(rows.fresh, np.arange(len(rows)), 0))
    for share in _LIMIT_SHARES:
        limit = curve.direction * float(first + share * (last - first))
        left = true_passes_left(wear, rows.fresh, limit, rising=curve.direction > 0)
        if len(at := np.flatnonzero((left > 0) & np.isfinite(estimates))):
            passes = left[starts[at]] + 1
            yield _Trial(limit, rows[at], life[at], left[at], passes, wear[at], estimates[at], half_width[at])


def _best_pace(head: Head, trials: list[_Trial]) -> Countdown:
    """The persistence and scale with the least error as a share of the life. Each life counts the same."""
    tried = [head.countdown.but(persistence=p, scale=s) for p, s in product(_PERSISTENCES, _SCALES)]
    losses = np.zeros(len(tried))
    for trial in trials:
        now, end, age, step = _on_path(head, trial)
        for number, countdown in enumerate(tried):
            left = np.maximum(end - now, 0) / countdown.stride(now, end, age, step)
            losses[number] += np.nansum(np.abs(left - trial.left) / trial.passes**2)
    return tried[int(losses.argmin())]


def _on_path(head: Head, trial: _Trial) -> tuple[Floats, Floats, Floats, Floats]:
    """The usual ages at each row's wear and at the limit, and its true age and step."""
    curve, x = curve_of(head, trial.rows)
    age, step = trial.rows.columns([AGE_COLUMN, STEP_COLUMN]).T
    return head.countdown.age_at(trial.wear, curve, x), head.countdown.age_at(trial.limit, curve, x), age, step


def _caution(head: Head, trials: list[_Trial], risk: float) -> float:
    """The least caution with which "dress now" is late in no more than the share `risk` of held-out lives.

    n lives cannot show a risk under 1 / (n + 1). The rest of the way follows the tail of a normal distribution.
    """
    path, needed, lives = head.countdown.path, [], set()
    assert path is not None
    for trial in trials:
        (curve, x), (now, end, age, step) = curve_of(head, trial.rows), _on_path(head, trial)
        last_safe = end - head.countdown.stride(now, end, age, step)
        short = np.interp(last_safe / path.slowness(curve, x), path.ages, path.levels) - curve.direction * trial.wear
        short[last_safe >= head.countdown.furthest(now, age, step)] = np.inf
        starts = np.flatnonzero(np.diff(trial.life, prepend=-1))
        needed += np.fmin.reduceat(short / np.maximum(trial.half_width, 1e-100), starts).tolist()
        lives |= set(trial.life[starts].tolist())
    shown = min(max(risk, 1 / (len(lives) + 1)), max(risk, 0.5))
    beyond = (NormalDist().inv_cdf(1 - risk) - NormalDist().inv_cdf(1 - shown if needed else 0.5)) / SDS_IN_HALF
    seen = np.quantile(np.clip(np.nan_to_num(needed), -_MOST_CAUTION, _MOST_CAUTION), 1 - shown) if needed else 0
    return max(float(seen) + beyond, 0)


def _pace_margin(head: Head, trials: list[_Trial]) -> float:
    """How much wider than the wear's band the life's interval must be to hold 90% of held-out lives' passes.

    It has to hold just after a measurement too, when the band is narrow and all the doubt is in the pace.
    """
    narrowed = np.sqrt(head.correction.noise * (2 - head.correction.noise))
    measured = [replace(trial, wear=trial.measured, half_width=narrowed * trial.half_width) for trial in trials]
    return max(_covering_margin(head, trials), _covering_margin(head, measured))


def _covering_margin(head: Head, trials: list[_Trial]) -> float:
    needed, lives = [np.empty(0)], set()
    for trial in trials:
        _, low, high, _ = life_left(head.but(pace_margin=1), trial.rows, trial.wear, trial.half_width, trial.limit)
        margins = np.maximum(low / trial.left, trial.left / np.maximum(high, 1e-9))
        needed.append(margins[(trial.left >= 1) & np.isfinite(margins)])
        lives |= set(trial.life.tolist())
    margins = np.concatenate(needed)
    return float(np.clip(covering(margins, len(lives)), 1, _MOST_PACE_MARGIN)) if len(margins) else _DEFAULT_PACE_MARGIN
