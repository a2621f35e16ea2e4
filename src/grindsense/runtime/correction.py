"""Correcting a tool's estimates by the wear that was measured on it."""

import numpy as np
from pydantic import Field

from grindsense.core.arrays import Bools, Floats
from grindsense.core.frozen import Frozen
from grindsense.parallel.compiling import compiled, entry

OFFSET, VARIANCE, LATEST, LATEST_HALF, WAITING = range(5)
"""The parts of the state. A measurement is `WAITING` while the pass that it follows has no estimate."""

UNMEASURED = (0.0, np.nan, np.nan, np.nan, np.nan)
"""The state of a tool that has not been measured."""

SDS_IN_HALF = 1.645
"""Half of a normal 90% interval, in standard deviations."""


class Correction(Frozen):
    """A Kalman filter on a tool's offset, by which its measured wear lies above its estimates.

    Both fields are shares of an estimate's variance. `noise` differs from pass to pass, so no measurement removes it.
    The rest is the offset's, which a measurement takes away and which returns by `drift` with each pass.
    """

    noise: float = Field(default=0.2, gt=0, lt=1)
    drift: float = Field(default=0.05, ge=0)

    def follow(
        self, estimates: Floats, half_widths: Floats, measured: Floats, fresh: Bools, state: Floats
    ) -> tuple[Floats, Floats]:
        """[2, rows] of estimates, and of half-widths: before each row's measurement, and after it."""
        return follow_offset(estimates, half_widths, measured, fresh, self.noise, self.drift, state)

    def measure(self, value: float, state: Floats) -> tuple[float, float]:
        """Take in a measurement after the latest pass, and give that pass's corrected estimate and half-width."""
        _measure(value, self.noise, state)
        return state[LATEST] + state[OFFSET], state[LATEST_HALF] * np.sqrt(state[VARIANCE] + self.noise)


@entry("f8 f8 f8[]")
@compiled
def _measure(value: float, noise: float, state: Floats) -> None:
    state[WAITING] = value if np.isnan(state[LATEST]) else np.nan
    if np.isnan(state[LATEST]) or np.isnan(value):
        return
    miss = value - state[LATEST] - state[OFFSET]
    # A miss of over two standard deviations shows that the offset was less sure than it was taken to be.
    surprise = (SDS_IN_HALF * miss / max(state[LATEST_HALF], 1e-100) / 2) ** 2 - noise
    variance = max(1 - noise if np.isnan(state[VARIANCE]) else state[VARIANCE], surprise)
    gain = variance / (variance + noise)
    state[OFFSET] += gain * miss
    state[VARIANCE] = gain * noise


@entry("f8[] f8[] f8[] b1[] f8 f8 f8[]")
@compiled
def follow_offset(
    estimates: Floats, half_widths: Floats, measured: Floats, fresh: Bools, noise: float, drift: float, state: Floats
) -> tuple[Floats, Floats]:
    corrected, narrowed = np.empty((2, len(fresh))), np.empty((2, len(fresh)))
    for row in range(len(fresh)):
        if fresh[row]:
            state[OFFSET], state[VARIANCE], state[WAITING] = 0.0, np.nan, np.nan
        state[LATEST], state[LATEST_HALF] = estimates[row], half_widths[row]
        state[VARIANCE] = np.minimum(state[VARIANCE] + drift, 1 - noise)
        for after, value in enumerate((state[WAITING], measured[row])):
            if not np.isnan(value):
                _measure(value, noise, state)
            corrected[after, row] = estimates[row] + state[OFFSET]
            narrowed[after, row] = half_widths[row] * (
                1.0 if np.isnan(state[VARIANCE]) else np.sqrt(state[VARIANCE] + noise)
            )
    return corrected, narrowed
