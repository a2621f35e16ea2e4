"""Estimates for whole recordings, indexes and feature tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl

from grindsense.core.arrays import Ints
from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.parallel import each
from grindsense.core.recording import Recording
from grindsense.monitor.context import Context, into_lives, required
from grindsense.monitor.estimator import Estimator
from grindsense.monitor.model import Model
from grindsense.monitor.passes import Passes
from grindsense.monitor.rows import Rows
from grindsense.monitor.table import Table
from grindsense.monitor.takes import Take, read_take, samples_of
from grindsense.monitor.windows import WindowCutter, Windows

_PIECE_VALUES = 8_000_000


@dataclass(frozen=True)
class Job:
    """Estimating with `model` for the rows of `index`. `recordings` stand in for the files of a take without paths.

    `starts_fresh` tells whether a tool's first row counts as its first pass where nothing says otherwise.
    """

    model: Model
    index: Index
    limit: float | None = None
    split: bool = False
    probabilities: bool = False
    starts_fresh: bool = True
    recordings: Mapping[int, Recording] = field(default_factory=dict)

    def estimator(self) -> Estimator:
        return Estimator(self.model, limit=self.limit, probabilities=self.probabilities)

    def read(self, take: Take) -> list[dict[str, Recording]]:
        if not take.paths:
            return [{"file": self.recordings[take.stretches[0].row]}]
        return read_take(take, self.model.files, self.model.front.sensors)


@dataclass(frozen=True)
class Piece:
    """What came of one stretch: estimates for windows, described passes, or the fault that stopped it."""

    row: int
    name: str
    result: pl.DataFrame | Rows | GrindsenseError


def predict_takes(job: Job, takes: Sequence[Take], on_error: Callable[[GrindsenseError], None] | None) -> pl.DataFrame:
    """With `on_error`, a file that fails is reported to it and gets one row of bad data, unless every file fails."""
    job.model.context.with_settings(_bad_row(job.model), job.index, np.zeros(1, int))
    done = each(partial(pieces_of, job), takes, "Estimating")
    pieces = sorted((piece for own in done for piece in own), key=lambda piece: piece.row)
    faults = [piece.result for piece in pieces if isinstance(piece.result, GrindsenseError)]
    if faults and (on_error is None or len(faults) == len(pieces)):
        raise faults[0]
    for fault in dict.fromkeys(faults) if on_error else ():
        on_error(fault)  # type: ignore[misc]

    results = [_bad_row(job.model) if isinstance(piece.result, GrindsenseError) else piece.result for piece in pieces]
    if isinstance(job.model.front, Passes):
        rows = [result for result in results if isinstance(result, Rows)]
        origin = np.repeat([piece.row for piece in pieces], [len(part) for part in rows])
        frame, counts = (
            predict_rows(job, Rows.joined(rows), origin),
            [len(part) * len(job.model.targets) for part in rows],
        )
    else:
        frames = [
            predict_rows(job, result, np.array([piece.row])) if isinstance(result, Rows) else result
            for piece, result in zip(pieces, results, strict=True)
        ]
        frame, counts = pl.concat(frames), [len(part) for part in frames]
    names = pl.Series("file", [piece.name for piece in pieces]).gather(np.repeat(np.arange(len(pieces)), counts))
    return frame.insert_column(0, names)


def predict_table(job: Job) -> pl.DataFrame:
    assert isinstance(job.model.front, Table)
    rows = job.model.front.describe(job.index, job.model.features)
    frame = predict_rows(job, rows, np.arange(len(rows)))
    return frame.select(pl.lit(job.index.name).alias("file"), pl.all())


def predict_rows(job: Job, rows: Rows, origin: Ints) -> pl.DataFrame:
    """Estimate along each tool's life, and give the rows back in their own order."""
    rows, sequence = in_context(job.model.context, rows, job.index, origin, starts_fresh=job.starts_fresh)
    targets = len(job.model.targets)
    return job.estimator().push(rows)[(np.argsort(sequence)[:, None] * targets + np.arange(targets)).ravel()]


