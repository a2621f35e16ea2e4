"""The front end of wear: a pass in, one described row out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Literal, Self, TypeVar

import numpy as np
from pydantic import Field, model_validator

from grindsense.align.grid import Aligned, Samples
from grindsense.core.arrays import Floats
from grindsense.core.frozen import Frozen
from grindsense.core.tiles import release, taken
from grindsense.cut.passes import PassFinder
from grindsense.cut.phases import FEWEST, Phases, find_phases, moving_span
from grindsense.dsp.filters import low_pass, remove_drift
from grindsense.features.catalogue import feature_name
from grindsense.features.extractor import Extractor
from grindsense.features.kernels import expect_any_size
from grindsense.frontends.base import BaseFrontEnd
from grindsense.frontends.causes import Cause, Fault
from grindsense.frontends.conditioning import Conditioner, Signal
from grindsense.frontends.mending import (
    MOST_MENDED,
    Guard,
    bridged,
    commonest_fault,
    is_corrupt,
    longest_bridge,
    lost_before,
)
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.sensors import Sensor

PHASES = ("entry", "steady", "exit")
WHOLE = "whole"
MOST_CORRUPT = 0.005
_LOW_PASS_ORDER = 5
_BLOCK_SAMPLES = 1 << 17

S = TypeVar("S", Samples, Aligned)


def phase_feature(channel: str, phase: str, stat: str) -> str:
    return feature_name(channel, f"{phase}.{stat}")


def spread(values: Floats) -> Floats:
    """The width of the middle 90% of each channel, from at most 2,000 of its samples."""
    ranked = np.sort(values[:, :: values.shape[1] // 2000 + 1], axis=1)
    tail = ranked.shape[1] // 20
    width: Floats = ranked[:, -1 - tail] - ranked[:, tail]
    return width


@dataclass(frozen=True, eq=False)
class CleanPass:
    values: Floats
    phases: Phases


class PassFile(Frozen):
    """How one file of a pass is cleaned and cut.

    The `forces` lose their drift, if `drifts`, and are low-passed. Time in which `position` stands still is removed.
    Phases are found on `load`. A channel whose spread is under its `least_spread` has collapsed.
    """

    signal: Signal
    load: str
    slope: float | None = None
    position: str | None = None
    min_speed: float | None = None
    forces: tuple[str, ...] = ()
    drifts: bool = False
    low_pass_hz: float | None = None
    least_spread: tuple[float, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        named = {self.load, self.position or self.load, *self.forces}
        if not named <= set(self.signal.channels) or len(self.least_spread) != len(self.signal.sensors):
            raise ValueError("a pass is cut by channels that are not there")
        return self

    def model_post_init(self, context: object) -> None:
        expect_any_size()

    def clean(self, samples: Samples) -> CleanPass | Fault:
        """The pass ready to be described, or why it is bad data. The sides of a long gap are joined."""
        sensors, channels, rate_hz = self.signal.sensors, self.signal.channels, self.signal.rate_hz
        if len(samples.times) * rate_hz / samples.rate_hz < 3 * FEWEST + 1:
            return Fault(Cause.TOO_SHORT)
        lost = lost_before(samples.times, np.nan, samples.rate_hz)
        lost[(lost < 0) | (lost > longest_bridge(samples.rate_hz))] = 0
        if lost.sum() > len(lost):
            return Fault(Cause.LOST)
        values, times = map(np.hstack, zip(*bridged(samples.values, samples.times, lost, samples.rate_hz), strict=True))
        values, faults = Guard(sensors, samples.rate_hz).push(values)
        if is_corrupt(faults).mean() > MOST_CORRUPT:
            return commonest_fault(faults[is_corrupt(faults)])
        if np.count_nonzero(faults) / len(faults) > MOST_MENDED:
            return commonest_fault(faults)
        conditioner = Conditioner(self.signal, samples.rate_hz)
        values = np.hstack([conditioner.push(values, times)[0], conditioner.finish()[0]])
        if (collapsed := spread(values[: len(sensors)]) < self.least_spread).any():
            return Fault(Cause.COLLAPSED, int(collapsed.argmax()))
        if forces := [channels.index(name) for name in self.forces]:
            if self.drifts:
                values[forces] = remove_drift(values[forces], rate_hz)
            if self.low_pass_hz:
                values[forces] = low_pass(values[forces], rate_hz, self.low_pass_hz, _LOW_PASS_ORDER)
        if self.position is not None:
            values = values[:, slice(*moving_span(values[channels.index(self.position)], rate_hz, self.min_speed))]
        return CleanPass(values, find_phases(values[channels.index(self.load)], rate_hz, self.slope))

    def describe(self, clean: CleanPass, features: Sequence[str]) -> dict[str, float]:
        """Those of the `features` that come from this file."""
        described: dict[str, float] = {}
        for phase, plain in _by_phase(tuple(features), tuple(self.signal.channels)).items():
            start, stop = (0, clean.values.shape[1]) if phase == WHOLE else getattr(clean.phases, phase)
            extractor = Extractor(self.signal.channels, list(plain.values()), stop - start, self.signal.rate_hz)
            described.update(zip(plain, extractor(clean.values, np.array([start]))[0].tolist(), strict=True))
        return described


@lru_cache(maxsize=16)
def _by_phase(features: tuple[str, ...], channels: tuple[str, ...]) -> dict[str, dict[str, str]]:
    """For each phase, these channels' features, and their names without the phase."""
    by_phase: dict[str, dict[str, str]] = {}
    for feature in features:
        channel, _, tail = feature.rpartition(":")
        phase, _, stat = tail.partition(".")
        if channel in channels:
            by_phase.setdefault(phase, {})[feature] = feature_name(channel, stat)
    return by_phase


