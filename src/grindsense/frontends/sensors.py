"""The channels that a model was trained on, and what it demands of a new recording."""

import numpy as np

from grindsense.core.errors import GrindsenseError
from grindsense.core.frozen import Frozen
from grindsense.core.recording import SAME_RATE
from grindsense.core.units import same_unit

LARGEST = 1e30
"""No sensor gives more than this."""


class Sensor(Frozen):
    """A value outside `low` to `high` is corrupt. `typical` stands in until the first sound value arrives.

    A value that does not change for over `stuck_s` is stuck, unless it lies within `rests`, as a stopped motor's does.
    `file` is the index column that names its file. There it is called `called`, if another file has that name too.
    """

    name: str
    unit: str = ""
    rate_hz: float = 0.0
    low: float
    high: float
    typical: float
    file: str = "file"
    called: str | None = None
    stuck_s: float | None = None
    rests: tuple[float, float] | None = None

    def check(self, owner: object, unit: str, rate_hz: float | None) -> None:
        if not same_unit(self.unit, unit):
            raise GrindsenseError(
                f'{owner}: "{self.name}" is in {unit}, but the model knows it in {self.unit}. Convert it first.'
            )
        if rate_hz is not None and rate_hz < self.rate_hz * (1 - SAME_RATE):
            raise GrindsenseError(
                f'{owner}: "{self.name}" is sampled at {rate_hz:.4g} Hz, but the model needs {self.rate_hz:.4g} Hz. '
                "Record faster, correct the clock with --rate or --time-unit, or train at this rate."
            )

    def stuck_after(self, rate_hz: float | None) -> float:
        """The most equal samples in a row that are sound."""
        return np.inf if self.stuck_s is None or rate_hz is None else round(self.stuck_s * rate_hz)
