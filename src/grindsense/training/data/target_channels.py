"""The channels that a force target is made of, and the target itself on its own clock."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grindsense.align.grid import gap_free, on_one_clock
from grindsense.align.sync import Alignment
from grindsense.core.arrays import Floats, true_spans
from grindsense.core.errors import GrindsenseError
from grindsense.core.names import find
from grindsense.core.recording import GAP_STEPS, Channel, Recording
from grindsense.dsp import shaft
from grindsense.frontends.derivation import Derivation
from grindsense.frontends.mending import BRIDGED_S
from grindsense.recipe.derived import Derived

_SLIP = 1.2


class TargetChannels:
    """Finds a channel in the `holder` of the targets, or derives it with no delay.

    An order's speed may be the logger's. `sources` gathers the names that must not become inputs.
    """

    def __init__(self, holder: Recording, logger: Recording, derived: Sequence[Derived]) -> None:
        self._holder, self._logger, self._derived = holder, logger, list(derived)
        self.sources: list[str] = []
        self.alignment = Alignment(0, 0, 1)
        """Of the logger to the holder."""

    def target(self, name: str) -> Channel:
        return self._channel(name, self._holder, self._derived, self.sources)

    def loads(self, name: str) -> list[Channel]:
        """The target before any filter or order, which is what shows contact and matches the logger's signals."""
        return self._loads(name, self._derived)

    def _loads(self, name: str, derived: Sequence[Derived]) -> list[Channel]:
        recipe, earlier = self._recipe(name, self._holder, derived)
        if recipe and recipe.kind == "shaft_speed":
            raise GrindsenseError(f"{name} is a shaft speed, which cannot be a target. Derive the target from forces.")
        if recipe is None or not self._has_state(recipe, earlier):
            return [self._channel(name, self._holder, derived, [])]
        return [load for part in recipe.of if part not in recipe.speeds for load in self._loads(part, earlier)]

    def _has_state(self, recipe: Derived, earlier: Sequence[Derived]) -> bool:
        parts = (self._recipe(part, self._holder, earlier) for part in recipe.of)
        return any(step.has_state for step in recipe.program) or any(
            part and self._has_state(part, before) for part, before in parts
        )

    def _recipe(
        self, name: str, recording: Recording, derived: Sequence[Derived]
    ) -> tuple[Derived | None, Sequence[Derived]]:
        """How the channel is derived, if it is, and the derived channels that it may read."""
        names = [made.name for made in derived]
        if (found := find(name, names)) is None:
            return None, ()
        earlier = derived[: names.index(found)]
        recipe, known = derived[len(earlier)], recording.names + names[: len(earlier)]
        speeds = [channel for channel in self._logger.names if any(find(speed, [channel]) for speed in recipe.speeds)]
        return recipe.resolved(list(dict.fromkeys(known + speeds)), recording.name), earlier

    def _channel(self, name: str, recording: Recording, derived: Sequence[Derived], sources: list[str]) -> Channel:
        recipe, earlier = self._recipe(name, recording, derived)
        sources.append(name)
        if recipe is None:
            return recording[name]
        parts = {
            part: self._channel(part, recording, earlier, sources) for part in recipe.of if part not in recipe.speeds
        }
        samples = on_one_clock(list(parts.values()), owner=recording.name)
        rows, times = dict(zip(parts, samples.values, strict=True)), samples.times
        for part in sorted(recipe.speeds):
            parts[part] = speed = self._speed(part, earlier)
            rows[part] = np.interp(times, speed.times, speed.values, left=np.nan, right=np.nan)
        values: Floats = np.empty(len(times))
        for run in (slice(*span) for span in gap_free(times, min(samples.rate_hz, GAP_STEPS / BRIDGED_S))):
            derivation = Derivation(recipe, samples.rate_hz, both_ways=True)
            values[run] = derivation.push({part: row[run] for part, row in rows.items()})
        if recipe.kind == "shaft_speed":
            values, times = _without_slips(values), times - (shaft.FRAME_S + shaft.HOP_S) / 2
        return Channel(
            name, values, samples.rate_hz, recipe.unit({part: one.unit for part, one in parts.items()}), times
        )

    def _speed(self, name: str, derived: Sequence[Derived]) -> Channel:
        """On the holder's clock. One that the logger gives stays an input."""
        if self._holder is self._logger:
            return self._channel(name, self._logger, derived, [])
        try:
            sources: list[str] = []
            speed = self._channel(name, self._holder, derived, sources)
        except GrindsenseError:
            speed = self._channel(name, self._logger, derived, [])
            return replace(speed, stamps=self.alignment.to_reference(speed.times))
        self.sources += sources
        return speed


def _without_slips(rpm: Floats) -> Floats:
    """A shaft's speed does not jump. Where the estimate has slipped to another spectral line, it is missing."""
    rpm = rpm.copy()
    for start, stop in true_spans(rpm > 0):
        logs = np.log(rpm[start:stop] / np.median(rpm[start:stop]))
        jumps = np.flatnonzero(np.abs(np.diff(logs)) > np.log(_SLIP)) + 1
        for steady, part in zip(np.split(logs, jumps), np.split(rpm[start:stop], jumps), strict=True):
            if abs(np.median(steady)) > np.log(_SLIP):
                part[:] = np.nan
    return rpm
