"""A live source's rate, and a time for each sample: its stamp, or one from counting."""

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import GAP_STEPS, SAME_RATE
from grindsense.live.sources.feed import Block, log
from grindsense.readers.clock.rate import clock_of

_CHECK_S, _CHECK_STAMPS = 10.0, 1 << 16


class Timing:
    """The rate is settled on the `first` block, as the readers settle a whole file's.

    Stamps are passed on as they are: the stream that takes them evens them, which may need later ones.
    """

    def __init__(self, first: Block, owner: str) -> None:
        rate_hz = first.rate_hz
        if rate_hz is None and first.stamps is not None:
            rate_hz = clock_of(first.stamps, 1.0).rate_hz
        if rate_hz is None:
            raise GrindsenseError(f"{owner} has no clock. Give its sample rate with --rate HZ.")
        self.rate_hz = self.recent_hz = rate_hz
        self._owner, self._origin_s, self._count = owner, 0.0, 0
        self._recent: list[Floats] = []

    def times(self, block: Block) -> Floats:
        if block.stamps is not None:
            self._check_rate(block.stamps)
            return block.stamps
        if block.pause_s is not None and self._count:
            # How much was lost is not known, so even the shortest pause must show as a gap.
            self._origin_s += self._count / self.rate_hz + max(block.pause_s, 2 * GAP_STEPS / self.rate_hz)
            self._count = 0
        first, self._count = self._count, self._count + block.values.shape[1]
        return self._origin_s + np.arange(first, self._count) / self.rate_hz

    def _check_rate(self, stamps: Floats) -> None:
        """A reprogrammed board changes the rate without a gap, and every feature with it."""
        if not len(stamps):
            return
        self._recent.append(stamps)
        is_short = stamps[-1] - self._recent[0][0] < _CHECK_S
        if is_short and len(self._recent) < _CHECK_STAMPS:
            return
        recent, self._recent = np.concatenate(self._recent)[-_CHECK_STAMPS:], []
        if len(recent) < 8 or not (rate_hz := clock_of(recent, 1.0).rate_hz):
            return
        was_off, is_off = (abs(rate / self.rate_hz - 1) > SAME_RATE for rate in (self.recent_hz, rate_hz))
        if is_off and not was_off:
            log.warning(f"note: {self._owner} has gone from {self.rate_hz:.4g} to {rate_hz:.4g} Hz. Check the logger.")
        self.recent_hz = rate_hz
