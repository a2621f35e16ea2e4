import numpy as np
import pytest

import grindsense
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Channel, Recording

FAST, SLOW = Channel("accX", np.arange(7.0), 30.0, "g"), Channel("<b>I", np.array([5, np.nan, 7]), 10.0)


def test_a_frame_reads_back_as_the_same_recording():
    again = grindsense.read(Recording("a", (FAST,)).to_frame())
    assert (again.names, again["accX"].values.tolist()) == (["accX"], FAST.values.tolist())
    assert again["accX"].rate_hz == pytest.approx(30)


def test_channels_on_two_clocks_share_a_frame_with_no_value_made_up():
    frame = Recording("a", (FAST, SLOW)).to_frame()
    assert frame["time_s"].to_list() == pytest.approx(np.arange(7) / 30, abs=1e-9)
    assert frame["<b>I"].to_list() == [5, None, None, None, None, None, 7]


def test_channels_without_a_clock_get_no_time_and_do_not_mix_with_others():
    mixed = Recording("a", (FAST, Channel("n", np.ones(2), None)))
    assert mixed.to_frame("n").to_dict(as_series=False) == {"n": [1, 1]}
    assert mixed.to_frame("acc*").columns == ["time_s", "accX"]
    with pytest.raises(GrindsenseError, match="no clock for n"):
        mixed.to_frame()


def test_a_plot_has_a_panel_for_each_channel_and_every_sample_of_a_short_stretch():
    long = Channel("long", np.random.default_rng(0).normal(size=100_000), 1000.0, "N")
    whole = Recording("a", (long, SLOW)).plot()
    headings = [note.text for note in whole.layout.annotations]
    assert headings == ["long (N) Only the extremes of each 0.05 s.", "&lt;b&gt;I"]
    assert whole.layout.xaxis2.matches == "x"
    (part,) = Recording("a", (long, SLOW)).plot("long", start=2, end=3).data
    assert np.array_equal(part.y, long.values[2000:3001])
