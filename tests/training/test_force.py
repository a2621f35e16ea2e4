import json
import shutil

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense import GrindsenseError
from grindsense.embedded.footprint import flash_bytes
from grindsense.simulate import grinder


def scores(result, target="Fz"):
    return result.metrics["targets"][target]


def test_sensors_beat_the_constant_guess_and_the_interval_holds(force_run):
    assert scores(force_run)["error"] < 0.1 * scores(force_run)["baseline"]["error"]
    assert 0.8 <= scores(force_run)["coverage"] <= 0.99
    assert scores(force_run)["random_split"]["error"] > 0


def test_the_truth_is_each_windows_median(force_run, make_force_trial):
    truth = force_run.predictions.filter(file="t2.csv")["truth"]
    np.testing.assert_allclose(truth, np.median(make_force_trial(2)["Fz [N]"].to_numpy().reshape(-1, 20), axis=1))


def test_the_metrics_are_those_of_the_saved_predictions(force_run, force_index):
    run = force_index.with_name("run")
    saved = pl.read_csv(run / "predictions.csv")
    assert saved.columns == [
        "file",
        "start_s",
        "end_s",
        "target",
        "estimate",
        "status",
        "low",
        "high",
        "truth",
        "reason",
        "group",
        "baseline",
        "scored",
    ]
    mae = json.loads((run / "metrics.json").read_text("utf-8"))["targets"]["Fz"]["mae"]
    assert mae == pytest.approx((saved["estimate"] - saved["truth"]).abs().mean())


def test_the_saved_study_reruns_to_the_same_predictions(force_run, force_index):
    again = grindsense.train(force_index.with_name("run") / "study.toml")
    assert_frame_equal(again.predictions, force_run.predictions)


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_a_held_out_groups_labels_do_not_touch_its_predictions(force_index, tmp_path, make_force_trial, method):
    shutil.copytree(force_index.parent, tmp_path, dirs_exist_ok=True)
    make_force_trial(1).with_columns(pl.col("Fz [N]").reverse() * 3).write_csv(tmp_path / "t1.csv")
    before, after = (
        grindsense.train("force", index, target="Fz", group="trial", method=method).predictions.drop("truth")
        for index in (force_index, tmp_path / "index.csv")
    )
    assert_frame_equal(before.filter(file="t1.csv"), after.filter(file="t1.csv"))
    assert not before.filter(file="t0.csv").equals(after.filter(file="t0.csv"))


def test_two_groups_in_memory_are_enough(make_force_trial):
    result = grindsense.train("force", recordings=[make_force_trial(0), make_force_trial(1)], target="Fz")
    assert scores(result)["error"] < 0.2 * scores(result)["baseline"]["error"]
    assert any("No --group" in line for line in result.verdict)


def test_dead_repeated_counting_and_label_channels_are_left_out_by_name(make_force_trial):
    extra = {"dead": 5.0, "again": pl.col("current [A]"), "n": pl.int_range(pl.len()), "kN": pl.col("Fz [N]") / 1000}
    recordings = [make_force_trial(number).with_columns(**extra) for number in range(2)]
    result = grindsense.train("force", recordings=recordings, target="Fz", validate=False)
    left_out = {note["subject"]: note["kind"] for note in result.metrics["notes"] if note["level"] == "left out"}
    assert left_out == {"dead": "dead", "again": "duplicate", "n": "counter", "kN": "label"}
    assert result.monitor.channels == ["current", "shake"]


def test_rmae_has_no_value_where_the_mean_force_is_near_zero(make_force_trial):
    recordings = [make_force_trial(number).with_columns(pl.col("Fz [N]") - 20) for number in range(2)]
    assert scores(grindsense.train("force", recordings=recordings, target="Fz"))["rmae"] is None


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"target": "F_z"}, 'Did you mean "Fz"'),
        ({"target": "Fz", "inputs": "curent"}, 'Did you mean "current"'),
        ({"target": "Fz", "group": "trail"}, 'Did you mean "trial"'),
        ({"target": "Fz", "window": 60}, "shorter --window"),
        ({"target": "Fz", "window": 0.005}, "1 samples"),
        ({"target": "Fz", "limit": 3}, "is for wear"),
    ],
)
def test_a_wrong_key_is_refused_with_a_remedy(force_index, keys, says):
    with pytest.raises(GrindsenseError, match=says):
        grindsense.train("force", force_index, **keys)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """Two discs of three trials. The first trial is given the second's reference."""
    index = grinder.write_study(tmp_path_factory.mktemp("grinder"), seconds=8, machines=["A"], discs=["cutoff", "flap"])
    table = pl.read_csv(index)
    table[0, "reference"] = table[1, "reference"]
    table.write_csv(index)
    derive = "normal=sum(Fz*),tangential=sum(Fy*),radial=magnitude(normal,tangential)"
    return grindsense.train("force", index, target="normal,radial", derive=derive, group="trial", per="disc", folds=2)


def test_a_reference_on_its_own_clock_is_aligned_and_a_wrong_one_refused(simulated):
    refused = [note for note in simulated.metrics["notes"] if note["kind"] == "alignment"]
    assert len(refused) == 1
    assert len(simulated.metrics["alignments"]) == 5
    assert scores(simulated, "radial")["error"] < 0.6 * scores(simulated, "radial")["baseline"]["error"]


def test_the_disc_is_recognised_and_idle_windows_are_marked(simulated):
    assert simulated.metrics["recognition"]["error"] < 0.1
    normal = simulated.predictions.filter(target="normal").drop_nulls("truth")
    assert normal.filter(status="idle")["truth"].abs().mean() < 0.2 * normal.filter(status="ok")["truth"].abs().mean()
    assert set(normal["recognised"]) == {"cutoff", "flap"}


def test_a_model_with_a_budget_is_adapted_within_it(force_index, make_force_trial):
    old = grindsense.train("force", force_index, target="Fz", budget="32kB", validate=False).monitor
    heavier = make_force_trial(7, seconds=20).with_columns(pl.col("Fz [N]") + 5)
    result = grindsense.adapt(old, None, recordings=[heavier])
    assert result.metrics["targets"]["Fz"]["adaptation"]["changed"]
    assert flash_bytes(result.monitor.model) <= 32 * 1024


def test_a_model_of_one_recording_does_not_measure_from_its_start(make_force_trial):
    monitor = grindsense.train("force", recordings=[make_force_trial(0)], target="Fz").monitor
    assert not any("|tare" in name for name in monitor.model.columns)
