import signal
import subprocess
import sys
from urllib.request import urlopen

import polars as pl
import pytest

from grindsense import GrindsenseError
from grindsense.cli.main import main
from grindsense.labelling.start import workspace_for


def test_named_recordings_come_before_those_of_the_index(folder):
    (folder / "list.csv").write_text("file,Label\na.csv,saw\n")
    summary = workspace_for([folder / "list.csv", folder / "b.csv"], classes=["drill"]).summary()
    assert summary["recordings"] == [{"name": "b.csv", "stretches": 0}, {"name": "a.csv", "stretches": 1}]
    assert (summary["index"], summary["target"]) == (str(folder / "list.csv"), "Label")
    assert summary["classes"] == ["drill", "saw"]


def test_a_wildcard_may_take_in_an_index_with_no_rows(folder):
    (folder / "index.csv").write_text("file,activity\n")
    assert workspace_for(sorted(folder.glob("*.csv"))).recordings == [folder / "a.csv", folder / "b.csv"]


def test_another_kind_of_index_is_copied_to_csv(folder):
    pl.DataFrame({"file": ["a.csv"], "tool": ["007"], "state": ["new"]}).write_parquet(folder / "index.parquet")
    with pytest.raises(GrindsenseError, match=r"Add -o .*index\.csv, which starts as a copy"):
        workspace_for([folder / "index.parquet"])
    workspace_for([folder / "index.parquet"], output=folder / "new" / "labels.csv")
    assert (folder / "new" / "labels.csv").read_text() == "file,tool,state\n../a.csv,007,new\n"


def test_further_files_of_a_recording_are_shown_too(folder):
    (folder / "index.csv").write_text("file,file_more,activity\na.csv,b.csv,saw\n")
    assert len(workspace_for([folder / "index.csv"]).description(0)["channels"]) == 4


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "name the recordings"),
        ("missing.csv", "missing.csv"),
        ("a.csv -o a.csv", "is an input too"),
        ("a.csv -o b.csv", 'no column "file"'),
        ("a.csv --target start_s", "--target cannot be"),
        ("a.csv --set file=b.csv", "--set cannot fill"),
        ("people.csv", "with --target"),
        ("bare.csv", "--rate HZ"),
        ("restarted.csv", "holds 2 recordings"),
    ],
)
def test_a_fault_is_told_before_anything_is_served(folder, monkeypatch, capsys, words, message):
    monkeypatch.chdir(folder)
    (folder / "people.csv").write_text("file,person\na.csv,ann\n")
    (folder / "bare.csv").write_text("x\n" + "1.5\n2.5\n" * 50)
    (folder / "restarted.csv").write_text("time_s,x\n" + "".join(f"{n % 500 / 100},{n % 7}\n" for n in range(1000)))
    assert main(["label", *words.split()]) == 1
    assert message in capsys.readouterr().err


def test_the_command_serves_until_it_is_interrupted(folder):
    pytest.importorskip("uvicorn")
    code = "import signal, grindsense.__main__ as m; signal.signal(signal.SIGINT, signal.default_int_handler); m.run()"
    words = [sys.executable, "-c", code, "label", "a.csv"]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            with urlopen(process.stdout.readline().split()[1]) as reply:
                assert b"grindsense label" in reply.read()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert not (folder / "index.csv").exists()
