from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.readers.health import examine
from grindsense.readers.memory import from_table
from grindsense.readers.read import read, read_all

ROWS = np.arange(1000.0)


def timed(times, name="time [s]", **reading):
    recording = from_table({name: times, "a": np.arange(len(times))}, Reading(**reading))
    return recording["a"], " ".join(finding.message for finding in recording.findings)


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("Zeit", ROWS / 100),
        ("Prüfzeit [min]", ROWS / 6000),
        ("time_ms", ROWS * 10),
        ("millis", 5000 + ROWS * 10),
        ("t [µs]", ROWS * 1e4),
        ("TIME [S]", ROWS / 100),
        ("clock (ns)", ROWS * 1e7),
        ("timestamp", 1.7e9 + ROWS / 100),
        ("timestamp", 1.7e12 + ROWS * 10),
        ("timestamp", 1.7e15 + ROWS * 1e4),
        ("timestamp", 1_700_000_000 * 10**9 + np.arange(1000) * 10**7),
        ("t", (ROWS / 100).astype(np.float32)),
        ("Datum", 45000 + ROWS / 8_640_000),
    ],
)
def test_time_is_known_by_its_name_or_unit(name, times):
    channel, said = timed(times, name)
    assert (channel.rate_hz, channel.stamps, said) == (100, None, "")


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M:%S.%fZ", "%d.%m.%Y %H:%M:%S,%f", "%m/%d/%Y %I:%M:%S.%f %p", "%H:%M:%S.%f", "%M:%S.%f"]
)
def test_date_stamps_run_on_across_midnight(write, form):
    start = datetime(2024, 2, 1, 23, 59, 59)
    rows = "".join(f"{start + timedelta(milliseconds=20 * row):{form}};{row}\n" for row in range(100))
    recording = read(write("when;a\n" + rows))
    assert [(c.name, c.rate_hz, len(c.values), c.stamps) for c in recording.channels] == [("a", 50, 100, None)]


@given(rate_hz=st.sampled_from([250, 400, 1000, 1024, 2560, 25600, 48000]), decimals=st.integers(5, 9))
def test_stamps_that_are_even_as_printed_give_a_round_rate(rate_hz, decimals):
    channel, _ = timed(np.round(3 + np.arange(20_000) / rate_hz, decimals))
    assert (channel.rate_hz, channel.stamps) == (rate_hz, None)


def test_one_lost_row_is_not_taken_for_rounding():
    times = np.delete(ROWS, 500) / 1000
    np.testing.assert_allclose(timed(times)[0].stamps, times)


def test_lost_rows_and_gaps_do_not_lower_the_rate_and_are_reported():
    times = np.delete(ROWS + 500 * (ROWS > 400), np.s_[3::5]) / 1000
    recording = from_table({"time": times, "a": np.sin(times)}, Reading())
    assert recording["a"].rate_hz == 1000
    np.testing.assert_allclose(recording["a"].stamps, times)
    lost, gap = examine(recording)
    assert ("uneven: 200 rows were lost, 20.0%" in lost.message, gap.kind) == (True, "gap")


def test_a_counter_of_milliseconds_at_800_hz_is_only_rounded():
    assert timed(np.floor(ROWS * 1.25), "millis")[0].rate_hz == 800


