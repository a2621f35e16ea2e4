"""A logger's true rate and evened times, from stamps with rounding, jitter, packets, lost rows and gaps."""

from dataclasses import dataclass

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.recording import GAP_STEPS, LOSS_STEPS, SAME_RATE, Finding
from grindsense.readers.clock.losses import SLEW, lost_before

_TILE = 1 << 16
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
    stamps = (times - times[0]) * unit_s
    steps = np.diff(stamps)
    if fastest_hz := _fastest_of_several(steps):
        rows = np.arange(len(stamps))
        places = np.maximum.accumulate(np.rint(stamps * fastest_hz) - rows) + rows
        message = f"The rate changes. The slower stretches count as {fastest_hz:.6g} Hz with rows lost."
        return Clock(fastest_hz, places / fastest_hz, (Finding("time", message),))
    period, in_packets = _first_period(times, unit_s, steps)
    for _ in range(3):
        lost = lost_before(stamps, 1 / period)
        resumes = lost >= GAP_STEPS - 0.5
        counts = np.cumsum(1 + np.rint(lost, out=lost, where=~resumes)) - 1
        # The first samples of packets are all equally late.
        firsts = np.flatnonzero(steps >= LOSS_STEPS * period) + 1 if in_packets else None
        fitted = slice(None, None, len(steps) // _TILE + 1) if firsts is None else firsts
        last, (period, doubt) = (
            period,
            _slope(counts[fitted], stamps[fitted], resumes.astype(np.int64).cumsum()[fitted], period),
        )
        if abs(period / last - 1) < 0.002:
            break
    rate_hz = rounded(1 / period, min(doubt, 1e-3))
    off = np.abs(steps * rate_hz - 1 - lost[1:])[~resumes[1:]]
    if not (off > 0.05).any():
        return Clock(rate_hz, stamps)
    message = (
        f"The clock is uneven: {'samples come in packets or share stamps' if in_packets else 'its stamps jitter'}, "
        f"by up to {off.max() / rate_hz:.2g} s. They were spread evenly at {rate_hz:.6g} Hz; --rate overrides this."
    )
    findings = (Finding("time", message),) if off.max() >= 0.5 else ()
    return Clock(rate_hz, _evened(stamps * rate_hz, counts, resumes, rate_hz), findings)


def _fastest_of_several(steps: Floats) -> float | None:
    """The highest rate, if the logger kept steadily to different ones in turn."""
    stretches = steps[: len(steps) // 32 * 32].reshape(-1, 32)[:: len(steps) // _TILE + 1]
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


def _evened(stamps: Floats, counts: Floats, resumes: Bools, rate_hz: float) -> Floats | None:
    """Seconds that follow the stamps' slow drift and not their jitter, or None for a plain grid. Given in periods."""
    lag, starts = stamps - counts, np.r_[0, np.flatnonzero(resumes)]
    sizes = np.diff(starts, append=len(lag))
    # Each run is cut into equal stretches of at least 256 samples and 10 s, and follows their mean lags.
    parts = np.maximum(sizes // max(256, round(10 * rate_hz)), 1)
    firsts, runs = np.cumsum(parts) - parts, np.repeat(np.arange(len(parts)), parts)
    edges = starts[runs] + (np.arange(len(runs)) - firsts[runs]) * sizes[runs] // parts[runs]
    lengths = np.diff(edges, append=len(lag))
    middles, lags = edges + (lengths - 1) / 2, np.add.reduceat(lag, edges) / lengths
    if counts[-1] == len(lag) - 1 and (np.ptp(lags) <= 1 or np.ptp(lags) <= np.std(lag - np.repeat(lags, lengths))):
        return None
    within = (np.repeat(middles[end], sizes) for end in (firsts, firsts + parts - 1))
    drift = np.diff(np.interp(np.clip(np.arange(len(lag)), *within), middles, lags))
    steps = np.diff(counts)
    steps = np.where(resumes[1:], np.maximum(steps + drift, 2), steps + np.clip(drift, -SLEW, SLEW))
    return np.append(0.0, np.cumsum(steps) / rate_hz)