class Passes(BaseFrontEnd):
    """A pass has one or more files. `levels` are those of the first file's load, idle and working.

    A recording of over twice `longest_s`, the longest pass in training, is taken to hold several.
    """

    kind: Literal["passes"] = "passes"
    files: tuple[PassFile, ...] = Field(min_length=1)
    levels: tuple[float, float] | None = None
    longest_s: float

    joins_restarts: ClassVar[bool] = True

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        return tuple(sensor for file in self.files for sensor in file.signal.sensors)

    @property
    def signals(self) -> tuple[Signal, ...]:
        return tuple(file.signal for file in self.files)

    def load_follower(self, rate_hz: float) -> Callable[[Floats], Floats]:
        """What gives the load channel from the raw sensors of the first file, as they arrive."""
        signal, load = self.files[0].signal, self.files[0].load
        derivations, row = signal.derivations(rate_hz, load), signal.channels.index(load)
        return lambda values: derivations.push(values)[row]

    def split(self, parts: Sequence[Aligned]) -> list[list[Aligned]]:
        """The passes of a long recording. Its files are taken to start together."""
        if self.levels is None:
            return [list(parts)]
        first = parts[0]
        finder = PassFinder(first.rate_hz, *self.levels)
        load_of = self.load_follower(first.rate_hz)
        spans = [span for block in first.blocks(_BLOCK_SAMPLES) for span in finder.push(load_of(block.values))]
        rows = np.array(spans + finder.finish(), int).ravel()
        edges = np.where(rows < len(first.times), taken(first.times, np.minimum(rows, len(first.times) - 1)), np.inf)
        return [[between(part, *span) for part in parts] for span in edges.reshape(-1, 2)] or [list(parts)]

    def describe(self, parts: Sequence[Samples], features: Sequence[str]) -> tuple[FeatureRows, list[CleanPass]]:
        """One row, and the cleaned files unless the pass is bad data."""
        times = parts[0].times if len(parts[0].times) else np.full(1, np.nan)
        # A slice would keep all of the pass's times alive.
        start_s, end_s = times[[0]], times[[-1]] + 1 / parts[0].rate_hz
        row = FeatureRows.of(features, np.zeros((1, len(features))), start_s, end_s)
        described: dict[str, float] = {}
        cleaned = []
        for file, samples in zip(self.files, parts, strict=True):
            clean = file.clean(samples)
            if isinstance(clean, Fault):
                channel = -1 if clean.channel < 0 else self.channels.index(file.signal.channels[clean.channel])
                return row.refusing(True, clean.cause, channel), []
            described |= file.describe(clean, features)
            cleaned.append(clean)
        row.x[0] = [described[name] for name in features]
        return row, cleaned


def between(samples: S, start_s: float, end_s: float) -> S:
    # A microsecond of slack keeps a sample that is on the edge but for rounding.
    start, stop = np.searchsorted(samples.times, [start_s - 1e-6, end_s - 1e-6])
    release(samples.times)
    return samples.part(start, stop)
