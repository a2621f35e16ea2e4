import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import grindsense
from grindsense.live.recording.index_row import add_row
from grindsense.readers.index import read_index


def test_what_is_recorded_trains_and_predicts(rig, run, tmp_path):
    for number in range(4):
        trial, path = rig.trial(1 + number % 2, number), tmp_path / "data" / f"{number}.csv"
        text, flags = (trial.write_csv(), []) if number else (trial.drop("time [s]").write_csv(), ["--rate", 100])
        labels = ["--label", f"state={'ab'[number % 2]}", "--label", f"belt={number // 2}"]
        assert run("record", "-", "-o", path, *labels, *flags, text=text + "1,\n")[0] == 0
        recording = grindsense.read(path)
        assert (recording["amps"].unit, recording["amps"].rate_hz) == ("A", 100)
        np.testing.assert_array_equal(recording["amps"].values, trial["amps [A]"])
    keys = {"target": "state", "group": "belt", "window": 0.2, "validate": False}
    monitor = grindsense.train("state", path.with_name("index.csv"), **keys).monitor
    assert monitor.predict(path)["estimate"].mode().to_list() == ["b"]


def test_nothing_is_overwritten_and_nothing_empty_is_left(rig, run, tmp_path):
    path, text = tmp_path / "a.csv", rig.trial().write_csv()
    assert "no samples" in run("record", "-", "-o", path)[2]
    assert list(tmp_path.glob("*.csv")) == []
    assert "200 rows" in run("record", "-", "-o", path, "--seconds", 2, text=text)[1]
    assert "End the name in .csv" in run("record", "-", "-o", ".", text=text)[2]
    before = path.read_bytes(), (tmp_path / "index.csv").read_bytes()
    assert "never overwritten" in run("record", "-", "-o", path, text=text)[2]
    assert "no index" in run("record", "-", "-o", tmp_path / "b.csv", "--index", path, text=text)[2]
    assert (path.read_bytes(), (tmp_path / "index.csv").read_bytes()) == before


def test_after_a_kill_the_recording_is_readable_and_listed(rig, until, tmp_path):
    path = tmp_path / "a.csv"
    with subprocess.Popen([sys.executable, "-m", "grindsense", "record", "-", "-o", path], stdin=subprocess.PIPE) as p:
        p.stdin.write(rig.trial().write_csv().encode() + b"6.0,1")
        p.stdin.flush()
        until(lambda: (tmp_path / "index.csv").exists() and path.read_text().count("\n") == 601)
        p.kill()
    assert len(grindsense.read(read_index(tmp_path / "index.csv").path(0, "file"))["amps"].values) == 600


def test_recorders_that_share_an_index_lose_no_row(tmp_path, monkeypatch):
    monkeypatch.setattr("grindsense.live.recording.index_row._LOCK_WAIT_S", 600)
    names = [f"{number}.csv" for number in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: add_row(tmp_path / "index.csv", tmp_path / name, {}), names))
    assert sorted((tmp_path / "index.csv").read_text().split()) == [*names, "file"]


def test_a_full_disk_leaves_whole_rows(rig, tmp_path):
    pytest.importorskip("resource")
    limited = "import resource as r, grindsense.__main__ as m; r.setrlimit(r.RLIMIT_FSIZE, (5000, 5000)); m.run()"
    command = [sys.executable, "-B", "-c", limited, "record", "-", "-o", tmp_path / "a.csv"]
    done = subprocess.run(command, input=rig.trial().write_csv(), capture_output=True, text=True)
    values = grindsense.read(read_index(tmp_path / "index.csv").path(0, "file"))["F"].values
    np.testing.assert_array_equal(values, rig.trial()["F [N]"][: len(values)])
    assert (done.returncode, f"first {len(values)} rows are sound" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("before", "after", "encoding"),
    [
        ("file,Disc\nold.csv,x", 'file,Disc,note\nold.csv,x\nnew.csv,"a,b;c",\'=1+1\n', "utf-8"),
        (
            "# Größe\r\nnote;mm;File\r\nü;0,50;old.csv\r\n",
            '# Größe\r\nnote;mm;File;disc\r\nü;0,50;old.csv\r\n\'=1+1;;new.csv;"a,b;c"\r\n',
            "cp1252",
        ),
        ("file\tdisc\tnote\nold.csv\t\tü\n", "file\tdisc\tnote\nold.csv\t\tü\nnew.csv\ta,b;c\t'=1+1\n", "utf-16"),
        ("file\nold.csv\n", 'file,disc,note\nold.csv\nnew.csv,"a,b;c",\'=1+1\n', "utf-8-sig"),
    ],
)
def test_an_index_keeps_its_dialect_and_labels_stay_text(tmp_path, before, after, encoding):
    (index := tmp_path / "index.csv").write_bytes(before.encode(encoding))
    for name in ("old.csv", "new.csv"):
        (tmp_path / name).touch()
    add_row(index, tmp_path / "new.csv", {"disc": "a,b;c", "note": "=1+1"})
    assert index.read_bytes() == after.encode(encoding)
    assert read_index(index).labels("disc")[1] == "a,b;c"
