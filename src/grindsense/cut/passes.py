"""Finding passes in a long recording or a stream, from a load that leaves its idle level and returns."""

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.dsp.smooth import blocks, filled

# A pass starts when the load stays over ON for ON_S, and ends when it stays under OFF for MARGIN_S.
# ON and OFF are shares of the way from the idle level to the working one.
ON, ON_S = 0.25, 0.25
OFF, MARGIN_S = 0.12, 1.0

# These bound what a caller holds when the load never returns to idle.
LONGEST_LEAD_S = 60.0
LONGEST_PASS_S = 3600.0

_BLOCK_S = 0.05


class PassFinder:
    """Judges the median of each 50 ms block as it arrives, with the same result however the load is chunked.

    A pass comes with up to `MARGIN_S` of idle on each side, and passes never overlap. A block that holds a NaN
    counts neither towards a start nor towards an end.
    """

    def __init__(self, rate_hz: float, idle_level: float, working_level: float) -> None:
        if not 0 < abs(working_level - idle_level) < np.inf:
            raise GrindsenseError(
                "passes cannot be found unless the idle and working levels are two different numbers."
            )
        self._idle, self._height = idle_level, working_level - idle_level
        self._size = _block_size(rate_hz)
        self._on, self._margin, self._lead, self._longest = (
            max(2, round(seconds * rate_hz / self._size)) * self._size
            for seconds in (ON_S, MARGIN_S, LONGEST_LEAD_S, LONGEST_PASS_S)
        )
        self._partial: Floats = np.empty(0)
        self._judged = 0
        self._streak = 0
        self._working = False
        self.keep_from = 0
        """The earliest sample that a pass still to come can hold."""

    def push(self, load: Floats) -> list[tuple[int, int]]:
        """The `[start, stop)` of each pass that these samples end, counted from the first sample pushed."""
        load = np.concatenate([self._partial, load])
        pieces = blocks(load, self._size)
        self._partial = load[pieces.size :].copy()
        if not pieces.size:
            return []
        shares = (np.median(pieces, axis=1) - self._idle) / self._height
        return [span for share in shares.tolist() if (span := self._judge(share))]

    def finish(self) -> list[tuple[int, int]]:
        """The pass that is under way when the load ends, if there is one."""
        return [self._end(self._judged + len(self._partial))] if self._working else []

    def _judge(self, share: float) -> tuple[int, int] | None:
        self._judged += self._size
        if share < OFF if self._working else share > ON:
            self._streak += self._size
        elif not np.isnan(share):
            self._streak = 0
        if self._working:
            ended = self._streak >= self._margin or self._judged - self.keep_from >= self._longest
            return self._end(self._judged) if ended else None
        self.keep_from = max(self.keep_from, self._judged - (self._margin if share < OFF else self._lead))
        if self._streak >= self._on:
            self._working, self._streak = True, 0
        return None

    def _end(self, stop: int) -> tuple[int, int]:
        start, self.keep_from = self.keep_from, stop
        self._working, self._streak = False, 0
        return start, stop


def pass_levels(load: Floats, rate_hz: float) -> tuple[float, float] | None:
    """The idle and the working level of one pass or of many, or None if the load does not show two levels."""
    pieces = blocks(filled(load), _block_size(rate_hz))
    if len(pieces) < 20:
        return None
    level = np.median(pieces, axis=1)
    # The extremes are read a few blocks in, so that a glitch does not set them.
    ranked, skip = np.sort(level), min(10, len(level) // 20 + 1)
    low, high = ranked[skip], ranked[-1 - skip]
    if high <= low:
        return None
    share = (level - low) / (high - low)
    if not _idles_low(level, share):
        share = 1 - share
    resting, working = share < 0.1, share > 0.2
    idle_level, working_level = float(np.median(level[resting])), float(np.median(level[working]))
    noise = np.median(np.abs(np.diff(level)))
    # A drifting load spends no longer near its extreme than beside it.
    plateau = any((share < near).sum() > 0.6 * (share < 2 * near).sum() for near in (0.05, 0.1))
    return (idle_level, working_level) if plateau and abs(working_level - idle_level) > 6 * noise else None


def _block_size(rate_hz: float) -> int:
    return max(1, round(_BLOCK_S * rate_hz))


def _idles_low(level: Floats, share: Floats) -> bool:
    """A vote: idle tends to be where a recording starts and ends, to be the calmer level, and to be nearer zero."""
    low, high = share < 0.1, share > 0.9
    change = np.abs(np.gradient(level))
    calm_low, calm_high = np.median(change[low]), np.median(change[high])
    votes = 1.1 * np.sign(0.5 - np.median(share[:5])) + np.sign(0.5 - np.median(share[-5:]))
    votes += np.sign(abs(np.median(level[high])) - abs(np.median(level[low])))
    # A level with no noise at all may be a sensor's limit, so it has no vote.
    if 0 < 1.5 * min(calm_low, calm_high) < max(calm_low, calm_high):
        votes += 1.2 * np.sign(calm_high - calm_low)
    return bool(votes > 0)
