import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense import GrindsenseError


def lives(tools, passes=24, seed=0):
    """Made up. Each tool's sensor is off by an amount that only a measurement can show."""
    rng = np.random.default_rng(seed)
    tool, number = np.repeat(np.arange(tools), passes), np.tile(np.arange(1, passes + 1), tools)
    shown = 100 * number / passes
    wear = shown + rng.normal(0, 10, tools)[tool]
    return pl.DataFrame({"tool": tool, "n": number, "load": shown + rng.normal(0, 1, len(tool)), "vb [µm]": wear})


def train(table, target="vb"):
    return grindsense.train("wear", table, target=target, group="tool", order="n", limit=80, validate=False).monitor


@pytest.fixture(scope="module")
def monitor():
    return train(lives(8))


@pytest.fixture(scope="module")
def tool():
    return lives(1, seed=5).with_columns((pl.col("n") * 100 / 24 + 25).alias("vb [µm]"))


def told(table, after=6, heading="measured"):
    return table.with_columns(pl.when(n=after).then("vb [µm]").alias(heading))


def test_a_measurement_pulls_later_estimates_to_it_and_narrows_them(monitor, tool):
    before, after = monitor.predict(tool), monitor.predict(told(tool))
    assert_frame_equal(after[:6, :7], before[:6, :7])
    assert (after["estimate"] - tool["vb [µm]"])[6:].abs().max() < 0.4 * (
        before["estimate"] - tool["vb [µm]"]
    ).abs().min()
    assert (after["high"] - after["low"])[6] < 0.7 * (before["high"] - before["low"])[6]


def test_a_measurement_past_the_limit_says_dress_now_at_once(monitor, tool):
    assert monitor.predict(tool[:3], values={"measured": 95})["verdict"][0] == "dress now"


def test_it_stays_with_its_tool_and_its_life(monitor, tool):
    for second in (tool.with_columns(tool=pl.col("tool") + 1), tool):
        both = pl.concat([told(tool), second], how="diagonal").with_columns(dressed=pl.col("n") == 1)
        assert_frame_equal(monitor.predict(both)[24:].drop("tool"), monitor.predict(tool).drop("tool"))


def test_the_targets_column_is_never_a_measurement(tool):
    named = {"vb [µm]": "measured"}
    monitor = train(lives(4).rename(named), "measured")
    assert_frame_equal(monitor.predict(tool.rename(named)), monitor.predict(tool.drop("vb [µm]")))


def test_the_column_the_method_and_set_agree(monitor, tool):
    value, expected = tool["vb [µm]"][0], monitor.predict(told(tool, 1)).drop("file", "tool", "n")
    assert_frame_equal(monitor.stream().push(told(tool, 1)), expected)
    assert_frame_equal(monitor.stream(values={"measured": value}).push(tool), expected)
    assert_frame_equal(monitor.predict(tool, values={"measured": value}).drop("file", "tool", "n"), expected)
    stream, restored = monitor.stream(), monitor.stream()
    stream.push(tool[:1])
    advice = stream.measured(value)
    assert advice == pytest.approx(expected.select("^passes_left.*$", "verdict").row(0, named=True))
    restored.lives.restore(stream.lives.state)
    assert_frame_equal(restored.push(tool[1:]), expected[1:])


def test_a_measurement_after_a_pass_of_bad_data_counts_from_the_next(monitor, tool):
    estimates = monitor.predict(told(tool).with_columns(load=pl.when(pl.col("n") != 6).then("load")))
    assert estimates["status"][5] == "bad-data"
    assert abs(estimates["estimate"][6] - tool["vb [µm]"][6]) < 12


def test_undo_takes_back_one_measurement_and_keeps_a_later_one(monitor, tool):
    stream = monitor.stream()
    stream.push(tool[:3])
    stream.lives.set_undo_point("0")
    stream.measured(500)
    stream.push(tool[3:6])
    stream.measured(tool["vb [µm]"][5], "vb", "0")
    expected = monitor.predict(told(tool)).drop("file", "tool", "n")
    assert_frame_equal(stream.lives.undo("0")[:, :6], expected[3:6, :6])
    assert_frame_equal(stream.push(tool[6:]), expected[6:])


def test_what_cannot_be_a_measurement_is_refused(monitor, tool):
    with pytest.raises(GrindsenseError, match="another unit"):
        monitor.predict(told(tool, heading="measured [mm]"))
    with pytest.raises(GrindsenseError, match="takes a number"):
        monitor.predict(tool, values={"measured": "worn"})
    stream = monitor.stream()
    with pytest.raises(GrindsenseError, match="has made none"):
        stream.measured(3)
    stream.push(tool[:1])
    with pytest.raises(GrindsenseError, match="is a number"):
        stream.measured(float("nan"))
    with pytest.raises(GrindsenseError, match="no target"):
        stream.measured(3, "depth")
