from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense import GrindsenseError
from grindsense.simulate import surface
from grindsense.training.evaluate.verdict import verdict
from grindsense.training.fit.calibration import true_passes_left


def lives(tools=6, passes=30, signal=1.0, seed=0):
    """A made-up feature table. Tools wear at their own pace, and `load` shows the wear if there is any `signal`."""
    rng = np.random.default_rng(seed)
    tool, number = np.repeat(np.arange(tools), passes), np.tile(np.arange(1, passes + 1), tools)
    wear = rng.uniform(0.7, 1.3, tools)[tool] * number / passes
    noise = rng.normal(size=(2, len(wear)))
    return pl.DataFrame(
        {"tool": tool, "n": number, "load": signal * wear + 0.03 * noise[0], "hum": noise[1], "vb": wear}
    )


def train(table, **keys):
    return grindsense.train("wear", table, **{"target": "vb", "group": "tool", "order": "n"} | keys)


@pytest.fixture(scope="module")
def run():
    return train(lives(), limit=0.6)


def test_sensors_beat_the_clock_and_the_warnings_are_judged(run):
    scores = run.metrics["targets"]["vb"]
    assert scores["error"] < 0.6 * scores["baseline"]["error"]
    assert scores["life"]["lives"] == 6
    assert scores["life"]["warning"]["late"] == 0
    assert scores["life"]["mae_passes"] < 4


def test_it_says_so_when_sensors_add_nothing():
    assert any("sensors add nothing" in line for line in train(lives(signal=0)).verdict)


@pytest.mark.parametrize(("ratio", "said"), [(0.5, "beat the clock"), (1.0, "add nothing"), (1.3, "is worse than")])
def test_the_verdict_compares_the_model_with_the_clock(run, ratio, said):
    target = run.evaluation.targets["vb"]
    score = replace(target.score, error=ratio * target.score.baseline.error)
    assert (
        sum(said in line for line in verdict(replace(run.evaluation, targets={"vb": replace(target, score=score)})))
        == 1
    )


def test_each_life_says_when_it_was_due_and_when_the_advice_came(run):
    life = run.metrics["targets"]["vb"]["life"]["per_life"][0]
    rows = run.predictions[:30]
    assert life["passes"] == (rows["truth"] < 0.6).sum()
    assert life["dress_now_at"] == (rows["verdict"] == "dress now").arg_true()[0] + 1


def test_life_left_counts_down_to_dress_now(run):
    estimates = run.monitor.predict(lives(tools=1, seed=9).drop("vb"))
    assert estimates["verdict"].unique(maintain_order=True).to_list() == ["fine", "dress soon", "dress now"]
    assert estimates["passes_left"].is_between(estimates["passes_left_low"], estimates["passes_left_high"]).all()


def test_a_pass_is_judged_from_itself_and_earlier_ones(run):
    tool = lives(tools=1, seed=9)
    assert_frame_equal(run.monitor.predict(tool[:12]), run.monitor.predict(tool)[:12])


def test_rows_come_back_in_input_order_however_they_are_shuffled(run):
    tools = lives(tools=2, seed=9)
    shuffle = np.random.default_rng(0).permutation(len(tools))
    assert_frame_equal(run.monitor.predict(tools[shuffle]), run.monitor.predict(tools)[shuffle])


def test_dressing_starts_a_new_life(run):
    tools = lives(tools=2, seed=9)
    dressed = tools.with_columns(tool=0, dressed=pl.col("n") == 1)
    assert_frame_equal(run.monitor.predict(dressed).drop("tool"), run.monitor.predict(tools).drop("tool"))


def test_a_tool_that_is_first_seen_in_mid_life_is_not_taken_for_fresh(run):
    late = lives(tools=1, seed=9)[20:]
    assert (run.monitor.predict(late)["estimate"] - late["vb"]).abs().max() < 0.2


