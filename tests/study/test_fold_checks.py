import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense.study import fold_checks

TOOL, WEAR = np.arange(24) // 8, np.arange(24) % 8
LABELS = pl.DataFrame({"tool": TOOL, "vb": WEAR})
KEYS = {"target": "vb", "group": "tool"}


def passes(gain):
    """Made-up passes, in which the last tool's `hum` has this gain."""
    rng, time = np.random.default_rng(0), np.arange(400) / 100
    return [
        pl.DataFrame(
            {
                "time [s]": time,
                "load": np.interp(time, [0.8, 1.2, 2.8, 3.2], [0, 5 + wear, 5 + wear, 0]) + rng.normal(0, 0.1, 400),
                "hum": rng.normal(size=400) * (gain if tool == 2 else 1),
            }
        )
        for tool, wear in zip(TOOL, WEAR, strict=True)
    ]


def cautions(result):
    return " ".join(note["message"] for note in result.metrics["notes"] if note["level"] == "caution")


@pytest.mark.parametrize("gain", [1e4, 1e-4])
@pytest.mark.parametrize("task", ["wear", "activity"])
def test_a_held_out_group_gets_what_a_model_of_the_other_groups_gives_it(task, gain):
    labels = LABELS if task == "wear" else LABELS.with_columns(pl.col("vb") // 4)
    recordings, keys = passes(gain), KEYS | ({} if task == "wear" else {"window": 4})
    result = grindsense.train(task, labels, recordings=recordings, **keys)
    others = grindsense.train(task, labels[:16], recordings=recordings[:16], validate=False, **keys).monitor
    expected = others.predict(*recordings[16:])["status"].to_list()
    assert result.predictions["status"][16:].to_list() == expected
    if task == "wear" or gain > 1:
        assert set(expected) == {"bad-data"}
        assert result.metrics["targets"]["vb"]["examples"] == 16
        assert "group 2 held out, 8 examples count as bad data" in cautions(result)


def test_a_tables_bounds_are_learned_inside_the_fold():
    rng = np.random.default_rng(0)
    table = LABELS.with_columns(load=(WEAR + rng.normal(size=24)) * np.where(TOOL == 2, 1e6, 1))
    result = grindsense.train("wear", table, **KEYS)
    assert (result.predictions["status"] == "bad-data").to_list() == (TOOL == 2).tolist()


def test_groups_that_all_refuse_each_other_keep_a_score_and_say_why():
    noise, scales = np.random.default_rng(0).normal(size=(2, 16)), np.repeat([1, 1e6], 8)
    table = LABELS[:16].with_columns(a=(WEAR[:16] + noise[0]) * scales, b=(3 + noise[1]) / scales)
    result = grindsense.train("wear", table, **KEYS)
    assert result.metrics["targets"]["vb"]["examples"] == 16
    assert "relies on checks of all files" in cautions(result)


def test_sharing_the_rows_gives_what_describing_them_for_each_fold_would(monkeypatch):
    def fail(*_):
        raise AssertionError

    with monkeypatch.context() as patch:
        patch.setattr(fold_checks, "_estimates", fail)
        shared = grindsense.train("wear", LABELS, recordings=passes(1), limit=5, **KEYS)
    monkeypatch.setattr(fold_checks._Data, "is_described_alike", lambda *_: False)
    apart = grindsense.train("wear", LABELS, recordings=passes(1), limit=5, **KEYS)
    assert_frame_equal(apart.predictions, shared.predictions)
