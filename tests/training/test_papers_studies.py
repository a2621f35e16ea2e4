from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import grindsense
from grindsense import GrindsenseError
from grindsense.learners.networks import FeatureNet
from grindsense.model.head import Member
from grindsense.selection.scale import quantile_range
from grindsense.training.fit.folds import apart_by_run


def test_windows_are_compared_as_if_each_had_been_trained_alone(force_index, tmp_path):
    keys = {"target": "Fz", "group": "trial", "inputs": "current", "folds": 2}
    result = grindsense.train("force", force_index, compare="windows, windows=1+0.001", output=tmp_path, **keys)
    found = result.metrics["targets"]["Fz"]
    long, usual, short = found["windows"]
    assert (long["window_s"], long["examples"], usual["window_s"], usual["mae"]) == (1, 24, 0.1, found["mae"])
    assert long["mae"] == grindsense.train("force", force_index, window=1, **keys).metrics["targets"]["Fz"]["mae"]
    assert "needs from 4" in short["problem"]
    assert "comparison" not in found
    assert any(line.startswith("With windows of other lengths") for line in result.verdict)
    assert "The windows compared" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("task", "keys", "message"),
    [
        ("force", {"compare": "windows=0"}, "in seconds"),
        ("wear", {"compare": "windows"}, "cut into windows"),
        ("force", {"align_files": True}, "has none"),
    ],
)
def test_a_study_that_cannot_be_made_is_refused_at_once(force_index, task, keys, message):
    with pytest.raises(GrindsenseError, match=message):
        grindsense.train(task, force_index, target="Fz", **keys)


def test_two_loggers_are_aligned_in_training_and_in_predict(tmp_path):
    rows = []
    for number, (state, late) in enumerate([("new", 400), ("worn out", -700), ("new", 1000), ("worn out", 0)]):
        rng = np.random.default_rng(number)
        load, noise = np.convolve(rng.normal(size=10_039), np.hanning(40), "valid"), rng.normal(size=(2, 10_000))
        table = pl.DataFrame({"accX": noise[0] * (1 + number % 2) - load, "Fz": 20 + 3 * load + noise[1]})
        table.select("^acc.*$")[max(-late, 0) :].write_csv(tmp_path / f"a{number}.csv")
        table.select("^F.*$")[max(late, 0) :].write_csv(tmp_path / f"f{number}.csv")
        table[max(-late, 0) :].write_csv(tmp_path / f"both{number}.csv")
        rows.append((f"a{number}.csv", f"f{number}.csv", state))
    pl.DataFrame({"Fz": rng.normal(size=9000)}).write_csv(tmp_path / "x.csv")
    index = pl.DataFrame([*rows, ("a0.csv", "x.csv", "new")], ["file", "file_force", "state"], orient="row")
    index.write_csv(tmp_path / "index.csv")
    keys = {"inputs": "accX,Fz", "rate": 2000, "validate": False, "align_files": True}
    result = grindsense.train("state", tmp_path / "index.csv", target="state", **keys)
    offsets = [found["offset_s"] for found in result.metrics["alignments"].values()]
    assert offsets == pytest.approx([-0.2, 0.35, -0.5, 0], abs=0.002)
    assert [note["kind"] for note in result.metrics["notes"]].count("alignment") == 1
    faults = []
    apart = result.monitor.predict(index=tmp_path / "index.csv", on_error=faults.append)
    assert ["does not match" in str(fault) for fault in faults] == [True]
    assert apart.filter(file="a2.csv")["start_s"][0] == pytest.approx(0.5, abs=0.002)
    aligned, together = apart.filter(file="a1.csv"), result.monitor.predict(tmp_path / "both1.csv")
    count = min(len(aligned), len(together))
    assert aligned["confidence"][:count].to_list() == pytest.approx(together["confidence"][:count].to_list(), abs=0.02)


def test_an_included_person_is_tested_on_other_runs_where_there_are_some(make_problem):
    run = np.arange(120) // 10
    # The first person has two runs of a, and one of b. The others have three runs of one class.
    problem = replace(make_problem(("a", "b")), y=np.repeat([0.0, 1, 0, *[0] * 3, *[1] * 6], 10))
    early, late = (part.reshape(12, 10).sum(axis=1) for part in apart_by_run(problem, run, run.astype(str)))
    assert early.tolist() == [10, 5, 0, *[10, 0, 10] * 3]
    assert (early + late == 10).all()


def test_fine_tuning_keeps_the_scale_of_pre_training_and_the_range_of_the_study(make_problem):
    pytest.importorskip("torch")
    problem = make_problem(("a", "b"))
    problem = replace(problem, group=problem.group - 1, epochs=1)
    problem.rows.x[problem.group >= 0, :5] *= 3
    member = FeatureNet(view="plain", hidden=4).fit(problem, np.arange(120))
    robot = quantile_range(problem.x(np.arange(30), "plain"))
    pretrained = Member.model_construct(columns=member.columns, scaling=robot).inputs(problem.rows[:30])
    assert member.inputs(problem.rows[:30]) == pytest.approx(pretrained, abs=0.05)
    assert member.inputs(problem.rows[30:]).max() > 1.5