def in_context(context: Context, rows: Rows, index: Index, origin: Ints, *, starts_fresh: bool) -> tuple[Rows, Ints]:
    """The rows with their settings and ages, sorted into lives, and the sequence that they were put in."""
    rows = context.with_settings(rows, index, origin)
    if context.clock is None and context.order is None:
        return rows, np.arange(len(rows))
    columns = index.table.columns
    groups = index.labels(required(index, context.group)) if context.group and starts_fresh else _named(index, context)
    has_order = context.order is not None and (starts_fresh or context.order in columns)
    order = context.order_of(index)[origin] if has_order else None
    dressed = index.flags("dressed") if "dressed" in columns else np.zeros(len(index.table), bool)
    first_of_row = np.diff(origin, prepend=-1) != 0
    sequence, fresh = into_lives([groups[row] for row in origin], order, dressed[origin] & first_of_row)
    rows = replace(rows[sequence], fresh=fresh if context.has_lives or "dressed" in columns else np.ones_like(fresh))
    if context.clock is None:
        return rows, sequence
    is_fresh = dressed[origin][sequence] | (starts_fresh and context.has_lives and not dressed.any())
    counts_passes = order is None or not first_of_row.all()
    return context.with_ages(rows, None if counts_passes or order is None else order[sequence], is_fresh), sequence


def _named(index: Index, context: Context) -> Sequence[str | None]:
    given = context.group is not None and context.group in index.table.columns
    return index.labels(str(context.group)) if given else [None] * len(index.table)


def pieces_of(job: Job, take: Take) -> list[Piece]:
    front = job.model.front
    try:
        parts = job.read(take)
        pieces = []
        for number, recordings in enumerate(parts):
            work = (
                _windows(job, front, take, recordings) if isinstance(front, Windows) else _passes(job, take, recordings)
            )
            name = take.part_name(number, len(parts))
            pieces += [Piece(stretch.row, name, result) for stretch, result in zip(take.stretches, work, strict=True)]
        if not any(len(piece.result) for piece in pieces) and isinstance(front, Windows):  # type: ignore[arg-type]
            raise GrindsenseError(
                f"{take.name} has no gap-free stretch of {front.size / front.signal.rate_hz:g} s, the model's window. "
                "Record for longer, or train with a shorter --window."
            )
    except GrindsenseError as fault:
        return [Piece(stretch.row, take.name, fault) for stretch in take.stretches]
    return pieces


def _windows(job: Job, front: Windows, take: Take, recordings: Mapping[str, Recording]) -> list[pl.DataFrame | Rows]:
    model, whole = job.model, samples_of(recordings, front.sensors)
    cutter = WindowCutter(front, model.features, whole.rate_hz, raw=model.reads_windows)
    values_per_hop = len(model.columns) + len(front.channels) * (front.size if model.reads_windows else front.hop)
    step = max(_PIECE_VALUES // values_per_hop, 1) * front.hop
    frames: list[pl.DataFrame | Rows] = []
    for stretch in take.stretches:
        samples, estimator, parts = stretch.of(whole, take.name), job.estimator(), []
        for start in range(0, max(len(samples.times), 1), step):
            cut = cutter.push if start + step < len(samples.times) else cutter.whole
            rows = cut(samples.values[:, start : start + step], samples.times[start : start + step])
            parts.append(estimator.push(model.context.with_settings(rows, job.index, np.full(len(rows), stretch.row))))
        frames.append(pl.concat(parts))
    return frames


def _passes(job: Job, take: Take, recordings: Mapping[str, Recording]) -> list[pl.DataFrame | Rows]:
    front = job.model.front
    assert isinstance(front, Passes)
    wholes = [samples_of(recordings, file.signal.sensors) for file in front.files]
    described: list[pl.DataFrame | Rows] = []
    for stretch in take.stretches:
        parts = [stretch.of(whole, take.name) for whole in wholes]
        is_long = len(parts[0].times) / parts[0].rate_hz > 2 * front.longest_s
        passes = front.split(parts) if job.split or job.model.study.split or is_long else [parts]
        described.append(Rows.joined([front.describe(files, job.model.features)[0] for files in passes]))
    return described


def _bad_row(model: Model) -> Rows:
    row = Rows.of(model.features, np.zeros((1, len(model.features))), np.full(1, np.nan), np.full(1, np.nan))
    windows = None
    if isinstance(model.front, Windows) and model.reads_windows:
        windows = np.zeros((1, len(model.front.channels), model.front.size), np.float32)
    return replace(row, bad=np.ones(1, bool), windows=windows)
