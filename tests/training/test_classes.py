from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.spatial.transform import Rotation
from sklearn import metrics

import grindsense
from grindsense import GrindsenseError
from grindsense.simulate import belt
from grindsense.training.evaluate.metrics import Adaptation
from grindsense.training.evaluate.verdict import verdict

HZ = {"cut": 4.0, "sand": 9.0, "drill": 16.0}


def motion(activity, person, seconds=12, pace=None):
    """A made-up wrist at 50 Hz. Only the X axis tells the activities apart."""
    rng = np.random.default_rng([person, int(HZ[activity]), seconds])
    time = np.arange(seconds * 50) / 50
    wave = np.sin(2 * np.pi * HZ[activity] * (pace or 1 + 0.03 * person) * time)
    noise = rng.normal(0, 0.3, (3, len(time)))
    return pl.DataFrame({"accX": wave + noise[0], "accY": noise[1], "accZ": 1 + noise[2]})


def study(people=4, activities=tuple(HZ), **how):
    rows = [(activity, person) for person in range(people) for activity in activities]
    index = pl.DataFrame(rows, ["activity", "person"], orient="row")
    return {"index": index, "recordings": [motion(*row, **how) for row in rows]}


def train(data=None, **keys):
    defaults = {"target": "activity", "group": "person", "rate": 50, "window": 2}
    return grindsense.train("activity", **data or study(), **defaults | keys)


@pytest.fixture(scope="module")
def run():
    return train(compare="axes", repeats=1, folds=2)


def test_scores_match_scikit_learn():
    result = train(study(pace=1e-3), folds=2)
    scores, rows = result.metrics["targets"]["activity"], result.held_out
    truth, estimate = rows["truth"].to_list(), rows["estimate"].to_list()
    assert 0 < scores["error"] < 1
    assert scores["confusion"] == metrics.confusion_matrix(truth, estimate, labels=scores["classes"]).tolist()
    assert scores["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(truth, estimate))
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(truth, rows.select("^p_.*$").to_numpy()))


def test_the_sensor_study_finds_the_axis_that_matters(run):
    comparison = run.metrics["targets"]["activity"]["comparison"]
    assert len(comparison["sets"]) == 7
    assert comparison["smallest"] == "acc X"
    assert next(iter(run.metrics["targets"]["activity"]["importance"])) == "accX"


def test_a_change_of_activity_is_followed_within_three_windows(run):
    order = ["sand", "cut", "drill", "cut"]
    estimates = run.monitor.predict(pl.concat(motion(activity, 1, seconds=20) for activity in order))
    settled = estimates["estimate"].to_numpy().reshape(4, 10)[:, 2:]
    assert (settled == np.array(order)[:, None]).all()
    stretches = grindsense.timeline(estimates)
    assert stretches["seconds"].sum() == pytest.approx(80)
    assert grindsense.time_spent(stretches).filter(estimate="cut")["seconds"].item() == pytest.approx(40, abs=6)


def test_a_sensor_that_is_mounted_askew_still_works(run):
    turn = Rotation.from_euler("xyz", [20, -20, 15], degrees=True)
    for activity in HZ:
        estimates = run.monitor.predict(turn.apply(motion(activity, 2, seconds=20).to_numpy(writable=True)))
        assert (estimates["estimate"] == activity).all()


def test_stretches_of_one_file_carry_their_own_labels(tmp_path):
    rows = []
    for person in range(2):
        pl.concat(motion(activity, person) for activity in HZ).write_csv(tmp_path / f"{person}.csv")
        rows += [(str(tmp_path / f"{person}.csv"), 12 * at, 12 * at + 12, name, person) for at, name in enumerate(HZ)]
    result = train({"index": pl.DataFrame(rows, ["file", "start_s", "end_s", "activity", "person"], orient="row")})
    assert result.predictions["start_s"].to_list() == list(range(0, 36, 2)) * 2
    assert result.predictions["truth"].to_list() == [name for name in HZ for _ in range(6)] * 2


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_adapting_mends_a_new_persons_errors_and_keeps_the_classes_they_lack(method):
    keys = {"window": 2, "method": method, "validate": False}
    louder = {"cut": 1.0, "sand": 2.0, "drill": 6.0}

    def scaled(data, gain):
        pairs = zip(data["index"]["activity"], data["recordings"], strict=True)
        return data | {
            "recordings": [frame.with_columns(pl.col("accX") * louder[name] * gain) for name, frame in pairs]
        }

    def accuracy(monitor, data):
        pairs = zip(data["index"]["activity"], data["recordings"], strict=True)
        return np.mean([(monitor.predict(frame)["estimate"] == name).mean() for name, frame in pairs])

    slow = {"pace": 0.1}
    old = train(scaled(study(seconds=30, **slow), 1), **keys).monitor
    stranger = {"people": 1, "activities": ("cut", "sand"), "pace": 0.16}
    result = grindsense.adapt(old, **scaled(study(seconds=8, **stranger), 1.6))
    later = scaled(study(seconds=20, **stranger), 1.6)
    assert 1 - accuracy(result.monitor, later) <= {"auto": 0.5, "paper": 1}[method] * (1 - accuracy(old, later))
    assert accuracy(result.monitor, scaled(study(1, ["drill"], seconds=20, **slow), 1)) > 0.7
    evidence = result.metrics["targets"]["activity"]["adaptation"]
    assert evidence["after"] <= evidence["before"]


