"""A logger's true rate and evened times, from stamps with rounding, jitter, packets, lost rows and gaps."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.recording import GAP_STEPS, LOSS_STEPS, SAME_RATE, Finding
from grindsense.core.tiles import accumulated, by_row, per_tile, release, taken, thinned, tilewise, where
from grindsense.readers.clock.losses import SLEW, lost_in_run

_TILE = 1 << 16
_GAP = GAP_STEPS - 0.5
"""So many lost periods make a gap."""

_LINK_PAUSE_S = 0.05
"""Frequent pauses up to this long are those of a link that sends packets."""


@dataclass(frozen=True, eq=False)
class Clock:
    """`stamps` are seconds from the first sample, or None when they are even."""

    rate_hz: float | None
    stamps: Floats | None = None
    findings: tuple[Finding, ...] = ()


def rounded(rate_hz: float, doubt: float = 0.0) -> float:
    """The roundest rate within a relative `doubt`, so that 999.9999997 is 1000."""
    options = (float(f"{rate_hz:.{digits}g}") for digits in range(1, 7))
    return next((rate for rate in options if abs(rate - rate_hz) <= rate_hz * max(doubt, 3e-7)), rate_hz)


def even_rate(times: Floats, unit_s: float) -> float | None:
    """The rate, if the times lie on a straight line to within the precision with which they were written."""
    count = len(times)
    span = float(times[-1] - times[0]) if count > 1 else 0.0
    if not 1e-100 < span < 1e100:
        return None
    step, worst = span / (count - 1), 0.0
    allowed = None
    ramp = np.arange(min(count, _TILE)) * step
    for start in range(0, count, _TILE):
        tile = times[start : start + _TILE]
        off = tile - ramp[: len(tile)]
        release(times)
        origin = float(times[0]) + start * step
        error = max(float(off.max()) - origin, origin - float(off.min()))
        if not error <= 0.01 * step:
            allowed = _precision(times, step) if allowed is None else allowed
            if not error <= allowed:
                return None
        worst = max(worst, error)
    return rounded(1 / (step * unit_s), min(2 * worst / span, 1e-3))


def _precision(times: Floats, step: float) -> float:
    """How far rounding alone can move a stamp off the line."""
    last = times[-4096:]
    size = float(np.abs(last).max())
    if not np.isfinite(size) or size > 1e30:
        return 0.0
    noise = 4 * float(np.spacing(size))
    quantum = next((q for q in 10.0 ** -np.arange(10) if np.abs(last - np.round(last / q) * q).max() <= noise), 0.0)
    if np.array_equal(last, last.astype(np.float32)):
        quantum = max(quantum, float(np.spacing(np.float32(size))) if quantum < 1 else 0.0)
    if quantum > 0.4 * step:
        # Rounding this coarse makes many steps odd. A few odd ones are lost or repeated rows instead.
        steps = np.diff(last)
        odd = np.flatnonzero(np.abs(steps - np.median(steps)) > quantum / 2)
        if len(odd) < max(5, 0.02 * len(steps)) or quantum > 10 * step:
            return 0.0
        # So is a double step at every nth row exactly, unless the stamps are a counter's ticks.
        if quantum < min(step, 1) and step < LOSS_STEPS * quantum and not np.diff(odd, 2).any():
            return 0.0
    return 1.001 * quantum + noise


def clock_of(times: Floats, unit_s: float) -> Clock:
    """The clock of times that never decrease. Lost rows and gaps stay in its stamps, and do not lower its rate."""
    if rate_hz := even_rate(times, unit_s):
        return Clock(rate_hz)
    if len(times) < 2 or not 1e-100 < times[-1] - times[0] < 1e100:
        return Clock(None)
    stamps = tilewise(lambda part: (part - times[0]) * unit_s, times)
    steps = tilewise(np.subtract, stamps[1:], stamps[:-1])
    if fastest_hz := _fastest_of_several(steps):
        ahead = accumulated(np.maximum, by_row(lambda rows, part: np.rint(part * fastest_hz) - rows, stamps))
        message = f"The rate changes. The slower stretches count as {fastest_hz:.6g} Hz with rows lost."
        return Clock(
            fastest_hz, by_row(lambda rows, part: (part + rows) / fastest_hz, ahead), (Finding("time", message),)
        )
    period, in_packets = _first_period(times, unit_s, steps)
    for _ in range(3):
        lost = tilewise(_in_whole_rows, lost_in_run(stamps, 1 / period))
        resumes = where(lambda part: part >= _GAP, lost)
        counts = by_row(np.add, accumulated(np.add, lost))
        # The first samples of packets are all equally late.
        if in_packets:
            fitted = thinned(where(partial(np.less_equal, LOSS_STEPS * period), steps), _TILE) + 1
        else:
            fitted = np.arange(0, len(stamps), len(steps) // _TILE + 1)
        runs, last = np.searchsorted(resumes, fitted, "right"), period
        period, doubt = _slope(taken(counts, fitted), taken(stamps, fitted), runs, period)
        if abs(period / last - 1) < 0.002:
            break
    rate_hz = rounded(1 / period, min(doubt, 1e-3))
    off = max(per_tile(lambda step, n: np.abs(step * rate_hz - 1 - n)[n < _GAP].max(initial=0), steps, lost[1:]))
    if not off > 0.05:
        return Clock(rate_hz, stamps)
    message = (
        f"The clock is uneven: {'samples come in packets or share stamps' if in_packets else 'its stamps jitter'}, "
        f"by up to {off / rate_hz:.2g} s. They were spread evenly at {rate_hz:.6g} Hz; --rate overrides this."
    )
    findings = (Finding("time", message),) if off >= 0.5 else ()
    return Clock(rate_hz, _evened(stamps, counts, lost, resumes, rate_hz), findings)


def _in_whole_rows(lost: Floats) -> Floats:
    """A gap keeps its exact length."""
    return np.where(lost < _GAP, np.rint(lost), lost)


def _fastest_of_several(steps: Floats) -> float | None:
    """The highest rate, if the logger kept steadily to different ones in turn."""
    starts = np.arange(0, len(steps) - 31, 32 * (len(steps) // _TILE + 1))
    stretches = taken(steps, (starts[:, None] + np.arange(32)).ravel()).reshape(-1, 32)
    steady = stretches[stretches.max(axis=1) < (1 + SAME_RATE) * stretches.min(axis=1)].mean(axis=1)
    if 2 * len(steady) <= len(stretches):
        return None
    shortest = float(np.quantile(steady, 0.05, method="lower"))
    is_alike = steady < (1 + SAME_RATE) * shortest
    return None if is_alike.all() or np.median(steady) > 16 * shortest else rounded(1 / steady[is_alike].mean(), 1e-4)


def _first_period(times: Floats, unit_s: float, steps: Floats) -> tuple[float, bool]:
    """The period, near enough to tell lost rows by, and whether the samples come in packets."""
    some = steps[:_TILE] if steps[:_TILE].any() else steps
    low, usual = np.quantile(some, [0.15, 0.5], method="lower").tolist()
    if usual:
        # Rounded stamps lie on a line between gaps.
        edges = np.r_[0, np.flatnonzero(some > 2.5 * usual) + 1, len(some) + 1]
        start, stop = edges[np.diff(edges).argmax() :][:2]
        is_long = stop - start >= max(256, len(some) // 16)
        if is_long and low < 0.75 * some[start : stop - 1].max() and (rate := even_rate(times[start:stop], unit_s)):
            return 1 / rate, False
        # The shortest steps that are common: most may be longer, where half the rows were lost.
        usual = low if low > 0.3 * usual else usual
        for _ in range(8):
            usual = float(some[(some > 0.5 * usual) & (some < 1.55 * usual)].mean())
    long = some >= (LOSS_STEPS * usual or np.finfo(float).tiny)
    # Pauses far above the others are gaps, whatever the others are.
    pause = float(np.quantile(some[long], 0.9, method="lower")) if long.any() else 0.0
    between = some <= 2.5 * pause
    mean = float(some[between].mean()) if pause else usual
    if not usual or _in_packets(some[between] / usual, long[between], pause):
        return mean, True
    return usual, False


def _off_grid(steps: Floats) -> Floats:
    return np.abs(steps - np.rint(steps))


def _in_packets(steps: Floats, long: Bools, pause_s: float) -> bool:
    """Whether the long steps, in short ones, are pauses between packets. Lost rows leave whole multiples."""
    count = int(np.count_nonzero(long))
    if count < 4 or len(steps) > 256 * count or np.median(steps[long]) < 2.5:
        return False
    jitter = float(np.median(np.abs(steps[~long] - 1)))
    if np.median(steps[long]) > GAP_STEPS and steps.mean() > 2 and (len(steps) <= 64 * count or steps.mean() > 10):
        return True
    is_grid = np.median(_off_grid(steps[long])) < min(3 * jitter + 0.02, 0.18)
    return not is_grid and (pause_s <= _LINK_PAUSE_S or jitter > 0.05)


def _slope(counts: Floats, stamps: Floats, runs: Ints, otherwise: float) -> tuple[float, float]:
    """The least-squares period, with an offset for each run between gaps, and its relative doubt."""
    sizes = np.maximum(np.bincount(runs), 1)
    x, y = (values - (np.bincount(runs, values) / sizes)[runs] for values in (counts, stamps))
    spread, period = float(x @ x), float(x @ y)
    if not period > 0:
        return otherwise, 0.0
    period /= spread
    return period, 4 * float(np.std(y - period * x)) / spread**0.5 / period


def _evened(stamps: Floats, counts: Floats, lost: Floats, resumes: Ints, rate_hz: float) -> Floats | None:
    """Seconds that follow the stamps' slow drift and not their jitter, or None for a plain grid."""
    lag, starts = tilewise(lambda part, count: part * rate_hz - count, stamps, counts), np.r_[0, resumes]
    sizes = np.diff(starts, append=len(lag))
    # Each run is cut into equal stretches of at least 256 samples and 10 s, and follows their mean lags.
    parts = np.maximum(sizes // max(256, round(10 * rate_hz)), 1)
    firsts, runs = np.cumsum(parts) - parts, np.repeat(np.arange(len(parts)), parts)
    edges = starts[runs] + (np.arange(len(runs)) - firsts[runs]) * sizes[runs] // parts[runs]
    lengths = np.diff(edges, append=len(lag))
    totals = np.diff(taken(accumulated(np.add, lag), edges + lengths - 1), prepend=0)
    middles, lags = edges + (lengths - 1) / 2, totals / lengths
    if counts[-1] == len(lag) - 1:
        variance = (sum(per_tile(lambda part: float(np.square(part).sum()), lag)) - lags @ totals) / len(lag)
        if np.ptp(lags) ** 2 <= max(1, variance):
            return None
    # The lag is held from a run's outer middles to its ends.
    knots, picks = np.unique(np.r_[middles, starts, starts + sizes - 1], return_index=True)
    levels = np.r_[lags, lags[firsts], lags[firsts + parts - 1]][picks]

    def step_to(rows: Ints, lost: Floats) -> Floats:
        drift = np.diff(np.interp(np.arange(rows[0] - 1, rows[-1] + 1), knots, levels))
        steps = np.where(lost >= _GAP, np.maximum(1 + lost + drift, 2), 1 + lost + np.clip(drift, -SLEW, SLEW))
        return np.where(rows > 0, steps, 0.0)

    return tilewise(lambda periods: periods / rate_hz, accumulated(np.add, by_row(step_to, lost)))
