"""What the dashboard and the terminal show of a station: a tile for each tool, and each tool in detail."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from grindsense.core.names import by_number
from grindsense.live.alarms import Rule
from grindsense.live.estimates import Row, tool_of
from grindsense.live.freshness import Freshness
from grindsense.live.outputs.views import TRACE_ROWS, ToolView
from grindsense.monitor.stream import Stream
from grindsense.monitor.stream_lives import MOST_TOOLS

Tile = dict[str, Any]
_EVENTS = 3
_URGENCY = {
    "over": 0,
    "band": 0,
    "dress": 0,
    "worn": 0,
    "failed": 1,
    "silent": 1,
    "bad-data": 1,
    "dress-soon": 2,
    "unfamiliar": 3,
}


@dataclass(frozen=True)
class Facts:
    """What stays the same while a station runs. An estimate that `lasts` is still true when the source stops."""

    targets: Sequence[Mapping[str, Any]] = ()
    classes: Sequence[str] = ()
    worn: Sequence[str] = ()
    window_s: float | None = None
    hop_s: float | None = None
    limit: float | None = None
    lasts: bool = False
    can_dress: bool = False
    simulated: bool = False

    @classmethod
    def of(cls, stream: Stream, rules: Sequence[Rule], limit: float | None) -> Self:
        model = stream.model
        units = {head.target: head.unit for head in model.heads}

        def limits(target: str) -> dict[str, list[float | None]]:
            return {kind: [r.limit for r in rules if (r.kind, r.target) == (kind, target)] for kind in ("over", "band")}

        return cls(
            [{"name": target, "unit": units[target], **limits(target)} for target in model.targets],
            model.heads[0].classes,
            [name for rule in rules for name in rule.classes],
            stream.window_s,
            stream.hop_s,
            limit,
            lasts=model.estimates_wear,
            can_dress=model.estimates_wear and model.context.has_lives,
            simulated=model.study.simulated,
        )


class Board:
    """The station's thread writes to it, and any thread may read `tiles` and `detail`.

    `alarms` are the station's active alarms. `undoable` has each tool's last change, for as long as it can be undone.
    `provisional` is the newest window's row, while a timeline's model waits out its delay.
    """

    def __init__(self, station: str, source: str, facts: Facts, freshness: Freshness, alarms: dict[str, Row]) -> None:
        self.station, self.facts = station, facts
        self.health: dict[str, Any] = {"skipped": 0, "overflows": 0, "rate_hz": None, "trouble": None, "refusal": None}
        self.undoable: dict[str, Row] = {}
        self.summary: list[str] = []
        self.provisional: Row | None = None
        self._source, self._freshness, self._alarms = source, freshness, alarms
        self._views: dict[str, ToolView] = {}
        self._saved: dict[str, str] = {}
        self._events: deque[dict[str, Any]] = deque(maxlen=_EVENTS)
        self._outcome: str | None = None
        self._estimated_at = -math.inf
        self._lock = threading.Lock()

    @property
    def status(self) -> str:
        """waiting, live or silent, and afterwards ended, stopped or failed."""
        freshness = self._freshness
        if self._outcome:
            return self._outcome
        if freshness.is_silent or (self.health["trouble"] and freshness.has_heard):
            return "silent"
        return "live" if freshness.has_heard else "waiting"

    @property
    def tools(self) -> list[str]:
        """Before any row has come, there is one with no name. It gives way to those that rows name."""
        return [tool for tool, view in self._views.copy().items() if tool or view.latest] or [""]

    def end(self, outcome: str, fault: str | None = None) -> None:
        self._outcome, self.health["trouble"] = outcome, fault

    def heard(self) -> None:
        """Sound data has arrived. A window from before a silence is not current after it."""
        with self._lock:
            if self.facts.window_s and self.status == "silent":
                self._estimated_at = -math.inf
            self._freshness.heard()

    def add(self, rows: Iterable[Row], passes: Callable[[str], int | None]) -> None:
        """`passes` gives the number of a tool's last pass."""
        by_tool: dict[str, list[Row]] = {}
        for row in rows:
            by_tool.setdefault(tool_of(row), []).append(row)
        with self._lock:
            self._estimated_at = time.monotonic()
            for tool, of_tool in by_tool.items():
                view = self._views.get(tool) or ToolView()
                view.add(of_tool, self.facts.hop_s, passes(tool))
                self._put(tool, view)

    def measured(self, tool: str, target: str, value: float, advice: Row) -> Row | None:
        """Gives the latest row with the `advice` in it, if there are both."""
        with self._lock:
            view = self._views[tool]
            if revised := {**view.latest[target], **advice} if advice and target in view.latest else None:
                view.latest[target] = revised
            earlier = [point for point in view.measured if point[:2] != [target, view.passes]]
            view.measured = [*earlier, [target, view.passes, value]][-TRACE_ROWS:]
            self._put(tool, view)
        return revised

    def show(self, tool: str, view: ToolView) -> None:
        with self._lock:
            self._put(tool, view)

    def saved(self) -> dict[str, str]:
        """Each tool's view as JSON. Only those that have changed are written anew."""
        for tool, view in self._views.items():
            self._saved[tool] = self._saved.get(tool) or view.to_json(self.facts.limit)
        return dict(self._saved)

    def note(self, message: str, is_alarm: bool) -> None:
        with self._lock:
            self._events.appendleft({"at": time.time(), "message": message, "alarm": is_alarm})

    def tiles(self) -> list[Tile]:
        with self._lock:
            return self._tiles(self.tools)

    def detail(self, tool: str = "") -> Tile:
        with self._lock:
            view = self._views.get(tool) or ToolView()
            return self._tiles([tool])[0] | {
                "traces": {target["name"]: list(view.traces.get(target["name"], ())) for target in self.facts.targets},
                "measurements": view.measured,
                "span": TRACE_ROWS,
                "spent": dict(view.spent),
                "events": list(self._events),
                "summary": self.summary,
            }

    def _put(self, tool: str, view: ToolView) -> None:
        self._views.pop(tool, None)
        self._saved.pop(tool, None)
        self._views[tool] = view
        if len(self._views) > MOST_TOOLS:
            del self._views[oldest := next(iter(self._views))]
            self._saved.pop(oldest, None)

    def _tiles(self, tools: Sequence[str]) -> list[Tile]:
        facts, freshness, status = self.facts, self._freshness, self.status
        is_current = status == "live" and not freshness.is_overdue
        if facts.window_s and facts.hop_s:
            # Samples may keep coming in runs that are too short for a window.
            longest_s = freshness.patience_s + 2 * max(facts.window_s, facts.hop_s)
            is_current &= time.monotonic() - self._estimated_at <= longest_s
        shared = vars(facts) | {
            "station": self.station,
            "source": self._source,
            "status": "paused" if status == "live" and freshness.is_overdue else status,
            "is_current": is_current,
            "provisional": self.provisional if status == "live" and not freshness.is_overdue else None,
            "quiet_s": freshness.quiet_s,
            "has_heard": freshness.has_heard,
            "health": dict(self.health),
        }
        alarms: dict[str, list[Row]] = {}
        for event in self._alarms.copy().values():
            if event["alarm"] != "silent":
                alarms.setdefault(tool_of(event), []).append(event)
        return [
            shared
            | {
                "tool": tool,
                "name": " · ".join(filter(None, [self.station, tool])),
                "latest": dict(view.latest),
                "passes": view.passes,
                "measured": {target: value for target, place, value in view.measured if place == view.passes},
                "age_s": view.updated_at and max(time.time() - view.updated_at, 0),
                "alarms": sorted(alarms.get(tool, ()), key=lambda event: _URGENCY[event["alarm"]]),
                "undoable": self.undoable.get(tool),
            }
            for tool in tools
            for view in [self._views.get(tool) or ToolView()]
        ]


def wall(boards: Iterable[Board]) -> list[Tile]:
    """Every tool's tile, the most urgent first: by its worst alarm or fault, and then by the passes left."""

    def urgency(tile: Tile) -> tuple[Any, ...]:
        causes = [tile["status"], *(event["alarm"] for event in tile["alarms"])]
        left = [int(row["passes_left"]) for row in tile["latest"].values() if row.get("passes_left") is not None]
        worst = min(_URGENCY.get(cause, math.inf) for cause in causes)
        return worst, min(left, default=math.inf), by_number(tile["name"])

    return sorted((tile for board in boards for tile in board.tiles()), key=urgency)
