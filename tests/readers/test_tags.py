import numpy as np
import pandas as pd
import polars as pl
import pytest

import grindsense
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.readers.read import channel_names, read
from grindsense.readers.text import blocks
from grindsense.readers.text.lines import LineParser


def log(form, tags=("ACC", "GYR")):
    """The first tag at 100 Hz with x = 1, 2, 3..., the second at 50 Hz with x = -1, -3, -5..."""
    rows = [(tag, n / 100, sign * (n + 1)) for n in range(60) for tag, sign in zip(tags, (1, -1), strict=True)]
    return "".join(form.format(tag=tag, t=t, x=x) + "\n" for tag, t, x in rows if x > 0 or x % 2)


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t", " "])
@pytest.mark.parametrize("form", ["{tag},{t},{x}", "{t},{tag},{x}", "{t},{x},{tag}\r", '"{tag}",{t},{x}'])
def test_each_tag_has_its_channels_and_clock(write, form, separator):
    text = form.format(tag="kind", t="time", x="x") + "\n" + log(form)
    fast, slow = grindsense.read(write(text.replace(",", separator)), tags="kind").channels
    assert [(c.name, c.rate_hz) for c in (fast, slow)] == [("ACC_x", 100), ("GYR_x", 50)]
    np.testing.assert_array_equal(fast.values, np.arange(1, 61))
    np.testing.assert_array_equal(slow.values, -np.arange(1, 61, 2))


def test_tags_may_lack_a_header_differ_in_width_or_start_late(write):
    late = "".join(f"TMP,{0.6 + n / 10:.1f},{20 + n}\n" for n in range(5))
    path = write("BAT,0,3\nBAT,0.1,3\nBAT,0.2,3\n" + log("{tag},{t},{x},7") + late + "ERR,1.1,5,5\n")
    recording = grindsense.read(path, columns="tag,time,x,y", tags="tag")
    assert recording.names == ["BAT_x", "ACC_x", "ACC_y", "GYR_x", "GYR_y", "TMP_x"]
    assert recording["TMP_x"].times[0] == pytest.approx(0.6)
    assert any("ERR" in finding.message for finding in recording.findings)
    assert read(path, Reading(columns=("tag", "time", "x", "y"), tags=("tag",)), ["GYR_x"]).names == ["GYR_x"]


