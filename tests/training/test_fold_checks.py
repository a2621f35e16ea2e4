import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense.training.data.passes import PassTrainer
from grindsense.training.evaluate import fold_checks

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
        assert result.metrics["targets"]["vb"]["unscored"] == {"examples": 8, "groups": ["2"]}
        assert result.verdict[0].endswith("That leaves out 8 of 24 examples as bad data, among them all of tool 2.")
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
    assert "checks for bad data were learned from all files" in cautions(result)


def test_what_stands_beside_the_score_is_of_the_same_rows():
    """The refused tool has only the class that is otherwise the rarest, and its load speaks for the other."""
    is_high, rng = (WEAR > 2) & (TOOL < 2), np.random.default_rng(0)
    load = (1 + 9 * (is_high | (TOOL == 2)) + rng.normal(0, 0.1, 24)) * np.where(TOOL == 2, 1e6, 1)
    table = LABELS.with_columns(vb=is_high.astype(int), load=load, hum=rng.normal(size=24))
    scores = grindsense.train("state", table, compare="alone=hum", repeats=1, **KEYS).metrics["targets"]["vb"]
    assert scores["baseline"]["error"] == pytest.approx(3 / 8)
    assert scores["comparison"]["sets"][-1]["error"] == pytest.approx([scores["error"]])


def test_a_refused_row_is_no_mistake_of_recognition():
    rng = np.random.default_rng(0)
    load = (1 + 9 * (WEAR % 2) + rng.normal(0, 0.1, 24)) * np.where(TOOL == 2, 1e6, 1)
    result = grindsense.train("force", LABELS.with_columns(load=load, disc=WEAR % 2), per="disc", **KEYS)
    assert result.metrics["recognition"]["error"] == 0
    assert result.metrics["targets"]["vb"]["random_split"]["examples"] == 16


def test_the_verdict_counts_what_every_fold_refuses():
    recordings = passes(1)
    recordings[3] = recordings[3].with_columns(pl.col("hum") * 1e9)
    verdict = grindsense.train("wear", LABELS, recordings=recordings, **KEYS).verdict
    assert verdict[0].endswith("That leaves out 1 of 24 examples as bad data.")


@pytest.mark.parametrize("gain", [1, 1e4])
def test_sharing_the_rows_and_the_fit_gives_what_a_folds_own_would(monkeypatch, gain):
    def fail(*_):
        raise AssertionError

    with monkeypatch.context() as patch:
        patch.setattr(fold_checks, "_estimates", fail)
        shared = grindsense.train("wear", LABELS, recordings=passes(gain), limit=5, **KEYS)
    monkeypatch.setattr(PassTrainer, "gives_same_rows", lambda *_: False)
    monkeypatch.setattr(fold_checks, "_are_alike", lambda *_: False)
    apart = grindsense.train("wear", LABELS, recordings=passes(gain), limit=5, **KEYS)
    assert_frame_equal(apart.predictions, shared.predictions)
