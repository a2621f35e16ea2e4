"""Estimates for any number of files, straight into a file. A run that is cut off can be resumed."""

import logging
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats
from grindsense.core.digests import code_digest, digest
from grindsense.core.errors import GrindsenseError
from grindsense.core.shelf import loaded
from grindsense.core.tables import write_blocks
from grindsense.monitor.batch import OnError, in_order, outcomes_of
from grindsense.monitor.checkpoints import Checkpoints, StoredPiece
from grindsense.monitor.entries import Entry, chains_of
from grindsense.monitor.estimates import Job, Piece
from grindsense.monitor.runners import runner_of
from grindsense.monitor.summary import StatusSummary
from grindsense.monitor.timeline import Timeline

_BLOCK_ROWS = 100_000


@dataclass(frozen=True)
class Written:
    """What was written: a summary of the rows' statuses, and an activity model's timeline."""

    summary: StatusSummary
    timeline: pl.DataFrame | None

    @property
    def statuses(self) -> dict[str, int]:
        """The number of rows with each status, the commonest first."""
        return self.summary.statuses


def write_entries(job: Job, entries: Sequence[Entry], on_error: OnError, output: Path) -> Written:
    """`predict_entries` into `output`. Until that is whole, checkpoints lie in a folder beside it."""
    checkpoints = Checkpoints(output.with_name(f"{output.name}.parts"), partial(_recipe, job))
    chains = [dict(zip(_keys(files, job.settings), files, strict=True)) for files in chains_of(entries)]
    keys = [key for files in chains for key in files]
    # A file that continues another needs that one's samples, so a recording is resumed as a whole.
    todo = {key: entry for files in chains if not all(k in checkpoints for k in files) for key, entry in files.items()}
    if done := sum(key not in todo for key in keys):
        logging.getLogger("grindsense").info(f"note: an earlier run finished {done:,} of {len(keys):,} recordings.")
    faults = _estimate(job, todo, checkpoints, on_error)

    rows, pieces = in_order(job, entries, [faults.get(key) or checkpoints[key] for key in keys], on_error)
    runner, frames = runner_of(job), map(partial(_frame_of, lru_cache(maxsize=2)(_read_checkpoint)), pieces)
    if runner.gives_estimates and not all(map(_is_in_memory, pieces)):
        carrying = (job.carried.onto(frame, np.full(len(frame), row)) for frame, row in zip(frames, rows, strict=True))
        written = _write_blocks(job, _blocks(carrying), output)
    else:
        written = write_estimates(job, runner.joined(list(frames), rows), output)
    written.summary.recorded_s = sum(piece.seconds for piece in pieces)
    checkpoints.remove()
    return written


def write_estimates(job: Job, estimates: pl.DataFrame, output: Path) -> Written:
    return _write_blocks(job, iter([estimates]), output)


def _estimate(
    job: Job, todo: Mapping[str, Entry], checkpoints: Checkpoints, on_error: OnError
) -> dict[str, GrindsenseError]:
    """Put each entry's pieces among the checkpoints, under its key, and give the others' faults."""
    faults = {}
    try:
        with closing(outcomes_of(job, list(todo.values()), on_error)) as outcomes:
            for number, (key, outcome) in enumerate(zip(todo, outcomes, strict=True), 1):
                if isinstance(outcome, GrindsenseError):
                    faults[key] = outcome
                else:
                    checkpoints.add(key, outcome)
                if number < len(todo):
                    checkpoints.save_if_due()
    except BaseException:
        with suppress(GrindsenseError):
            checkpoints.save()
        raise
    return faults


def _write_blocks(job: Job, blocks: Iterator[pl.DataFrame], output: Path) -> Written:
    summary, timeline = StatusSummary(job.model.front.hop_s), Timeline()

    def counted(block: pl.DataFrame) -> pl.DataFrame:
        summary.add(block)
        if job.model.has_timeline:
            timeline.add(block)
        return block

    write_blocks(map(counted, blocks), output)
    return Written(summary, timeline.stretches() if timeline.has_windows else None)


def _blocks(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The frames, with short ones joined."""
    block: list[pl.DataFrame] = []
    rows = 0
    for frame in frames:
        if rows > _BLOCK_ROWS and len(frame):
            yield pl.concat(block, rechunk=True)
            block, rows = [], 0
        block.append(frame)
        rows += len(frame)
    yield pl.concat(block, rechunk=True)


def _is_in_memory(piece: Piece | StoredPiece) -> bool:
    return isinstance(piece, Piece) and isinstance(piece.frame, pl.DataFrame)


def _read_checkpoint(path: Path) -> pl.DataFrame:
    return pl.read_parquet(path.read_bytes())


def _frame_of(read: Callable[[Path], pl.DataFrame], piece: Piece | StoredPiece) -> pl.DataFrame:
    return read(piece.path)[piece.start : piece.stop] if isinstance(piece, StoredPiece) else loaded(piece.frame)


def _recipe(job: Job) -> str:
    """The model holds the reading flags too."""
    return digest([code_digest(), job.model, job.limit, job.split, job.probabilities])


def _keys(files: Sequence[Entry], settings: Floats) -> list[str]:
    """For each file of one recording, all that its pieces follow from beside the recipe."""
    recording = digest(part for entry in files for part in _identity(entry, settings))
    return [f"{recording}-{number}" for number in range(len(files))]


def _identity(entry: Entry, settings: Floats) -> list[object]:
    """A file that cannot be stamped is never recognised."""
    try:
        files = [(column, path.absolute(), path.stat()) for column, path in entry.paths.items()]
    except (OSError, ValueError):
        files = []
    stamps = [(column, path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for column, path, stat in files]
    edges = [(stretch.start_s, stretch.end_s) for stretch in entry.stretches]
    return [entry.name, stamps or uuid.uuid4(), edges, settings[[stretch.row for stretch in entry.stretches]]]
