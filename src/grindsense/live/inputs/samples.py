"""A source's samples, checked against the model and pushed into its stream."""

import hashlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError, no_such
from grindsense.core.names import find
from grindsense.core.recording import Reading
from grindsense.core.shelf import loaded
from grindsense.live.inputs.parsing import SampleParser
from grindsense.live.sources.feed import Block, Break, FinishedFile, log
from grindsense.live.timing import Timing
from grindsense.monitor.entries import Entry, MemoryEntry, Stretch, samples_of
from grindsense.monitor.estimates import Job, Piece
from grindsense.monitor.runners import runner_of
from grindsense.monitor.stream import SampleStream
from grindsense.monitor.window_runner import SAME_LOGGER

# A rate comes from at least this many stamps and seconds, and from all that a quick source sends in this time.
_FEWEST_STAMPS, _SHORTEST_S, _PATIENCE_S = 32, 1.0, 0.5
_MOST_HELD_VALUES = 4_000_000
_SIGNED_SAMPLES = 32


class _Signature:
    """A digest of a recording's first samples that differ from the one before: logs at standstill start alike."""

    def __init__(self) -> None:
        self.key = ""
        self._samples: list[Floats] = []

    def completed_by(self, values: Floats) -> bool:
        if self.key:
            return False
        rows = np.ascontiguousarray(np.vstack([*self._samples[-1:], values.T]), float)
        bits = rows.view(np.uint64)
        is_new = np.r_[not self._samples, (bits[1:] != bits[:-1]).any(axis=1)]
        self._samples += list(rows[is_new][: _SIGNED_SAMPLES - len(self._samples)].copy())
        if len(self._samples) == _SIGNED_SAMPLES:
            self.key = hashlib.sha256(np.column_stack(self._samples).tobytes()).hexdigest()
        return bool(self.key)


