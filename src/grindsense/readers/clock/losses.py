"""Telling samples that were lost from stamps that were only late, in a file and in a stream.

A step of 1.5 periods or more puts the stamps behind the count of samples. If they were only late, as with jitter,
rounding and packets, they have been that far behind before, or short steps soon catch up. A loss stays.
"""

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.core.recording import GAP_STEPS, LOSS_STEPS
from grindsense.core.tiles import collected, tiles

SLEW = 0.2
"""An evened step differs from a whole number of periods by at most this much."""

_STEADY, _STEADY_BEFORE, _STEADY_AFTER = 0.95, 32, 3
"""A long step needs no more proof if this many steps before and after it all last this many periods or more."""

_BEFORE, _AFTER = 64, 8
"""Otherwise it is judged on this many samples on each side, for each period of its length."""

_MOST_BEFORE, _MOST_AFTER_S, _TILE = 1 << 16, 2.0, 1 << 18


def lost_before(stamps: Floats, rate_hz: float, first: int = 0, *, is_whole: bool = True) -> Floats:
    """For each stamp from `first` on, the periods without a sample just before it.

    Unless the stamps are the whole run, the answer is NaN where it depends on stamps that are still to come.
    """
    steps = np.diff(stamps, prepend=stamps[:1] - 1 / rate_hz) * rate_hz
    lost: Floats = np.zeros(len(stamps))
    rows = first + np.flatnonzero(steps[first:] >= LOSS_STEPS)
    if not len(rows):
        return lost[first:]
    short = np.flatnonzero(steps < _STEADY)
    is_steady = np.searchsorted(short, rows - _STEADY_BEFORE) == np.searchsorted(short, rows + _STEADY_AFTER + 1)
    steady, rows = rows[is_steady], rows[~is_steady]
    lost[steady] = np.where(is_whole | (steady + _STEADY_AFTER < len(stamps)), steps[steady] - 1, np.nan)
    lengths = 2 ** np.ceil(np.log2(np.minimum(steps[rows], _MOST_BEFORE) / 1.25)).astype(np.int64)
    befores = np.minimum(_BEFORE * lengths, _MOST_BEFORE)
    # Near the start, what follows makes up for the little that came before.
    afters = np.where(rows < befores, befores, np.minimum(_AFTER * lengths, _MOST_BEFORE))
    afters = np.minimum(afters, max(64, round(_MOST_AFTER_S * rate_hz)))
    for before, after in set(zip(befores.tolist(), afters.tolist(), strict=True)):
        alike = rows[(befores == before) & (afters == after)]
        for tile in np.array_split(alike, -(-len(alike) * before // _TILE)):
            lost[tile] = _lasting(stamps, rate_hz, tile, before, after, is_whole)
    return lost[first:]


def lost_in_run(stamps: Floats, rate_hz: float) -> Floats:
    """`lost_before` for a whole run, which may lie on disk. Each tile comes with all the stamps that bear on it."""

    def lost(tile: slice) -> Floats:
        start = max(tile.start - _MOST_BEFORE, 0)
        near = stamps[start : tile.stop + _MOST_BEFORE]
        return lost_before(near, rate_hz, tile.start - start)[: tile.stop - tile.start]

    return collected(map(lost, tiles(stamps)), stamps)


def _lasting(stamps: Floats, rate_hz: float, rows: Ints, before: int, after: int, is_whole: bool) -> Floats:
    """The part of the step before each row that is never made up, if it stands out from the stamps' usual play."""

    def lag(start: int, stop: int) -> Floats:
        others = np.clip(rows[:, None] + np.arange(start, stop), 0, len(stamps) - 1)
        return np.asarray((stamps[others] - stamps[rows, None]) * rate_hz - (others - rows[:, None]))

    past, future = lag(-before, 0), lag(0, after)
    play = np.maximum(*((np.maximum.accumulate(lags, axis=1) - lags).max(axis=1) for lags in (past, future)))
    least = np.maximum(play / 2, 0.25)
    beyond_past, left_over = -past.max(axis=1), future.min(axis=1) - past[:, -1]
    lost: Floats = np.maximum(np.where(play < 1, -past[:, -1], np.minimum(beyond_past, left_over)), 1)
    if not is_whole:
        lost[rows + after > len(stamps)] = np.nan
    # More stamps can only speak against a loss, so most long steps are settled at once.
    lost[(beyond_past <= least) | (left_over <= least)] = 0
    return lost


class Evener:
    """Evens a stream's stamps, whatever the pieces in which they come. A grid with lost rows stays as it is.

    After a long step, samples are held until it is clear whether any were lost: three samples on a steady clock,
    and on an uneven one at most 64 samples or 2 s, whichever is longer.
    """

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._stamps: Floats = np.empty(0)
        self._held: Floats = np.empty((0, 0))
        self._given = 0
        self._last_s, self._play = 0.0, 0.0

    @property
    def is_holding(self) -> bool:
        return bool(self._held.size)

    def push(self, values: Floats, stamps: Floats) -> tuple[Floats, Floats]:
        """The samples [channels, n] that are settled, and their times. A clock that is set back starts afresh."""
        steps = stamps - np.concatenate([self._stamps[-1:] if len(self._stamps) else stamps[:1], stamps[:-1]])
        play = max(float(np.abs(steps * self._rate_hz - 1).max(initial=0)), self._play)
        if play < SLEW and len(stamps) and not self.is_holding:
            # Most streams are even throughout, and their stamps stand.
            self._remember(stamps)
            self._given, self._last_s, self._play = self._given + len(stamps), float(stamps[-1]), play
            return values, stamps.copy()
        resets = np.flatnonzero(steps * self._rate_hz < -GAP_STEPS)
        if not len(resets):
            return self._settled(values, stamps, is_whole=False)
        pieces = zip(np.split(values, resets, axis=1), np.split(stamps, resets), strict=True)
        runs = [self._settled(*piece, is_whole=run < len(resets)) for run, piece in enumerate(pieces)]
        return np.hstack([run[0] for run in runs]), np.concatenate([run[1] for run in runs])

    def finish(self) -> tuple[Floats, Floats]:
        return self._settled(self._held[:, :0], self._stamps[:0], is_whole=True)

    def _settled(self, values: Floats, stamps: Floats, *, is_whole: bool) -> tuple[Floats, Floats]:
        values = np.hstack([self._held, values]) if self._held.size else values
        self._remember(stamps)
        stamps, first = self._stamps, self._given
        steps = np.diff(stamps[first:], prepend=stamps[first - 1] if first else stamps[:1] - 1 / self._rate_hz)
        steps *= self._rate_hz
        lost: Floats = np.zeros(len(steps))
        # The distant past matters only to a long step.
        if (steps >= LOSS_STEPS).any():
            lost = lost_before(stamps, self._rate_hz, first, is_whole=is_whole)
        count = int(np.isnan(np.append(lost, np.nan)).argmax())
        times = self._followed(stamps[first : first + count], lost[:count], (steps - 1 - lost)[:count])
        self._given, self._held = first + count, values[:, count:]
        if is_whole:
            self._stamps, self._given, self._play = stamps[:0], 0, 0.0
        return values[:, :count], times

    def _remember(self, stamps: Floats) -> None:
        """Append to the stamps in spare room, so that a push does not copy their whole history."""
        room, count = self._stamps.base, len(self._stamps)
        if room is None or count + len(stamps) > len(room):
            kept = self._stamps[max(self._given - _MOST_BEFORE, 0) :]
            self._given, count = self._given - (count - len(kept)), len(kept)
            room = np.concatenate([kept, np.empty(len(stamps) + 2 * _MOST_BEFORE - min(count, _MOST_BEFORE))])
        room[count : count + len(stamps)] = stamps
        self._stamps = room[: count + len(stamps)]

    def _followed(self, stamps: Floats, lost: Floats, off: Floats) -> Floats:
        """The stamps while they are even. After that, counted times that give way only to stay within their play."""
        plays = np.maximum.accumulate(np.maximum(np.abs(off), self._play))
        steps, times, slew = (1 + lost) / self._rate_hz, stamps.copy(), SLEW / self._rate_hz
        first = int(np.searchsorted(plays, SLEW * 1.001))
        last = float(times[first - 1]) if first else self._last_s
        rest = (part[first:].tolist() for part in (stamps, steps, plays / self._rate_hz))
        for row, (stamp, step, play) in enumerate(zip(*rest, strict=True), first):
            last += step
            # The first samples only show how much play there is.
            if abs(stamp - last) > play + slew and self._given + row >= _BEFORE:
                last += slew if stamp > last else -slew
            times[row] = last
        if len(times):
            self._last_s, self._play = float(times[-1]), float(plays[-1])
        return times
