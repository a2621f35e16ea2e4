"""A station is a model on a source: estimates out, alarms raised, and the tool's history kept."""

import json
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.live.alarms import HOLD_S, Alarms, Row, Rule, rules_for
from grindsense.live.history import HistoryFile
from grindsense.live.inputs.files import SeenFiles
from grindsense.live.inputs.rows import RowInput
from grindsense.live.inputs.samples import SampleInput
from grindsense.live.outputs.board import Board
from grindsense.live.outputs.publisher import Publisher
from grindsense.live.sources.feed import Break, Feed, FinishedFile, Item, Source, log
from grindsense.monitor.monitor import Monitor
from grindsense.monitor.stream import SampleStream
from grindsense.monitor.stream_rows import RowStream

SILENCE_S, FILE_SILENCE_S = 3.0, 600.0
_SKIPPED_EVERY_S = 10.0
_SAVE_AGAIN_S = 1.0


@dataclass(frozen=True)
class Options:
    """The flags of `grindsense watch`."""

    values: Mapping[str, object] = field(default_factory=dict)
    limit: float | None = None
    split: bool = False
    over: Sequence[str] = ()
    worn: Sequence[str] = ()
    hold_s: float = HOLD_S
    silence_s: float | None = None
    state: Path | None = None
    tool: str = ""


def json_rows(file: str, frame: pl.DataFrame) -> list[Row]:
    """The rows with None for what JSON cannot hold. Polars' own writer is slow to start for a few rows."""
    names = ["file", *frame.columns]
    rows = ((None if isinstance(c, float) and not math.isfinite(c) else c for c in row) for row in frame.rows())
    return [dict(zip(names, (file, *row), strict=True)) for row in rows]