@pytest.mark.parametrize("times", [ROWS // 10 / 10 + ROWS % 10 * 1e-5, (ROWS + 37) // 100])
def test_bursts_and_coarse_stamps_are_spread_evenly(times):
    channel, said = timed(times)
    np.testing.assert_allclose(channel.times, ROWS / 100, atol=1e-9)
    assert "spread evenly" in said


def test_a_gap_between_bursts_stays_a_gap():
    channel, _ = timed(ROWS // 10 / 10 + 30 * (ROWS >= 500))
    np.testing.assert_allclose(channel.times, ROWS / 100 + 30 * (ROWS >= 500), atol=1e-9)


@pytest.mark.parametrize("bits", [16, 32])
def test_a_counter_that_wraps_is_one_recording(bits):
    channel, said = timed((2**bits - 5000 + ROWS * 100) % 2**bits, "micros")
    assert (channel.rate_hz, len(channel.values), channel.stamps) == (10_000, 1000, None)
    assert "wraps" in said


def test_a_clock_that_starts_again_splits_the_file(write):
    path = write("time,a\n" + "".join(f"{row % 30 / 10},{row}\n" for row in range(50)))
    assert [(len(r["a"].values), r["a"].rate_hz) for r in read_all(path)] == [(30, 10), (20, 10)]


@pytest.mark.parametrize(
    ("times", "rows", "says"),
    [
        (np.insert(ROWS, 7, 7), np.delete(np.arange(1001), 8), "repeat"),
        (np.where(ROWS == 7, 9e9, ROWS), np.delete(ROWS, 7), "corrupt"),
        (np.where(ROWS == 7, 0, ROWS + 500), np.delete(ROWS, 7), "corrupt"),
        (np.where(ROWS == 7, np.nan, ROWS), np.delete(ROWS, 7), "no time stamp"),
        (np.r_[0, 1, 3, 2, ROWS[4:]], np.r_[0, 1, 3, 2, ROWS[4:]], "sorted"),
        (ROWS[::-1], ROWS[::-1], "reversed"),
    ],
)
def test_rows_with_faulty_stamps_are_mended_and_reported(times, rows, says):
    channel, said = timed(times / 100)
    np.testing.assert_array_equal(channel.values, rows)
    assert says in said


@pytest.mark.parametrize(
    ("name", "times", "says"),
    [("b", ROWS, "no time column"), ("time", ROWS * 10, "--time-unit"), ("time [s]", ROWS * 1e7, "years")],
)
def test_no_rate_is_guessed(name, times, says):
    channel, said = timed(times, name)
    assert channel.rate_hz is None
    assert says in said


def test_an_unlikely_label_is_reported_and_can_be_overridden():
    assert "unlikely" in timed(ROWS / 1000, "Time [ms]")[1]
    assert timed(ROWS / 1000, "Time [ms]", time_unit="s")[0].rate_hz == 1000


def test_a_given_rate_overrides_time_and_a_constant_is_never_time():
    data = {"time": ROWS * 0 + 2, "t": 20 + ROWS // 100, "Zeit": ROWS / 7}
    recording = from_table(data, Reading(rate=250))
    assert [(c.name, c.rate_hz) for c in recording.channels] == [("time", 250), ("t", 250)]


def test_a_named_time_column_that_is_absent_is_refused_unless_the_file_has_a_clock():
    with pytest.raises(GrindsenseError, match='Did you mean "tick"'):
        timed(ROWS, "tick", time="tik")
    assert timed(ROWS / 100, "Time", time="f", time_unit="ms")[0].rate_hz == 100


@pytest.mark.parametrize(
    "data",
    [
        pl.DataFrame({"time": ROWS / 100, "a [N]": ROWS, "note": "x"}),
        pd.DataFrame(
            {"a [N]": ROWS, "note": "x"}, index=pd.date_range("2024-01-01", periods=1000, freq="10ms", tz="UTC")
        ),
        pd.DataFrame({"a [N]": pd.array(ROWS, dtype="Int64"), "since": pd.to_timedelta(ROWS * 10, unit="ms")}),
        np.column_stack([ROWS / 100, ROWS]),
    ],
)
def test_frames_and_arrays_are_recordings(data):
    (channel,) = from_table(data, Reading(columns=("time", "a [N]"))).channels
    assert (channel.name, channel.unit, channel.rate_hz, channel.values.tolist()) == ("a", "N", 100, ROWS.tolist())


@pytest.mark.parametrize("data", [np.zeros((2, 50)), {"a": [1, 2], "b": [1]}, 7])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(GrindsenseError, match=r"^data "):
        from_table(data, Reading(columns=("time", "a")))
