"""One table gives one recording, or one index, whatever it is saved in."""

import csv

import numpy as np
import pandas as pd
import polars as pl
import pytest

import grindsense
from grindsense.api.in_memory import index_of
from grindsense.core.errors import GrindsenseError
from grindsense.readers.index import read_index

X = np.random.default_rng(0).normal(5, 1, 60).round(3).tolist()
ROWS = [[n / 100, x] for n, x in enumerate(X)]


@pytest.fixture(params=["csv", "xlsx", "pandas", "parquet"])
def saved(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "abc":
        (tmp_path / f"{name}.csv").touch()

    def save(rows):
        with (tmp_path / "table.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        if request.param == "pandas":
            return pd.read_csv("table.csv", keep_default_na=False)
        if request.param == "parquet":
            pl.read_csv("table.csv", infer_schema_length=None).write_parquet("table.parquet")
        if request.param == "xlsx":
            with pytest.importorskip("xlsxwriter").Workbook("table.xlsx") as book:
                sheet = book.add_worksheet()
                for line, row in enumerate(rows):
                    sheet.write_row(line, 0, row)
        return f"table.{request.param}"

    return save


@pytest.mark.parametrize(
    "rows",
    [
        [["time", "x"], ["ms", "kN"], *([1000 * t, x] for t, x in ROWS)],
        [["time", "x"], *([t, f"{x} kN"] for t, x in ROWS)],
        [["time\n[ms]", "x\n[kN]"], *([1000 * t, x] for t, x in ROWS)],
        [["time", "x [kN]"], *([str(cell).replace(".", ",") for cell in row] for row in ROWS)],
        [["time [d]", "x [kN]"], *([45352.5 + t / 86400, x] for t, x in ROWS)],
    ],
    ids=["a row of units", "units in cells", "wrapped headings", "quoted decimal commas", "serial dates"],
)
def test_a_recording_keeps_its_unit_rate_and_values(saved, rows):
    (channel,) = grindsense.read(saved(rows)).channels
    assert (channel.name, channel.unit, channel.rate_hz, list(channel.values)) == ("x", "kN", 100, X)


@pytest.mark.parametrize("rate_hz", [8000, 12800, 44100, 48000, 51200, 96000, 216000])
def test_seconds_are_not_taken_for_days(rate_hz):
    assert grindsense.read({"time": np.arange(60) / rate_hz, "x": X})["x"].rate_hz == rate_hz


def test_a_repeated_header_starts_a_recording(saved):
    recordings = grindsense.read_all(saved([["x", "y"], *ROWS] * 2), rate=10)
    assert [list(recording["y"].values) for recording in recordings] == [X, X]


@pytest.mark.parametrize("spelling", [(False, True), ("false", "true"), ("FALSCH", "WAHR")])
@pytest.mark.parametrize("place", [0, 2])
def test_true_and_false_are_a_channel(saved, spelling, place):
    rows = [["time", "x"], *map(list, ROWS)]
    for row, cell in zip(rows, ["on", *(spelling[x > 5] for x in X)], strict=True):
        row.insert(place, cell)
    recording = grindsense.read(saved(rows))
    assert (list(recording["on"].values), list(recording["x"].values)) == ([float(x > 5) for x in X], X)
    assert not recording.findings


def test_an_unreadable_cell_is_reported(saved):
    recording = grindsense.read(saved([["time", "x"], *ROWS, [0.6, "ERR"]]))
    assert [finding.kind for finding in recording.findings] == ["unreadable"]


@pytest.mark.parametrize("saved", ["csv", "xlsx", "pandas"], indirect=True)
def test_a_second_clock_times_the_columns_on_its_right(saved):
    recording = grindsense.read(saved([["time [s]", "x", "time [s]", "y"], *([t, x, 2 * t, x] for t, x in ROWS)]))
    assert [(channel.name, channel.rate_hz) for channel in recording.channels] == [("x", 100), ("y", 50)]


@pytest.mark.parametrize("saved", ["csv", "xlsx"], indirect=True)
def test_a_second_table_straight_below_is_left_out(saved):
    recording = grindsense.read(saved([["x", "y"], *ROWS, ["time", "z"], *ROWS[:9]]), rate=10)
    assert list(recording["y"].values) == X


def listed(heading, *cells):
    return [["file", heading], *zip(["a.csv", "b.csv", "c.csv"], cells, strict=True)]


def test_an_index_has_numbers_where_text_holds_them(saved):
    table = read_index(saved(listed("feed", "1,5 mm", "2,25 mm", "-"))).table
    assert table["feed [mm]"].to_list() == [1.5, 2.25, None]


@pytest.mark.parametrize(("heading", "cause"), [("VB [mm]", "are in min"), ("start_s", "is in min")])
def test_cells_in_another_unit_than_their_heading_are_refused(saved, heading, cause):
    with pytest.raises(GrindsenseError, match=cause):
        read_index(saved(listed(heading, "1 min", "2 min", "3 min")))


def test_a_missing_value_is_no_class(saved):
    assert read_index(saved(listed("state", "none", "#N/A", "NA"))).labels("state") == ["none", None, None]


@pytest.mark.parametrize("labels", [["EU", "NA", "WA"], ["60 K", "80 K", "60 M"], ["None", "Mean", "Total"]])
def test_labels_that_look_like_something_else_stay(saved, labels):
    assert read_index(saved(listed("kind", *labels))).labels("kind") == labels


def test_a_categorical_keeps_every_label():
    assert read_index(pl.DataFrame({"c": ["NA", "worn"]}, {"c": pl.Categorical})).labels("c") == ["NA", "worn"]


def test_a_tool_called_total_is_an_example(write):
    assert len(read_index(write("tool,VB\nTotal,1\nb,3\nTotal,2\n")).table) == 3


def test_start_and_end_in_seconds_mark_the_stretch(saved):
    source = saved([["file", "Start (s)", "End (s)"], ["a.csv", 1, 2]])
    assert read_index(source).table.columns == ["file", "start_s", "end_s"]
    index = index_of(source, [pl.DataFrame({"x": X})], None)
    assert index.table.columns == ["file", "start_s", "end_s"]


def test_a_row_of_means_is_no_example(write):
    assert len(read_index(write("tool,VB\na,1\nb,3\nMean,2\n")).table) == 2