class SampleInput:
    """The input of a model that reads signals.

    `done` tells for a recording, by its `_Signature`, up to which time it was judged earlier.
    """

    is_sparse = False

    def __init__(
        self,
        stream: SampleStream,
        owner: str,
        values: Mapping[str, object],
        done: dict[str, float] | None = None,
        *,
        split: bool = False,
        continuous: bool = False,
    ) -> None:
        index = stream.model.context.given_alone(values, stream.model.measurement_headings.values())
        self._job = Job(stream.model, index, split=split)
        self._stream, self._owner, self._done = stream, owner, done
        files = stream.model.files
        reading = files.readings.get("file", Reading())
        applied = reading if files.rate_overrides else reading.but(rate=None)
        self._parser = SampleParser(owner, applied, stream.channels, reading.rate)
        self._continuous = continuous
        self._next_file_s: float | None = None
        self.received = 0
        self._forget()

    @property
    def skipped(self) -> int:
        return self._parser.skipped

    @property
    def rate_hz(self) -> float | None:
        return self._timing.recent_hz if self._timing else None

    def take(self, item: bytes | Block | Break) -> Iterator[pl.DataFrame]:
        self._hold(self._parser.take(item))
        if isinstance(item, Break) and item.anew:
            yield from self._end()

    def estimates(self) -> Iterator[pl.DataFrame]:
        """For what has been taken, once the rate is clear."""
        if self._held and (self._timing or self._is_enough()):
            yield from self._release()

    def finish(self) -> Iterator[pl.DataFrame]:
        self._hold(self._parser.finish())
        yield from self._end()

    def take_file(self, file: FinishedFile) -> Iterator[tuple[str, pl.DataFrame]]:
        """The name and the estimates of each recording in the file, as `predict` gives them."""
        entry = Entry(file.name, file.paths, (Stretch(0),))
        if file.recording:
            entry = MemoryEntry(entry.name, entry.paths, entry.stretches, file.recording)
        if self._continuous:
            try:
                yield from self._continued(entry)
                return
            except GrindsenseError:
                # Judged alone, the file gets its note and its row of bad data.
                self._next_file_s = None
        [pieces] = runner_of(self._job).outcomes([entry])
        if isinstance(pieces, GrindsenseError):
            log.warning(f"note: {pieces}")
            # The tool made the pass even so, and is a pass older.
            pieces = [Piece(0, runner_of(self._job).unusable(file.name, 0))]
        for piece in (loaded(piece.frame) for piece in pieces):
            if len(piece):
                yield piece["file"][0], self._stream.estimates_of(piece)

    def _continued(self, entry: Entry) -> Iterator[tuple[str, pl.DataFrame]]:
        """The file's samples follow those of the one before, and times count from the recording's first file."""
        stream = self._stream
        for part, (name, recordings) in enumerate(entry.read(stream.model)):
            samples = samples_of(recordings, stream.model.front.sensors)
            if part or self._next_file_s is None or abs(samples.rate_hz / stream.rate_hz - 1) > SAME_LOGGER:
                yield name, stream.finish()
                stream.restart(samples.rate_hz, name)
                self._next_file_s = 0.0
            times = self._next_file_s + samples.times
            self._next_file_s = float(times[-1]) + 1 / stream.rate_hz
            yield name, stream.push(samples.values.T, times)

    def _forget(self) -> None:
        self._held: list[Block] = []
        self._places: list[int] = []
        self._labels: object = None
        self._timing: Timing | None = None
        self._since, self._signature, self._from_s = 0.0, _Signature(), -np.inf

    def _hold(self, blocks: list[Block]) -> None:
        for block in blocks:
            if not self._places:
                self._since = time.monotonic()
            if (block.names, block.units) != self._labels:
                self._places, self._labels = self._checked(block), (block.names, block.units)
            self._held.append(replace(block, values=block.values[self._places]))
            self.received += block.values.shape[1]

    def _checked(self, block: Block) -> list[int]:
        places = []
        for sensor in self._stream.model.front.sensors:
            name = find(sensor.name, block.names)
            if name is None:
                raise no_such(self._owner, "channel", sensor.name, block.names)
            places.append(block.names.index(name))
            sensor.check(self._owner, block.units[places[-1]], None)
        return places

    def _is_enough(self) -> bool:
        first, last = self._held[0], self._held[-1]
        count = sum(block.values.shape[1] for block in self._held)
        if first.rate_hz or first.stamps is None or last.stamps is None:
            return True
        is_long = count >= _FEWEST_STAMPS and last.stamps[-1] - first.stamps[0] >= _SHORTEST_S
        has_waited = time.monotonic() - self._since >= _PATIENCE_S
        return bool(is_long and has_waited) or count * len(self._places) > _MOST_HELD_VALUES

    def _release(self) -> Iterator[pl.DataFrame]:
        held, self._held = self._held, []
        if len(held) > 1 and held[0].stamps is not None:
            stamps = np.concatenate([block.stamps for block in held])
            held = [replace(held[0], values=np.hstack([block.values for block in held]), stamps=stamps)]
        if self._timing is None:
            self._timing = Timing(held[0], self._owner)
            self._stream.restart(self._timing.rate_hz, self._owner)
        for block in held:
            if self._done is not None and self._signature.completed_by(block.values):
                self._from_s = self._done.get(self._signature.key, -np.inf) - 0.5 / self._timing.rate_hz
            times = self._timing.times(block)
            first = np.searchsorted(times, self._from_s)
            yield self._noted(self._stream.push(block.values[:, first:].T, times[first:]))

    def _end(self) -> Iterator[pl.DataFrame]:
        if self._held:
            yield from self._release()
        yield self._noted(self._stream.finish())
        self._forget()

    def _noted(self, frame: pl.DataFrame) -> pl.DataFrame:
        if self._done is not None and len(frame):
            self._done.clear()
            self._done[self._signature.key] = frame["end_s"][-1]
        return frame
