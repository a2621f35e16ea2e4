"""An estimated timeline against the true one: the wrong time, the changes, and the stretches missed or invented."""

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats
from grindsense.monitor.timeline import timeline
from grindsense.training.evaluate.metrics import StretchMiss, TimelineScore, WrongTime

_MOST_LISTED = 20
_TOUCHING_S = 1e-3


def estimated_stretches(estimates: pl.DataFrame) -> pl.DataFrame:
    """The timeline of held-out estimates, without its bad data."""
    return timeline(estimates).filter(pl.col("confidence").is_not_null())


def overlaps(true: pl.DataFrame, estimated: pl.DataFrame) -> pl.DataFrame:
    """A row for each time that a `true` stretch and an `estimated` one share, with the number of each."""
    true, estimated = true.with_row_index("true"), estimated.with_row_index("estimated")
    edges = pl.concat(one.select("file", at=name) for one in (true, estimated) for name in ("start_s", "end_s"))
    pieces = edges.unique().sort("file", "at").with_columns(until=pl.col("at").shift(-1).over("file")).drop_nulls()
    for one, names in ((true, ["true", "truth"]), (estimated, ["estimated", "estimate"])):
        spans = one.select("file", "end_s", *names, at="start_s").sort("file", "at")
        pieces = pieces.join_asof(spans, on="at", by="file", check_sortedness=False)
        pieces = pieces.filter(pl.col("at") < pl.col("end_s")).drop("end_s")
    is_wrong = pl.col("truth") != pl.col("estimate")
    return pieces.rename({"at": "start_s", "until": "end_s"}).with_columns(
        seconds=pl.col("end_s") - pl.col("start_s"), is_wrong=is_wrong
    )


def timeline_score(true: pl.DataFrame, estimates: pl.DataFrame) -> TimelineScore:
    """`true` is the examples' timeline. Labelled time with no estimate, as in a gap, is counted apart."""
    estimated = estimated_stretches(estimates)
    shared = overlaps(true, estimated)
    seconds, is_wrong = pl.col("seconds"), pl.col("is_wrong")
    totals = {"seconds": seconds.sum(), "wrong_s": seconds.filter(is_wrong).sum(), "is_lost": is_wrong.all()}
    mistaken = shared.group_by("true", "estimate", maintain_order=True).agg(seconds.sum(), is_wrong.first())
    taken_for = mistaken.filter(is_wrong).group_by("true").agg(pl.col("estimate").sort_by("seconds").last())
    by_true = shared.group_by("true", maintain_order=True).agg(**totals).join(taken_for, "true", "left")
    by_true = by_true.join(true.with_row_index("true"), "true").sort("wrong_s", "true", descending=[True, False])
    # An estimate that lies mostly in unlabelled time cannot be judged.
    by_estimate = shared.group_by("estimated").agg(**totals)
    by_estimate = by_estimate.filter(2 * seconds >= estimated["seconds"].gather(by_estimate["estimated"]))
    by_file = shared.group_by("file", maintain_order=True).agg(**totals)

    offsets = _offsets(true, estimated, set(by_true.filter(~pl.col("is_lost"))["true"]))
    scored_s = float(by_file["seconds"].sum())
    listed = by_true.filter(pl.col("wrong_s") > 0).head(_MOST_LISTED)
    return TimelineScore(
        wrong_share=float(by_file["wrong_s"].sum()) / scored_s,
        scored_s=scored_s,
        unestimated_s=max(round(float((true["end_s"] - true["start_s"]).sum()) - scored_s, 6), 0),
        true_stretches=len(by_true),
        missed=int(by_true["is_lost"].sum()),
        estimated_stretches=len(by_estimate),
        invented=int(by_estimate["is_lost"].sum()),
        changes=len(offsets),
        median_offset_s=float(np.median(np.abs(offsets))) if len(offsets) else None,
        p90_offset_s=float(np.quantile(np.abs(offsets), 0.9)) if len(offsets) else None,
        median_lateness_s=float(np.median(offsets)) if len(offsets) else None,
        per_file=[WrongTime(*row) for row in by_file.select("file", "seconds", pl.col("wrong_s") / seconds).rows()],
        worst=[
            StretchMiss(*row)
            for row in listed.select("file", "start_s", "end_s", "truth", "estimate", "wrong_s").rows()
        ],
    )


def _changes(stretches: pl.DataFrame) -> pl.DataFrame:
    """The stretches that follow straight on another, with their `number`."""
    touches = (pl.col("file") == pl.col("file").shift()) & (pl.col("start_s") - pl.col("end_s").shift() <= _TOUCHING_S)
    return stretches.with_row_index("number").filter(touches).select("number", "file", "start_s")


def _offsets(true: pl.DataFrame, estimated: pl.DataFrame, found: set[int]) -> Floats:
    """How late the nearest estimated change comes, for each true change between two stretches that were `found`."""
    number = pl.col("number")
    changes = _changes(true).filter(number.is_in(found), (number - 1).is_in(found)).sort("start_s")
    said = _changes(estimated).select("file", "start_s", said_s="start_s").sort("start_s")
    nearest = changes.join_asof(said, on="start_s", by="file", strategy="nearest", check_sortedness=False)
    return (nearest["said_s"] - nearest["start_s"]).drop_nulls().to_numpy()
