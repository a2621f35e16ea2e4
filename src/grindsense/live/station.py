"""A station is a model on a source: estimates out, alarms raised, and its tools' history kept."""

import json
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue

import polars as pl

from grindsense.core.errors import GrindsenseError, counted
from grindsense.core.names import key_for
from grindsense.live.alarms import HOLD_S, Alarms, Rule, rules_for
from grindsense.live.broker import Address
from grindsense.live.estimates import Row, json_rows
from grindsense.live.freshness import LONG_SILENCE_S, SILENCE_S, Freshness
from grindsense.live.history import HistoryFile
from grindsense.live.inputs.files import SeenFiles
from grindsense.live.inputs.rows import RowInput
from grindsense.live.inputs.samples import SampleInput
from grindsense.live.outputs.board import Board, Facts
from grindsense.live.outputs.publisher import Publisher
from grindsense.live.sources.feed import Break, Feed, FinishedFile, Item, Source, log
from grindsense.live.tools import Change, Tools
from grindsense.monitor.entries import check_continuous
from grindsense.monitor.monitor import Monitor
from grindsense.monitor.stream import SampleStream, Stream
from grindsense.monitor.stream_rows import RowStream
from grindsense.monitor.summary import StatusSummary

_SKIPPED_EVERY_S = 10.0
_SAVE_AGAIN_S = 1.0
_PREVIEW_S = 0.25


@dataclass(frozen=True)
class Options:
    """The flags of `grindsense watch`, and the station's `name` in a site."""

    values: Mapping[str, object] = field(default_factory=dict)
    limit: float | None = None
    split: bool = False
    continuous: bool = False
    over: Sequence[str] = ()
    band: Sequence[str] = ()
    worn: Sequence[str] = ()
    hold_s: float = HOLD_S
    silence_s: float | None = None
    state: Path | None = None
    tool: str = ""
    publish: Address | None = None
    name: str = ""


