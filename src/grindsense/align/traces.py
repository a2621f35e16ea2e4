"""What two files are compared by: the level and the vibration of each channel, at any time scale."""

from dataclasses import dataclass

import numpy as np

from grindsense.align.grid import Samples
from grindsense.core.arrays import Floats
from grindsense.core.recording import GAP_STEPS
from grindsense.dsp.smooth import centred_mean, filled

_LOCAL_BINS = 16
_TREND_BINS = 3


@dataclass(frozen=True, eq=False)
class Traces:
    """Running sums over the samples before each of `times`, so that the mean over any bin is one subtraction.

    `sums` has two rows for each channel that varies: its values, and the size of its sample-to-sample change.
    """

    times: Floats
    counts: Floats
    sums: Floats

    @classmethod
    def of(cls, samples: Samples, finest_s: float) -> "Traces":
        n, step_s = len(samples.times), 1 / samples.rate_hz
        starts = np.arange(0, n, max(1, int(finest_s / step_s / 2)))
        # An edge on both sides of each gap, so that no sample is spread over it.
        resumes = np.flatnonzero(np.diff(samples.times) > GAP_STEPS * step_s) + 1
        starts = np.union1d(starts, resumes) if len(resumes) else starts
        ends = np.r_[resumes, n]
        times = np.r_[samples.times[starts] - step_s / 2, samples.times[ends - 1] + step_s / 2]
        order = np.argsort(times, kind="stable")
        edges = np.r_[np.arange(len(starts)), np.searchsorted(starts, ends)][order]
        sums = []
        for row in samples.values:
            row = filled(row)
            # One corrupt value would swamp every later sum, so the far outliers are held in.
            low, middle, high = np.percentile(row[:: n // 10_000 + 1], [0.5, 50, 99.5])
            if high > low:
                row = np.clip(row - middle, 10 * (low - high), 10 * (high - low))
                change = np.abs(np.diff(row, prepend=row[0], append=row[-1]))
                for trace in (row, change[1:] + change[:-1]):
                    sums.append(np.r_[0, np.cumsum(np.add.reduceat(trace, starts))][edges] / (high - low))
        return cls(times[order], np.r_[starts, n][edges].astype(np.float64), np.reshape(sums, (len(sums), len(edges))))

    @property
    def start_s(self) -> float:
        return float(self.times[0])

    @property
    def length_s(self) -> float:
        return float(self.times[-1] - self.times[0])

    def only(self, row: int) -> "Traces":
        return Traces(self.times, self.counts, self.sums[row : row + 1])

    def detail(self, edges_s: Floats) -> Floats:
        """Each row's change across the inner edges of these bins, less its trend, over its local size. 0 without data.

        Every trial has the same large shape, idle then contact then idle. Scaled like this, a step counts no more
        than any other moment, and only what is particular to one trial can add up to a match.
        """
        counts = np.diff(np.interp(edges_s, self.times, self.counts))
        known = (counts[1:] > 0) & (counts[:-1] > 0)
        out = np.empty((len(self.sums), len(known)), dtype=np.float32)
        for target, sums in zip(out, self.sums, strict=True):
            change = np.diff(np.diff(np.interp(edges_s, self.times, sums)) / np.maximum(counts, 1e-9)) * known
            # On the ramps of a load that repeats, the slope would drown what tells one cycle from the next.
            change -= centred_mean(change, _TREND_BINS) * known
            # The small constant keeps rounding in a flat stretch from being scaled up.
            target[:] = np.clip(change / (centred_mean(np.abs(change), _LOCAL_BINS) + 1e-6), -2.5, 2.5)
        return out
