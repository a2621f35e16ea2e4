"""What one recording comes to, apart from all others: estimates for its windows, or its passes described."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeAlias, TypeVar

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.recording import Recording
from grindsense.frontends.passes import Passes
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.windows import WindowCutter, Windows
from grindsense.model.model import Model
from grindsense.model.predictor import Predictor
from grindsense.monitor.entries import Entry, passes_of, read_entry, samples_of

T = TypeVar("T")
_STEP_VALUES = 8_000_000

EntryEstimates: TypeAlias = list[tuple[int, pl.DataFrame]]
"""Frames, each with the number of its stretch within the take. A file with several recordings repeats the numbers."""


@dataclass(frozen=True)
class Job:
    """Estimating with `model` for the rows of `index`.

    `starts_fresh` tells whether a tool's first row counts as its first pass where nothing says otherwise.
    """

    model: Model
    index: Index
    limit: float | None = None
    split: bool = False
    probabilities: bool = False
    starts_fresh: bool = True

    @cached_property
    def settings(self) -> Floats:
        """By row of the index."""
        return self.model.context.setting_values(self.index)

    def estimator(self) -> Predictor:
        return Predictor(self.model, limit=self.limit, probabilities=self.probabilities)


@dataclass(frozen=True)
class MemoryEntry(Entry):
    """A recording that is already in memory."""

    recording: Recording


def estimate_entries(job: Job, takes: Sequence[Entry]) -> list[EntryEstimates | GrindsenseError]:
    """The takes' windows are estimated together, since a call costs as much as a hundred rows."""
    pool = _Pool(job)
    outcomes = [_outcome(take, partial(_pieces, job, take, pool)) for take in takes]
    fault = None if pool.unfinished else _outcome(takes[-1], pool.flush)
    if pool.unfinished and len(takes) > 1:
        # A fault struck while several takes' rows were being estimated, so each is tried alone.
        return [estimate_entries(job, [take])[0] for take in takes]
    return [
        own if isinstance(own, GrindsenseError) else fault or [(number, pl.concat(frames)) for number, frames in own]
        for own in outcomes
    ]


class _Pool:
    """Rows that wait for their estimates. Each stretch starts with a fresh row, so none sees another's past."""

    def __init__(self, job: Job) -> None:
        self._job, self._values, self.unfinished = job, 0, 0
        self._waiting: list[tuple[FeatureRows, int, str, list[pl.DataFrame]]] = []

    def add(self, rows: FeatureRows, row: int, name: str, frames: list[pl.DataFrame]) -> None:
        """`row` is the stretch's in the index. The estimates will be put in `frames`."""
        self._waiting.append((rows, row, name, frames))
        self._values += len(rows) * len(self._job.model.columns) + (0 if rows.windows is None else rows.windows.size)
        if 2 * self._values > _STEP_VALUES:
            self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        parts, origins, names, lists = zip(*self._waiting, strict=True)
        self._waiting, self._values = [], 0
        self.unfinished += 1
        counts, model = np.array([len(rows) for rows in parts]), self._job.model
        settings = self._job.settings[np.repeat(origins, counts)]
        frame = self._estimator.push(FeatureRows.joined(parts).with_columns(model.context.setting_columns, settings))
        counts *= len(model.targets)
        frame.insert_column(0, pl.Series("file", names).gather(np.repeat(np.arange(len(names)), counts)))
        for frames, stop, count in zip(lists, counts.cumsum().tolist(), counts.tolist(), strict=True):
            frames.append(frame.slice(stop - count, count))
        self.unfinished -= 1

    @cached_property
    def _estimator(self) -> Predictor:
        return self._job.estimator()


def _outcome(take: Entry, work: Callable[[], T]) -> T | GrindsenseError:
    try:
        return work()
    except GrindsenseError as fault:
        # A new error, since this one's traceback would keep the samples alive.
        return GrindsenseError(str(fault))
    except MemoryError:
        return GrindsenseError(f"{take.name} does not fit in memory. Split it into shorter recordings.")


def _pieces(job: Job, take: Entry, pool: _Pool) -> list[tuple[int, list[pl.DataFrame]]]:
    front = job.model.front
    parts = [{"file": take.recording}] if isinstance(take, MemoryEntry) else read_entry(take, job.model)
    pieces: list[tuple[int, list[pl.DataFrame]]] = []
    count = 0
    for part, recordings in enumerate(parts):
        name = take.part_name(part, len(parts))
        if isinstance(front, Passes):
            pieces += enumerate([_pass_frame(rows, name)] for rows in _passes(job, front, take, recordings))
            continue
        assert isinstance(front, Windows)
        frames: list[list[pl.DataFrame]] = [[] for _ in take.stretches]
        for number, rows in _windows(job.model, front, take, recordings):
            pool.add(rows, take.stretches[number].row, name, frames[number])
            count += len(rows)
        pieces += enumerate(frames)
    if isinstance(front, Windows) and not count:
        raise GrindsenseError(
            f"{take.name} has no gap-free stretch of {front.size / front.signal.rate_hz:g} s, the model's window. "
            "Record for longer, or train with a shorter --window."
        )
    return pieces


def _windows(
    model: Model, front: Windows, take: Entry, recordings: Mapping[str, Recording]
) -> Iterator[tuple[int, FeatureRows]]:
    """Each stretch's number with its rows, a long one in several steps."""
    whole = samples_of(recordings, front.sensors)
    cutter = WindowCutter(front, model.features, whole.rate_hz, raw=model.reads_windows)
    values_per_hop = len(model.columns) + len(front.channels) * (front.size if model.reads_windows else front.hop)
    step = max(_STEP_VALUES // values_per_hop, 1) * front.hop
    for number, stretch in enumerate(take.stretches):
        samples = stretch.of(whole, take.name)
        for start in range(0, max(len(samples.times), 1), step):
            cut = cutter.push if start + step < len(samples.times) else cutter.whole
            yield number, cut(samples.values[:, start : start + step], samples.times[start : start + step])


def _passes(job: Job, front: Passes, take: Entry, recordings: Mapping[str, Recording]) -> Iterator[FeatureRows]:
    split = job.split or job.model.study.split or None
    for passes in passes_of(front, recordings, take.stretches, take.name, split=split):
        yield FeatureRows.joined([front.describe(files, job.model.features)[0] for files in passes])


def bad_frame(job: Job, name: str, row: int) -> pl.DataFrame:
    """The piece that stands for an index row whose file cannot be used."""
    model, front = job.model, job.model.front
    rows = FeatureRows.of(model.features, np.zeros((1, len(model.features))), np.full(1, np.nan), np.full(1, np.nan))
    rows = replace(rows, bad=np.ones(1, bool))
    if not isinstance(front, Windows):
        return _pass_frame(rows, name)
    if model.reads_windows:
        rows = replace(rows, windows=np.zeros((1, len(front.channels), front.size), np.float32))
    frames: list[pl.DataFrame] = []
    pool = _Pool(job)
    pool.add(rows, row, name, frames)
    pool.flush()
    return frames[0]


def _pass_frame(rows: FeatureRows, name: str) -> pl.DataFrame:
    described = np.column_stack([rows.start_s, rows.end_s, rows.bad, rows.x])
    return pl.DataFrame({"file": [name] * len(rows), "pass": described})


def pass_rows(model: Model, frame: pl.DataFrame) -> FeatureRows:
    values = frame["pass"].to_numpy(writable=True)
    return replace(FeatureRows.of(model.features, values[:, 3:], values[:, 0], values[:, 1]), bad=values[:, 2] > 0)
