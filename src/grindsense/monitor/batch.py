"""Estimates for whole recordings, shared out over threads or a cluster."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from typing import TypeAlias, TypeVar

import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.shelf import loaded
from grindsense.monitor.checkpoints import StoredPiece
from grindsense.monitor.entries import Entry, chains_of
from grindsense.monitor.estimates import Job, Outcome, Piece
from grindsense.monitor.runners import estimate_entries, runner_of
from grindsense.parallel.threads import each_in_turn

P = TypeVar("P", Piece, Piece | StoredPiece)
OnError: TypeAlias = Callable[[GrindsenseError], None] | None
_FEWEST_BATCHES, _MOST_ENTRIES, _BATCH_BYTES = 16, 64, 1 << 20


def predict_entries(job: Job, entries: Sequence[Entry], on_error: OnError) -> pl.DataFrame:
    """With `on_error`, a file that fails is reported to it and gets one row of bad data, unless every file fails."""
    rows, pieces = in_order(job, entries, list(outcomes_of(job, entries, on_error)), on_error)
    return runner_of(job).joined([loaded(piece.frame) for piece in pieces], rows)


def outcomes_of(job: Job, entries: Sequence[Entry], on_error: OnError) -> Generator[Outcome, None, None]:
    # Faults of the settings and the limit are no file's, and need not wait for one.
    _ = job.settings
    if job.limit is not None:
        job.predictor()
    with closing(each_in_turn(partial(estimate_entries, job), batches_of(entries), "Estimating")) as batches:
        for outcome in chain.from_iterable(batches):
            if on_error is None and isinstance(outcome, GrindsenseError):
                raise outcome
            yield outcome


def batches_of(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Short files go together, as long as that leaves enough jobs to share out. One recording's files always do."""
    most, batches, size = min(len(entries) // _FEWEST_BATCHES, _MOST_ENTRIES), list[list[Entry]](), 0
    for files in chains_of(entries):
        if not batches or len(batches[-1]) >= most or size > _BATCH_BYTES:
            batches.append([])
            size = 0
        batches[-1] += files
        with suppress(OSError, ValueError):
            size += sum(path.stat().st_size for entry in files for path in entry.paths.values()) or _BATCH_BYTES // 4
    return batches


def in_order(
    job: Job, entries: Sequence[Entry], outcomes: Sequence[Sequence[P] | GrindsenseError], on_error: OnError
) -> tuple[list[int], list[P | Piece]]:
    """The pieces' rows in the index, and the pieces in that order, with bad data in place of each fault."""
    faults = [outcome for outcome in outcomes if isinstance(outcome, GrindsenseError)]
    for fault in faults:
        if on_error is None or len(faults) == len(entries):
            raise fault
        on_error(fault)
    placed: list[tuple[int, P | Piece]] = []
    for entry, outcome in zip(entries, outcomes, strict=True):
        rows = [stretch.row for stretch in entry.stretches]
        if isinstance(outcome, GrindsenseError):
            placed += [(row, Piece(at, runner_of(job).unusable(entry.name, row))) for at, row in enumerate(rows)]
        else:
            placed += [(rows[piece.stretch], piece) for piece in outcome]
    placed.sort(key=lambda pair: pair[0])
    return [row for row, _ in placed], [piece for _, piece in placed]
