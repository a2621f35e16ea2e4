"""What the dashboard and the terminal show: the recent estimates, the alarms and the source's health."""

import threading
import time
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any

from grindsense.live.alarms import Alarms, Row, tool_of
from grindsense.monitor.stream import Stream
from grindsense.monitor.stream_lives import MOST_TOOLS

_TRACE_ROWS = 300
_EVENTS = 3
_DRAWN = ("estimate", "low", "high", "status")


class Board:
    """One thread writes to it and any may take a `snapshot`. A source that is not live has no current estimate.

    Of several tools, it shows the estimates of the latest `tool` and the alarms of all.
    """

    def __init__(self, stream: Stream, source: str, alarms: Alarms, limit: float | None, silence_s: float) -> None:
        model = stream.model
        self.health: dict[str, Any] = {"skipped": 0, "overflows": 0, "rate_hz": None, "trouble": None, "passes": None}
        self.has_ended, self.tool = False, ""
        self._alarms, self._silence_s = alarms, silence_s
        self._hop_s = stream.hop_s
        self._window_s = stream.window_s
        limits = {rule.target: rule.limit for rule in alarms.rules if rule.kind == "over"}
        units = {head.target: head.unit for head in model.heads}
        self._facts = {
            "source": source,
            "simulated": model.study.simulated,
            "classes": model.heads[0].classes,
            "worn": [name for rule in alarms.rules for name in rule.classes],
            "hop_s": self._hop_s,
            "counts": "pass" if model.estimates_wear else "row",
            "has_life": limit is not None,
            "span": _TRACE_ROWS,
            "can_dress": model.estimates_wear and model.context.has_lives,
            "targets": [
                {"name": t, "unit": units[t], "limit": limits.get(t, limit), "limits_size": t in limits}
                for t in model.targets
            ],
        }
        self._targets = model.targets
        self._tools: dict[str, dict[str, deque[list[Any]]]] = {}
        self._traces = self._traces_of(self.tool)
        self._latest: dict[str, Row] = {}
        self._spent: Counter[str] = Counter()
        self._events: deque[dict[str, Any]] = deque(maxlen=_EVENTS)
        self._heard_at: float | None = None
        self._started_at = self._estimated_at = time.monotonic()
        self._last_end_s, self._offset_s = 0.0, 0.0
        self._lock = threading.Lock()

    @property
    def status(self) -> str:
        """waiting, live, silent or ended."""
        if self.has_ended:
            return "ended"
        if self._quiet_s > self._silence_s or (self.health["trouble"] and self._heard_at is not None):
            return "silent"
        return "waiting" if self._heard_at is None else "live"

    @property
    def _quiet_s(self) -> float:
        return time.monotonic() - (self._heard_at or self._started_at)

    def heard(self) -> None:
        """Sound data has arrived. What was estimated before a silence is not current after it."""
        with self._lock:
            if self._window_s and self.status == "silent":
                self._latest.clear()
            self._heard_at = time.monotonic()

    def add(self, rows: Sequence[Row], passes: int | None) -> None:
        with self._lock:
            self._estimated_at = time.monotonic()
            self.health["passes"] = passes
            for row in rows:
                if tool_of(row) != self.tool:
                    self.tool, self._traces = tool_of(row), self._traces_of(tool_of(row))
                trace, end_s = self._traces[row["target"]], row["end_s"] or 0.0
                if self._hop_s:
                    # Each file of a folder counts from 0, and the trace goes on.
                    self._offset_s += self._last_end_s if end_s < self._last_end_s else 0
                    self._last_end_s, place = end_s, end_s + self._offset_s
                else:
                    place = trace[-1][0] + 1 if trace else 1
                trace.append([place, *(row.get(name) for name in _DRAWN)])
                self._latest[row["target"]] = row
                if "confidence" in row and row["status"] in ("ok", "unfamiliar"):
                    self._spent[row["estimate"]] += self._hop_s or 1  # type: ignore[assignment]

    def dressed(self) -> None:
        with self._lock:
            self._latest.clear()
            for trace in self._traces.values():
                trace.clear()

    def note(self, message: str, is_alarm: bool) -> None:
        with self._lock:
            self._events.appendleft({"at": time.time(), "message": message, "alarm": is_alarm})

    def snapshot(self) -> dict[str, Any]:
        with self._lock:
            status = self.status
            # Samples may keep coming in runs that are too short for a window.
            overdue_s = self._silence_s + 2 * max(self._window_s or 0, self._hop_s or 0)
            is_overdue = self._window_s is not None and time.monotonic() - self._estimated_at > overdue_s
            return self._facts | {
                "status": status,
                "has_heard": self._heard_at is not None,
                "quiet_s": self._quiet_s,
                "health": dict(self.health),
                "latest": dict(self._latest) if status == "live" and not is_overdue else {},
                "traces": {target: self._shown(trace) for target, trace in self._traces.items()},
                "tool": self.tool,
                "has_several": sum(map(bool, self._tools)) > 1,
                "spent": dict(self._spent),
                "alarms": [
                    {"kind": event["alarm"], "message": message, "target": event["target"], "tool": tool_of(event)}
                    for message, event in self._alarms.active.copy().items()
                    if event["alarm"] != "silent"
                ],
                "events": list(self._events),
            }

    def _traces_of(self, tool: str) -> dict[str, deque[list[Any]]]:
        self._tools[tool] = self._tools.pop(tool, {}) or {name: deque(maxlen=_TRACE_ROWS) for name in self._targets}
        if len(self._tools) > MOST_TOOLS:
            del self._tools[next(iter(self._tools))]
        return self._tools[tool]

    def _shown(self, trace: deque[list[Any]]) -> list[list[Any]]:
        """Passes are those of the present life, by their numbers in it: a history or a row may have begun it."""
        if not self._facts["can_dress"]:
            return list(trace)
        numbered = zip(range(self.health["passes"] or 0, 0, -1), reversed(trace), strict=False)
        return [[number, *point[1:]] for number, point in numbered][::-1]