class Station:
    """`write` gets the estimates as JSON lines. Any thread may read the `board`, and `request` a change."""

    def __init__(self, monitor: Monitor, source: Source, options: Options, write: Callable[[str], object]) -> None:
        model, self.source, self._options, self._write = monitor.model, source, options, write
        self._has_written = False
        detect = False if source.sends_files else True if source.endless or options.split else None
        stream = monitor.stream(values=options.values, limit=options.limit, detect=detect)
        lives, limit = stream.lives, model.study.limit if options.limit is None else options.limit
        self._alarms = Alarms(model, rules_for(stream, limit, options.over, options.worn, options.hold_s, options.band))
        self._history = history = HistoryFile(options.state, monitor, options.tool, lives) if options.state else None

        owner = "the input" if source.name == "-" else source.name
        done = history.stretches if history and source.rereads and lives else None
        self._stream, self._previewed, self._previewed_at = stream, 0, -math.inf
        self._input, self._seen = _input_for(stream, owner, options, done), SeenFiles(history.files if history else {})
        self._silent = Rule("silent", f"No data from {owner}", "", lambda row: None)
        sparse = source.sends_files or self._input.is_sparse
        self._feed = Feed(source, options.silence_s or (LONG_SILENCE_S if sparse else SILENCE_S))
        freshness = Freshness(options.silence_s, sparse=sparse, lasts=model.estimates_wear)
        facts = Facts.of(stream, self._alarms.rules, limit)
        self.board = Board(options.name, source.name, facts, freshness, self._alarms.active)

        named_by_rows = not key_for(model.context.group, options.values)
        self._tools = lives and Tools(stream, lives, self._alarms, self.board, source, named_by_rows=named_by_rows)
        if history and self._tools:
            self._alarms.restore(history.raised.values())
            history.raised = self._alarms.active
            self._tools.restore(history.views)
        self._requests: SimpleQueue[tuple[Change, Future[None]]] = SimpleQueue()
        self._publisher: Publisher | None = None
        self._summary = StatusSummary(stream.hop_s)
        self._told_skipped, self._told_at = 0, -_SKIPPED_EVERY_S
        self._unsaved_at: float | None = None
        self._is_marker_stuck = False

    @property
    def can_resume(self) -> bool:
        """Whether the same station, opened again, would go on where this one stopped."""
        forgets = self._has_written and not (self._history and (self._tools or self.source.sends_files))
        return self.source.endless and (self.source.drops or not forgets)

    def request(self, change: Change) -> Future[None]:
        """The change is made after the passes that have already arrived."""
        if not self.board.facts.can_dress:
            raise GrindsenseError("this model follows no tool's life.")
        if self.board.status in ("ended", "stopped", "failed"):
            raise GrindsenseError("this station is not running.")
        outcome: Future[None] = Future()
        self._requests.put((change, outcome))
        return outcome

    def run(self, stop: threading.Event, gather_s: float = 0.0) -> None:
        """Until the source ends or `stop` is set. A pass that is under way at `stop` is not judged."""
        with ExitStack() as stack:
            if self._history:
                stack.callback(self._history.close)
            if address := self._options.publish:
                self._publisher = Publisher(address, list(self._alarms.active.values()), drops=self.source.drops)
                stack.callback(self._publisher.close)
            self._start()
            for items in stack.enter_context(closing(self._feed.batches(stop, gather_s))):
                self._step(items)
            self._finish()

    def _start(self) -> None:
        if (history := self._history) and self._tools:
            passes = self._tools.passes(self._tools.latest) or 0
            told = f"goes on after pass {passes}" if history.was_restored else "starts"
            log.info(f"note: the history in {history.path} {told}. After dressing, create {history.marker}")
        self._dress_if_marked()
        for message in self._alarms.active:
            self._tell(f"{message}, since before this start", "", is_raised=True)

    def _step(self, items: Sequence[Item]) -> None:
        self._dress_if_marked()
        received = self._input.received
        for item in items:
            self._take(item)
        has_heard = self._input.received > received
        if has_heard:
            self.board.heard()
        self._emit_all(self._input.estimates())
        self._preview()
        self._serve_requests()
        # Time spent on a slow consumer, or on compiling, is no silence of the source. Nor is its end.
        if has_heard or not self._feed.has_ended:
            self._report_health("live" if has_heard else self.board.status)
        if self._unsaved_at and time.monotonic() - self._unsaved_at > _SAVE_AGAIN_S:
            self._save()
        self._remove_marker()

    def _finish(self) -> None:
        if self._feed.has_ended:
            self._emit_all(self._input.finish())
        if self._unsaved_at:
            self._save()
            self._remove_marker()
        self._told_at = -_SKIPPED_EVERY_S
        self._report_health("ended")
        for line in self._summary.lines():
            self._log("note", f"in all, {line}.")
        self.board.end("ended" if self._feed.has_ended else "stopped")
        if self._feed.has_ended and not self._has_written and not self._history:
            raise GrindsenseError(f"{self.source.name} ended before a whole window, pass or row. Send more data.")

    def _take(self, item: Item) -> None:
        if not isinstance(item, FinishedFile):
            if isinstance(item, Break) and self._input.received and not item.anew:
                self._note(f"a gap of {item.seconds:.1f} s in the data")
            self._emit_all(self._input.take(item))
        elif self._seen.is_new(item):
            for name, frame in self._input.take_file(item):
                self.board.heard()
                self._emit(name, frame)

    def _emit_all(self, frames: Iterable[pl.DataFrame]) -> None:
        for frame in frames:
            self._emit(self.source.name, frame)

    def _preview(self) -> None:
        """Show the class that a timeline's model has in mind for now, while its estimate is still to come."""
        if self._input.received == self._previewed or time.monotonic() < self._previewed_at + _PREVIEW_S:
            return
        frame = self._stream.provisional()
        if frame is None or frame.is_empty():
            self.board.provisional = None
            return
        self.board.provisional = json_rows(self.source.name, frame[-1:])[0]
        self._previewed, self._previewed_at = self._input.received, time.monotonic()

    def _emit(self, name: str, frame: pl.DataFrame) -> None:
        if frame.is_empty():
            return
        rows = json_rows(name, frame)
        station = {"station": self._options.name} if self._options.name else {}
        lines = [json.dumps({**row, **station}) for row in rows]
        self._has_written = True
        self._summary.add(frame)
        self.board.summary = self._summary.lines()
        events = [event for row in rows for event in self._alarms.update(row)]
        self.board.add(rows, self._tools.passes if self._tools else lambda tool: None)
        if self._tools:
            self._tools.forget_old_changes()
        # A pass is not judged again after a restart, so its alarms and its view are saved together with it.
        if self._tools or self.source.sends_files:
            self._save()
        self._write("\n".join(lines) + "\n")
        if self._publisher:
            for line in lines:
                self._publisher.estimate(line)
        self._announce(events)

    def _serve_requests(self) -> None:
        while not self._requests.empty():
            change, outcome = self._requests.get()
            if outcome.set_running_or_notify_cancel():
                try:
                    self._apply(change)
                except GrindsenseError as refusal:
                    outcome.set_exception(refusal)
                else:
                    outcome.set_result(None)

    def _dress_if_marked(self) -> None:
        if self._tools and self._history and self._history.has_new_marker():
            self._apply(Change(action="dress", tool=self._tools.latest))

    def _apply(self, change: Change) -> None:
        assert self._tools
        told, events = self._tools.apply(change)
        self._save()
        self._note(told)
        self._announce(events)

    def _remove_marker(self) -> None:
        """Until the dressing is saved, the marker is all that would tell of it after a restart."""
        if not self._history or self._unsaved_at:
            return
        try:
            self._history.remove_marker()
            self._is_marker_stuck = False
        except OSError as error:
            if not self._is_marker_stuck:
                self._note(f"the dressing counts once, but {self._history.marker} cannot be removed: {error.strerror}")
            self._is_marker_stuck = True

    def _save(self) -> None:
        """A full disk must not silence the alarms, so it is only reported, and the save is tried again."""
        if not self._history:
            return
        self._history.views = self.board.saved() if self.board.facts.lasts else {}
        try:
            self._history.save()
            self._unsaved_at = None
        except GrindsenseError as fault:
            if self._unsaved_at is None:
                self._note(f"the history is not being saved: {fault}".rstrip("."))
            self._unsaved_at = time.monotonic()

    def _report_health(self, status: str) -> None:
        feed, skipped, now = self._feed, self._input.skipped, time.monotonic()
        self.board.health |= {"skipped": skipped, "overflows": feed.overflows, "trouble": feed.trouble.why}
        self.board.health["rate_hz"] = self._input.rate_hz
        if skipped > self._told_skipped and now - self._told_at >= _SKIPPED_EVERY_S:
            self._note(f"{counted(skipped, 'torn or garbled line')} skipped so far")
            self._told_skipped, self._told_at = skipped, now
        if status in ("silent", "live"):
            self._announce(self._alarms.set(self._silent, {"file": self.source.name}, status == "silent"))
        if self._publisher:
            self._publisher.status(status)
            self.board.health["refusal"] = self._publisher.refusal

    def _announce(self, events: Sequence[Row]) -> None:
        for event in events:
            at = "" if event["end_s"] is None or self.source.sends_files else f" at {event['end_s']:.1f} s"
            self._tell(event["message"], at, is_raised=event["raised"])
        if self._publisher and events:
            self._publisher.alarms(events, list(self._alarms.active.values()))

    def _tell(self, message: str, at: str, *, is_raised: bool) -> None:
        self._log("alarm" if is_raised else "cleared", message + at)
        self.board.note(message if is_raised else f"Cleared: {message}", is_raised)

    def _note(self, message: str) -> None:
        self._log("note", f"{message}.")
        self.board.note(message[0].upper() + message[1:], False)

    def _log(self, kind: str, message: str) -> None:
        log.warning(": ".join(filter(None, [kind, self._options.name, message])))


def _input_for(stream: Stream, owner: str, options: Options, done: dict[str, float] | None) -> SampleInput | RowInput:
    if options.continuous:
        check_continuous(stream.model)
    if isinstance(stream, SampleStream):
        return SampleInput(stream, owner, options.values, done, split=options.split, continuous=options.continuous)
    assert isinstance(stream, RowStream)
    return RowInput(stream, owner, options.values, done)
