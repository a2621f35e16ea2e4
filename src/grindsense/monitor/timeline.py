"""Class estimates as stretches of time."""

from typing import Any

import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.readers.memory import as_frame

_WITHOUT_CLASS = ("idle", "bad-data")


def timeline(estimates: Any) -> pl.DataFrame:
    """One row for each stretch with one estimate. Where windows overlap, the change falls midway between them."""
    windows = _having(estimates, "confidence", "what `predict` gives for a state or activity model")
    label = pl.when(pl.col("status").is_in(_WITHOUT_CLASS)).then("status").otherwise("estimate")
    start, end = pl.col("start_s"), pl.col("end_s")
    follows = (pl.col("file") == pl.col("file").shift()) & (start > start.shift())
    # Stamps jitter, so windows that touch may seem to lie a little apart.
    touches = (follows & (start - end.shift() < (end - start) / 2)).fill_null(False)
    middle = (start + end.shift()) / 2
    return (
        windows.drop_nulls("start_s")
        .with_columns(
            estimate=label,
            stretch=(~touches | (label != label.shift())).fill_null(True).cum_sum(),
            start_s=pl.when(touches).then(middle).otherwise(start),
            end_s=pl.when(touches.shift(-1)).then(middle.shift(-1)).otherwise(end),
        )
        .group_by("stretch", maintain_order=True)
        .agg(pl.first("file"), start.first(), end.last(), pl.first("estimate"), pl.mean("confidence"))
        .select("file", "start_s", "end_s", "estimate", (end - start).round(9).alias("seconds"), "confidence")
    )


def time_spent(stretches: Any) -> pl.DataFrame:
    """The seconds and the share of each class in each file of a timeline. Its gaps count as "no estimate"."""
    given = _having(stretches, "seconds", "what `timeline` gives")
    gap_s = (pl.col("start_s") - pl.col("end_s").shift()).over("file").round(6)
    gaps = given.select("file", estimate=pl.lit("no estimate"), seconds=gap_s).filter(pl.col("seconds") > 0)
    totals = (
        pl.concat([given.select(gaps.columns), gaps], how="vertical_relaxed")
        .group_by("file", "estimate", maintain_order=True)
        .agg(pl.sum("seconds").round(9))
    )
    return totals.with_columns(share=pl.col("seconds") / pl.sum("seconds").over("file"))


def _having(table: Any, column: str, wanted: str) -> pl.DataFrame:
    frame = as_frame(table, "the input")
    if not {"file", "estimate", column} <= set(frame.columns):
        raise GrindsenseError(f'the input lacks "file", "estimate" or "{column}". Give {wanted}.')
    return frame
