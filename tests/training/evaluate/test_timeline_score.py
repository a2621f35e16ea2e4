import numpy as np
import polars as pl
import pytest

from grindsense.training.evaluate.metrics import StretchMiss
from grindsense.training.evaluate.timeline_score import timeline_score


def score_of(true, estimated):
    """A letter for each second. A space has no label, and ! is bad data."""
    second = np.arange(len(true), dtype=float)
    rows = pl.DataFrame({"file": "a", "start_s": second, "end_s": second + 1, "truth": [*true], "said": [*estimated]})
    stretches = rows.group_by(pl.col("truth").rle_id().alias("run"), maintain_order=True).agg(
        pl.first("file", "start_s", "truth"), pl.last("end_s")
    )
    is_sound = pl.col("said") != "!"
    estimates = rows.with_columns(
        estimate=pl.when(is_sound).then("said"),
        confidence=pl.when(is_sound).then(0.9),
        status=pl.when(is_sound).then(pl.lit("ok")).otherwise(pl.lit("bad-data")),
    )
    return timeline_score(stretches.drop("run").filter(pl.col("truth") != " "), estimates)


def test_wrong_time_offsets_and_stretches_are_counted_in_labelled_time_only():
    score = score_of("aaaabbbbbbaaccaaaa    bbbb", "aaaaabbcbbaaaaaaaaaccbbb!!")
    assert (score.scored_s, score.unestimated_s) == (20, 2)
    assert score.wrong_share == pytest.approx(4 / 20)
    assert (score.true_stretches, score.missed) == (6, 1)
    assert (score.estimated_stretches, score.invented) == (6, 1)
    assert (score.changes, score.median_offset_s, score.median_lateness_s) == (2, 0.5, 0.5)
    assert [(miss.truth, miss.wrong_s) for miss in score.worst] == [("b", 2), ("c", 2)]
    assert score.worst[1] == StretchMiss("a", 12, 14, "c", "a", 2)


def test_a_faultless_timeline_without_changes_has_no_offsets():
    score = score_of("aa bb", "aaabb")
    assert (score.wrong_share, score.missed, score.invented, score.median_offset_s, score.worst) == (0, 0, 0, None, [])