@pytest.mark.parametrize("states", [np.arange(400) // 20 % 2, np.random.default_rng(0).random(400) < 0.2])
def test_a_phase_or_a_flickering_state_is_no_tag(write, states):
    rows = "".join(f"{n / 100},{'cut' if state else 'idle'},{n}\n" for n, state in enumerate(states))
    assert len(read(write("time,phase,x\n" + rows))["x"].values) == 400


@pytest.mark.parametrize("form", ["{tag},{t},{x}", "{t},{tag},{x}"])
def test_a_live_stream_of_tagged_rows_is_refused(form):
    parser = LineParser(Reading())
    with pytest.raises(GrindsenseError, match="changes on most rows"):
        list(map(parser.feed, log(form).encode().splitlines(keepends=True)))
    with pytest.raises(GrindsenseError, match="not live"):
        LineParser(Reading(tags=("kind",)))


def recording_of(frame, container, tmp_path, tags=None, channels=None):
    if container in ("polars", "pandas"):
        data = frame if container == "polars" else pd.DataFrame(frame.to_dict(as_series=False))
        return grindsense.read(data, tags=tags)
    path = tmp_path / f"log.{container}"
    if container == "xlsx":
        with pytest.importorskip("xlsxwriter").Workbook(path) as book:
            sheet = book.add_worksheet()
            for line, row in enumerate((frame.columns, *frame.rows())):
                sheet.write_row(line, 0, [str(cell) if hasattr(cell, "year") else cell for cell in row])
    else:
        getattr(frame, f"write_{container}")(path)
    return read(path, Reading(tags=tags), channels)


def merged(clocks, heading="kind", value="x", order="time", level=0.0):
    """Noise for each tag on its values clock, as one table and by tag."""
    rng = np.random.default_rng(1)
    values = {tag: (rng.normal(size=len(t)) + level * n).round(4) for n, (tag, t) in enumerate(clocks.items())}
    frame = pl.concat(pl.DataFrame({"time": t.round(4), heading: tag, value: values[tag]}) for tag, t in clocks.items())
    if order == "bursts":
        return frame.sort(pl.col("time") // 0.5, maintain_order=True), values
    return frame.sort("time", maintain_order=True) if order == "time" else frame, values


def at_random(seed, count=300, share=0.6):
    return np.flatnonzero(np.random.default_rng(seed).random(count) < share) / 100


T = np.arange(300) / 100
COIN = np.random.default_rng(5).random(300) < 0.5
TAGGED = {
    "sensors": merged({"ACC": T, "GYR": T[::2]}),
    "bursts": merged({"A": T, "B": T + 0.003}, order="bursts"),
    "long": merged({"Fx": T[COIN], "Fy": T[~COIN]}, "name", "value"),
    "melted": merged({"Fx": np.arange(1200) / 100, "Fy": T}, "variable", "value", order="tag"),
    "node ids": merged({1: at_random(2), 2: at_random(3)}, "node"),
}
CONTAINERS = ["csv", "xlsx", "parquet", "polars", "pandas"]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("case", TAGGED)
def test_tags_are_split_alike_in_every_container(tmp_path, case, container):
    frame, expected = TAGGED[case]
    recording = recording_of(frame, container, tmp_path, frame.columns[1:2])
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
    tags = ["host", "_field"]
    stamps = pl.datetime(2024, 5, 1) + pl.duration(milliseconds=10 * pl.col("n") + (pl.col("host") == "b") * 1000)
    recording = recording_of(frame.select("_value", "host", "_field", _time=stamps), container, tmp_path, tags)
    assert recording.names == ["Fx_a_value", "Fy_a_value", "Fx_b_value", "Fy_b_value"]
    np.testing.assert_array_equal(recording["Fy_b_value"].values, np.arange(3, 400, 4))
    assert recording["Fy_b_value"].times[[0, 1]] == pytest.approx([1, 1.01], abs=1e-5)


@pytest.mark.parametrize("container", ["csv", "parquet"])
def test_one_tag_can_be_asked_for(tmp_path, container):
    frame, expected = TAGGED["bursts"]
    (channel,) = recording_of(frame, container, tmp_path, ["kind"], ["B_x"]).channels
    np.testing.assert_array_equal(channel.values, expected["B"])


def test_a_tag_may_start_past_the_first_block_and_its_lines_are_counted(write, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 4000)
    path, reading = write(TAGGED["melted"][0].write_csv() + "3.0,Fy,1.2.x\n"), Reading(tags=("variable",))
    recording = read(path, reading)
    assert [len(channel.values) for channel in recording.channels] == [1200, 301]
    assert any("line 1502" in finding.message for finding in recording.findings)
    assert channel_names(path, reading) == recording.names


@pytest.mark.parametrize("container", CONTAINERS)
def test_words_that_change_on_most_rows_are_refused_until_the_flag_says_what_they_are(tmp_path, container):
    frame = TAGGED["sensors"][0]
    with pytest.raises(GrindsenseError, match='give --tags "kind"; if not, --tags none'):
        recording_of(frame, container, tmp_path)
    assert recording_of(frame, container, tmp_path, ["none"]).names == ["x"]
    with pytest.raises(GrindsenseError, match='Did you mean "kind"'):
        recording_of(frame, container, tmp_path, ["knid"])


N = np.arange(300)
LABELS = {
    "magnet": np.where(N // 20 % 2, "magnet on", "magnet off"),
    "status": np.where(N % 25, "sensor_ok", "sensor_warn"),
    "checksum": [f"x{n}" for n in np.random.default_rng(0).integers(256, size=300)],
    "counter": N % 4,
}


@pytest.mark.parametrize("case", LABELS)
def test_labels_neither_split_a_file_nor_stop_a_stream(tmp_path, case):
    frame = pl.DataFrame({"time": T, "sensor": LABELS[case], "x": N})
    assert len(recording_of(frame, "csv", tmp_path)["x"].values) == len(grindsense.read(frame)["x"].values) == 300
    text, parser = frame.write_csv().encode(), LineParser(Reading())
    assert sum(parser.feed(text[start : start + 200])[1].shape[1] for start in range(0, len(text), 200)) == 300


def test_a_long_table_gives_each_tag_its_unit(write):
    frame = TAGGED["long"][0].with_columns(unit=pl.col("name").replace({"Fx": "kN", "Fy": "N"}))
    for source in (frame, write(frame.write_csv())):
        units = {channel.name: channel.unit for channel in grindsense.read(source, tags="name").channels}
        assert units == {"Fx_value": "kN", "Fy_value": "N"}
