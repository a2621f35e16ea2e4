"""A logger or a sensor that misbehaves, on simulated recordings."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import grindsense
from grindsense.cli.main import main
from grindsense.core.errors import GrindsenseError

RATE, ROW = 200, pl.int_range(pl.len())


def rig(number, seconds=14, idle=((0, 1),)):
    """The current follows the force, above an offset that differs by trial. Both sensors are calm when it idles."""
    rng, time = np.random.default_rng(number), np.arange(seconds * RATE) / RATE
    loaded = ~np.any([(start <= time) & (time < stop) for start, stop in idle], axis=0)
    force = loaded * (20 + 8 * np.sin(2 * np.pi * rng.uniform(0.3, 0.6) * time + rng.uniform(0, 6)))
    noise = rng.normal(size=(2, len(time))) * np.where(loaded, 1, 0.05)
    current = 2 + rng.uniform(-1.5, 1.5) + 0.1 * force + 0.05 * noise[0]
    return pl.DataFrame({"time": time, "current": current, "shake": (0.8 + 0.01 * force) * noise[1], "Fz": force})


def with_truth(estimates, trial, zero_s=0.0):
    first = np.rint((estimates["start_s"].to_numpy() + zero_s) * RATE).astype(int)
    truth = pl.Series([trial["Fz"][start : start + 20].median() for start in first.tolist()])
    return estimates.with_columns(
        miss=(pl.col("estimate") - truth).abs(), inside=truth.is_between(estimates["low"], estimates["high"])
    )


@pytest.fixture(scope="module")
def monitor():
    return grindsense.train("force", recordings=[rig(n) for n in range(10)], target="Fz", validate=False).monitor


@pytest.fixture(scope="module")
def trial():
    return rig(20)


def test_lost_rows_are_the_same_as_empty_cells(monitor, trial):
    lost = ROW.is_between(503, 508) | ROW.is_between(1000, 1150) | (ROW % 50 == 7)
    emptied = trial.with_columns(pl.when(~lost).then(pl.col("current", "shake")))
    estimates = monitor.predict(trial.filter(~lost))
    assert_frame_equal(estimates, monitor.predict(emptied))
    bad = estimates.filter(status="bad-data")
    assert bad["start_s"].to_list() == pytest.approx([2.5, *np.arange(50, 58) / 10])
    assert set(bad["reason"]) == {"samples are lost"}


def test_the_start_level_is_carried_across_a_long_gap(monitor, trial):
    clean = with_truth(monitor.predict(trial), trial).filter(pl.col("start_s") > 8)
    after = with_truth(monitor.predict(trial.filter(~ROW.is_between(600, 999))), trial).filter(pl.col("start_s") > 3)
    assert after["start_s"][0] == 5
    assert after["inside"].mean() > 0.8
    assert after.filter(pl.col("start_s") > 8)["miss"].mean() < 1.5 * clean["miss"].mean()


def test_a_start_in_mid_cut_has_an_honest_interval_until_the_tool_has_idled(monitor):
    trials = [rig(number, idle=((0, 1), (6, 8))) for number in range(20, 26)]
    rows = pl.concat(with_truth(monitor.predict(trial[400:]), trial, 2) for trial in trials)
    clean = pl.concat(with_truth(monitor.predict(trial), trial) for trial in trials).filter(pl.col("start_s") > 8)
    before, after = rows.filter(pl.col("start_s") < 4), rows.filter(pl.col("start_s") > 6)
    width = (pl.col("high") - pl.col("low")).mean()
    assert (before["status"] == "ok").mean() > 0.9
    assert before["inside"].mean() > 0.8
    assert before.select(width).item() > 2 * after.select(width).item()
    assert after["miss"].mean() < 1.3 * clean["miss"].mean()


@pytest.mark.parametrize("rows", [600, 333, 7])
def test_files_that_continue_each_other_give_the_estimates_of_one_recording(monitor, trial, tmp_path, rows):
    trial = trial[: 80 * rows]
    paths = [tmp_path / f"{number:03}.csv" for number in range(-(-len(trial) // rows))]
    for path, part in zip(paths, trial.iter_slices(rows), strict=True):
        part.write_csv(path)
    whole, joined = monitor.predict(trial), monitor.predict(paths, continuous=True)
    assert_frame_equal(joined.select("estimate", "low", "status"), whole.select("estimate", "low", "status"))
    offset_s = np.array([paths.index(tmp_path / name) for name in joined["file"]]) * rows / RATE
    assert joined["start_s"].to_numpy() + offset_s == pytest.approx(whole["start_s"].to_numpy())
    assert joined["start_s"].is_between(0, rows / RATE, closed="left").all()

    index = pl.DataFrame({"file": list(map(str, paths)), "continues": ["no", *["yes"] * (len(paths) - 1)]})
    assert_frame_equal(monitor.predict(index=index), joined)
    with pytest.raises(GrindsenseError, match="taken whole"):
        monitor.predict(index=index.with_columns(start_s=0.01))


def test_a_stretch_at_half_the_rate_is_bad_data_and_the_rest_is_used(monitor, trial):
    estimates = monitor.predict(trial.filter((ROW % 2 == 0) | ~ROW.is_between(1000, 1599)))
    assert estimates.filter(status="bad-data")["start_s"].to_list() == pytest.approx(np.arange(50, 80) / 10)
    assert len(estimates) == 140


def test_a_tone_keeps_its_power_when_rows_are_lost():
    time = np.arange(20_000) / 1000
    tone = pl.DataFrame({"time": time, "x": np.sin(2 * np.pi * 110 * time)})
    band = "x:band_80_150hz"
    clean = grindsense.feature_table(tone, window=1)[band].mean()
    some, many = (tone.filter(np.random.default_rng(0).random(len(time)) > share) for share in (0.05, 0.2))
    assert grindsense.feature_table(some, window=1)[band].mean() == pytest.approx(clean, rel=0.05)
    assert grindsense.feature_table(many, window=1)[band].is_null().all()


@pytest.mark.parametrize("stuck", [["current"], ["shake"], ["current", "shake"]])
def test_a_stuck_sensor_is_bad_data_and_is_named(monitor, trial, stuck):
    estimates = monitor.predict(trial.with_columns(pl.when(ROW < 1000).then(pl.col(stuck)).forward_fill()))
    assert set(estimates.filter(pl.col("start_s") >= 5).select("status", "reason").rows()) == {
        ("bad-data", f'"{stuck[0]}" is stuck at one value')
    }
    assert "bad-data" not in estimates.filter(pl.col("start_s") < 5)["status"]


def test_a_sensor_may_rest_where_it_did_in_training_and_nowhere_else():
    def switched_off(number, **shape):
        return rig(number, **shape).with_columns(current=pl.when(pl.col("Fz") > 0).then("current").otherwise(0))

    monitor = grindsense.train(
        "force", recordings=[switched_off(n, seconds=4) for n in range(4)], target="Fz", validate=False
    ).monitor
    assert "bad-data" not in monitor.predict(switched_off(9, idle=((0, 12),)))["status"]
    held = switched_off(9).with_columns(pl.when(ROW < 1000).then("current").forward_fill())
    assert (monitor.predict(held)["status"][51:] == "bad-data").all()


def test_sensors_that_disagree_are_unfamiliar_though_each_is_in_its_range(force_run, make_force_trial):
    trial = make_force_trial(9, seconds=20)
    assert (force_run.monitor.predict(trial)["status"] == "unfamiliar").mean() < 0.05
    rough = pl.col("current [A]") + pl.Series(np.resize([0.06, -0.06], len(trial)))
    novel = force_run.monitor.predict(trial.with_columns(rough))
    assert (novel["reason"] == 'unlike any training example, most of all in "current"').mean() > 0.5
    assert novel["estimate"].null_count() == 0


def test_predict_sums_up_what_was_not_ok_and_the_time_without_an_estimate(monitor, trial, tmp_path, capsys):
    spoiled = trial.with_columns(pl.when(ROW < 2400).then("shake")).filter(~ROW.is_between(600, 999))
    spoiled.write_csv(tmp_path / "log.csv")
    monitor.save(tmp_path / "model.grind")
    assert main(["predict", str(tmp_path), str(tmp_path / "log.csv"), "-o", str(tmp_path / "out.csv")]) == 0
    told = capsys.readouterr().out
    assert '20 bad-data: "shake" is missing' in told
    assert "4.0 s of 14.0 s (29%) got no estimate" in told


MISHAPS = st.tuples(
    st.sampled_from(["lost", "thinned", "empty", "stuck", "corrupt"]),
    st.integers(1, 2700),
    st.sampled_from([1, 3, 15, 120, 260, 700]),
    st.sampled_from([[1], [2], [1, 2]]),
)


@given(st.lists(MISHAPS, max_size=5), st.integers(0, 600), st.sampled_from([1, 2]), st.integers(0, 99))
def test_batch_and_stream_are_equal_under_any_mishaps(monitor, assert_equal_under_mishaps, mishaps, first, speed, seed):
    table = rig(seed, idle=((0, 1), (7, 9))).to_numpy()[:, :3]
    time = np.arange(speed * len(table)) / (speed * RATE)
    table = np.column_stack([time, *(np.interp(time, table[:, 0], values) for values in table.T[1:])])
    assert_equal_under_mishaps(monitor, table, mishaps, RATE, speed, seed, first)