def test_a_held_out_tools_labels_do_not_touch_its_predictions(run):
    changed = lives().with_columns(vb=pl.when(tool=2).then(pl.col("vb") * 2).otherwise("vb"))
    held = (lives()["tool"] == 2).arg_true()
    assert_frame_equal(train(changed, limit=0.6).predictions[held].drop("truth"), run.predictions[held].drop("truth"))


def test_passes_with_no_label_still_get_estimates():
    result = train(lives().with_columns(vb=pl.when(pl.col("n") % 4 == 0).then("vb")))
    assert result.predictions["estimate"].null_count() == 0
    assert result.metrics["examples"] == 42


def test_a_column_that_is_the_label_in_disguise_is_left_out():
    result = train(lives().with_columns(area=pl.col("vb") ** 2, row=pl.int_range(pl.len())), validate=False)
    assert result.monitor.channels == ["load", "hum"]


def test_settings_may_be_words_and_must_be_given():
    table = lives().with_columns(steel=pl.when(pl.col("tool") < 3).then(pl.lit("soft")).otherwise(pl.lit("hard")))
    monitor = train(table, settings="steel", validate=False).monitor
    bare = lives(tools=1)
    assert_frame_equal(
        monitor.predict(bare, values={"steel": "SOFT"}), monitor.predict(table[:30]), check_exact=False, abs_tol=0.3
    )
    with pytest.raises(GrindsenseError, match="--set steel=VALUE"):
        monitor.predict(bare)
    with pytest.raises(GrindsenseError, match="only hard, soft"):
        monitor.predict(bare, values={"steel": "brass"})


def test_true_passes_left_interpolates_and_skips_unfinished_lives():
    wear = np.array([0.1, np.nan, 0.3, np.nan, 0.7, 0.1, 0.2])
    left = true_passes_left(wear, np.arange(7) % 5 == 0, 0.5)
    np.testing.assert_allclose(left, [3, 2, 1, 0, -1, np.nan, np.nan])


@pytest.fixture(scope="module")
def passes(tmp_path_factory):
    """Simulated passes, of which one holds corrupt values and one has collapsed."""
    index = surface.write_study(tmp_path_factory.mktemp("surface"), series=(10, 10, 10), seconds=4)
    for row, factor in ((3, pl.when(pl.int_range(pl.len()) % 20 == 0).then(1e25).otherwise(1)), (14, 1e-7)):
        path = index.parent / pl.read_csv(index)["file"][row]
        pl.read_csv(path, comment_prefix="#").with_columns(pl.col("^torque.*$") * factor).write_csv(path)
    return index


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_corrupt_passes_are_named_and_spoil_nothing(passes, method):
    result = grindsense.train("wear", passes, target="volume", group="series", method=method)
    assert (result.predictions["status"] == "bad-data").arg_true().to_list() == [3, 14]
    named = [note["subject"] for note in result.metrics["notes"] if note["kind"] == "bad-data"]
    assert named == result.predictions["file"][[3, 14]].to_list()
    assert result.metrics["targets"]["volume"]["error"] < pl.read_csv(passes)["volume"].std()
    if method == "paper":
        scores = result.metrics["targets"]["volume"]
        assert len(result.examples.rows.names) - len(result.examples.context.columns) == 495
        assert len(scores["models"][0]["leaderboard"]) == 48
        assert len(scores["comparison"]["sets"]) == 3


def test_a_long_recording_is_split_into_its_passes(passes, tmp_path):
    drives = pl.read_csv(passes).drop("file_dynamometer").with_columns(file=f"{passes.parent}/" + pl.col("file"))
    monitor = grindsense.train("wear", drives, target="volume", group="series", validate=False).monitor
    log, phases_s = surface.long_recording(passes=5, seconds=4)
    log.write(tmp_path / "long.csv")
    found = monitor.predict(tmp_path / "long.csv", values={"dressed": True})
    assert len(found) == 5
    assert (found["start_s"].to_numpy() <= phases_s[:, 0]).all()
    assert (found["end_s"].to_numpy() >= phases_s[:, 3]).all()


