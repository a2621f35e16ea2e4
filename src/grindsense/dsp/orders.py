"""The amplitude at an order, which is a multiple of the shaft's speed, by demodulation that follows the shaft.

The signal loses its offset, is turned by the shaft's angle times the order, and goes through four first-order
low-passes. Their corners move with the speed, so at any speed a neighbouring order is 49 dB down, the amplitude is
about 2.5 turns late, and a speed that is off by 3% / order costs 3% of it.
"""

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.parallel.compiling import compiled, entry

POLES = 4
# As shares of the shaft's frequency, or of the order's if that is lower.
CORNER, OFFSET_CORNER = 0.25, 0.05

_RUNS, _OFFSET, _TURNS, _SUMS = range(4)
STATE_SIZE = _SUMS + 2 * POLES


class OrderAmplitude:
    """It reads 0 while the shaft stands, and starts afresh when it turns."""

    def __init__(self, order: float, rate_hz: float) -> None:
        self._order, self._rate_hz, self._state = order, rate_hz, np.zeros(STATE_SIZE)

    def push(self, values: Floats, rpm: Floats) -> Floats:
        turns = np.minimum(np.abs(rpm) / (60 * self._rate_hz), 0.5)
        return _demodulate(np.array(values, np.float64), turns, self._order, self._state)


@entry("f8[] f8[] f8 f8[]")
@compiled
def _demodulate(values: Floats, turns: Floats, order: float, state: Floats) -> Floats:
    """`turns` is what the shaft does in each sample."""
    for at in range(len(values)):
        if not state[_RUNS] or not turns[at]:
            state[:] = 0
            state[_RUNS], state[_OFFSET] = turns[at] > 0, values[at]
        spacing = 2 * np.pi * turns[at] * min(order, 1.0)
        swing = (values[at] - state[_OFFSET]) / (1 + OFFSET_CORNER * spacing / 2)
        state[_OFFSET] += OFFSET_CORNER * spacing * swing
        state[_TURNS] = (state[_TURNS] + order * turns[at]) % 1
        x, y = swing * np.cos(2 * np.pi * state[_TURNS]), swing * np.sin(2 * np.pi * state[_TURNS])
        share = CORNER * spacing / (1 + CORNER * spacing / 2)
        for pole in range(_SUMS, STATE_SIZE, 2):
            x = state[pole] = state[pole] + share * (x - state[pole])
            y = state[pole + 1] = state[pole + 1] + share * (y - state[pole + 1])
        values[at] = 2 * np.sqrt(x * x + y * y)
    return values