class Station:
    """`write` gets the estimates as JSON lines. Any thread may set `stop` or `dress`."""

    def __init__(self, monitor: Monitor, source: Source, options: Options, write: Callable[[str], object]) -> None:
        model, self.source, self._write = monitor.model, source, write
        self.stop, self.dress = threading.Event(), threading.Event()
        self.publisher: Publisher | None = None
        detect = False if source.sends_files else True if source.endless or options.split else None
        stream = self._stream = monitor.stream(values=options.values, limit=options.limit, detect=detect)
        self._lives = stream.lives
        limit = model.study.limit if options.limit is None else options.limit
        self._alarms = Alarms(model, rules_for(stream, limit, options.over, options.worn, options.hold_s))
        self._history = HistoryFile(options.state, monitor, options.tool, self._lives) if options.state else None
        done = self._history.stretches if self._history and source.rereads and self._lives else None
        owner = "the input" if source.name == "-" else source.name
        self._input: SampleInput | RowInput
        if isinstance(stream, RowStream):
            self._input = RowInput(stream, owner, options.values, done)
        else:
            assert isinstance(stream, SampleStream)
            self._input = SampleInput(stream, owner, options.values, done, split=options.split)
        self._seen = SeenFiles(self._history.files if self._history else {})
        self._silent = Rule("silent", f"No data from {owner}", "", lambda row: None)
        is_sparse = source.sends_files or self._input.is_sparse
        silence_s = options.silence_s or (FILE_SILENCE_S if is_sparse else SILENCE_S)
        self._feed = Feed(source, silence_s)
        if self._history and self._lives:
            self._alarms.restore(self._history.raised.values())
            self._history.raised = self._alarms.active
        self.board = Board(stream, source.name, self._alarms, limit, silence_s)
        self._told_skipped, self._told_at, self._count = 0, -_SKIPPED_EVERY_S, 0
        self._unsaved_at: float | None = None
        self._is_marker_stuck = False

    @property
    def raised(self) -> list[Row]:
        """The active alarms, each as it was raised."""
        return list(self._alarms.active.values())

    def run(self) -> None:
        """Until the source ends or `stop` is set. A pass that is under way at `stop` is not judged."""
        try:
            with closing(self._feed.batches(self.stop)) as batches:
                self._watch(batches)
        finally:
            if self._history:
                self._history.close()

    def _watch(self, batches: Iterable[list[Item]]) -> None:
        if self._history and self._lives:
            told = f"goes on after pass {self._lives.passes()}" if self._history.was_restored else "starts"
            log.info(f"note: the history in {self._history.path} {told}. After dressing, create {self._history.marker}")
        self._dress_if_told()
        for facts in self.raised:
            self._tell(f"{facts['message']}, since before this start", "", is_raised=True)
        for items in batches:
            self._dress_if_told()
            received = self._input.received
            for item in items:
                self._take(item)
            if self._input.received > received:
                self.board.heard()
            self._emit_all(self._input.estimates())
            # Time spent on a slow consumer, or on compiling, is no silence of the source. Nor is its end.
            if self._input.received > received:
                self._report_health("live")
            elif not self._feed.has_ended:
                self._report_health(self.board.status)
            if self._unsaved_at and time.monotonic() - self._unsaved_at > _SAVE_AGAIN_S:
                self._save()
            self._remove_marker()
        if self._feed.has_ended:
            self._emit_all(self._input.finish())
        if self._unsaved_at:
            self._save()
            self._remove_marker()
        self.board.has_ended, self._told_at = True, -_SKIPPED_EVERY_S
        self._report_health("ended")
        if self._feed.has_ended and not self._count and not self._history:
            raise GrindsenseError(f"{self.source.name} ended before a whole window, pass or row. Send more data.")

    def _take(self, item: Item) -> None:
        if not isinstance(item, FinishedFile):
            if isinstance(item, Break) and self._input.received and not item.anew:
                self._note(f"a gap of {item.seconds:.1f} s in the data")
            self._emit_all(self._input.take(item))
            return
        if item.dressed:
            self.dress.set()
            self._dress_if_told()
        for name, frame in self._input.take_file(item) if self._seen.is_new(item) else ():
            self.board.heard()
            self._emit(name, frame)

    def _emit_all(self, frames: Iterable[pl.DataFrame]) -> None:
        for frame in frames:
            self._emit(self.source.name, frame)

    def _emit(self, name: str, frame: pl.DataFrame) -> None:
        if frame.is_empty():
            return
        rows = json_rows(name, frame)
        lines = [json.dumps(row) for row in rows]
        self._count += len(rows)
        # A pass is not judged again after a restart, so its alarms are saved together with it.
        changes = [facts for row in rows for facts in self._alarms.update(row)]
        if self._lives or self.source.sends_files:
            self._save()
        self.board.add(rows, self._lives.passes() if self._lives else None)
        self._write("\n".join(lines) + "\n")
        if self.publisher:
            for line in lines:
                self.publisher.estimate(line)
        self._announce(changes)

    def _announce(self, changes: Sequence[Row]) -> None:
        for facts in changes:
            at = "" if facts["end_s"] is None or self.source.sends_files else f" at {facts['end_s']:.1f} s"
            self._tell(facts["message"], at, is_raised=facts["raised"])
        if self.publisher and changes:
            self.publisher.alarms(changes, self.raised)

    def _tell(self, message: str, at: str, *, is_raised: bool) -> None:
        log.warning(f"{'alarm' if is_raised else 'cleared'}: {message}{at}")
        self.board.note(message if is_raised else f"Cleared: {message}", is_raised)

    def _dress_if_told(self) -> None:
        if not self._lives:
            return
        if not ((self._history and self._history.has_new_marker()) or self.dress.is_set()):
            return
        self.dress.clear()
        self._stream.dressed()
        changes = self._alarms.dressed(self._lives.tool, self.source.name)
        self._save()
        self.board.dressed()
        self._note("dressed: the next pass is a fresh tool's first")
        self._announce(changes)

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
        try:
            if self._history:
                self._history.save()
            self._unsaved_at = None
        except GrindsenseError as fault:
            if self._unsaved_at is None:
                self._note(f"the history is not being saved: {fault}".rstrip("."))
            self._unsaved_at = time.monotonic()

    def _report_health(self, status: str) -> None:
        feed, skipped, now = self._feed, self._input.skipped, time.monotonic()
        self.board.health |= {"skipped": skipped, "overflows": feed.overflows, "trouble": feed.trouble.why}
        self.board.health |= {"rate_hz": self._input.rate_hz, "passes": self._lives.passes() if self._lives else None}
        if skipped > self._told_skipped and now - self._told_at >= _SKIPPED_EVERY_S:
            self._note(f"{skipped} torn or garbled line(s) skipped so far")
            self._told_skipped, self._told_at = skipped, now
        if status in ("silent", "live"):
            self._announce(self._alarms.set(self._silent, {"file": self.source.name}, status == "silent"))
        if self.publisher:
            self.publisher.status(status)

    def _note(self, message: str) -> None:
        log.warning(f"note: {message}.")
        self.board.note(message[0].upper() + message[1:], False)
