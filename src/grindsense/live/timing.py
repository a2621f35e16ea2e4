"""A rate, and a time for each sample, from a source's stamps or from counting."""

from itertools import pairwise

import numpy as np

from grindsense.align.grid import gap_free
from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import GAP_STEPS, SAME_RATE
from grindsense.live.sources.feed import Block, log
from grindsense.readers.clock import clock_of

_CHECK_S = 10.0


class Timing:
    """Settled on the `first` block, as the readers settle a whole file's clock.

    Stamps are used as they are, unless samples share them or come in bursts. Then samples are counted, and only a
    wait of several bursts is a gap.
    """

    def __init__(self, first: Block, owner: str) -> None:
        self._origin_s, self._count = 0.0, 0
        self._first_times: Floats | None = None
        self._last_stamp, self._longest_wait_s = 0.0, 0.0
        rate_hz = first.rate_hz
        if rate_hz is None and first.stamps is not None:
            clock = clock_of(first.stamps, 1.0)
            if rate_hz := clock.rate_hz:
                times = np.arange(len(first.stamps)) / rate_hz if clock.stamps is None else clock.stamps
                steps = np.diff(first.stamps)
                if len(gap_free(times, rate_hz)) < len(gap_free(first.stamps, rate_hz)) or np.mean(steps == 0) > 0.2:
                    self._longest_wait_s = 2.5 * float(np.median(steps[steps > 1 / rate_hz]))
                self._first_times = first.stamps[0] + times
        if rate_hz is None:
            raise GrindsenseError(f"{owner} has no clock. Give its sample rate with --rate HZ.")
        self.rate_hz = self.recent_hz = rate_hz
        self._owner, self._steps, self._stepped_s = owner, 0, 0.0

    def times(self, block: Block) -> Floats:
        if block.stamps is None:
            if block.pause_s is not None and self._count:
                self._jump(self._origin_s + self._count / self.rate_hz + block.pause_s)
            return self._counted(block.values.shape[1])
        times = block.stamps
        self._check_rate(times)
        if self._first_times is not None:
            times, self._first_times = self._first_times, None
            self._origin_s, self._count = float(times[-1]), 1
        elif self._longest_wait_s:
            waits = np.diff(times, prepend=self._last_stamp)
            gaps = np.flatnonzero(waits > max(self._longest_wait_s, GAP_STEPS / self.rate_hz))
            runs = []
            for run, (start, stop) in enumerate(pairwise([0, *gaps, len(times)])):
                if run:
                    self._jump(float(times[start]))
                runs.append(self._counted(stop - start))
            times = np.concatenate(runs)
        self._last_stamp = float(block.stamps[-1])
        return times

    def _check_rate(self, stamps: Floats) -> None:
        """Lost lines or a reprogrammed board change the rate without a gap, and every feature with it."""
        steps = np.diff(stamps, prepend=self._last_stamp)
        steps = steps[steps <= max(self._longest_wait_s, GAP_STEPS / self.rate_hz)]
        self._steps, self._stepped_s = self._steps + len(steps), self._stepped_s + float(steps.sum())
        if self._stepped_s < _CHECK_S:
            return
        rates = self.recent_hz, self._steps / self._stepped_s
        was_off, is_off = (abs(rate / self.rate_hz - 1) > SAME_RATE for rate in rates)
        if is_off and not was_off:
            log.warning(f"note: {self._owner} has gone from {self.rate_hz:.4g} to {rates[1]:.4g} Hz. Check the logger.")
        self.recent_hz, self._steps, self._stepped_s = rates[1], 0, 0.0

    def _jump(self, to_s: float) -> None:
        """Go on from this time, or from the first that is clearly a gap."""
        self._origin_s, self._count = max(to_s, self._origin_s + (self._count + 2 * GAP_STEPS) / self.rate_hz), 0

    def _counted(self, count: int) -> Floats:
        self._count += count
        return self._origin_s + np.arange(self._count - count, self._count) / self.rate_hz
