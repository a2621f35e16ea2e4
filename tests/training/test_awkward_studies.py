import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense import GrindsenseError
from grindsense.frontends.rows import LIFE, FeatureRows
from grindsense.model.context import AGE_COLUMN, Clock, Context
from grindsense.model.life import along_lives, into_lives
from grindsense.readers.index import read_index


def lives(tools=4, passes=10):
    rng = np.random.default_rng(0)
    tool, number = np.repeat(np.arange(tools), passes), np.tile(np.arange(1, passes + 1), tools)
    wear = rng.uniform(0.7, 1.3, tools)[tool] * number / passes
    return pl.DataFrame({"tool": tool, "n": number, "load": wear + 0.03 * rng.normal(size=len(wear)), "vb": wear})


def train_wear(table, **keys):
    return grindsense.train("wear", table, **{"target": "vb", "group": "tool", "order": "n"} | keys)


def kinds_of_notes(result):
    return {note["kind"] for note in result.metrics["notes"]}


@pytest.fixture
def write_index(tmp_path, make_force_trial):
    """Three force trials, of which `first` changes the first, and an index with any further `columns`."""

    def write(first=lambda trial: trial, **columns):
        for number in range(3):
            trial = make_force_trial(number, seconds=3)
            (trial if number else first(trial)).write_csv(tmp_path / f"t{number}.csv")
        pl.DataFrame({"file": ["t0.csv", "t1.csv", "t2.csv"], **columns}).write_csv(tmp_path / "index.csv")
        return tmp_path / "index.csv"

    return write


@pytest.mark.parametrize(
    ("order", "dressed", "sequence"),
    [
        ([1, 2, 3, 1, 2, 3], [3], [0, 1, 2, 3, 4, 5]),
        ([2.1, 4.3, 6.2, 1.9, 4.0, 6.1], [0, 3], [0, 1, 2, 3, 4, 5]),
        ([5, 1, 6, 4, 3, 2], [1, 3], [1, 5, 4, 3, 0, 2]),
        ([4, 5, 6, 1, 2, 3], [0, 3], [3, 4, 5, 0, 1, 2]),
    ],
    ids=["only the second life is marked", "minutes start again", "shuffled", "the later life first"],
)
def test_lives_of_one_tool_are_not_shuffled_into_each_other(order, dressed, sequence):
    found, fresh = into_lives(["tool"] * 6, np.array(order, float), np.isin(np.arange(6), dressed))
    assert found.tolist() == sequence
    assert np.flatnonzero(fresh).tolist() == [0, 3]


