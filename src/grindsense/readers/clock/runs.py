"""Putting time stamps in order: missing and corrupt ones, counters that wrap, clocks that start again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.core.recording import GAP_STEPS, Finding
from grindsense.readers import limits
from grindsense.readers.clock.rate import even_rate
from grindsense.readers.columns import Column

_COUNTERS = [2.0**bits for bits in (8, 15, 16, 24, 31, 32)]
_PERIODS = [*_COUNTERS, 2.0**32 / 1e3, 2.0**32 / 1e6]


@dataclass(frozen=True, eq=False)
class Run:
    """The rows of one recording, with their times in order."""

    rows: slice | Ints
    times: Floats
    findings: tuple[Finding, ...] = ()


def _falls(times: Floats, step: float, is_date: bool) -> Iterator[tuple[int, float, bool]]:
    """Each row whose stamp steps back, the period of the counter or dial if one went round, and whether it is far."""
    for row in (np.flatnonzero(times[1:] < times[:-1]) + 1).tolist():
        before, after, far = float(times[row - 1]), float(times[row]), GAP_STEPS * step
        periods = [3600.0, 43_200.0] if is_date else _PERIODS
        period = next((p for p in periods if p > 8 * step and 0 < after + p - before <= far and before <= 1.1 * p), 0.0)
        yield row, 86_400.0 if is_date and 43_200 < before - after < 86_400 else period, before - after > far


def runs_of(times: Floats, breaks: Sequence[int], is_date: bool, owner: object) -> list[Run]:
    """The stretches between resets of the clock. A repeated header ends one too, unless time runs on across it."""
    findings = []
    rows = np.flatnonzero(np.isfinite(times)) if not np.isfinite(times).all() else None
    if rows is not None:
        # A shorter channel with its own time column just ends early.
        if lost := int(rows[-1]) + 1 - len(rows):
            findings.append(Finding("dropped", f"{lost} row(s) with no time stamp were left out."))
        times = times[rows]
    if not breaks and not (times[1:] < times[:-1]).any():
        return [_without_repeats(slice(None) if rows is None else rows, times, findings)]

    rows = np.arange(len(times)) if rows is None else rows
    steps = np.diff(times)
    if np.count_nonzero(steps < 0) > 4 * np.count_nonzero(steps > 0):
        rows, times, steps, breaks = rows[::-1], times[::-1], -steps[::-1], ()
        findings.append(Finding("time", "The rows run from the newest to the oldest, and were reversed."))
    step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0
    far = GAP_STEPS * step
    across = times[2:] - times[:-2]
    stray = np.r_[False, (across >= 0) & (across <= far) & (np.abs(steps[:-1]) > 2 * far), False][: len(times)]
    if stray.any():
        findings.append(Finding("dropped", f"{stray.sum()} row(s) with a corrupt time stamp were left out."))
        rows, times = rows[~stray], times[~stray]
        steps = np.diff(times)

    cuts = {int(cut) for cut in np.searchsorted(rows, breaks) if 0 < cut < len(rows) and not 0 <= steps[cut - 1] <= far}
    wraps, origin = np.zeros(len(times)), times[0]
    for row, period, is_far in _falls(times, step, is_date):
        if period and row not in cuts:
            wraps[row] = period
        elif row in cuts or is_far or times[row] <= origin < times[max(row - 2, 0)]:
            cuts.add(row)
            origin = times[row]
            limits.check(owner, "clock resets", len(cuts), limits.RECORDINGS, "Name the time column with --time.")
    if wraps.any():
        times = times + np.cumsum(wraps)
        if not is_date:
            findings.append(Finding("time", f"The time counter wraps round {np.count_nonzero(wraps)} time(s)."))
    edges = sorted(cuts)
    return [_sorted(*run, findings) for run in zip(np.split(rows, edges), np.split(times, edges), strict=True)]


def _sorted(rows: Ints, times: Floats, findings: list[Finding]) -> Run:
    if late := np.count_nonzero(times[1:] < times[:-1]):
        order = np.argsort(times, kind="stable")
        rows, times = rows[order], times[order]
        findings = [*findings, Finding("time", f"{late} row(s) were out of order, and were sorted by time.")]
    return _without_repeats(rows, times, findings)


def _without_repeats(rows: slice | Ints, times: Floats, findings: list[Finding]) -> Run:
    """A few repeated stamps on an otherwise even clock are rows that were written twice."""
    fresh = np.r_[True, times[1:] > times[:-1]]
    repeats = len(times) - int(np.count_nonzero(fresh))
    if 0 < repeats <= max(1, len(times) // 50) and even_rate(times[fresh], 1.0):
        rows, times = np.flatnonzero(fresh) if isinstance(rows, slice) else rows[fresh], times[fresh]
        findings = [*findings, Finding("dropped", f"{repeats} row(s) that repeat a time stamp were left out.")]
    return Run(rows, times, tuple(findings))


class RunningClock:
    """A stream's stamps, made never to decrease: a wrap is undone, and a reset becomes a gap.

    Set `pause_s` when the source was away for so long before the next stamps. A reset there is a gap of that length.
    """

    def __init__(self, place: int, unit_s: float, first: Column) -> None:
        self.place, self._unit_s, self._is_date = place, unit_s, first.is_date
        times = first.values[np.isfinite(first.values)]
        self.pause_s = 0.0
        steps = np.abs(np.diff(times))
        self._step = float(np.median(steps[steps > 0]))
        self._last, self._offset, self._latest_s = float(times[0]), -float(times[0]), 0.0

    def seconds(self, times: Floats) -> Floats:
        if not len(times):
            return times
        known, jumps = np.r_[self._last, times], np.zeros(len(times))
        for row, period, is_far in _falls(known, self._step, self._is_date):
            gap = max(4 * GAP_STEPS * self._step, self.pause_s / self._unit_s if row == 1 else 0)
            jumps[row - 1] = period or is_far * (known[row - 1] - known[row] + gap)
        self.pause_s = 0.0
        offsets = self._offset + np.cumsum(jumps)
        stamps: Floats = np.maximum.accumulate(np.maximum((times + offsets) * self._unit_s, self._latest_s))
        self._last, self._offset, self._latest_s = float(times[-1]), float(offsets[-1]), float(stamps[-1])
        return stamps
