import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense import GrindsenseError
from grindsense.simulate import grinder


@pytest.fixture
def table():
    """Sorted by class, with three even classes and nothing to learn."""
    rng = np.random.default_rng(0)
    columns = {"a": rng.normal(size=90), "b": rng.normal(size=90), "label": np.repeat([*"xyz"], 30)}
    return pd.DataFrame(columns | {"person": np.arange(90) // 7 % 4})


@pytest.fixture
def trials(make_force_trial):
    return [make_force_trial(number, seconds=3) for number in range(3)]


def test_training_replaces_only_the_files_of_an_earlier_run(table, tmp_path):
    table.to_csv(tmp_path / "table.csv", index=False)
    study = 'task = "activity"  # mine\nindex = "table.csv"\ntarget = "label"\nvalidate = false\n'
    (tmp_path / "study.toml").write_text(study)
    with pytest.raises(GrindsenseError, match="not from an earlier run"):
        grindsense.train(tmp_path / "study.toml", output=tmp_path)
    assert (tmp_path / "study.toml").read_text() == study

    grindsense.train(tmp_path / "study.toml", output=tmp_path / "run")
    grindsense.train(tmp_path / "run" / "study.toml", output=tmp_path / "run")
    table.to_csv(tmp_path / "run" / "predictions.csv", index=False)
    with pytest.raises(GrindsenseError, match="is an input too"):
        grindsense.train("activity", tmp_path / "run" / "predictions.csv", target="label", output=tmp_path / "run")


def test_estimates_replace_no_recording(force_run, trials, tmp_path):
    trials[0].write_csv(tmp_path / "a.csv")
    (tmp_path / "index.csv").write_text("file\na.csv\n")
    with pytest.raises(GrindsenseError, match="is an input too"):
        force_run.monitor.predict_to(tmp_path / "a.csv", index=tmp_path / "index.csv")
    assert_frame_equal(pl.read_csv(tmp_path / "a.csv"), trials[0])


@pytest.mark.parametrize("change", [lambda rows: rows[::2], lambda rows: rows.sample(frac=1, random_state=0)])
def test_saved_row_numbers_are_no_input(table, change, tmp_path):
    change(table).to_csv(tmp_path / "table.csv")
    result = grindsense.train("activity", tmp_path / "table.csv", target="label", group="person", validate=False)
    assert result.monitor.channels == ["a", "b"]


def test_the_commonest_class_is_never_below_chance(table):
    result = grindsense.train("activity", table, target="label", group="person")
    assert result.metrics["targets"]["label"]["baseline"]["error"] == pytest.approx(2 / 3)


def test_a_column_that_looks_like_the_group_is_suggested(table):
    result = grindsense.train("activity", table, target="label", validate=False)
    assert any('--group "person"' in line for line in result.verdict)


def test_recordings_may_be_frames_paths_or_read_ones_beside_an_index_that_names_files(trials, tmp_path):
    trials[1].write_csv(tmp_path / "b.csv")
    index = pd.DataFrame({"file": ["gone1.csv", "gone2.csv", "gone3.csv"], "trial": [1, 2, 3]})
    mixed = [trials[0].to_dict(), tmp_path / "b.csv", grindsense.read(trials[2])]
    keys = {"target": "Fz", "group": "trial", "validate": False}
    estimates = [
        grindsense.train("force", index, recordings=given, **keys).monitor.predict(trials[0])
        for given in (mixed, trials)
    ]
    assert_frame_equal(*estimates)


def test_a_list_of_frames_is_estimated_and_each_has_its_own_name(force_run, trials):
    assert force_run.monitor.predict(trials)["file"].unique(maintain_order=True).to_list() == [
        "data 1",
        "data 2",
        "data 3",
    ]


def test_many_short_recordings_give_what_each_gives_alone(force_run, trials):
    short = [trials[number % 3].slice(10 * number, 100) for number in range(40)]
    alone = pl.concat(force_run.monitor.predict(one) for one in short)
    assert_frame_equal(force_run.monitor.predict(short).drop("file"), alone.drop("file"))


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda monitor: monitor.predict(np.zeros((2, 400)), rate=200), r"shape \(2, 400\). Give the columns current"),
        (lambda monitor: monitor.predict(np.zeros((400, 2))), "rate="),
        (lambda monitor: monitor.predict(np.zeros((400, 2)), rate=200, limit="high"), "takes a number"),
        (lambda monitor: grindsense.timeline(monitor.predict(np.ones((400, 2)), rate=200)), "state or activity model"),
    ],
)
def test_a_wrong_call_is_explained(force_run, call, says):
    with pytest.raises(GrindsenseError, match=says):
        call(force_run.monitor)


