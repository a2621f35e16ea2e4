from collections import Counter

import fatpack
import numpy as np
import pytest
import rainflow
from hypothesis import given, settings
from hypothesis import strategies as st

from grindsense.usage.cycles import CycleCounter
from grindsense.usage.loads import LoadFollower, LoadProfile, LoadScale


def counted(pieces):
    counter = CycleCounter()
    return np.vstack([*(counter.push(np.array(piece, float)) for piece in pieces), counter.finish()])


def totals(cycles):
    found = Counter()
    for size, mean, count, *_ in cycles:
        found[size, mean] += count * (size > 0)
    return +found


def test_the_standards_example():
    cycles = counted([[-2, 1, -3], [5], [-1, 3, -4, 4, -2]])
    assert {size: cycles[cycles[:, 0] == size, 2].sum() for size in cycles[:, 0]} == {
        3: 0.5,
        4: 1.5,
        6: 0.5,
        8: 1,
        9: 0.5,
    }


@settings(max_examples=300)
@given(st.lists(st.lists(st.integers(-4, 4), max_size=8), max_size=8))
def test_pieces_give_the_cycles_of_the_whole(pieces):
    assert totals(counted(pieces)) == totals(rainflow.extract_cycles([load for piece in pieces for load in piece]))


def test_the_equivalent_range_is_that_of_an_independent_four_point_count():
    loads = np.random.default_rng(0).normal(size=3000).cumsum()
    closed, residue = fatpack.find_rainflow_cycles(fatpack.find_reversals(loads, k=2**22)[0])
    damage = (np.abs(np.diff(closed)) ** 4).sum() + (np.abs(np.diff(residue)) ** 4).sum() / 2
    profile = LoadProfile(LoadScale(2.0, 4, None))
    follower = LoadFollower(profile, 0.1)
    for piece in np.array_split(loads, 17):
        follower.push(piece, 0 * piece, np.ones(len(piece), bool), np.zeros(len(piece), bool))
    follower.finish()
    assert profile.equivalent_range == pytest.approx((damage / 300) ** 0.25, rel=1e-5)
    assert profile.cycles.weights.sum() == len(closed) + (len(residue) - 1) / 2
    assert [profile.figures[f"p{p}"] for p in (5, 50, 95)] == pytest.approx(np.percentile(loads, [5, 50, 95]), abs=0.05)


def test_a_steady_swing_is_not_kept():
    counter = CycleCounter()
    assert len(counter.push(np.tile([0.0, 1.0], 500))) == 998


@pytest.mark.parametrize("size", [1, 2, 20])
def test_a_pause_is_one_load(size):
    loads, profile = np.array([0.1, -0.1, 10, 10, 0.2, -0.3, 0.1, 10, 1, -1]), LoadProfile(LoadScale(1.0, 1, None))
    follower = LoadFollower(profile, 1)
    for piece in np.split(loads, range(size, len(loads), size)):
        follower.push(piece, 0 * piece, piece > 5, piece < 5)
    follower.finish()
    assert (profile.seconds, profile.cycles.weights.sum(), profile.damage) == pytest.approx((3, 2, 20))
