"""A hand-arm vibration meter: three axes in m/s² go in, and their weighted squares come out, a block at a time."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.dsp.biquads import Biquads
from grindsense.dsp.hand_arm import wh_sections
from grindsense.frontends.mending import longest_bridge, lost_before

AXES = 3
BLOCK_S = 0.1
MOST_M_S2 = 1e5
"""Even a chipping hammer stays under this, so a larger value is corrupt."""

_MOST_INTERPOLATED = 2


class Blocks(NamedTuple):
    middle_s: Floats
    seconds: Floats
    weighted: Floats
    """The mean square of each axis after Wh, as [blocks, axes]."""
    unweighted: Floats
    """The mean square of all axes together, after only Wh's high-pass."""

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        none = np.empty(0), np.empty(0), np.empty((0, AXES)), np.empty(0)
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))


class VibrationMeter:
    """Takes one recording in pieces of any size.

    One or two lost samples are interpolated. A gap of up to a second is closed up, and counts at the level around it.
    A longer one counts for nothing, and the filter starts afresh after it.
    """

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz, self._size = rate_hz, round(BLOCK_S * rate_hz)
        self._sections = wh_sections(rate_hz)
        self._held: Floats
        self._start()

    def push(self, values: Floats, times: Floats) -> Blocks:
        """`values` is [axes, samples], with none that is missing or corrupt."""
        lost = lost_before(times, self._last[AXES], self._rate_hz)
        breaks = np.flatnonzero((lost < 0) | (lost > longest_bridge(self._rate_hz)))
        lost[breaks] = 0
        blocks = []
        for run, (start, stop) in enumerate(pairwise([0, *breaks, len(times)])):
            if run:
                blocks.append(self.finish())
            if stop > start:
                rows = self._mended(np.vstack([values[:, start:stop], times[start:stop]]), lost[start:stop])
                rows = np.hstack([self._held, rows]) if self._held.size else rows
                whole = rows.shape[1] // self._size * self._size
                blocks.append(self._blocks(rows[:, :whole], self._size))
                self._held = rows[:, whole:].copy()
        return Blocks.joined(blocks)

    def finish(self) -> Blocks:
        blocks = self._blocks(self._held, self._held.shape[1])
        self._start()
        return blocks

    def _start(self) -> None:
        self._high_pass, self._rest = Biquads(self._sections[:1], AXES), Biquads(self._sections[1:], AXES)
        self._offset: Floats | None = None
        self._last: Floats = np.full(AXES + 1, np.nan)
        self._held = np.empty((AXES + 2, 0))

    def _mended(self, rows: Floats, lost: Ints) -> Floats:
        """To the rows of axes and times, add the number of samples that each sample stands for."""
        last, self._last = self._last, rows[:, -1].copy()
        added = np.where(lost <= _MOST_INTERPOLATED, lost, 0)
        stands_for = 1.0 + lost - added
        if added.any():
            places = np.r_[0, np.cumsum(added + 1)]
            every = np.arange(1, places[-1] + 1)
            before = last if lost[0] else rows[:, 0]
            rows = np.array([np.interp(every, places, row) for row in np.column_stack([before, rows])])
            stands_for = np.repeat(stands_for, added + 1)
        return np.vstack([rows, stands_for])

    def _blocks(self, rows: Floats, size: int) -> Blocks:
        if not rows.size:
            return Blocks.joined([])
        if self._offset is None:
            # Gravity as a step, or even the first sample as one, would pass Wh far better than a motor's hum.
            self._offset = np.average(rows[:AXES, :size], axis=1, weights=np.hanning(size + 2)[1:-1], keepdims=True)
        unweighted = self._high_pass.push(rows[:AXES] - self._offset)
        stages = (stage.reshape(AXES, -1, size) for stage in (self._rest.push(unweighted), unweighted))
        weighted, unweighted = (np.einsum("abs,abs->ba", stage, stage) / size for stage in stages)
        seconds = rows[AXES + 1].reshape(-1, size).sum(axis=1) / self._rate_hz
        return Blocks(rows[AXES, size // 2 :: size].copy(), seconds, weighted, unweighted.sum(axis=1))