def test_adapting_can_add_a_class():
    old = train(study(activities=("cut", "sand")), validate=False).monitor
    new = grindsense.adapt(old, **study(1, seconds=16)).monitor
    assert (new.predict(motion("drill", 1))["estimate"] == "drill").all()


def test_a_change_that_leaves_the_error_as_it_was_claims_no_gain():
    found = grindsense.adapt(train(study(), validate=False).monitor, **study(1, seconds=16)).evaluation
    for before, told in ((0.0, "stayed at 0.0%. The model has"), (0.1, "went from 10.0% to 0.0%.")):
        target = replace(found.targets["activity"], adaptation=Adaptation(before, 0.0, changed=True))
        assert told in verdict(replace(found, targets={"activity": target}))[0]


def test_adapting_a_force_model_removes_a_new_machines_offset(force_run, make_force_trial, force_index):
    def machine(number):
        return make_force_trial(number).with_columns(pl.col("Fz [N]") + 3)

    adapted = grindsense.adapt(force_run.monitor, None, recordings=[machine(7)]).monitor
    truth = np.median(machine(8)["Fz [N]"].to_numpy().reshape(-1, 20), axis=1)
    before, after = (
        np.abs(case.predict(machine(8))["estimate"].to_numpy() - truth).mean() for case in (force_run.monitor, adapted)
    )
    assert after < 0.3 * before
    with pytest.raises(GrindsenseError, match="another folder"):
        grindsense.adapt(force_index.with_name("run") / "model.grind", force_index, output=force_index.with_name("run"))


def feature_table(people, rows=12, seed=0):
    rng = np.random.default_rng(seed)
    label = np.tile(np.repeat([0, 1, 2], rows), people)
    table = pl.DataFrame(rng.normal(size=(len(label), 6)) + 2 * np.eye(6)[label], list("abcdef"))
    return table.with_columns(activity=label, person=np.repeat(np.arange(people), 3 * rows))


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_pre_training_helps_when_data_is_scarce_and_is_never_scored(method):
    keys = {"target": "activity", "group": "person", "method": method, "curves": True, "epochs": 8}
    result = grindsense.train("activity", feature_table(2), pretrain=feature_table(1, 200, seed=1), **keys)
    curves = result.metrics["targets"]["activity"]["curves"]
    scarce = {row["start"]: row["error"] for row in curves["amount"] if row["share"] == 0.1}
    assert scarce["pre-trained"] < scarce["from scratch"]
    assert len(result.predictions) == 72
    assert len(curves["groups"]) == 8
    assert [row["bytes"] for row in curves["size"]] == sorted(row["bytes"] for row in curves["size"])


def test_a_held_out_persons_labels_do_not_touch_their_predictions():
    table = feature_table(4)
    changed = table.with_columns(activity=pl.when(person=1).then((pl.col("activity") + 1) % 3).otherwise("activity"))
    before, after = (
        grindsense.train("state", case, target="activity", group="person").predictions for case in (table, changed)
    )
    assert_frame_equal(before[36:72].drop("truth"), after[36:72].drop("truth"))


def test_confidence_is_calibrated_on_held_out_groups():
    scores = grindsense.train("state", feature_table(5, 60), target="activity", group="person").metrics["targets"]
    assert scores["activity"]["error"] > 0.1
    assert scores["activity"]["calibration_error"] < 0.05


def test_one_recording_per_class_gives_a_model_a_caution_and_no_score():
    result = train(study(people=1), group=None)
    assert not result.metrics["validated"]
    assert any("the model may recognise that" in line for line in result.verdict)
    assert (result.monitor.predict(motion("sand", 1))["estimate"] == "sand").all()


def test_a_tool_per_class_is_noticed_from_any_column():
    table = feature_table(3).with_columns(belt=pl.format("B{}", "activity"))
    result = grindsense.train("state", table, target="activity", group="person", validate=False)
    assert any("single belt" in line for line in result.verdict)


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_idle_time_is_marked_and_not_trained_on(tmp_path, method):
    index = belt.write_study(tmp_path, belts=2, seconds=4)
    result = grindsense.train("state", index, target="state", group="belt", inputs="F*", method=method, epochs=1)
    start_s, end_s = belt.trial("new", 1, seconds=4).contact_s
    rows = result.held_out.filter(file=result.held_out["file"][0])
    idle = rows.filter((pl.col("end_s") < start_s - 0.1) | (pl.col("start_s") > end_s + 0.1))
    assert not idle["scored"].any()
    assert (idle["status"] == "idle").mean() > 0.7
    assert ("learning_curves" in result.metrics["targets"]["state"]) == (method == "paper")
