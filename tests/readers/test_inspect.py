import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import grindsense
from grindsense.cli.main import main
from grindsense.core.errors import GrindsenseError


@pytest.fixture
def study(write):
    """Thirty files: one has another unit, one another rate, and in three a channel is dead."""
    for number in range(30):
        head = f"time,a [{'kN' if number == 7 else 'N'}],[b]x\n"
        step_s = 0.02 if number == 9 else 0.01 + number * 1e-6
        rows = (f"{row * step_s},{row},{row % 5 * (number % 10 != 3)}\n" for row in range(20 + number))
        write(head + "".join(rows), f"runs/{number}.csv")
    return write("file\n" + "".join(f"runs/{number}.csv\n" for number in range(30)), "index.csv")


def test_many_files_are_shown_by_layout_and_their_findings_by_kind(study, capsys):
    assert main(["inspect", str(study)]) == 0
    lines = capsys.readouterr().out.splitlines()
    titles = [line.rpartition(":")[0] for line in lines if line.endswith((" s", " s each"))]
    assert titles == ["28 recordings (0.csv, 1.csv, 2.csv, 3.csv, 4.csv and 23 more)", "9.csv", "7.csv"]
    assert "20 to 49" in lines[2]
    dead = lines.index("dead: 3 recordings (3.csv, 13.csv, 23.csv)")
    assert lines[dead + 1] == ' "[b]x" never changes: it is always 0.'
    assert len(lines) < 25


def test_files_that_all_differ_still_print_little(write, capsys):
    paths = [str(write(f"time,a{number}\n0.1,1\n0.2,2\n", f"{number}.csv")) for number in range(20)]
    assert main(["inspect", *paths]) == 0
    printed = capsys.readouterr().out
    assert "12 more layouts: 12 recordings (8.csv, " in printed
    assert "No findings." in printed


def test_json_holds_every_file_of_an_index_a_list_or_a_wildcard(study, capsys):
    whole = grindsense.inspect(study)
    assert len(whole["recordings"]) == 30
    assert main(["inspect", str(study.parent / "runs" / "*.csv"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == whole
    assert grindsense.inspect([recording["name"] for recording in whole["recordings"]]) == whole
    pl.read_csv(study).write_parquet(study.with_suffix(".parquet"))
    assert grindsense.inspect(study.with_suffix(".parquet")) == whole


def test_flags_are_refused_for_a_recording_that_is_read_already():
    recording = grindsense.read({"a": [1.0, 2.0]}, rate=1)
    assert grindsense.read(recording) is recording
    with pytest.raises(GrindsenseError, match="read already"):
        grindsense.read(recording, rate=5)


def test_times_in_whole_seconds_or_in_a_level_of_an_index_are_the_clock():
    assert grindsense.read({"time": np.arange(5).astype("M8[s]"), "a": np.ones(5)})["a"].rate_hz == 1
    levels = pd.MultiIndex.from_product([["first"], np.arange(5) / 10], names=["run", "time"])
    assert grindsense.read(pd.DataFrame({"a": np.ones(5)}, index=levels))["a"].rate_hz == 10


def test_a_file_that_cannot_be_read_is_a_finding_and_the_rest_are_shown(study, write, capsys):
    bad = write("no numbers\n", "runs/4.csv")
    assert main(["inspect", str(study)]) == 1
    printed = capsys.readouterr()
    assert "27 recordings" in printed.out
    assert "refused: 4.csv" in printed.out
    assert "4.csv holds no rows of numbers" in printed.err
    page = study.with_suffix(".html")
    assert main(["inspect", str(bad), str(bad.with_stem("5")), "--plot", str(page)]) == 1
    assert "holds no rows of numbers" in page.read_text(encoding="utf-8")
    with pytest.raises(GrindsenseError, match="no rows of numbers"):
        grindsense.inspect(bad)
