"""What one recording comes to, apart from all others: estimates for its windows, or its passes described."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.recording import Recording
from grindsense.monitor.estimator import Estimator
from grindsense.monitor.model import Model
from grindsense.monitor.passes import Passes
from grindsense.monitor.rows import Rows
from grindsense.monitor.takes import Take, read_take, samples_of
from grindsense.monitor.windows import WindowCutter, Windows

_STEP_VALUES = 8_000_000

Pieces: TypeAlias = list[tuple[int, pl.DataFrame]]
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

    def estimator(self) -> Estimator:
        return Estimator(self.model, limit=self.limit, probabilities=self.probabilities)


@dataclass(frozen=True)
class HeldTake(Take):
    """A recording that is already in memory."""

    recording: Recording


def pieces_of(job: Job, take: Take) -> Pieces | GrindsenseError:
    try:
        return _pieces(job, take)
    except GrindsenseError as fault:
        # A new error, since this one's traceback would keep the samples alive.
        return GrindsenseError(str(fault))
    except MemoryError:
        return GrindsenseError(f"{take.name} does not fit in memory. Split it into shorter recordings.")


def _pieces(job: Job, take: Take) -> Pieces:
    front = job.model.front
    parts = (
        [{"file": take.recording}] if isinstance(take, HeldTake) else read_take(take, job.model.files, front.sensors)
    )
    pieces: Pieces = []
    for number, recordings in enumerate(parts):
        if isinstance(front, Passes):
            frames = _passes(job, front, take, recordings)
        else:
            assert isinstance(front, Windows)
            frames = _windows(job, front, take, recordings)
        pieces += enumerate(named(frame, take.part_name(number, len(parts))) for frame in frames)
    if isinstance(front, Windows) and not any(len(frame) for _, frame in pieces):
        raise GrindsenseError(
            f"{take.name} has no gap-free stretch of {front.size / front.signal.rate_hz:g} s, the model's window. "
            "Record for longer, or train with a shorter --window."
        )
    return pieces


def _windows(job: Job, front: Windows, take: Take, recordings: Mapping[str, Recording]) -> list[pl.DataFrame]:
    model, whole = job.model, samples_of(recordings, front.sensors)
    cutter = WindowCutter(front, model.features, whole.rate_hz, raw=model.reads_windows)
    values_per_hop = len(model.columns) + len(front.channels) * (front.size if model.reads_windows else front.hop)
    step = max(_STEP_VALUES // values_per_hop, 1) * front.hop
    frames = []
    for stretch in take.stretches:
        samples, estimator, parts = stretch.of(whole, take.name), job.estimator(), []
        for start in range(0, max(len(samples.times), 1), step):
            cut = cutter.push if start + step < len(samples.times) else cutter.whole
            rows = cut(samples.values[:, start : start + step], samples.times[start : start + step])
            parts.append(estimator.push(_with_settings(job, rows, stretch.row)))
        frames.append(pl.concat(parts))
    return frames


def _passes(job: Job, front: Passes, take: Take, recordings: Mapping[str, Recording]) -> list[pl.DataFrame]:
    wholes = [samples_of(recordings, file.signal.sensors) for file in front.files]
    frames = []
    for stretch in take.stretches:
        parts = [stretch.of(whole, take.name) for whole in wholes]
        is_long = len(parts[0].times) / parts[0].rate_hz > 2 * front.longest_s
        passes = front.split(parts) if job.split or job.model.study.split or is_long else [parts]
        frames.append(_pass_frame(Rows.joined([front.describe(files, job.model.features)[0] for files in passes])))
    return frames


def bad_frame(job: Job, name: str, row: int) -> pl.DataFrame:
    """The piece that stands for an index row whose file cannot be used."""
    model, front = job.model, job.model.front
    rows = Rows.of(model.features, np.zeros((1, len(model.features))), np.full(1, np.nan), np.full(1, np.nan))
    rows = replace(rows, bad=np.ones(1, bool))
    if not isinstance(front, Windows):
        return named(_pass_frame(rows), name)
    if model.reads_windows:
        rows = replace(rows, windows=np.zeros((1, len(front.channels), front.size), np.float32))
    return named(job.estimator().push(_with_settings(job, rows, row)), name)


def named(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    return frame.insert_column(0, pl.Series("file", [name]).new_from_index(0, len(frame)))


def _with_settings(job: Job, rows: Rows, row: int) -> Rows:
    """From the one row of the index, so that a file's cost does not grow with the fleet."""
    index = replace(job.index, table=job.index.table.slice(row, 1), lines=(job.index.line(row),))
    return job.model.context.with_settings(rows, index, np.zeros(len(rows), int))


def _pass_frame(rows: Rows) -> pl.DataFrame:
    return pl.DataFrame({"pass": np.column_stack([rows.start_s, rows.end_s, rows.bad, rows.x])})


def pass_rows(model: Model, frame: pl.DataFrame) -> Rows:
    values = frame["pass"].to_numpy(writable=True)
    return replace(Rows.of(model.features, values[:, 3:], values[:, 0], values[:, 1]), bad=values[:, 2] > 0)
