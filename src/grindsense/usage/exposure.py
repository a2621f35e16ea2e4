"""Daily exposure to hand-arm vibration after ISO 5349-1: A(8) = √(Σ a_hv² T / 8 h)."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.usage.bouts import NO_ESTIMATE, NO_STRETCHES, Stretches
from grindsense.usage.vibration import AXES, Blocks

DAY_S = 8 * 3600
ACTION_M_S2, LIMIT_M_S2 = 2.5, 5.0
"""The action value and the limit value of directive 2002/44/EC."""


@dataclass
class Exposure:
    """A dose is a weighted acceleration's square, integrated over the time that the tool runs."""

    running_s: float = 0.0
    doses: Floats = field(default_factory=lambda: np.zeros(AXES))
    by_label: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    clipped_s: float = 0.0
    slowest_hz: float = np.inf
    """The lowest sample rate among its recordings."""

    def add(self, other: "Exposure") -> None:
        self.running_s += other.running_s
        self.doses += other.doses
        for label, dose in other.by_label.items():
            self.by_label[label] += dose
        self.clipped_s += other.clipped_s
        self.slowest_hz = min(self.slowest_hz, other.slowest_hz)

    @property
    def dose(self) -> float:
        return float(self.doses.sum())

    @property
    def a_hv(self) -> float | None:
        return (self.dose / self.running_s) ** 0.5 if self.running_s else None

    @property
    def a8(self) -> float:
        return float((self.dose / DAY_S) ** 0.5)

    def left_s(self, a8: float) -> float | None:
        """For how much longer the tool may run like this before the exposure reaches `a8`."""
        return max(a8**2 * DAY_S / self.dose - 1, 0) * self.running_s if self.dose else None


class ExposureFollower:
    """Adds one recording's blocks to an exposure. The tool runs in those that shake by over `running_m_s2`.

    With a model, a block waits until the model has said what was done at its time.
    """

    def __init__(self, exposure: Exposure, running_m_s2: float, *, has_labels: bool) -> None:
        self._exposure, self._running_m_s2, self._has_labels = exposure, running_m_s2, has_labels
        self._times: Floats = np.empty(0)
        self._doses: Floats = np.empty(0)
        self._stretches, self._measured_s = NO_STRETCHES, -np.inf

    def push(self, blocks: Blocks) -> None:
        runs = blocks.unweighted > self._running_m_s2**2
        doses = blocks.weighted[runs] * blocks.seconds[runs, None]
        self._exposure.running_s += float(blocks.seconds[runs].sum())
        self._exposure.doses += doses.sum(axis=0)
        if self._has_labels:
            self._times, self._doses = np.r_[self._times, blocks.middle_s[runs]], np.r_[self._doses, doses.sum(axis=1)]
            self._measured_s = blocks.middle_s.max(initial=self._measured_s)

    def label(self, stretches: Stretches) -> None:
        known = Stretches._make(map(np.concatenate, zip(self._stretches, stretches, strict=True)))
        self._share_out(known, int(np.searchsorted(self._times, known.end_s.max(initial=-np.inf))))
        self._stretches = Stretches._make(array[known.end_s > self._measured_s] for array in known)

    def finish(self) -> None:
        self._share_out(self._stretches, len(self._times))

    def _share_out(self, stretches: Stretches, count: int) -> None:
        times, doses = self._times[:count], self._doses[:count]
        self._times, self._doses = self._times[count:], self._doses[count:]
        at = np.searchsorted(stretches.end_s, times, side="right")
        labels = np.where(
            np.r_[stretches.start_s, np.inf][at] <= times, np.append(stretches.labels, "")[at], NO_ESTIMATE
        )
        for label in np.unique(labels).tolist():
            self._exposure.by_label[label] += float(doses[labels == label].sum())