def test_time_that_is_lost_to_gaps_gets_a_caution(make_force_trial):
    gappy = [make_force_trial(number, seconds=12).filter(pl.col("time [s]") % 1 < 0.6) for number in range(2)]
    for recordings, expected in ((gappy, True), ([make_force_trial(number) for number in range(2)], False)):
        notes = grindsense.train("force", recordings=recordings, target="Fz", validate=False).metrics["notes"]
        assert any(note["kind"] == "gaps" and note["level"] == "caution" for note in notes) == expected


@pytest.mark.parametrize("empty", [0, 1])
def test_a_trial_whose_force_was_not_recorded_is_left_out(trials, empty, tmp_path):
    trials[empty] = trials[empty].with_columns(pl.lit(None, float).alias("Fz [N]"))
    paths = [tmp_path / f"{number}.csv" for number in range(3)]
    for trial, path in zip(trials, paths, strict=True):
        trial.write_csv(path)
    metrics = grindsense.train("force", recordings=paths, target="Fz", validate=False).metrics
    assert metrics["groups"] == 2
    assert any(note["level"] == "left out" and note["subject"].endswith(f"{empty}.csv") for note in metrics["notes"])


def test_auto_trains_without_the_libraries_that_are_slow_to_import(table, tmp_path):
    table.to_csv(tmp_path / "table.csv", index=False)
    script = (
        "import sys, grindsense; grindsense.train('activity', 'table.csv', target='label', output='run');"
        "print({'sklearn', 'torch', 'pandas', 'scipy.stats', 'scipy.fft'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "set()"


def test_ridge_stays_tame_when_it_has_one_trial_to_learn_from(tmp_path):
    index = grinder.write_study(tmp_path, trials=2, seconds=7, machines=["A"], discs=["flap"])
    keys = {"derive": "normal = sum(Fz*)", "inputs": "accZ,current,voltage", "group": "trial"}
    scores = grindsense.train("force", index, target="normal", **keys).metrics["targets"]["normal"]
    assert scores["models"][0]["leaderboard"]["ridge on history"] < scores["baseline"]["error"]


def test_references_count_from_the_index_when_recordings_are_in_memory(trials, tmp_path):
    for number, trial in enumerate(trials):
        trial.select("time [s]", "Fz [N]").write_csv(tmp_path / f"r{number}.csv")
        (tmp_path / f"t{number}.csv").write_text("unread")
    (tmp_path / "index.csv").write_text("file,reference\n" + "".join(f"t{n}.csv,r{n}.csv\n" for n in range(3)))
    loggers = [trial.drop("Fz [N]") for trial in trials]
    keys = {"target": "Fz", "align": False, "validate": False}
    result = grindsense.train("force", tmp_path / "index.csv", recordings=loggers, **keys)
    assert result.monitor.model.targets == ["Fz"]


def test_a_file_named_like_a_task_is_no_study_file(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "activity").write_text("my notes")
    assert grindsense.train("activity", table, target="label", validate=False).study.task == "activity"


@pytest.mark.parametrize(
    ("array", "columns", "says"), [(np.empty((0, 2)), "a,b", "no samples"), (np.ones((9, 2)), "a,a", "Name each")]
)
def test_an_unfit_array_is_refused(array, columns, says):
    with pytest.raises(GrindsenseError, match=says):
        grindsense.train("force", recordings=[array], columns=columns, rate=100, target="a")


def test_adapting_needs_recordings(force_run):
    with pytest.raises(GrindsenseError, match="the index is missing"):
        grindsense.adapt(force_run.monitor, None)


def test_tools_named_1_1_and_1_10_stay_apart_beside_pre_training_and_recordings(table, trials, tmp_path):
    named = table.assign(label=table["label"].map({"x": "2.1", "y": "2.10", "z": "3"}))
    for name in ("own", "other"):
        named.to_csv(tmp_path / f"{name}.csv", index=False)
    keys = {"target": "label", "group": "person", "pretrain": tmp_path / "other.csv", "validate": False}
    result = grindsense.train("activity", tmp_path / "own.csv", **keys)
    pretraining = result.examples.labels.y[result.examples.group < 0, 0]
    assert np.bincount(pretraining.astype(int)).tolist() == [30, 30, 30]

    (tmp_path / "index.csv").write_text("tool,day\n1.1,1\n1.10,1\n1.2,1\n")
    keys = {"recordings": trials, "target": "Fz", "group": "tool", "validate": False}
    assert grindsense.train("force", tmp_path / "index.csv", **keys).metrics["groups"] == 3


def test_a_recording_prints_a_line_for_each_channel(trials):
    assert repr(grindsense.read(trials[0])).splitlines()[1] == "  current [A]: 600 samples at 200 Hz"