def test_an_order_that_starts_again_unmarked_gets_a_caution():
    assert "age" not in kinds_of_notes(train_wear(lives(), validate=False))
    assert "age" in kinds_of_notes(train_wear(lives().with_columns(pl.col("tool") // 2), validate=False))


def test_a_limit_is_scored_though_only_one_life_is_marked_dressed():
    table = lives().with_columns(dressed=(pl.col("n") == 1) & (pl.col("tool") == 1)).drop("n")
    result = train_wear(table, order=None, limit=0.6)
    assert result.predictions["estimate"].null_count() == 0
    assert result.predictions.columns[-6:] == ["verdict", "truth", "reason", "group", "baseline", "scored"]
    assert any("3 of 4 lives" in line for line in result.verdict)


def test_a_setting_that_is_no_number_is_refused():
    monitor = train_wear(lives().with_columns(feed=pl.col("tool") / 10), settings="feed", validate=False).monitor
    with pytest.raises(GrindsenseError, match="--set feed takes a number"):
        monitor.predict(lives(tools=1), values={"feed": "n/a"})


def test_a_channel_that_is_empty_in_one_file_makes_only_that_file_bad_data(write_index):
    index = write_index(lambda trial: trial.with_columns(pl.lit(None, float).alias("current [A]")))
    result = grindsense.train("force", index, target="Fz")
    assert (result.predictions["status"] == "bad-data").equals(result.predictions["file"] == "t0.csv")
    with pytest.raises(GrindsenseError, match="no values were skipped: current"):
        result.monitor.predict(index.with_name("t0.csv"))


def test_a_channel_that_few_files_have_is_named(write_index):
    index = write_index(lambda trial: trial.with_columns(sound=pl.col("shake [g]") ** 2))
    notes = grindsense.train("force", index, target="Fz", validate=False).metrics["notes"]
    assert [note["subject"] for note in notes if note["level"] == "left out"] == ["sound"]


@pytest.mark.parametrize("inputs", ["b.current", "sound"])
def test_inputs_may_all_come_from_a_second_file(write_index, make_force_trial, inputs):
    index = write_index(file_b=["b0.csv", "b1.csv", "b2.csv"], reference=["r0.csv", "r1.csv", "r2.csv"])
    for number in range(3):
        trial = make_force_trial(number, seconds=3)
        trial.drop("Fz [N]").rename({"shake [g]": "sound"}).write_csv(index.with_name(f"b{number}.csv"))
        trial.select("time [s]", pl.col("Fz [N]").alias("F")).write_csv(index.with_name(f"r{number}.csv"))
    monitor = grindsense.train("force", index, target="F", inputs=inputs, align=False, validate=False).monitor
    assert monitor.channels == [inputs]
    assert monitor.predict(index=index)["estimate"].null_count() == 0


def test_a_recording_cannot_be_both_held_out_and_pre_trained_on(write_index):
    index = write_index()
    index.with_name("robot.csv").write_text("file\nt1.csv\n")
    with pytest.raises(GrindsenseError, match=r"both list t1\.csv"):
        grindsense.train("force", index, target="Fz", pretrain=index.with_name("robot.csv"))


def test_a_pre_training_table_must_have_the_target():
    with pytest.raises(GrindsenseError, match='no column "vb"'):
        grindsense.train("force", lives(), target="vb", group="tool", pretrain=lives().drop("vb"))


def test_a_model_that_met_one_row_of_a_new_class_can_be_adapted_again():
    table = lives().select(
        "tool", "load", state=pl.when(pl.col("vb") > 0.5).then(pl.lit("worn")).otherwise(pl.lit("new"))
    )
    monitor = grindsense.train("state", table, target="state", group="tool", validate=False).monitor
    once = grindsense.adapt(monitor, table[:1].with_columns(state=pl.lit("torn"))).monitor
    assert_frame_equal(once.predict(table).select("estimate"), monitor.predict(table).select("estimate"))
    assert grindsense.adapt(once, table[:10]).monitor.predict(table)["estimate"].null_count() == 0


def test_iso_dates_give_the_order_and_other_dates_are_refused():
    dated = lives().with_columns(n=pl.format("2024-03-{}", pl.col("n") + 10))
    monitor = train_wear(dated, validate=False).monitor
    assert_frame_equal(monitor.predict(dated.reverse()).reverse(), monitor.predict(dated))
    assert_frame_equal(
        monitor.predict(dated[:10].drop("n"), values={"n": "2024-03-11"}).drop("n"),
        monitor.predict(dated[:10]).drop("n"),
    )
    with pytest.raises(GrindsenseError, match="03/04/2024"):
        monitor.predict(dated.with_columns(n=pl.lit("03/04/2024")))


def test_a_dressed_column_in_the_pre_training_index_leaves_the_own_tools_fresh():
    pretraining = lives(tools=2).with_columns(pl.col("load") + 0.01, dressed=pl.col("n") == 1)
    result = train_wear(lives(), order=None, pretrain=pretraining, validate=False)
    assert (result.examples.rows.known == LIFE).all()


def test_one_tools_long_recording_does_not_change_the_ages_of_another():
    context = Context(has_lives=True, group="tool", order="minutes", clock=Clock(is_age=True, fresh_until=2))
    index = read_index(pl.DataFrame({"tool": ["a", "a", "b"], "minutes": [1.0, 7.5, 1.0]}))
    passes = FeatureRows.of([], np.empty((4, 0)), np.zeros(4), np.zeros(4))
    rows, _ = along_lives(context, passes, index, np.array([0, 1, 2, 2]), starts_fresh=True)
    assert rows.columns([AGE_COLUMN]).ravel().tolist() == [1, 7.5, 1, 2]
