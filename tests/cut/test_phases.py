from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from grindsense.core.errors import GrindsenseError
from grindsense.cut.phases import FEWEST, find_phases, load_channel, moving_span

TIME = np.arange(10_000) / 1000
NOISE = np.random.default_rng(0).normal(size=len(TIME))
PASS = np.interp(TIME, [1, 3, 7.5, 9], [0, 10, 10, 0])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("slope", [None, 1.0])
def test_the_corners_of_a_pass_are_found(sign, slope):
    phases = find_phases(100 + sign * PASS + 0.3 * NOISE, 1000, slope)
    assert phases.clear
    np.testing.assert_allclose([phases.entry, phases.exit], [[1000, 3000], [7500, 9000]], atol=200)


def test_a_pass_that_is_cut_short_keeps_its_entry():
    phases = find_phases((PASS + 0.3 * NOISE)[:7000], 1000)
    assert not phases.clear
    np.testing.assert_allclose([phases.entry, phases.exit], [[1000, 3000], [5600, 7000]], atol=200)


@pytest.mark.parametrize(("load", "slope"), [(NOISE, None), (0 * NOISE, None), (TIME, None), (PASS, 50)])
def test_no_clear_phases_give_fixed_shares(load, slope):
    phases = find_phases(load, 1000, slope)
    assert (phases.entry, phases.steady, phases.exit, phases.clear) == ((0, 2000), (2000, 8000), (8000, 10_000), False)


@given(arrays(float, st.integers(3 * FEWEST, 200), elements=st.floats(-1e6, 1e6, width=32) | st.just(np.nan)))
def test_any_load_gives_three_adjoining_phases(load):
    phases = find_phases(load, 100)
    spans = phases.entry, phases.steady, phases.exit
    assert all(0 <= start <= stop - FEWEST <= len(load) - FEWEST for start, stop in spans)
    assert all(one[1] == other[0] for one, other in pairwise(spans))


def test_too_short_a_pass_is_refused():
    with pytest.raises(GrindsenseError, match="too short"):
        find_phases(np.ones(5), 100)


def test_the_cleanest_load_is_chosen():
    assert load_channel(np.array([TIME, NOISE, PASS + NOISE, 0.1 * NOISE - PASS, 0 * TIME]), 1000) == 3


def test_noise_does_not_decide_between_equally_clean_loads():
    alike = PASS + np.random.default_rng(1).normal(size=(20, 3, len(TIME)))
    assert {load_channel(values, 1000) for values in alike} == {0}


@pytest.mark.parametrize("threshold", [None, 1.0])
def test_the_feed_is_found_beside_a_rapid_move(threshold):
    position = np.interp(TIME, [2, 2.2, 8], [100, 90, 70]) + 0.002 * NOISE
    np.testing.assert_allclose(moving_span(position, 1000, threshold), [2000, 8000], atol=60)


@pytest.mark.parametrize("position", [0 * TIME, 5 + 0.01 * NOISE, TIME])
def test_an_axis_that_never_starts_or_stops_keeps_everything(position):
    assert moving_span(position, 1000) == (0, len(TIME))
