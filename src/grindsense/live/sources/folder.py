"""A folder that receives a file per pass, as a source."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from grindsense.core.names import by_number
from grindsense.live.sources.feed import Feed, FinishedFile, log
from grindsense.readers.read import known_suffixes, suffix_of
from grindsense.readers.source import PACKED_SUFFIXES

_POLL_S, _STILL_S = 0.25, 20.0

Mark = tuple[int, int]
"""A file's size and the time of its last change."""


class Folder:
    """Sends each recording once it has stayed the same for `settle_s`, in the natural order of the names.

    `partners` are the index columns of a pass's further files. Those of `p1.csv` for `file_force` are `p1_force.*`,
    or `p1.*` in a folder `force` inside or beside this one. `is_complete` tells whether a file needs none.
    """

    def __init__(
        self, path: Path, settle_s: float, partners: Sequence[str], is_complete: Callable[[Path], bool]
    ) -> None:
        self._path, self._settle_s, self._is_complete = path, settle_s, is_complete
        self._partners = {column: column.removeprefix("file_").casefold() for column in partners}
        self._since: dict[Path, tuple[Mark, float]] = {}
        self._sent: dict[Path, Mark] = {}
        self._waiting: dict[Path, tuple[Mark, str]] = {}
        self._has_unsent = True
        self._partner_files = f"its {' and '.join(self._partners.values())} file"

    def run(self, feed: Feed) -> None:
        """A folder of many thousand files must not keep a core busy, so it is listed less often while it is still."""
        listed_at, cost_s, changed_ns = 0.0, 0.0, 0
        while not feed.closed.is_set():
            started, arrivals = time.monotonic(), []
            try:
                known_ns, changed_ns = changed_ns, self._path.stat().st_mtime_ns
                if self._has_unsent or changed_ns != known_ns or started - listed_at > min(100 * cost_s, _STILL_S):
                    arrivals, listed_at, cost_s = self.poll(), started, time.monotonic() - started
            except OSError as error:
                feed.trouble.lost(str(error.strerror or error))
            else:
                feed.trouble.found()
            pause_s = max(_POLL_S, feed.gather_s, 4 * (time.monotonic() - started))
            for arrival in arrivals:
                feed.send(arrival)
            feed.closed.wait(pause_s)

    def poll(self) -> list[FinishedFile]:
        marks = dict(_recordings(self._path))
        unsent = sorted((p for p in marks if self._sent.get(p) != marks[p] and not self._is_partner(p)), key=by_number)
        found = {
            (column, re.sub(rf"[-_. ]{re.escape(name)}$", "", _stem(path))): path
            for column, name in self._partners.items()
            for path in marks
            if self._is_partner(path) and _stem(path).endswith(name)
        }
        for column in self._partners:
            for parent in (self._path.resolve().parent, self._path):
                with suppress(OSError):
                    beside = dict(_recordings(parent / column.removeprefix("file_")))
                    found |= {(column, _stem(path)): path for path in beside}
                    marks |= beside

        now = time.monotonic()
        known = self._since
        self._since = {p: known[p] if p in known and known[p][0] == m else (m, now) for p, m in marks.items()}
        self._sent = {path: mark for path, mark in self._sent.items() if path in marks}
        settled = {path for path, (mark, since) in self._since.items() if mark[0] and now - since >= self._settle_s}
        arrivals, waiting, ready = [], {}, 0
        for path in (path for path in unsent if path in settled):
            paths = {"file": path} | {c: found[c, _stem(path)] for c in self._partners if (c, _stem(path)) in found}
            if not settled.issuperset(paths.values()):
                break
            arrivals.append(FinishedFile(str(path), paths, again=path in self._sent))
            if not all(map(_opens, paths.values())):
                # On Windows, a logger may keep others out until it has finished.
                awaited = "permission to read it"
            elif len(paths) > len(self._partners) or (
                self._waiting.get(path) != (marks[path], self._partner_files) and self._is_complete(path)
            ):
                # A pass that still lacks a file when a later one is complete will not get it.
                ready = len(arrivals)
                continue
            else:
                awaited = self._partner_files
            waiting[path] = marks[path], awaited
            if path not in self._waiting:
                log.warning(f"note: {path} waits for {awaited}.")
        self._waiting, self._has_unsent = waiting, len(unsent) > ready
        self._sent |= {file.paths["file"]: marks[file.paths["file"]] for file in arrivals[:ready]}
        return arrivals[:ready]

    def _is_partner(self, path: Path) -> bool:
        return any(re.search(rf"[-_. ]{re.escape(name)}$", _stem(path)) for name in self._partners.values())


def _recordings(folder: Path) -> Iterator[tuple[Path, Mark]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            path = Path(entry.path)
            is_known = suffix_of(path) in known_suffixes()
            if entry.name[0] not in ".~" and is_known and _stem(path) != "index":
                with suppress(FileNotFoundError):
                    if entry.is_file():
                        # The listing's own figures lag on Windows while a file is open.
                        stat = path.stat()
                        yield path, (stat.st_size, stat.st_mtime_ns)


def _opens(path: Path) -> bool:
    try:
        path.open("rb").close()
    except OSError:
        return False
    return True


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in PACKED_SUFFIXES else path


def _stem(path: Path) -> str:
    return _unpacked(path).stem.casefold()
