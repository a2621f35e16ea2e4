import numpy as np
import polars as pl
import pytest

from grindsense.simulate import rotary


@pytest.mark.parametrize("activity", rotary.BITS)
def test_contact_draws_current_makes_noise_and_slows_the_motor(activity):
    one = rotary.trial(activity, "robot", seconds=20)
    for signal in (one.logger["Isens"], one.logger["Srms"], -one.speed_hz):
        assert signal[one.contact].mean() > signal[~one.contact].mean()


def test_the_accelerometer_averages_to_gravity_and_the_gyroscope_turns_it():
    one = rotary.trial("sand", "P3", seconds=30)
    acceleration = [one.logger[f"acc{axis}"].mean() for axis in "XYZ"]
    assert acceleration == pytest.approx(9.81 * one.up.mean(axis=1), abs=0.3)
    turning = np.radians([one.logger[f"w{axis}"] for axis in "xyz"])
    tracked = np.cumsum(np.cross(one.up, turning, axis=0)[:, 1:], axis=1) / 104
    assert np.abs(one.up[:, :1] + tracked - one.up[:, 1:]).max() < 0.1


def test_people_differ_from_each_other_more_than_from_run_to_run():
    up = np.array(
        [[rotary.trial("route", who, run, seconds=5).up.mean(axis=1) for run in (1, 2, 3)] for who in rotary.OPERATORS]
    )
    assert up.mean(axis=1).var(axis=0).sum() > 4 * up.var(axis=1).mean(axis=0).sum()


def test_the_robot_is_steadier_than_a_person():
    robot, person = (rotary.trial("route", who, seconds=6).up.std(axis=1).sum() for who in ("robot", "P1"))
    assert robot < person / 2


def test_the_study_has_a_robot_index_and_a_labelled_mixed_recording(tmp_path):
    rotary.write_study(tmp_path, operators=1, runs=1, robot_runs=1, seconds=3)
    robot, stretches = pl.read_csv(tmp_path / "robot.csv"), pl.read_csv(tmp_path / "mixed-index.csv")
    mixed = pl.read_csv(tmp_path / "mixed.csv", comment_prefix="#")
    assert robot.columns == ["file", "activity", "operator", "run"]
    assert all((tmp_path / file).is_file() for file in robot["file"])
    assert ",".join(mixed.columns) == "Time,accX,accY,accZ,wx,wy,wz,bx,by,bz,Isens,Srms"
    assert stretches.columns == ["file", "start_s", "end_s", "activity", "operator"]
    assert stretches["end_s"].to_list() == [*stretches["start_s"][1:], len(mixed) / 104]
    assert set(stretches["activity"]) == set(robot["activity"]) == set(rotary.BITS)
