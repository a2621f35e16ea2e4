"""A file that a logger is writing, as a source."""

import os
from contextlib import suppress
from pathlib import Path

from grindsense.core.errors import GrindsenseError
from grindsense.live.sources.feed import Break, Feed, log
from grindsense.live.sources.finite import POLL_S, READ_BYTES, Recoder

_TAIL_BYTES = 256


def follow(path: Path, feed: Feed) -> None:
    """A file from its start and then as it grows. One that is replaced or cut back is read anew."""
    place = _Place()
    while not feed.closed.is_set():
        try:
            if not place.reads_on(path, feed):
                place.finish(path.resolve().parent, feed)
                log.warning(f"note: {path} was replaced or cut back. It is read from its start.")
                feed.send(Break(anew=True))
                place = _Place(has_opened=True)
                continue
            feed.trouble.found()
        except OSError as error:
            if not place.has_opened:
                raise GrindsenseError(f"cannot read {path}: {error.strerror or error}.") from error
            place.finish(path.resolve().parent, feed)
            feed.trouble.lost(str(error.strerror or error))
            feed.closed.wait(0.5)
        feed.closed.wait(max(POLL_S, feed.gather_s / 2))


class _Place:
    """How far a file has been read. It is open only for a read, or on Windows its logger could not rename it."""

    def __init__(self, *, has_opened: bool = False) -> None:
        self.has_opened = has_opened
        self._file: os.stat_result | None = None
        self._offset, self._tail, self._recoder = 0, b"", Recoder()

    def reads_on(self, path: Path, feed: Feed) -> bool:
        """Send what is new. False if this is another file, or no longer holds what was read last."""
        while not feed.closed.is_set():
            with path.open("rb") as file:
                now, self.has_opened = os.fstat(file.fileno()), True
                file.seek(self._offset - len(self._tail))
                if not os.path.samestat(self._file or now, now) or file.read(len(self._tail)) != self._tail:
                    return False
                data = file.read(READ_BYTES)
            if not data:
                break
            self._file, self._offset, self._tail = now, self._offset + len(data), (self._tail + data)[-_TAIL_BYTES:]
            feed.send(self._recoder.utf8(data))
        return True

    def finish(self, folder: Path, feed: Feed) -> None:
        """A log that was renamed may have got its last lines after the last read."""
        with suppress(OSError):
            for path in folder.iterdir():
                with suppress(OSError):
                    if self._file and path.is_file() and os.path.samestat(self._file, path.stat()):
                        self.reads_on(path, feed)
