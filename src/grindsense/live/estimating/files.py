"""Finished recordings, each judged once and as `predict` would."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.live.estimating.tool_rows import with_tools
from grindsense.live.sources.feed import Whole, log
from grindsense.monitor.entries import Entry, Stretch
from grindsense.monitor.estimates import Job, MemoryEntry, bad_frame, estimate_entries, pass_rows
from grindsense.monitor.stream import Stream
from grindsense.monitor.stream_passes import PassStream
from grindsense.monitor.stream_rows import RowStream
from grindsense.readers.index import read_index

_HEAD_BYTES = 1 << 16
_MOST_REMEMBERED = 20_000


class WholeJudge:
    """`done` holds the length and digest of each judged file's start: one that only grew is not judged again."""

    def __init__(
        self, stream: Stream, values: Mapping[str, object], done: dict[str, tuple[int, str]], *, split: bool
    ) -> None:
        index = stream.model.context.given(Index("the input", Path(), pl.DataFrame({"file": [""]})), values)
        self._stream, self._done, self._job = stream, done, Job(stream.model, index, split=split)
        self._values = values

    def take(self, whole: Whole) -> Iterator[tuple[str, pl.DataFrame]]:
        if whole.paths and not self._is_new(whole.paths["file"]):
            if whole.again:
                log.warning(
                    f"note: {whole.name} changed after it was judged, and is not judged again. "
                    "If its logger pauses, raise --settle."
                )
            return
        stream = self._stream
        if isinstance(stream, RowStream):
            try:
                table = _as_written(read_index(whole.paths["file"], stream.model.study.sheet))
                yield whole.name, with_tools(stream, self._values, table)
            except GrindsenseError as fault:
                log.warning(f"note: {whole.name} is left out: {fault}")
            return
        take = Entry(whole.name, whole.paths, (Stretch(0),))
        if whole.recording:
            take = MemoryEntry(take.name, take.paths, take.stretches, whole.recording)
        [pieces] = estimate_entries(self._job, [take])
        if isinstance(pieces, GrindsenseError):
            log.warning(f"note: {pieces}")
            # The tool made the pass even so, and is a pass older.
            pieces = [(0, bad_frame(self._job, whole.name, 0))]
        for _, frame in pieces:
            if len(frame):
                own = stream.judge(pass_rows(stream.model, frame)) if isinstance(stream, PassStream) else frame
                yield frame["file"][0], own.drop("file", strict=False)

    def _is_new(self, path: Path) -> bool:
        try:
            with path.open("rb") as file:
                head = file.read(_HEAD_BYTES)
        except OSError:
            # Reading it again will say why, and give its row.
            is_new = path.name not in self._done
            self._done.setdefault(path.name, (0, ""))
            return is_new
        length, digest = self._done.get(path.name, (0, ""))
        if hashlib.sha256(head[:length]).hexdigest()[:16] == digest:
            return False
        self._done[path.name] = len(head), hashlib.sha256(head).hexdigest()[:16]
        if len(self._done) > _MOST_REMEMBERED:
            # Only files that have left the folder may be forgotten.
            for name in [name for name in self._done if not path.with_name(name).exists()]:
                del self._done[name]
        return True


def _as_written(index: Index) -> pl.DataFrame:
    """As numbers, the tools 1.1 and 1.10 would be one. A stream reads a number from text just as well."""
    padded = [name for name, rows in index.written.items() if rows]
    return index.table.with_columns(pl.Series(name, index.labels(name), pl.String) for name in padded)
