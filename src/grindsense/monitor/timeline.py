"""Class estimates as stretches of time."""

from typing import Any

import numpy as np
import polars as pl

from grindsense.core.arrays import Bools, Floats
from grindsense.core.errors import GrindsenseError
from grindsense.readers.memory import as_frame

WITHOUT_CLASS = ("idle", "bad-data")
_OF_A_STRETCH = (pl.first("file", "start_s", "estimate"), pl.last("end_s"), pl.sum("confidence"))


def timeline(estimates: Any) -> pl.DataFrame:
    """One row for each stretch with one estimate. Where windows overlap, the change falls midway between them."""
    whole = Timeline()
    whole.add(_having(estimates, "confidence", "what `predict` gives for a state or activity model"))
    return whole.stretches()


def own_spans(start_s: Floats, end_s: Floats, same_file: Bools | bool = True) -> tuple[Floats, Floats, Bools]:
    """The time that each window stands for, and for each but the first whether it touches the one before."""
    # Stamps jitter, so windows that touch may seem to lie a little apart.
    touches = same_file & (start_s[1:] > start_s[:-1]) & (start_s[1:] - end_s[:-1] < (end_s - start_s)[1:] / 2)
    middle_s, start_s, end_s = (start_s[1:] + end_s[:-1])[touches] / 2, start_s.copy(), end_s.copy()
    start_s[1:][touches] = end_s[:-1][touches] = middle_s
    return start_s, end_s, touches


class Timeline:
    """`timeline` of estimates that come in blocks. A stretch may go on from one block into the next."""

    def __init__(self) -> None:
        self._parts: list[pl.DataFrame] = []
        self._last: list[pl.DataFrame] = []
        self._number = 0

    @property
    def has_windows(self) -> bool:
        return bool(self._last)

    def add(self, estimates: pl.DataFrame) -> None:
        label = pl.when(pl.col("status").is_in(WITHOUT_CLASS)).then("status").otherwise("estimate")
        windows = pl.concat([*self._last, estimates.drop_nulls("start_s")])
        files, (start_s, end_s) = windows["file"], windows["start_s", "end_s"].cast(pl.Float64).to_numpy().T
        start_s, end_s, touches = own_spans(start_s, end_s, files[1:].eq_missing(files[:-1]).to_numpy())
        is_apart = pl.Series(np.r_[True, ~touches][: len(windows)])
        part = (
            windows.with_columns(
                estimate=label,
                stretch=((label != label.shift()) | is_apart).fill_null(True).cum_sum() + self._number,
                start_s=start_s,
                end_s=end_s,
            )
            .group_by("stretch", maintain_order=True)
            .agg(*_OF_A_STRETCH, windows=pl.count("confidence"))
        )
        self._parts.append(part)
        if len(part):
            # The last window comes again with the next block, in the same stretch, but counts only once.
            self._last = [windows[-1].with_columns(confidence=pl.lit(None, windows["confidence"].dtype))]
            self._number = part["stretch"][-1] - 1

    def stretches(self) -> pl.DataFrame:
        joined = pl.concat(self._parts).group_by("stretch", maintain_order=True).agg(*_OF_A_STRETCH, pl.sum("windows"))
        return joined.select(
            "file",
            "start_s",
            "end_s",
            "estimate",
            seconds=(pl.col("end_s") - pl.col("start_s")).round(9),
            confidence=pl.when(pl.col("windows") > 0).then(pl.col("confidence") / pl.col("windows")),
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
