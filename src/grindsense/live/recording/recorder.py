"""Writing a source to a CSV file that is readable at every moment."""

import io
import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.live.inputs.parsing import SampleParser
from grindsense.live.recording.index_row import csv_line
from grindsense.live.sources.feed import Block, Break, Feed, FinishedFile, Source, log
from grindsense.live.timing import Timing

_SYNC_S = 1.0


class Recorder:
    def __init__(
        self, source: Source, path: Path, reading: Reading, silence_s: float, seconds: float = math.inf
    ) -> None:
        if path.suffix.lower() != ".csv":
            raise GrindsenseError(
                f"{path}: a recording is written as CSV, which survives a crash. End the name in .csv."
            )
        if path.exists():
            raise GrindsenseError(f"{path} exists, and a recording is never overwritten. Choose another name with -o.")
        self.stop = threading.Event()
        self.rows, self.seconds = 0, 0.0
        self._source, self._path, self._most_s = source, path, seconds
        self._feed, self._parser = Feed(source, silence_s), SampleParser(source.name, reading)
        self._silence_s = silence_s
        self._timing: Timing | None = None
        self._header, self._is_anew, self._earlier_s = b"", False, 0.0

    @property
    def skipped(self) -> int:
        return self._parser.skipped

    def run(self, begun: Callable[[], None]) -> None:
        """Until the source ends, the time is up or `stop` is set. `begun` follows the first rows.

        Without a sample, no file is left.
        """
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("xb", buffering=0) as file:
                try:
                    self._copy(file, begun)
                    os.fsync(file.fileno())
                finally:
                    if not self.rows:
                        file.close()
                        self._path.unlink()
        except OSError as error:
            kept = f"Its first {self.rows:,} rows are sound." if self.rows else "Choose another place."
            raise GrindsenseError(f"cannot write {self._path}: {error.strerror or error}. {kept}") from error
        if not self.rows:
            raise GrindsenseError(f"{self._source.name} sent no samples, so nothing was recorded. Check the source.")

    def _copy(self, file: io.FileIO, begun: Callable[[], None]) -> None:
        def write(blocks: list[Block]) -> None:
            for block in blocks:
                had_rows = self.rows > 0
                try:
                    self._append(file, block)
                finally:
                    if self.rows and not had_rows:
                        begun()

        synced_at = heard_at = time.monotonic()
        for items in self._feed.batches(self.stop):
            rows = self.rows
            for item in items:
                assert not isinstance(item, FinishedFile)
                if isinstance(item, Break) and rows:
                    log.warning(f"note: a gap of {item.seconds:.1f} s in the data.")
                write(self._parser.take(item))
                self._is_anew |= isinstance(item, Break) and item.anew
            now = time.monotonic()
            if self.rows > rows:
                heard_at = now
            elif now - heard_at > self._silence_s:
                log.warning(f"note: {self._source.name} is silent.")
                heard_at = math.inf
            if now - synced_at > _SYNC_S:
                os.fsync(file.fileno())
                synced_at = now
        if not self._feed.has_ended:
            self._parser.take(Break())
        write(self._parser.finish())

    def _append(self, file: io.FileIO, block: Block) -> None:
        if self._is_anew:
            self._timing, self._earlier_s = None, self.seconds
        times, columns = block.stamps, list(block.values)
        labels = [f"{name} [{unit}]" if unit else name for name, unit in zip(block.names, block.units, strict=True)]
        if times is None and block.rate_hz:
            self._timing = self._timing or Timing(block, self._source.name)
            times = self._timing.times(block)
        if times is not None:
            count = int(np.searchsorted(self._earlier_s + times, self._most_s - 1e-9))
            if count < len(times):
                self.stop.set()
            if not count:
                return
            columns, labels = [cells[:count] for cells in (times.round(9), *columns)], ["time [s]", *labels]
            self.seconds = self._earlier_s + float(times[count - 1])
        elif self._most_s < math.inf:
            raise GrindsenseError(f"{self._source.name} has no clock, so --seconds needs --rate HZ.")
        elif not self._header:
            log.warning(f"note: {self._source.name} has no clock. Give --rate now, or when you train.")

        header = f"{csv_line(labels, ',')}\n".encode()
        if self._header not in (b"", header):
            raise GrindsenseError(f"{self._source.name} changed its columns. {self._path} holds what came before.")
        # The readers take a repeated header for the start of another recording, which marks a gap without a clock.
        starts = not self._header or self._is_anew or (times is None and block.pause_s is not None)
        self._header, self._is_anew = header, False
        table = pl.DataFrame({str(place): cells for place, cells in enumerate(columns)})
        self._write(file, header * starts, table.write_csv(include_header=False).encode())

    def _write(self, file: io.FileIO, header: bytes, rows: bytes) -> None:
        data, start, written = header + rows, file.tell(), 0
        try:
            while written < len(data):
                written += file.write(data[written:])
        except OSError:
            written = data.rfind(b"\n", 0, written) + 1
            with suppress(OSError):
                file.truncate(start + written)
            raise
        finally:
            self.rows += data.count(b"\n", len(header), written)
