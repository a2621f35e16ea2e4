"""Estimates for any number of files, straight into a file."""

import logging
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from grindsense.core.arrays import Floats
from grindsense.core.atomic import atomic
from grindsense.core.digests import code_digest, digest
from grindsense.core.errors import GrindsenseError
from grindsense.core.tables import as_text, write_table
from grindsense.frontends.passes import Passes
from grindsense.monitor.batch import OnError, estimates_of, in_order, outcomes_of
from grindsense.monitor.checkpoints import Checkpoints, Stored
from grindsense.monitor.entries import Entry
from grindsense.monitor.estimates import Job
from grindsense.monitor.timeline import timeline

_BLOCK_ROWS = 250_000


@dataclass(frozen=True)
class Written:
    """The number of rows with each status, the commonest first, and an activity model's timeline."""

    statuses: dict[str, int]
    timeline: pl.DataFrame | None


def write_takes(job: Job, takes: Sequence[Entry], on_error: OnError, output: Path) -> Written:
    """`predict_takes` into `output`. Until that is whole, the finished files' parts lie in a folder beside it."""
    parts = Checkpoints(output.with_name(f"{output.name}.parts"), partial(_recipe, job))
    keys = [_key(take, job.settings) for take in takes]
    todo = {key: take for key, take in zip(keys, takes, strict=True) if key not in parts}
    if done := sum(key in parts for key in keys):
        logging.getLogger("grindsense").info(f"note: an earlier run finished {done:,} of {len(keys):,} recordings.")
    faults = {}
    try:
        with closing(outcomes_of(job, list(todo.values()), on_error)) as outcomes:
            for number, (key, outcome) in enumerate(zip(todo, outcomes, strict=True), 1):
                if isinstance(outcome, GrindsenseError):
                    faults[key] = outcome
                else:
                    parts.add(key, outcome)
                if number < len(todo):
                    parts.save_if_due()
    except BaseException:
        with suppress(GrindsenseError):
            parts.save()
        raise

    pieces = in_order(job, takes, [faults.get(key) or parts[key] for key in keys], on_error)
    frame_of = partial(_frame_of, lru_cache(maxsize=2)(_read_part))
    if isinstance(job.model.front, Passes) or not any(isinstance(piece, Stored) for _, piece in pieces):
        written = write_estimates(job, estimates_of(job, [(row, frame_of(piece)) for row, piece in pieces]), output)
    else:
        written = _write_blocks(job, _blocks(frame_of(piece) for _, piece in pieces), output)
    parts.remove()
    return written


def write_estimates(job: Job, estimates: pl.DataFrame, output: Path) -> Written:
    write_table(estimates, output)
    return Written(dict(estimates["status"].value_counts(sort=True).rows()), _timeline(job, estimates))


def _write_blocks(job: Job, blocks: Iterator[pl.DataFrame], output: Path) -> Written:
    first = next(blocks)
    statuses: Counter[str] = Counter()
    timelines = []

    def counted(*ignored: object) -> Iterator[pl.DataFrame]:
        for block in chain([first], blocks):
            statuses.update(dict(block["status"].value_counts().rows()))
            if (own := _timeline(job, block)) is not None:
                timelines.append(own)
            yield block

    table = register_io_source(counted, schema=first.schema)
    with atomic(output) as draft:
        if output.suffix.lower() == ".parquet":
            table.sink_parquet(draft)
        else:
            table.with_columns(as_text(pl.col(pl.String)).name.keep()).sink_csv(draft)
    return Written(dict(statuses.most_common()), pl.concat(timelines) if timelines else None)


def _blocks(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The frames, joined into blocks that end where a file does, so that no stretch of a timeline is cut."""
    block: list[pl.DataFrame] = []
    rows = 0
    for frame in filter(len, frames):
        if rows > _BLOCK_ROWS and frame["file"][0] != block[-1]["file"][0]:
            yield pl.concat(block, rechunk=True)
            block, rows = [], 0
        block.append(frame)
        rows += len(frame)
    yield pl.concat(block, rechunk=True)


def _timeline(job: Job, estimates: pl.DataFrame) -> pl.DataFrame | None:
    return timeline(estimates) if job.model.study.task == "activity" and estimates["start_s"].count() else None


def _read_part(path: Path) -> pl.DataFrame:
    return pl.read_parquet(path.read_bytes())


def _frame_of(read: Callable[[Path], pl.DataFrame], piece: pl.DataFrame | Stored) -> pl.DataFrame:
    return read(piece.path)[piece.start : piece.stop] if isinstance(piece, Stored) else piece


def _recipe(job: Job) -> str:
    """The model holds the reading flags too."""
    return digest([code_digest(), job.model, job.limit, job.split, job.probabilities])


def _key(take: Entry, settings: Floats) -> str:
    """All that a take's pieces follow from, beside the recipe. A file that cannot be stamped is never recognised."""
    try:
        files = [(column, path.absolute(), path.stat()) for column, path in take.paths.items()]
    except (OSError, ValueError):
        files = []
    stamps = [(column, path, own.st_size, own.st_mtime_ns, own.st_ctime_ns) for column, path, own in files]
    edges = [(stretch.start_s, stretch.end_s) for stretch in take.stretches]
    return digest([take.name, stamps or uuid.uuid4(), edges, settings[[stretch.row for stretch in take.stretches]]])
