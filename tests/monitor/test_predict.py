import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from safetensors import safe_open
from safetensors.numpy import save_file

import grindsense
from grindsense import GrindsenseError
from grindsense.core.units import same_unit


@pytest.fixture
def new(make_force_trial):
    return make_force_trial(9).drop("Fz [N]")


@pytest.fixture
def model_file(force_run, force_index):
    return force_index.with_name("run") / "model.grind"


def test_a_path_a_frame_and_an_array_give_the_same_estimates(force_run, model_file, new, tmp_path):
    new.write_csv(tmp_path / "new.csv")
    expected = force_run.monitor.predict(new).drop("file")
    assert_frame_equal(grindsense.load(model_file).predict(tmp_path / "new.csv").drop("file"), expected)
    assert_frame_equal(force_run.monitor.predict(new.drop("time [s]").to_numpy(), rate=200).drop("file"), expected)


def test_a_faster_recording_is_resampled(force_run, make_force_trial):
    fast = make_force_trial(9, rate=500)
    estimates = force_run.monitor.predict(fast)
    truth = np.median(fast["Fz [N]"].to_numpy().reshape(-1, 50), axis=1)
    assert np.abs(estimates["estimate"].to_numpy() - truth).mean() < 1
    np.testing.assert_allclose(estimates["start_s"], np.arange(60) / 10, atol=1e-9)


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda frame: frame.drop("shake [g]"), 'no channel "shake"'),
        (lambda frame: frame.rename({"current [A]": "current [mA]"}), "is in mA"),
        (lambda frame: frame[::2], "100 Hz, but the model needs 200"),
        (lambda frame: frame.drop("time [s]"), "--rate"),
        (lambda frame: frame[:10], "no gap-free stretch"),
    ],
)
def test_an_unfit_recording_is_refused(force_run, new, tmp_path, change, says):
    change(new).write_csv(tmp_path / "new.csv")
    with pytest.raises(GrindsenseError, match=says) as error:
        force_run.monitor.predict(tmp_path / "new.csv")
    assert "new.csv" in str(error.value)


def test_a_remembered_rate_does_not_hide_a_files_slower_clock(make_force_trial, new, tmp_path):
    clockless = [make_force_trial(number).drop("time [s]") for number in range(2)]
    monitor = grindsense.train("force", recordings=clockless, target="Fz", rate=200, validate=False).monitor
    assert len(monitor.predict(new.drop("time [s]"))) == 60
    new[::2].write_csv(tmp_path / "slow.csv")
    with pytest.raises(GrindsenseError, match="100 Hz"):
        monitor.predict(tmp_path / "slow.csv")


def test_each_status_is_given_where_it_belongs(force_run, new):
    row, current = pl.int_range(pl.len()), pl.col("current [A]")
    spoiled = pl.when(row // 20 == 10).then(None).when(row == 405).then(1e20).when(row // 20 == 59).then(current * 5)
    estimates = force_run.monitor.predict(new.with_columns(spoiled.otherwise(current).alias("current [A]")))
    flagged = estimates.with_row_index().filter(pl.col("status") != "ok")
    is_novel = flagged["reason"].str.starts_with("unlike any")
    assert flagged.filter(~is_novel)["index", "status", "reason"].rows() == [
        (10, "bad-data", '"current" is missing'),
        (59, "unfamiliar", '"current" is far higher than in training'),
    ]
    # The check of novelty is set to flag a few clean rows in a hundred.
    assert is_novel.sum() <= 2
    assert estimates["estimate"].is_null().arg_true().to_list() == [10]
    assert abs(estimates["estimate"][20] - force_run.monitor.predict(new)["estimate"][20]) < 1


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-1] + b"\x55", lambda _: b"time,a\n"])
def test_a_damaged_model_gets_a_clear_error(model_file, tmp_path, damage):
    (tmp_path / "model.grind").write_bytes(damage(model_file.read_bytes()))
    with pytest.raises(GrindsenseError, match="damaged"):
        grindsense.load(tmp_path)


def test_a_newer_model_asks_for_an_update(model_file, tmp_path):
    with safe_open(model_file, "numpy") as file:
        save_file({}, tmp_path / "model.grind", file.metadata() | {"version": "99"})
    with pytest.raises(GrindsenseError, match="Update grindsense"):
        grindsense.load(tmp_path)


def test_predicting_loads_no_training_library(model_file, force_index):
    code = (
        "import sys, grindsense; grindsense.load(sys.argv[1]).predict(sys.argv[2]);"
        "print({'sklearn', 'torch', 'pandas', 'scipy.signal', 'plotly'} & set(sys.modules))"
    )
    words = [sys.executable, "-c", code, model_file, force_index.with_name("t0.csv")]
    assert subprocess.run(words, capture_output=True, text=True, check=True).stdout.strip() == "set()"


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [("Amps", "A", True), ("m/s²", "m/s^2", True), ("", "N", True), ("kN", "N", False), ("mN", "MN", False)],
)
def test_units_are_compared_as_people_spell_them(one, other, same):
    assert same_unit(one, other) == same
