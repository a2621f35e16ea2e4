"""From a file's sensors to the channels that features are taken from. Every step is causal."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from grindsense.core.arrays import Floats
from grindsense.core.frozen import Frozen
from grindsense.dsp.filters import OutlierClip, RollingMean
from grindsense.dsp.resample import Resampler
from grindsense.frontends.derivation import Derivations
from grindsense.frontends.sensors import Sensor
from grindsense.recipe.derived import Derived


class Signal(Frozen):
    """Sensors are mended, resampled to `rate_hz`, cleared of outliers and smoothed; derived channels follow them."""

    sensors: tuple[Sensor, ...] = Field(min_length=1)
    rate_hz: float = Field(gt=0)
    derived: tuple[Derived, ...] = ()
    clip_outliers: bool = False
    rolling_mean: int = Field(default=1, ge=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for made, derived in enumerate(self.derived, len(self.sensors)):
            if not derived.of or not set(derived.of) <= set(self.channels[:made]):
                raise ValueError(f"{derived.name} is derived from channels that are not there")
        return self

    @property
    def channels(self) -> list[str]:
        return [sensor.name for sensor in self.sensors] + [derived.name for derived in self.derived]

    def derivations(self, rate_hz: float, up_to: str | None = None) -> Derivations:
        """What derives the channels from sensors at this rate: all, or those as far as one of them."""
        count = max(self.channels.index(up_to) + 1 - len(self.sensors), 0) if up_to else None
        return Derivations([sensor.name for sensor in self.sensors], self.derived[:count], rate_hz)


class Conditioner:
    """Runs a `Signal` over one unbroken run of mended samples, in pieces of any size.

    It gives the channels and each sample's time. Its output k lies at its input k · `ratio`.
    """

    def __init__(self, signal: Signal, source_hz: float) -> None:
        self._signal = signal
        self._resampler = Resampler(source_hz, signal.rate_hz)
        self.ratio = self._resampler.ratio
        self._filters: list[OutlierClip | RollingMean] = [OutlierClip()] if signal.clip_outliers else []
        if signal.rolling_mean > 1:
            self._filters.append(RollingMean(signal.rolling_mean))
        self._derivations = signal.derivations(signal.rate_hz)
        self._stamps: Floats = np.empty(0)
        self._first_stamp = 0

    def push(self, values: Floats, times: Floats) -> tuple[Floats, Floats]:
        if self._resampler.passes_through:
            return self._channels(values), times
        self._stamps = np.concatenate([self._stamps, times])
        return self._resampled(*self._resampler.push(values))

    def finish(self) -> tuple[Floats, Floats]:
        if not len(self._stamps):
            return np.empty((len(self._signal.channels), 0)), np.empty(0)
        return self._resampled(*self._resampler.finish())

    def _resampled(self, values: Floats, positions: Floats) -> tuple[Floats, Floats]:
        numbers = self._first_stamp + np.arange(len(self._stamps))
        times = np.interp(positions, numbers, self._stamps)
        if len(positions):
            used = min(int(positions[-1]), int(numbers[-1])) - self._first_stamp
            self._stamps, self._first_stamp = self._stamps[used:], self._first_stamp + used
        return self._channels(values), times

    def _channels(self, values: Floats) -> Floats:
        if not values.shape[1]:
            return np.empty((len(self._signal.channels), 0))
        for step in self._filters:
            values = step.push(values)
        return self._derivations.push(values)
