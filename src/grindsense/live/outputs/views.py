"""What is shown of one tool: its latest estimates and their trace."""

import json
import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from grindsense.live.estimates import Row

TRACE_ROWS = 300
_DRAWN = ("estimate", "low", "high", "status")
_ADVICE = ("passes_left", "passes_left_low", "passes_left_high", "verdict")


@dataclass
class ToolView:
    """`latest` and `traces` are by target. A point of a trace is [place, estimate, low, high, status].

    The place is a window's end in seconds, or else the number of a pass or row. `passes` is the number of the
    tool's last pass, if its life is followed. `updated_at` is the Unix time of the last estimate or dressing.
    `measured` holds [target, place, value] for what operators have entered in this life.
    """

    latest: dict[str, Row] = field(default_factory=dict)
    traces: dict[str, deque[list[Any]]] = field(default_factory=dict)
    passes: int | None = None
    updated_at: float | None = None
    measured: list[list[Any]] = field(default_factory=list)
    spent: Counter[str] = field(default_factory=Counter)
    _last_end_s: float = 0.0
    _offset_s: float = 0.0

    def add(self, rows: Sequence[Row], hop_s: float | None, passes: int | None) -> None:
        self.passes, self.updated_at = passes, time.time()
        to_come = Counter(row["target"] for row in rows)
        for row in rows:
            target = row["target"]
            trace = self.traces.setdefault(target, deque(maxlen=TRACE_ROWS))
            to_come[target] -= 1
            following = trace[-1][0] + 1 if trace else 1
            place = self._time_of(row) if hop_s else following if passes is None else passes - to_come[target]
            if passes is not None and (place != following or place <= 1):
                # A row has begun another life.
                trace.clear()
                self.measured = []
            trace.append([place, *(row.get(name) for name in _DRAWN)])
            self.latest[target] = row
            if "confidence" in row and row["status"] in ("ok", "unfamiliar"):
                self.spent[row["estimate"]] += hop_s or 1  # type: ignore[assignment]

    def _time_of(self, row: Row) -> float:
        """Each file of a folder counts from 0, and the trace goes on."""
        end_s = row["end_s"] or 0.0
        self._offset_s += self._last_end_s if end_s < self._last_end_s else 0
        self._last_end_s = end_s
        return end_s + self._offset_s

    def to_json(self, limit: float | None) -> str:
        traces = {target: list(trace) for target, trace in self.traces.items()}
        kept = {"latest": self.latest, "updated_at": self.updated_at, "measured": self.measured}
        return json.dumps(kept | {"traces": traces, "limit": limit})

    @classmethod
    def from_json(cls, text: str, limit: float | None, passes: int | None) -> Self:
        """The passes left hold only for the limit that they were counted to."""
        saved = json.loads(text)
        outdated = dict.fromkeys(() if saved["limit"] == limit else _ADVICE)
        latest: dict[str, Row] = {target: row | outdated for target, row in saved["latest"].items()}
        traces = {target: deque(points, TRACE_ROWS) for target, points in saved["traces"].items()}
        return cls(latest, traces, passes, saved["updated_at"], saved["measured"])
