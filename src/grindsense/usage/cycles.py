"""Rainflow counting after ASTM E1049, of a load that arrives in pieces."""

import numpy as np
import rainflow

from grindsense.core.arrays import Floats


class CycleCounter:
    """Gives rows of range, mean and count (1, or 0.5 for a half cycle): in all, those of the whole load at once."""

    def __init__(self) -> None:
        self._open: list[float] = []

    def push(self, loads: Floats) -> Floats:
        """The cycles that no later load can change. Only the reversals of the others are kept."""
        points = self._open + loads.tolist()
        cycles = _cycles(points)
        halves = np.flatnonzero(cycles[:, 2] < 1)
        # Half cycles grow up to the largest, and those before it hold the start, which the standard has moved on.
        still_open = halves[len(halves) - 1 - cycles[halves[::-1], 0].argmax() :] if len(halves) else halves
        self._open = [points[int(at)] for at in cycles[still_open, 3]] + points[-1:]
        return np.delete(cycles, still_open, axis=0)[:, :3]

    def finish(self) -> Floats:
        points, self._open = self._open, []
        return _cycles(points)[:, :3]


def _cycles(points: list[float]) -> Floats:
    cycles = np.array(list(rainflow.extract_cycles(points)), float).reshape(-1, 5)
    return cycles[cycles[:, 0] > 0]
