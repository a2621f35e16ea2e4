"""The load profile of one target: what the loads in contact come to, in room that does not grow with time."""

from dataclasses import dataclass, field

import numpy as np

from grindsense.core.arrays import Bools, Floats
from grindsense.model.profile_errors import PERCENTILES
from grindsense.monitor.load_band import LoadBand
from grindsense.usage.cycles import CycleCounter
from grindsense.usage.histogram import Histogram

_BINS, _FINER = 40, 50


@dataclass(frozen=True)
class LoadScale:
    """Tables count loads in bins of `step`. `slope` is the exponent of the S-N curve."""

    step: float
    slope: float
    band: LoadBand | None

    @staticmethod
    def step_for(loads: Floats) -> float:
        """A round step that cuts the range of these loads into about 40 bins."""
        rough = float(np.ptp(np.nanpercentile(loads, [0.5, 99.5]))) / _BINS or 1.0
        steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(rough))
        return float(steps[np.abs(np.log(steps / rough)).argmin()])


@dataclass
class LoadProfile:
    scale: LoadScale
    seconds: float = 0.0
    moments: Floats = field(default_factory=lambda: np.zeros(3))
    """The integrals over time of the load, its square, and half the width of its interval."""
    least: float = np.inf
    greatest: float = -np.inf
    under_s: float = 0.0
    over_s: float = 0.0
    damage: float = 0.0
    """Σ count · (range / step)^slope, from the exact ranges."""
    times: Histogram = field(default_factory=lambda: Histogram(1))
    cycles: Histogram = field(default_factory=lambda: Histogram(2))

    def add_loads(self, loads: Floats, half_widths: Floats, each_s: float) -> None:
        self.seconds += each_s * len(loads)
        self.moments += each_s * np.array([loads.sum(), (loads**2).sum(), half_widths.sum()])
        self.least, self.greatest = loads.min(initial=self.least), loads.max(initial=self.greatest)
        if band := self.scale.band:
            self.under_s += each_s * np.count_nonzero(loads < band.low)
            self.over_s += each_s * np.count_nonzero(loads > band.high)
        self.times.add(np.floor(loads[:, None] * _FINER / self.scale.step), np.full(len(loads), each_s))

    def add_cycles(self, cycles: Floats) -> None:
        ranges, means, counts = cycles[:, 0] / self.scale.step, cycles[:, 1] / self.scale.step, cycles[:, 2]
        self.damage += float((counts * ranges**self.scale.slope).sum())
        self.cycles.add(np.column_stack([np.ceil(ranges), np.rint(means) + 0.0]), counts)

    def add(self, other: "LoadProfile") -> None:
        for name in ("seconds", "moments", "under_s", "over_s", "damage"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.least, self.greatest = min(self.least, other.least), max(self.greatest, other.greatest)
        self.times.add(other.times.bins, other.times.weights)
        self.cycles.add(other.cycles.bins, other.cycles.weights)

    @property
    def figures(self) -> dict[str, float]:
        """The `FIGURES` of a profile that has some time in contact."""
        edges = (self.times.bins + np.arange(2)).ravel() * self.scale.step / _FINER
        below = np.cumsum(np.column_stack([0 * self.times.weights, self.times.weights])) / self.seconds
        levels = np.interp(np.divide(PERCENTILES, 100), below, edges).clip(self.least, self.greatest)
        percentiles = {f"p{percent}": float(level) for percent, level in zip(PERCENTILES, levels, strict=True)}
        return {"mean": self.moments[0] / self.seconds, **percentiles, "least": self.least, "greatest": self.greatest}

    @property
    def within_s(self) -> float:
        return max(self.seconds - self.under_s - self.over_s, 0.0)

    @property
    def sd(self) -> float:
        mean, square = self.moments[:2] / self.seconds
        return float(np.sqrt(max(square - mean**2, 0)))

    @property
    def half_width(self) -> float:
        """Half the width of an estimate's 90% interval, on average."""
        return float(self.moments[2] / self.seconds)

    @property
    def equivalent_range(self) -> float:
        """The range that does the same damage at one cycle for each second of contact, by Miner's rule."""
        return float(self.scale.step * (self.damage / self.seconds) ** (1 / self.scale.slope))

    def time_at_load(self) -> tuple[Floats, Floats]:
        """The lower edge of each bin that has some time, and its seconds."""
        coarse = Histogram(1)
        coarse.add(self.times.bins // _FINER, self.times.weights)
        return coarse.bins[:, 0] * self.scale.step, coarse.weights


class LoadFollower:
    """Adds one recording's estimates of a target to a profile.

    For the cycles, a pause counts as one load, its mean. So setting down and lifting off make a cycle, and the noise
    of an idle tool makes none.
    """

    def __init__(self, profile: LoadProfile, hop_s: float) -> None:
        self._profile, self._hop_s, self._counter = profile, hop_s, CycleCounter()
        self._pause: Floats = np.empty(0)
        self._pause_rows: Floats = np.empty(0)

    def push(self, loads: Floats, half_widths: Floats, in_contact: Bools, at_rest: Bools) -> None:
        """Rows that are neither in contact nor at rest are passed over."""
        self._profile.add_loads(loads[in_contact], half_widths[in_contact], self._hop_s)
        used = in_contact | at_rest
        if not used.any():
            return
        sums, rows = np.r_[self._pause, loads[used]], np.r_[self._pause_rows, np.ones(used.sum())]
        rests = np.r_[self._pause_rows > 0, at_rest[used]]
        starts = np.flatnonzero(np.r_[True, ~(rests[1:] & rests[:-1])])
        sums, rows = np.add.reduceat(sums, starts), np.add.reduceat(rows, starts)
        done = len(starts) - int(rests[-1])
        self._pause, self._pause_rows = sums[done:], rows[done:]
        self._profile.add_cycles(self._counter.push(sums[:done] / rows[:done]))

    def finish(self) -> None:
        self._profile.add_cycles(self._counter.push(self._pause / self._pause_rows))
        self._profile.add_cycles(self._counter.finish())
