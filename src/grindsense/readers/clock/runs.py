"""Putting time stamps in order: missing and corrupt ones, counters that wrap, clocks that start again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.errors import counted
from grindsense.core.recording import GAP_STEPS, Finding
from grindsense.core.tiles import as_slice, by_row, collected, count, per_tile, taken, tiles, tilewise, where
from grindsense.readers import limits
from grindsense.readers.clock.rate import even_rate
from grindsense.readers.columns import Column

_COUNTERS = [2.0**bits for bits in (8, 15, 16, 24, 31, 32)]
_PERIODS = [*_COUNTERS, 2.0**32 / 1e3, 2.0**32 / 1e6]
_LOOKED_AT = 1 << 18
"""The steps from which the usual one is taken."""


@dataclass(frozen=True, eq=False)
class Run:
    """The rows of one recording, with their times in order."""

    rows: slice | Ints
    times: Floats
    findings: tuple[Finding, ...] = ()


def _falls(times: Floats, step: float, is_date: bool) -> Iterator[tuple[int, float, bool]]:
    """Each row whose stamp steps back, the period of the counter or dial if one went round, and whether it is far."""
    later = times[1:]
    for row in (r for t in tiles(later) for r in (np.flatnonzero(later[t] < times[t]) + t.start + 1).tolist()):
        before, after, far = float(times[row - 1]), float(times[row]), GAP_STEPS * step
        periods = [3600.0, 43_200.0] if is_date else _PERIODS
        period = next((p for p in periods if p > 8 * step and 0 < after + p - before <= far and before <= 1.1 * p), 0.0)
        yield row, 86_400.0 if is_date and 43_200 < before - after < 86_400 else period, before - after > far


def runs_of(times: Floats, breaks: Sequence[int], is_date: bool, owner: object) -> list[Run]:
    """The stretches between resets of the clock. A repeated header ends one too, unless time runs on across it."""
    findings = []
    rows = where(np.isfinite, times) if count(np.isfinite, times) < len(times) else None
    if rows is not None:
        # A shorter channel with its own time column just ends early.
        if lost := int(rows[-1]) + 1 - len(rows):
            findings.append(Finding("dropped", f"{_rows_were(lost)} left out for having no time stamp."))
        times = taken(times, as_slice(rows))
    falls = count(np.less, times[1:], times[:-1])
    if not breaks and not falls:
        return [_without_repeats(slice(None) if rows is None else as_slice(rows), times, findings)]

    rows = by_row(lambda numbers, _: numbers, times) if rows is None else rows
    if is_reversed := falls > 4 * count(np.greater, times[1:], times[:-1]):
        rows, times, breaks = rows[::-1], times[::-1], ()
        findings.append(Finding("time", "The rows run from the newest to the oldest, and were reversed."))
    rises = tilewise(lambda time, before: (time - before)[time > before], times[1:], times[:-1])
    step = float(np.median(rises[:_LOOKED_AT])) if len(rises) else 0.0
    far = GAP_STEPS * step

    def is_stray(before: Floats, time: Floats, after: Floats) -> Bools:
        return np.asarray((after >= before) & (after - before <= far) & (np.abs(time - before) > 2 * far))

    if len(strays := where(is_stray, times[:-2], times[1:-1], times[2:]) + 1):
        findings.append(Finding("dropped", f"{_rows_were(len(strays))} left out for a corrupt time stamp."))
        rows, times = (by_row(lambda numbers, part: part[~np.isin(numbers, strays)], each) for each in (rows, times))

    headed = {int(np.searchsorted(rows, row)) for row in breaks}
    cuts = {cut for cut in headed if 0 < cut < len(rows) and not 0 <= times[cut] - times[cut - 1] <= far}
    wraps, origin = dict[int, float](), times[0]
    for row, period, is_far in _falls(times, step, is_date):
        if period and row not in cuts:
            wraps[row] = period
        elif row in cuts or is_far or times[row] <= origin < times[max(row - 2, 0)]:
            cuts.add(row)
            origin = times[row]
            limits.check(owner, "clock resets", len(cuts), limits.RECORDINGS, "Name the time column with --time.")
    if wraps:
        wrapped, added = np.array(list(wraps)), np.cumsum([0, *wraps.values()])
        times = by_row(lambda numbers, part: part + added[np.searchsorted(wrapped, numbers, "right")], times)
        if not is_date:
            findings.append(Finding("time", f"The time counter wraps round {counted(len(wraps), 'time')}."))
    runs = (slice(*edges) for edges in pairwise([0, *sorted(cuts), len(rows)]))
    return [_sorted(rows[run], times[run], findings, is_reversed=is_reversed) for run in runs]


def _sorted(rows: Ints, times: Floats, findings: list[Finding], *, is_reversed: bool) -> Run:
    if late := count(np.less, times[1:], times[:-1]):
        order = collected(_in_order(times), times)
        rows, times = taken(rows, order), taken(times, order)
        findings = [*findings, Finding("time", f"{_rows_were(late)} out of order, so all were sorted by time.")]
    return _without_repeats(rows if late or is_reversed else as_slice(rows), times, findings)


def _in_order(times: Floats) -> Iterator[Ints]:
    """The rows by time, a tile at a time. A row waits while a later tile has an earlier time."""
    earliest_to_come = np.minimum.accumulate([np.inf, *list(per_tile(np.min, times))[:0:-1]])[::-1]
    waiting: Ints = np.arange(0)
    for tile, earliest in zip(tiles(times), earliest_to_come, strict=True):
        rows = np.r_[waiting, tile]
        rows = rows[np.argsort(times[rows], kind="stable")]
        ready, waiting = np.split(rows, [np.searchsorted(times[rows], earliest, "right")])
        yield ready


def _without_repeats(rows: slice | Ints, times: Floats, findings: list[Finding]) -> Run:
    """A few repeated stamps on an otherwise even clock are rows that were written twice."""
    repeats = count(np.equal, times[1:], times[:-1])
    if not 0 < repeats <= max(1, len(times) // 50):
        return Run(rows, times, tuple(findings))
    fresh = by_row(lambda numbers, part: numbers[(part > times[numbers - 1]) | (numbers == 0)], times)
    if even_rate(once := taken(times, fresh), 1.0):
        first = (rows.start or 0) if isinstance(rows, slice) else 0
        rows, times = (
            tilewise(lambda part: part + first, fresh) if isinstance(rows, slice) else taken(rows, fresh),
            once,
        )
        findings = [*findings, Finding("dropped", f"{_rows_were(repeats)} left out for repeating a time stamp.")]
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


def _rows_were(rows: int) -> str:
    return counted(rows, "row was", "rows were")
