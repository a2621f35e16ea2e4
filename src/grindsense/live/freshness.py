"""How long a source has been quiet, and whether that is long for this source."""

import time
from collections import deque

SILENCE_S = 3.0
"""Samples come without pause, so this much quiet is silence."""
LONG_SILENCE_S = 600.0
"""Wear changes only when the tool works, so a source of passes may rest this long."""
_UNKNOWN_PACE_S = 60.0
_WAITS, _WAITS_OVERDUE = 20, 3


class Freshness:
    """Files and table rows are `sparse`: they come at a pace that has to be learned. `silence_s` overrides it.

    A source whose estimates last, as wear does, is overdue long before it is silent.
    """

    def __init__(self, silence_s: float | None = None, *, sparse: bool = False, lasts: bool = False) -> None:
        self._fixed_s = silence_s or (None if sparse else SILENCE_S)
        self._lasts = lasts
        self._waits: deque[float] = deque(maxlen=_WAITS)
        self._since = time.monotonic()
        self.has_heard = False

    def heard(self) -> None:
        if self.has_heard:
            self._waits.append(self.quiet_s)
        self._since, self.has_heard = time.monotonic(), True

    @property
    def quiet_s(self) -> float:
        return time.monotonic() - self._since

    @property
    def is_overdue(self) -> bool:
        return self.quiet_s > self.patience_s

    @property
    def is_silent(self) -> bool:
        may_rest = not self._fixed_s and (self._lasts or not self.has_heard)
        return self.quiet_s > max(self.patience_s, LONG_SILENCE_S if may_rest else 0)

    @property
    def patience_s(self) -> float:
        if self._fixed_s or len(self._waits) < 2:
            return self._fixed_s or _UNKNOWN_PACE_S
        # The longest wait may have been an outage.
        return max(_WAITS_OVERDUE * sorted(self._waits)[-2], SILENCE_S)
