"""A rate from time stamps: even ones, or ones with jitter, bursts and gaps."""

from dataclasses import dataclass

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.core.recording import GAP_STEPS, Finding

_TILE = 1 << 16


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
        odd = np.count_nonzero(np.abs(steps - np.median(steps)) > quantum / 2)
        if odd < max(5, 0.02 * len(steps)) or quantum > 10 * step:
            return 0.0
    return 1.001 * quantum + noise


def clock_of(times: Floats, unit_s: float) -> Clock:
    """The clock of times that never decrease. The rate is one over the mean step between gaps."""
    if rate_hz := even_rate(times, unit_s):
        return Clock(rate_hz)
    if len(times) < 2 or not 1e-100 < times[-1] - times[0] < 1e100:
        return Clock(None)
    stamps = times - times[0]
    stamps *= unit_s
    steps = np.diff(stamps)
    findings: tuple[Finding, ...] = ()
    usual = float(np.median(steps[:: len(steps) // _TILE | 1]))
    pauses = steps > GAP_STEPS * usual
    count = int(np.count_nonzero(pauses))
    in_bursts = count >= 4 and len(steps) <= 64 * count and steps.sum(where=pauses) > stamps[-1] / 2
    if (usual == 0 and count >= 2) or in_bursts:
        stamps = _spread_bursts(stamps, np.flatnonzero(pauses) + 1)
        message = f"About {len(stamps) / (count + 1):.0f} samples at a time share a stamp or arrive in a burst."
        findings = (Finding("time", f"{message} They were spread evenly; --rate overrides this."),)
        if rate_hz := even_rate(stamps, 1.0):
            return Clock(rate_hz, None, findings)
        steps = np.diff(stamps)
    elif repeats := len(steps) - int(np.count_nonzero(steps)):
        findings = (Finding("time", f"{repeats} time stamp(s) repeat the one before."),)
    step = float(steps.mean())
    # A long gap inflates the mean and hides shorter ones, so the mean is taken again without it.
    for _ in range(4):
        between = float(steps.mean(where=steps <= GAP_STEPS * step))
        if between in (0, step):
            break
        step = between
    return Clock(rounded(1 / step), stamps, findings)


def _spread_bursts(stamps: Floats, later_starts: Ints) -> Floats:
    """Each burst's samples, spaced evenly up to the next burst. A gap between bursts stays a gap."""
    starts = np.r_[0, later_starts].astype(np.int64)
    sizes = np.diff(starts, append=len(stamps))
    origins = stamps[starts]
    waits = np.diff(origins)
    # The first and last bursts may be partial, so the usual step comes from the others.
    inner = slice(1, None)
    regular = waits[inner] <= 2.5 * np.median(waits[inner])
    usual = waits[inner][regular].sum() / sizes[:-1][inner][regular].sum()
    own = waits / sizes[:-1]
    steps = np.r_[np.where(waits > 2.5 * np.median(waits), np.minimum(own, usual), own), usual]
    if own[0] <= GAP_STEPS * usual or waits[0] <= 2.5 * np.median(waits):
        steps[0], origins[0] = usual, origins[1] - usual * sizes[0]
    within = np.arange(len(stamps)) - np.repeat(starts, sizes)
    spread: Floats = np.maximum.accumulate(np.repeat(origins - origins[0], sizes) + within * np.repeat(steps, sizes))
    return spread
