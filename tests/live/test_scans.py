import numpy as np
import pytest

from grindsense.live.sources.scans import LAG_S, MOST_LAG_S, Scans


def started(step_s=0.1, first=(1, 2)):
    scans = Scans(2, step_s, fills=True)
    for place, value in enumerate(first):
        scans.add(place, -5000, value, 0)
    return scans


def taken(scans, now_s):
    return [(round(at_s, 6), *values) for at_s, values in scans.take(now_s)]


@pytest.mark.parametrize("skew_s", [0, 0.0002, 0.006])
def test_variables_that_are_stamped_a_little_apart_share_their_rows_at_the_true_rate(skew_s):
    scans = started(None)
    for place in (0, 1):
        for number in range(40):
            scans.add(place, 100 + 0.01 * number + place * skew_s, 10 * number + place, 0)
    assert taken(scans, 0)[:38] == [(round(0.01 * n, 6), 10 * n, 10 * n + 1) for n in range(38)]


def test_a_value_holds_until_it_changes_also_while_nothing_does():
    scans = started()
    scans.add(0, 7.0, 3, 0)
    scans.add(0, 7.3, 4, 0.3)
    assert taken(scans, 0.3) == []
    rows = taken(scans, 0.65 + LAG_S)
    assert rows == [(0, 3, 2), (0.1, 3, 2), (0.2, 3, 2), (0.3, 4, 2), (0.4, 4, 2), (0.5, 4, 2)]


def test_nothing_is_held_across_a_lost_connection_or_reports_that_the_server_dropped():
    scans = started()
    scans.add(0, 0.0, 3, 0)
    scans.add(0, 0.3, 4, 0, follows_loss=True)
    scans.interrupt()
    assert taken(scans, 100) == [(0, 3, 2), (0.1, None, 2), (0.2, None, 2), (0.3, 4, 2)]
    for place, stamp_s, value in ((0, 1, 5), (1, 1, 6), (0, 2.0, 7)):
        scans.add(place, stamp_s, value, 2)
    assert taken(scans, 2.15 + LAG_S) == [(2, 7, 6)]


@pytest.mark.parametrize("jump_s", [-3600, 3600])
def test_a_clock_that_is_set_makes_a_gap_and_never_runs_back(jump_s):
    scans, stamps = started(), []
    for number, stamp_s in enumerate([0, 0.1, 0.2, 0.3 + jump_s, 0.4 + jump_s, 0.5 + jump_s]):
        for place in (0, 1):
            scans.add(place, stamp_s, number, 0)
        stamps += [row[0] for row in taken(scans, 0)]
    steps = np.diff(stamps)
    assert (len(stamps), steps[2] > MOST_LAG_S, np.delete(steps, 2)) == (5, True, pytest.approx([0.1] * 3))


def test_a_server_that_reports_late_is_waited_for_from_then_on():
    scans, values = started(), []
    for batch in range(4):
        for number in range(30 * batch, 30 * batch + 30):
            for place in (0, 1):
                scans.add(place, 0.1 * number, number, 3.0 * batch)
        values += [row[1] for wait_s in (0, 2.9) for row in taken(scans, 3 * batch + wait_s)]
    assert values[60:119] == list(range(60, 119))
