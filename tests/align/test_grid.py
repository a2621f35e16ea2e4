import subprocess
import sys

import numpy as np
import pytest

from grindsense.align import grid
from grindsense.align.grid import gap_free, on_one_clock, values_at
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Channel

FAST = Channel("fast", np.arange(10_000.0), 1000)


def slow(times):
    return Channel("slow", np.sin(2 * np.pi * times), 100, stamps=times)


def test_channels_on_one_clock_are_stacked_without_numba():
    script = """if True:
        import sys, numpy as np
        from grindsense.align.grid import Channel, on_one_clock
        samples = on_one_clock([Channel("a", np.ones(2), 4), Channel("b", np.zeros(2), 4)], owner="f")
        print(samples.values.tolist(), samples.times.tolist(), "numba" in sys.modules)"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == "[[1.0, 1.0], [0.0, 0.0]] [0.0, 0.25] False"


def test_nothing_is_invented_outside_a_channel_or_in_its_gaps():
    samples = on_one_clock([slow(np.r_[100:401, 600:901] / 100), FAST], owner="f")
    assert samples.rate_hz == 1000
    np.testing.assert_array_equal(samples.values[1], np.r_[1000:4001, 6000:9001])
    np.testing.assert_allclose(samples.values[0], np.sin(2 * np.pi * samples.times), atol=0.01)
    assert gap_free(samples.times, 1000).tolist() == [[0, 3001], [3001, 6002]]


def test_values_are_missing_only_where_the_channel_is():
    channel = slow(np.r_[100:401, 600:901] / 100)
    channel.values[100] = np.nan
    out = values_at(channel, np.array([0.5, 1.0, 2.0, 2.01, 5.0, 9.0, 9.1]), 100)
    assert np.isnan(out).tolist() == [True, False, True, False, True, False, True]


def test_a_faster_channel_does_not_alias():
    channel = Channel("tone", 5 + np.sin(2 * np.pi * 0.93 * np.arange(20_000) / 20), 20_000)
    np.testing.assert_allclose(values_at(channel, np.arange(50, 950) / 1000, 1000), 5, atol=1e-3)


def test_no_times_give_no_runs():
    assert gap_free(np.empty(0), 10).shape == (0, 2)


@pytest.mark.parametrize(
    ("other", "message"),
    [(Channel("b", np.ones(9), None), "f.csv has no clock.*--rate"), (slow(20 + np.arange(9) / 100), "has no data")],
)
def test_a_channel_that_cannot_be_placed_is_refused(other, message):
    with pytest.raises(GrindsenseError, match=message):
        on_one_clock([FAST, other], owner="f.csv")


def test_too_many_values_are_refused(monkeypatch):
    monkeypatch.setattr(grid, "MAX_VALUES", 15_000)
    with pytest.raises(GrindsenseError, match="limit is 15,000"):
        on_one_clock([FAST, slow(np.arange(900) / 100)], owner="f")