def test_passes_with_no_clock_ask_for_the_rate():
    passes = [{"load": np.random.default_rng(number).normal(size=100)} for number in range(6)]
    with pytest.raises(GrindsenseError, match="--rate"):
        grindsense.train("wear", pl.DataFrame({"vb": range(6)}), recordings=passes, target="vb")


@pytest.mark.parametrize(
    ("heading", "typed", "unit"), [("VB [mm]", "vb", "mm"), ("VB (µm)", "VB (µm)", "µm"), ("VB", "VB", "")]
)
def test_a_targets_heading_gives_its_unit(heading, typed, unit):
    table = lives(tools=3, passes=10).rename({"vb": heading})
    result = train(table, target=typed, validate=False)
    for case in (result, grindsense.adapt(result.monitor, table)):
        assert case.metrics["targets"]["VB"]["unit"] == case.monitor.model.heads[0].unit == unit
        assert heading not in case.monitor.channels


def test_a_little_more_noise_in_a_sensor_does_not_throw_the_estimates():
    """A steady signal's rms and mean differ only by its noise, which here follows the wear."""

    def described(table, noise):
        mean = 100 + 100 * pl.col("load") + 10 * pl.col("hum")
        return table.select("tool", "n", "vb", mean=mean, rms=mean + 0.01 * pl.col("vb") + noise)

    monitor, tool = train(described(lives(), 0), validate=False).monitor, lives(tools=1, seed=9)
    calm, noisy = (monitor.predict(described(tool, noise))["estimate"] for noise in (0, 0.5))
    assert (noisy - calm).abs().max() < 0.05


def cut(number, samples=600):
    """A made-up pass at 100 Hz, whose load grows with its number."""
    time = np.arange(samples) / 100
    load = np.interp(time, [1, 1.5, 4.5, 5], [0, 5 + number, 5 + number, 0])
    return pl.DataFrame({"time [s]": time, "load": load + np.random.default_rng(number).normal(0, 0.1, samples)})


def restarted(frame, at, slower=1):
    return pl.concat([frame[:at], frame[at:].with_columns((pl.col("time [s]") - at / 100) * slower)])


def test_a_pass_whose_logger_restarted_is_one_pass(tmp_path):
    labels = pl.DataFrame({"tool": np.arange(18) // 6, "vb": np.arange(18) % 6})
    whole = [cut(number % 6) for number in range(18)]
    broken = [*whole[:2], restarted(whole[2], 250), *whole[3:]]
    expected, result = (train(labels, recordings=case, order=None) for case in (whole, broken))
    assert_frame_equal(result.predictions, expected.predictions)

    result.monitor.save(tmp_path / "model.grind")
    monitor = grindsense.load(tmp_path / "model.grind")
    broken[2].write_csv(tmp_path / "pass.csv")
    for reading in ({}, {"time_unit": "s"}):
        found = monitor.predict(tmp_path / "pass.csv", **reading)
        assert_frame_equal(found.drop("file"), monitor.predict(whole[2]).drop("file"))
    restarted(whole[2], 250, slower=2).write_csv(tmp_path / "pass.csv")
    with pytest.raises(GrindsenseError, match="100 Hz in one part and at 50 Hz"):
        monitor.predict(tmp_path / "pass.csv")


def test_a_file_with_a_pass_in_each_group_has_its_label_on_the_last(tmp_path):
    h5py = pytest.importorskip("h5py")
    for number in range(8):
        with h5py.File(tmp_path / f"{number}.h5", "w") as file:
            for group in "ab":
                for cells in cut(number):
                    file[f"{group}/{cells.name}"] = cells.to_numpy()
    labels = pl.DataFrame({"tool": np.arange(8) % 2, "vb": np.arange(8)})
    result = train(labels, recordings=[tmp_path / f"{n}.h5" for n in range(8)], order=None)
    assert result.predictions["truth"][:4].to_list() == [None, 0, None, 1]
