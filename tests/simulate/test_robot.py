import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from grindsense.core.errors import GrindsenseError
from grindsense.simulate.robot import ACTIVITIES, POSE, plan

SLACK = 1 + 1e-6


@given(
    st.sampled_from(ACTIVITIES),
    st.floats(5, 200),
    st.tuples(st.floats(5, 500), st.floats(10, 5000), st.floats(5, 200), st.floats(5, 500)),
    st.integers(0, 1000),
)
def test_no_limit_is_ever_passed(activity, rate, limits, seed):
    names = ("max_speed_mm_s", "max_acceleration_mm_s2", "max_turn_deg_s", "max_turn_acceleration_deg_s2")
    poses = plan(activity, passes=2, rate_hz=rate, seed=seed, **dict(zip(names, limits, strict=True)))
    assert np.diff(poses["time [s]"]) == pytest.approx(1 / rate)
    # Repeating the end poses shows that the plan starts and ends at rest.
    pose = np.pad(poses.select(POSE).to_numpy(), ((1, 1), (0, 0)), "edge")
    turned = Rotation.from_euler("xyz", pose[:, 3:], degrees=True)
    assert np.linalg.norm(np.diff(pose[:, :3], axis=0), axis=1).max() * rate <= limits[0] * SLACK
    assert np.linalg.norm(np.diff(pose[:, :3], 2, axis=0), axis=1).max() * rate**2 <= limits[1] * SLACK
    assert np.degrees((turned[:-1].inv() * turned[1:]).magnitude()).max() * rate <= limits[2] * SLACK
    assert np.abs(np.diff(pose[:, 3:], 2, axis=0)).sum(axis=1).max() * rate**2 <= limits[3] * SLACK


def test_a_groove_is_cut_with_a_trapezoidal_speed():
    y = plan("route", passes=1, max_acceleration_mm_s2=10)["y [mm]"].to_numpy()
    acceleration = np.round(np.diff(y[(y > 0) & (y < 89 - 1e-9)], 2) * 100**2, 3)
    levels, counts = np.unique(acceleration, return_counts=True)
    assert levels[counts > 2].tolist() == [-10, 0, 10]


@pytest.mark.parametrize("activity", ACTIVITIES)
def test_the_tool_travels_and_turns_only_clear_of_the_work(activity):
    poses = plan(activity, passes=45, rate_hz=50)
    assert poses["pass"].unique(maintain_order=True).to_list() == list(range(1, 46))
    assert poses["z [mm]"].gather([0, -1]).to_list() == pytest.approx([15, 15])
    assert poses.filter("contact")["z [mm]"].max() <= 1e-9
    free = ~pl.col("contact") & ~pl.col("contact").shift() & (pl.col("z [mm]") < 14.9)
    moves = poses.select(pl.col(*POSE[:2], *POSE[3:]).diff().abs().filter(free).max())
    assert max(moves.row(0)) < 1e-9


@pytest.mark.parametrize("activity", ACTIVITIES)
def test_depth_speed_and_angle_change_from_pass_to_pass(activity):
    step = pl.sum_horizontal(pl.col(POSE[:3]).diff() ** 2).sqrt()
    working = plan(activity, passes=4).filter("contact").group_by("pass")
    passes = working.agg(pl.col("z [mm]").min(), pl.col("roll [deg]").first(), speed=step.max()).drop("pass")
    assert all(column.round(5).n_unique() == 4 for column in passes)


def test_every_cut_goes_through_the_dowel():
    assert plan("cut").group_by("pass").agg(pl.col("z [mm]").min())["z [mm]"].max() < -12.7


def test_the_seed_alone_decides_a_plan():
    assert plan("Sanding", seed=3).equals(plan("sand", seed=3))
    assert not plan("sand", seed=4).equals(plan("sand", seed=3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"activity": "engarve"}, 'Did you mean "engrave"'),
        ({"passes": 0}, "passes is 0"),
        ({"passes": 2.5}, "whole number"),
        ({"rate_hz": float("nan")}, "rate_hz is nan"),
        ({"rate_hz": 1e9}, "Lower the rate"),
        ({"max_speed_mm_s": 0}, "max_speed_mm_s is 0"),
        ({"max_acceleration_mm_s2": float("inf")}, "max_acceleration_mm_s2 is inf"),
        ({"max_turn_deg_s": -1}, "max_turn_deg_s is -1"),
        ({"seed": -1}, "seed is -1"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(GrindsenseError, match=message):
        plan(**{"activity": "cut"} | arguments)


def test_a_plan_needs_no_scipy_filter():
    code = "import sys, grindsense.simulate.robot; print('scipy.signal' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"
