"""What a source sends, and the thread on which it does so."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from grindsense.core.arrays import Floats
from grindsense.core.recording import Recording
from grindsense.live.backlog import Backlog

TICK_S = 0.1
log = logging.getLogger("grindsense")


@dataclass(frozen=True, eq=False)
class Block:
    """`values` [channels, samples], with `stamps` in seconds or a stated `rate_hz`, or both, or neither.

    `pause_s` is set where samples were lost just before these.
    """

    names: Sequence[str]
    units: Sequence[str]
    values: Floats = field(repr=False)
    stamps: Floats | None = field(repr=False)
    rate_hz: float | None
    pause_s: float | None = None


@dataclass(frozen=True)
class Break:
    """Data was lost. What follows may start in the middle of a line, or be another recording altogether."""

    in_line: bool = False
    anew: bool = False
    seconds: float = 0.0


@dataclass(frozen=True, eq=False)
class FinishedFile:
    """A finished recording: its files by index column, or the `recording` itself.

    `again` says that the file was sent before, and has changed since.
    """

    name: str
    paths: Mapping[str, Path]
    recording: Recording | None = None
    again: bool = False


Item = bytes | Block | Break | FinishedFile


@dataclass(frozen=True)
class Source:
    """`run` sends items until it has no more, or its feed closes.

    One that `drops` cannot be made to wait. One that `rereads` starts from the same samples after a restart.
    Its `identity` tells it from others of the same name.
    `dress` is told of each dressing, and with False that it was undone. Only a simulated tool has a use for that.
    """

    name: str
    run: Callable[["Feed"], None]
    endless: bool = True
    drops: bool = False
    rereads: bool = False
    sends_files: bool = False
    identity: str = ""
    dress: Callable[[bool], None] = lambda is_dressed: None


class Trouble:
    """`why` something is out of reach, while it is. Each change gets one notice."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.why: str | None = None

    def lost(self, why: str) -> None:
        if why != self.why:
            log.warning(f"note: {self._name}: {why}. Trying again.")
        self.why = why

    def found(self) -> None:
        if self.why is not None:
            log.warning(f"note: {self._name} is back.")
        self.why = None


class Feed:
    """A running source. In one that drops data, a pause of `silence_s` counts as a break."""

    def __init__(self, source: Source, silence_s: float) -> None:
        self.source, self._silence_s = source, silence_s
        self._backlog: Backlog[tuple[float, Item | Exception | None]] = Backlog(lambda: source.drops)
        self.closed = self._backlog.closed
        self.has_ended = False
        self.overflows, self.gather_s = 0, 0.0
        self.trouble = Trouble(source.name)
        self._last_at: float | None = None
        self._break: Break | None = None

    def send(self, item: Item) -> None:
        # A finished recording weighs enough that only a few wait at a time.
        size = len(item) if isinstance(item, bytes) else item.values.nbytes if isinstance(item, Block) else 0
        self._backlog.put((time.monotonic(), item), 1 << 18 if isinstance(item, FinishedFile) else size)

    def batches(self, stop: threading.Event, gather_s: float = 0.0) -> Generator[list[Item], None, None]:
        """What has arrived, at once or after `TICK_S`, until the source ends or `stop` is set.

        With `gather_s`, small items are gathered for that long.
        """
        self.gather_s = gather_s
        thread = threading.Thread(target=self._run, daemon=True)
        thread.start()
        try:
            is_last = False
            while not (is_last or self.has_ended):
                is_last = stop.is_set()
                arrivals, dropped = self._backlog.take(0 if is_last else gather_s or TICK_S, gathers=gather_s > 0)
                if dropped:
                    self.overflows += 1
                    self._break = Break(in_line=True)
                    log.warning(f"note: {self.source.name} sends faster than its data is taken. The oldest is dropped.")
                yield _joined(list(self._with_breaks(arrivals)))
                if arrivals and isinstance(fault := arrivals[-1][1], Exception):
                    raise fault
        finally:
            self.closed.set()
            # A port, a broker or a file is let go of. A read from a pipe cannot be interrupted.
            thread.join(2 if self.source.endless else 0)

    def _run(self) -> None:
        try:
            self.source.run(self)
        except Exception as fault:
            self._backlog.put((0, fault))
        else:
            self._backlog.put((0, None))

    def _with_breaks(self, arrivals: list[tuple[float, Item | Exception | None]]) -> Iterator[Item]:
        for at, item in arrivals:
            if item is None:
                self.has_ended = True
            elif isinstance(item, Break):
                self._break = item
            elif not isinstance(item, Exception):
                waited = at - (self._last_at or at)
                if self._break or (self.source.drops and waited > self._silence_s):
                    yield replace(self._break or Break(), seconds=waited)
                self._last_at, self._break = at, None
                yield item


def _joined(items: list[Item]) -> list[Item]:
    """Parsing costs about as much for one line as for a hundred."""
    joined: list[Item] = []
    for is_text, run in groupby(items, lambda item: isinstance(item, bytes)):
        alike = list(run)
        joined += [b"".join(alike)] if is_text else alike  # type: ignore[arg-type]
    return joined
