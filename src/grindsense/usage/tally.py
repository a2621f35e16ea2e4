"""What some recordings add up to, and how one recording's estimates and vibration get there."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from grindsense.usage.bouts import CONTACT, IDLE, NO_STRETCHES, BoutCounter, Bouts, ClassStretches, Stretches
from grindsense.usage.exposure import Exposure, ExposureFollower
from grindsense.usage.loads import LoadFollower, LoadProfile
from grindsense.usage.plan import Plan

LIFT_OFF_S = 0.5
"""A contact goes on through a break of up to this long."""


@dataclass
class Tally:
    """It takes the same room however much goes into it, and two of them add up."""

    loads: dict[str, LoadProfile]
    bouts: defaultdict[str, Bouts] = field(default_factory=lambda: defaultdict(Bouts))
    exposure: Exposure = field(default_factory=Exposure)
    reasons: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The windows that are unfamiliar or bad data, by status and reason."""
    files: int = 0
    unusable_files: int = 0
    recorded_s: float = 0.0
    lost_s: float = 0.0
    unfamiliar_s: float = 0.0
    """The time that counts, as contact or as a class, although it is unlike the training data."""

    @classmethod
    def empty(cls, plan: Plan) -> Self:
        return cls({target: LoadProfile(scale) for target, scale in plan.scales.items()})

    def add(self, other: "Tally") -> None:
        for target, profile in other.loads.items():
            self.loads[target].add(profile)
        for label, bouts in other.bouts.items():
            self.bouts[label].add(bouts)
        self.exposure.add(other.exposure)
        for name in ("reasons", "files", "unusable_files", "recorded_s", "lost_s", "unfamiliar_s"):
            setattr(self, name, getattr(self, name) + getattr(other, name))

    @property
    def unestimated_s(self) -> float:
        return round(max(self.recorded_s - sum(bouts.seconds for bouts in self.bouts.values()), 0.0), 6)


class Follower:
    """Adds one recording to a tally. Its estimates, with the column `idle`, may come in pieces of any size."""

    def __init__(self, plan: Plan, tally: Tally) -> None:
        self.tally = tally
        self.exposure = ExposureFollower(tally.exposure, plan.running_m_s2, has_labels=plan.model is not None)
        self._hop_s = (plan.model and plan.model.front.hop_s) or 0.0
        self._loads = [LoadFollower(profile, self._hop_s) for profile in tally.loads.values()]
        self._bouts = BoutCounter(tally.bouts, LIFT_OFF_S if self._loads else 0.0)
        self._classes = ClassStretches()

    def push(self, estimates: pl.DataFrame) -> None:
        if estimates.is_empty():
            self._take(NO_STRETCHES)
            return
        windows = estimates.gather_every(len(self._loads)) if len(self._loads) > 1 else estimates
        self._count_doubted(windows)
        self._take(self._contacts(estimates, windows) if self._loads else self._classes.push(estimates))

    def finish(self) -> None:
        self._take(self._classes.finish())
        self.exposure.finish()
        for follower in self._loads:
            follower.finish()

    def _count_doubted(self, windows: pl.DataFrame) -> None:
        # These are lists, since a query would cost more than a short recording does.
        idle = windows["idle"].to_list() if self._loads else [False] * len(windows)
        kinds = Counter(zip(windows["status"].to_list(), windows["reason"].to_list(), idle, strict=True))
        for (status, reason, is_idle), count in kinds.items():
            if status in ("unfamiliar", "bad-data"):
                self.tally.reasons[status, reason] += count
            if status == "unfamiliar" and not is_idle:
                self.tally.unfamiliar_s += self._hop_s * count

    def _take(self, stretches: Stretches) -> None:
        self._bouts.push(stretches)
        self.exposure.label(stretches)

    def _contacts(self, estimates: pl.DataFrame, windows: pl.DataFrame) -> Stretches:
        """Each window stands for the hop around its middle. An overload is unfamiliar, and must not be left out."""
        sound, idle = (windows["status"] != "bad-data").to_numpy(), windows["idle"].to_numpy()
        at_rest = (windows["status"] == "idle").to_numpy()
        loads, highs = (estimates[name].to_numpy().reshape(len(windows), -1).T for name in ("estimate", "high"))
        for follower, load, high in zip(self._loads, loads, highs, strict=True):
            follower.push(load, high - load, sound & ~idle, at_rest)
        start_s = (windows["start_s"].to_numpy() + windows["end_s"].to_numpy() - self._hop_s)[sound] / 2
        return Stretches(start_s, start_s + self._hop_s, np.where(idle[sound], IDLE, CONTACT))
