"""Estimates for whole recordings, indexes and feature tables."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TypeAlias, TypeVar

import numpy as np
import polars as pl

from grindsense.core.arrays import Ints
from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import find_column
from grindsense.frontends.passes import Passes
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.table import FeatureTable
from grindsense.model.context import Context, dressed_rows, into_lives, required
from grindsense.monitor.entries import Entry
from grindsense.monitor.estimates import EntryEstimates, Job, bad_frame, estimate_entries, pass_rows
from grindsense.parallel.threads import each_in_turn

F = TypeVar("F")
OnError: TypeAlias = Callable[[GrindsenseError], None] | None
_FEWEST_BATCHES, _MOST_TAKES, _BATCH_BYTES = 16, 64, 1 << 20


def predict_takes(job: Job, takes: Sequence[Entry], on_error: OnError) -> pl.DataFrame:
    """With `on_error`, a file that fails is reported to it and gets one row of bad data, unless every file fails."""
    return estimates_of(job, in_order(job, takes, list(outcomes_of(job, takes, on_error)), on_error))


def outcomes_of(
    job: Job, takes: Sequence[Entry], on_error: OnError
) -> Generator[EntryEstimates | GrindsenseError, None, None]:
    # Faults of the settings and the limit are no file's, and need not wait for one.
    _ = job.settings
    if job.limit is not None:
        job.estimator()
    with closing(each_in_turn(partial(estimate_entries, job), _batches(takes), "Estimating")) as batches:
        for outcome in chain.from_iterable(batches):
            if on_error is None and isinstance(outcome, GrindsenseError):
                raise outcome
            yield outcome


def _batches(takes: Sequence[Entry]) -> list[list[Entry]]:
    """Short files go together, as long as that leaves enough jobs to share out."""
    most, batches, size = min(len(takes) // _FEWEST_BATCHES, _MOST_TAKES), list[list[Entry]](), 0
    for take in takes:
        if not batches or len(batches[-1]) >= most or size > _BATCH_BYTES:
            batches.append([])
            size = 0
        batches[-1].append(take)
        with suppress(OSError, ValueError):
            size += sum(path.stat().st_size for path in take.paths.values()) or _BATCH_BYTES // 4
    return batches


def in_order(
    job: Job, takes: Sequence[Entry], outcomes: Sequence[Sequence[tuple[int, F]] | GrindsenseError], on_error: OnError
) -> list[tuple[int, F | pl.DataFrame]]:
    """The takes' pieces by their rows in the index, with bad data in place of each fault."""
    faults = [outcome for outcome in outcomes if isinstance(outcome, GrindsenseError)]
    for fault in faults:
        if on_error is None or len(faults) == len(takes):
            raise fault
        on_error(fault)
    pieces: list[tuple[int, F | pl.DataFrame]] = []
    for take, outcome in zip(takes, outcomes, strict=True):
        if isinstance(outcome, GrindsenseError):
            pieces += [(stretch.row, bad_frame(job, take.name, stretch.row)) for stretch in take.stretches]
        else:
            pieces += [(take.stretches[number].row, frame) for number, frame in outcome]
    return sorted(pieces, key=lambda piece: piece[0])


def estimates_of(job: Job, pieces: Sequence[tuple[int, pl.DataFrame]]) -> pl.DataFrame:
    """Windows have their estimates already. Passes get theirs here, where each tool's life is whole."""
    joined = pl.concat(frame for _, frame in pieces)
    if not isinstance(job.model.front, Passes):
        return joined
    origin = np.repeat([row for row, _ in pieces], [len(frame) for _, frame in pieces])
    names = joined["file"].gather(np.repeat(np.arange(len(joined)), len(job.model.targets)))
    return predict_rows(job, pass_rows(job.model, joined), origin).insert_column(0, names)


def predict_table(job: Job) -> pl.DataFrame:
    assert isinstance(job.model.front, FeatureTable)
    rows = job.model.front.describe(job.index, job.model.features)
    frame = predict_rows(job, rows, np.arange(len(rows)))
    return frame.select(pl.lit(job.index.name).alias("file"), pl.all())


def predict_rows(job: Job, rows: FeatureRows, origin: Ints) -> pl.DataFrame:
    """Estimate along each tool's life, and give the rows back in their own order."""
    rows, sequence = in_context(job.model.context, rows, job.index, origin, starts_fresh=job.starts_fresh)
    targets = len(job.model.targets)
    return job.estimator().push(rows)[(np.argsort(sequence)[:, None] * targets + np.arange(targets)).ravel()]


def in_context(
    context: Context, rows: FeatureRows, index: Index, origin: Ints, *, starts_fresh: bool
) -> tuple[FeatureRows, Ints]:
    """The rows with their settings and ages, sorted into lives, and the sequence that they were put in."""
    rows = context.with_settings(rows, index, origin)
    if context.clock is None and context.order is None:
        return rows, np.arange(len(rows))
    columns = index.table.columns
    has_group, has_order = (
        name is not None and (starts_fresh or find_column(name, columns) is not None)
        for name in (context.group, context.order)
    )
    required(index, *[str(context.group)] * has_group)
    groups = index.labels(str(context.group)) if has_group else [None] * len(index.table)
    order = context.order_of(index)[origin] if has_order else None
    dressed, marks_dressing = dressed_rows(index)[origin], "dressed" in columns
    first_of_row = np.diff(origin, prepend=-1) != 0
    sequence, fresh = into_lives([groups[row] for row in origin], order, dressed & first_of_row)
    rows = replace(rows[sequence], fresh=fresh if context.has_lives or marks_dressing else np.ones_like(fresh))
    if context.clock is None:
        return rows, sequence
    is_fresh = dressed[sequence] | (starts_fresh and context.has_lives and not marks_dressing)
    order = None if order is None else order[sequence]
    return context.with_ages(rows, order, is_fresh, ~first_of_row[sequence]), sequence
