import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

import grindsense
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.readers import limits, source
from grindsense.readers.lines import LineParser
from grindsense.readers.read import channel_names, read


def log(form, tags=("ACC", "GYR")):
    """The first tag at 100 Hz with x = 1, 2, 3..., the second at 50 Hz with x = -1, -3, -5..."""
    rows = [(tag, n / 100, sign * (n + 1)) for n in range(60) for tag, sign in zip(tags, (1, -1), strict=True)]
    return "".join(form.format(tag=tag, t=t, x=x) + "\n" for tag, t, x in rows if x > 0 or x % 2)


@pytest.mark.parametrize("tags", [("ACC", "GYR"), ("A", "G")])
@pytest.mark.parametrize("separator", [",", ", ", ";", "\t", " "])
@pytest.mark.parametrize("form", ["{tag},{t},{x}", "{t},{tag},{x}", "{t},{x},{tag}\r", '"{tag}",{t},{x}'])
def test_each_tag_has_its_own_channels_and_clock(write, form, separator, tags):
    text = form.format(tag="kind", t="time", x="x") + "\n" + log(form, tags)
    fast, slow = read(write(text.replace(",", separator))).channels
    assert [(c.name, c.rate_hz) for c in (fast, slow)] == [(f"{tags[0]}_x", 100), (f"{tags[1]}_x", 50)]
    np.testing.assert_array_equal(fast.values, np.arange(1, 61))
    np.testing.assert_array_equal(slow.values, -np.arange(1, 61, 2))


def test_tags_may_lack_a_header_differ_in_width_or_start_late(write):
    late = "".join(f"TMP,{0.6 + n / 10:.1f},{20 + n}\n" for n in range(5))
    path = write(log("{tag},{t},{x},7") + late + "ERR,1.1,5,5\n")
    recording = grindsense.read(path, columns="tag,time,x,y")
    assert recording.names == ["ACC_x", "ACC_y", "GYR_x", "GYR_y", "TMP_x"]
    assert recording["TMP_x"].times[0] == pytest.approx(0.6)
    assert any("ERR" in finding.message for finding in recording.findings)
    assert read(path, Reading(columns=("tag", "time", "x", "y")), ["GYR_x"]).names == ["GYR_x"]


