import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grindsense.core.errors import GrindsenseError
from grindsense.cut.passes import LONGEST_LEAD_S, LONGEST_PASS_S, PassFinder, pass_levels
from grindsense.cut.phases import find_phases

PASS = np.interp(np.arange(1200) / 100, [2, 3, 9, 10], [0, 10, 10, 0])
NOISE = np.random.default_rng(0).normal(0, 0.2, 3600)
LOAD = np.concatenate([PASS, 0.6 * PASS, 1.3 * PASS]) + NOISE


@given(st.lists(st.integers(0, 3300), max_size=30))
def test_chunking_changes_nothing_and_no_pass_needs_a_dropped_sample(cuts):
    finder, found = PassFinder(100, 0, 10), []
    for chunk in np.split(LOAD[:3300], sorted(cuts)):
        keep_from = finder.keep_from
        ended = finder.push(chunk)
        assert all(start >= keep_from for start, _ in ended)
        found += ended
    at_once = PassFinder(100, 0, 10)
    assert found + finder.finish() == at_once.push(LOAD[:3300]) + at_once.finish()
    assert len(found) == 2


@pytest.mark.parametrize("load", [LOAD, 50 + LOAD, -LOAD, 50 - LOAD])
def test_each_pass_comes_with_room_for_its_phases(load):
    spans = PassFinder(100, *pass_levels(load, 100)).push(load)
    np.testing.assert_allclose(spans, [[110, 1090], [1310, 2290], [2510, 3490]], atol=20)
    assert all(find_phases(load[start:stop], 100).clear for start, stop in spans)


def test_knocks_dips_and_missing_values_neither_start_nor_end_a_pass():
    load = LOAD.copy()
    load[1150:1160], load[500:560], load[1700:1900] = 30, 0, np.nan
    assert len(PassFinder(100, 0, 10).push(load)) == 3


@pytest.mark.parametrize(("level", "most_s"), [(0, 1), (2, LONGEST_LEAD_S), (10, LONGEST_PASS_S)])
def test_what_a_caller_holds_is_bounded(level, most_s):
    finder = PassFinder(10, 0, 10)
    finder.push(np.full(50_000, level))
    assert 50_000 - finder.keep_from <= 10 * most_s


@pytest.mark.parametrize("load", [PASS, PASS[:800], PASS[500:]])
def test_levels_come_from_one_pass_or_a_part(load):
    assert pass_levels(3 + load + NOISE[: len(load)], 100) == pytest.approx((3, 13), abs=0.2)


@pytest.mark.parametrize("load", [NOISE, np.ones(500), np.arange(3000.0), np.arange(5.0)])
def test_a_load_may_show_no_two_levels(load):
    assert pass_levels(load, 100) is None


def test_equal_levels_are_refused():
    with pytest.raises(GrindsenseError, match="two different numbers"):
        PassFinder(100, 1, 1)
