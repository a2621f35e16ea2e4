"""What an operator tells a station about one of its tools, and taking it back."""

import time
from typing import Literal

from pydantic import FiniteFloat

from grindsense.core.errors import GrindsenseError, listing, no_such
from grindsense.core.frozen import Frozen
from grindsense.live.alarms import Alarms
from grindsense.live.estimates import Row, json_rows
from grindsense.live.outputs.board import Board
from grindsense.live.outputs.views import ToolView
from grindsense.live.sources.feed import Source
from grindsense.monitor.stream import Stream
from grindsense.monitor.stream_lives import Lives


class Change(Frozen):
    """A measurement has a `value`, and a `target` if the model has several.

    To undo, `at` gives the time of the change that is meant, since someone else may have made a later one.
    """

    action: Literal["dress", "measure", "undo"]
    station: str = ""
    tool: str = ""
    value: FiniteFloat | None = None
    target: str | None = None
    at: float | None = None


class Tools:
    """A station's tools, each with its life, its alarms and its view, which change together.

    A tool is named as its rows name it, and "" where they do not. `named_by_rows` is false if --set names the tool.
    """

    def __init__(
        self, stream: Stream, lives: Lives, alarms: Alarms, board: Board, source: Source, *, named_by_rows: bool
    ) -> None:
        self._stream, self._lives, self._alarms, self._board, self._source = stream, lives, alarms, board, source
        self._named_by_rows = named_by_rows
        self._before: dict[str, tuple[str | None, list[Row]]] = {}

    @property
    def latest(self) -> str:
        return self._lives.tool if self._named_by_rows else ""

    def passes(self, tool: str) -> int | None:
        life = self._life(tool)
        return self._lives.passes(life) if self._board.facts.can_dress and life in self._lives.tools else None

    def restore(self, views: dict[str, str]) -> None:
        """Show the tools of a saved history. Those that it holds no view of show only their number of passes."""
        for tool in dict.fromkeys(life if self._named_by_rows else "" for life in self._lives.tools):
            self._show(tool, views.get(tool))

    def apply(self, change: Change) -> tuple[str, list[Row]]:
        """What to tell of it, and the alarms' events."""
        if change.tool not in self._board.tools:
            raise no_such(self._source.name, "tool", change.tool, self._board.tools)
        return {"dress": self._dress, "measure": self._measure, "undo": self._undo}[change.action](change)

    def forget_old_changes(self) -> None:
        for tool in [tool for tool in self._before if not self._lives.can_undo(self._life(tool))]:
            del self._before[tool], self._board.undoable[tool]

    def _dress(self, change: Change) -> tuple[str, list[Row]]:
        tool, events = change.tool, []
        # A second click must not take the place of the first as the change to undo.
        if self.passes(tool) != 0:
            self._remember(tool, "dressing")
            self._stream.dressed(self._life(tool))
            self._source.dress(True)
            self._board.show(tool, ToolView(passes=0, updated_at=time.time()))
            kept = [event for event in self._alarms.of(tool) if event["alarm"] == "bad-data"]
            events = self._alarms.replace(tool, kept, self._source.name)
        return f"dressed{f' {tool}' if tool else ''}: the next pass is a fresh tool's first", events

    def _measure(self, change: Change) -> tuple[str, list[Row]]:
        tool, targets = change.tool, self._stream.model.targets
        target = change.target if change.target or targets[1:] else targets[0]
        # What is refused must not take the place of an earlier change as the one to undo.
        if change.value is None or target not in targets:
            raise GrindsenseError(f"a measurement needs a value, and one of the targets {listing(targets)}.")
        if not self.passes(tool):
            raise GrindsenseError("a measurement corrects the latest pass, and this tool has made none yet.")
        self._remember(tool, "measurement")
        advice = self._stream.measured(change.value, target, self._life(tool))
        revised = self._board.measured(tool, target, change.value, advice)
        events = self._alarms.revise(revised) if revised else []
        told = f"measured{f' on {tool}' if tool else ''}: {target} {change.value:g} after pass {self.passes(tool)}"
        return told, events

    def _undo(self, change: Change) -> tuple[str, list[Row]]:
        tool = change.tool
        last = self._board.undoable.get(tool)
        if last is None or change.at not in (None, last["at"]):
            raise GrindsenseError("that change can no longer be undone.")
        view, active = self._before.pop(tool)
        del self._board.undoable[tool]
        again = [{**row, "tool": tool} for row in json_rows(self._source.name, self._lives.undo(self._life(tool)))]
        if last["what"] == "dressing":
            self._source.dress(False)
        self._show(tool, view)
        self._board.add(again, self.passes)
        events = self._alarms.replace(tool, active, self._source.name)
        events += [event for row in again for event in self._alarms.update(row)]
        return f"the {last['what']}{f' of {tool}' if tool else ''} is undone", events

    def _remember(self, tool: str, what: str) -> None:
        self._lives.set_undo_point(self._life(tool))
        self._before[tool] = self._board.saved().get(tool), self._alarms.of(tool)
        self._board.undoable[tool] = {"what": what, "at": time.time()}

    def _show(self, tool: str, saved: str | None) -> None:
        limit, passes = self._board.facts.limit, self.passes(tool)
        self._board.show(tool, ToolView.from_json(saved, limit, passes) if saved else ToolView(passes=passes))

    def _life(self, tool: str) -> str:
        return tool if self._named_by_rows else self._lives.tool