@pytest.mark.parametrize("states", [np.arange(400) // 20 % 2, np.random.default_rng(0).random(400) < 0.2])
def test_a_phase_or_a_flickering_state_is_no_tag(write, states):
    rows = "".join(f"{n / 100},{'cut' if state else 'idle'},{n}\n" for n, state in enumerate(states))
    assert len(read(write("time,phase,x\n" + rows))["x"].values) == 400


@pytest.mark.parametrize("form", ["{tag},{t},{x}", "{t},{tag},{x}"])
def test_a_live_stream_of_tagged_rows_is_refused(form):
    parser = LineParser(Reading())
    with pytest.raises(GrindsenseError, match="tagged rows"):
        list(map(parser.feed, log(form).encode().splitlines(keepends=True)))


def recording_of(frame, container, tmp_path, channels=None):
    if container in ("polars", "pandas"):
        return grindsense.read(frame if container == "polars" else pd.DataFrame(frame.to_dict(as_series=False)))
    path = tmp_path / f"log.{container}"
    if container == "xlsx":
        with pytest.importorskip("xlsxwriter").Workbook(path) as book:
            sheet = book.add_worksheet()
            for line, row in enumerate((frame.columns, *frame.rows())):
                sheet.write_row(line, 0, [str(cell) if hasattr(cell, "year") else cell for cell in row])
    else:
        getattr(frame, f"write_{container}")(path)
    return read(path, channels=channels)


def merged(clocks, heading="kind", value="x", order="time", level=0.0):
    """Noise for each tag on its own clock, as one table and by tag."""
    rng = np.random.default_rng(1)
    own = {tag: (rng.normal(size=len(t)) + level * n).round(4) for n, (tag, t) in enumerate(clocks.items())}
    frame = pl.concat(pl.DataFrame({"time": t.round(4), heading: tag, value: own[tag]}) for tag, t in clocks.items())
    if order == "bursts":
        return frame.sort(pl.col("time") // 0.5, maintain_order=True), own
    return frame.sort("time", maintain_order=True) if order == "time" else frame, own


def at_random(seed, count=300, share=0.6):
    return np.flatnonzero(np.random.default_rng(seed).random(count) < share) / 100


T = np.arange(300) / 100
COIN = np.random.default_rng(5).random(300) < 0.5
TAGGED = {
    "sensors": merged({"ACC": T, "GYR": T[::2]}),
    "shared stamps": merged({"left": at_random(2), "right": at_random(3)}),
    "bursts": merged({"A": T, "B": T + 0.003}, order="bursts"),
    "own clocks": merged({"A": at_random(2, share=0.9), "B": at_random(3, share=0.9) * 1.37 + 0.0005}),
    "own levels": merged({"A": T[COIN], "B": T[~COIN]}, level=20),
    "long": merged({"Fx": T[COIN], "Fy": T[~COIN]}, "name", "value"),
    "melted": merged({"Fx": np.arange(1200) / 100, "Fy": T}, "variable", "value", order="tag"),
    "late": merged({"A": np.arange(1500) / 100, "B": 12 + at_random(2)}),
    "a while": merged({"A": np.arange(2500) / 100, "B": 16 + T}),
    "node ids": merged({1: at_random(2), 2: at_random(3)}, "node"),
    "many nodes": merged(dict.fromkeys(range(30), T[:20]), "node"),
    "addresses": merged({"1a:2b": at_random(2), "3c:4d": at_random(3)}, "mac"),
}
CONTAINERS = ["csv", "xlsx", "parquet", "polars", "pandas"]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("case", TAGGED)
def test_tags_are_split_alike_in_every_container(tmp_path, case, container):
    frame, expected = TAGGED[case]
    recording = recording_of(frame, container, tmp_path)
    assert len(recording.channels) == len(expected)
    for tag, values in expected.items():
        channel = recording[f"{'node_' * ('node' in case)}{tag}_{frame.columns[-1]}"]
        np.testing.assert_array_equal(channel.values, values)
        times = frame.filter(pl.nth(1) == tag)["time"] - frame["time"].min()
        np.testing.assert_allclose(channel.times, times, atol=1e-6)


@pytest.mark.parametrize("container", CONTAINERS)
def test_rows_are_split_by_node_and_by_field(tmp_path, container):
    frame = pl.DataFrame({"n": range(100)}).join(pl.DataFrame({"host": ["a", "b"]}), how="cross")
    frame = frame.join(pl.DataFrame({"_field": ["Fx", "Fy"]}), how="cross").with_row_index("_value")
    stamps = pl.datetime(2024, 5, 1) + pl.duration(milliseconds=10 * pl.col("n") + (pl.col("host") == "b") * 1000)
    recording = recording_of(frame.select("_value", "host", "_field", _time=stamps), container, tmp_path)
    assert recording.names == ["Fx_a_value", "Fx_b_value", "Fy_a_value", "Fy_b_value"]
    np.testing.assert_array_equal(recording["Fy_b_value"].values, np.arange(3, 400, 4))
    assert recording["Fy_b_value"].times[[0, 1]] == pytest.approx([1, 1.01], abs=1e-5)


@pytest.mark.parametrize("container", ["csv", "parquet"])
def test_one_tag_can_be_asked_for(tmp_path, container):
    frame, expected = TAGGED["own levels"]
    (channel,) = recording_of(frame, container, tmp_path, ["B_x"]).channels
    np.testing.assert_array_equal(channel.values, expected["B"])


@pytest.mark.parametrize("case", ["melted", "late", "a while"])
def test_tags_are_found_past_the_first_block(tmp_path, monkeypatch, case):
    monkeypatch.setattr(source, "BLOCK_BYTES", 4000)
    frame, expected = TAGGED[case]
    recording = recording_of(frame, "csv", tmp_path)
    assert [list(channel.values) for channel in recording.channels] == [list(own) for own in expected.values()]
    assert channel_names(tmp_path / "log.csv") == recording.names


@pytest.mark.parametrize("container", CONTAINERS)
def test_words_that_may_be_tags_or_labels_are_refused_with_flags_that_settle_it(tmp_path, container):
    times = np.arange(1000) / 100
    is_left = np.random.default_rng(5).random(1000) < 0.5
    frame, _ = merged({"left": times[is_left], "right": times[~is_left]}, "side", level=2.5)
    with pytest.raises(GrindsenseError, match='"side" changes every few rows') as refusal:
        recording_of(frame, container, tmp_path)
    source = next(tmp_path.glob("log.*"), frame)
    split, whole = (grindsense.read(source, columns=own) for own in re.findall('--columns "(.*?)"', str(refusal.value)))
    assert (sorted(split.names), whole.names) == (["left_x", "right_x"], ["x"])
    assert "columns" not in [finding.kind for finding in whole.findings]


@pytest.mark.parametrize(("heading", "tags"), [("side", ("a", "b")), ("id", (1, 2)), ("sensor", (1, 2))])
def test_words_that_only_change_often_are_labels_until_the_user_says_otherwise(heading, tags):
    frame, _ = merged(dict(zip(tags, (T[COIN], T[~COIN]), strict=True)), heading)
    recording = grindsense.read(frame)
    assert len(recording["x"].values) == 300
    assert any('--columns "time,sensor,x"' in finding.message for finding in recording.findings)
    assert [len(c.values) < 300 for c in grindsense.read(frame, columns="time,sensor,x").channels] == [True, True]


def test_a_column_that_is_declared_a_label_never_splits_or_stops_a_stream():
    frame, reading = TAGGED["sensors"][0], Reading(columns=("time", "label", "x"))
    assert grindsense.read(frame, columns=reading.columns).names == ["x"]
    assert LineParser(reading).feed(frame.write_csv().encode())[1].shape == (1, len(frame))


N = np.arange(300)
NOISE = np.random.default_rng(7).normal(size=300)
SLOW = np.array(["cut", "air"])[np.arange(300) // 20 % 2]
LABELLED = {
    "slow": {"time": T, "kind": SLOW, "value": NOISE},
    "coarse stamps": {"time": np.arange(300) // 3 / 10, "kind": SLOW, "x": NOISE},
    "a stamp twice at each change": {"time": T - np.arange(300) // 20 / 100, "kind": SLOW, "x": NOISE},
    "a switch": {"time": T, "contact": np.where(COIN, "on", "off"), "x": NOISE},
    "a smooth signal": {"time": T, "kind": np.where(COIN, "p", "q"), "x": np.sin(T * 3)},
    "a reading": {"time": np.arange(300) // 2 / 10, "sensor": 511 + COIN, "x": NOISE},
    "checksums": {"time": T, "crc": [f"x{n}" for n in np.random.default_rng(0).integers(90, size=300)], "x": NOISE},
    "a rolling counter": {"time": T, "id": N % 16, "x": NOISE},
    "a rolling counter on coarse stamps": {"time": N // 10 / 10, "id": N % 16, "x": NOISE},
    "a rolling counter on jitter": {"time": T + (N * 7 % 5) / 1000, "id": N % 4, "x": NOISE},
    "a radio's channel": {"time": T, "channel": 37 + N % 3, "x": NOISE},
    "a reading that follows the signal": {"time": T, "sensor": (512 + 2 * NOISE).astype(int), "x": NOISE},
    "a heartbeat": {"time": T, "led": np.where(N % 2, "on", "off"), "x": NOISE},
    "a mark now and then": {"time": T, "event": np.where(N % 25, "run", "tick"), "x": NOISE},
    "the signal's direction": {"time": T, "way": np.where(np.diff(NOISE, prepend=0) > 0, "up", "down"), "x": NOISE},
    "a cycle of G-code": {"time": T, "cmd": np.array(["G0", "G1", "G2"])[N % 3], "x": NOISE},
    "a classifier's output": {"time": T, "value": NOISE, "output": np.where(COIN, "grind", "sand")},
    "a counter": {"time": T, "id": np.arange(300), "x": NOISE},
}


@pytest.mark.parametrize("container", ["csv", "polars"])
@pytest.mark.parametrize("case", LABELLED)
def test_labels_and_readings_are_no_tags(tmp_path, case, container):
    recording = recording_of(pl.DataFrame(LABELLED[case]), container, tmp_path)
    assert len(recording.channels[-1].values) == 300


@pytest.mark.parametrize("case", LABELLED)
def test_labels_and_readings_do_not_stop_a_stream(case):
    text = pl.DataFrame(LABELLED[case]).write_csv().encode()
    parser = LineParser(Reading())
    assert sum(parser.feed(text[start : start + 200])[1].shape[1] for start in range(0, len(text), 200)) == 300


@pytest.mark.parametrize("heading", ["trial", "wheel"])
def test_trials_whose_clocks_start_again_stay_recordings(tmp_path, heading):
    merged({"first": T, "second": T}, heading, "value", order="tag")[0].write_csv(tmp_path / "log.csv")
    assert [recording.names for recording in grindsense.read_all(tmp_path / "log.csv")] == [["value"], ["value"]]


def test_a_long_table_gives_each_tag_its_unit():
    frame = TAGGED["long"][0].with_columns(unit=pl.col("name").replace({"Fx": "kN", "Fy": "N"}))
    assert {c.name: c.unit for c in grindsense.read(frame).channels} == {"Fx_value": "kN", "Fy_value": "N"}


def test_a_late_tag_is_read_and_its_lines_are_counted_as_in_the_file(write, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 4000)
    monkeypatch.setattr(limits, "PREAMBLE_BYTES", 500)
    recording = read(write(TAGGED["melted"][0].write_csv() + "3.0,Fy,1.2.x\n"))
    assert len(recording["Fy_value"].values) == 301
    assert any("line 1502" in finding.message for finding in recording.findings)
