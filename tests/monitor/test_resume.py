import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense.cli.main import main
from grindsense.core.errors import GrindsenseError
from grindsense.core.tables import write_table
from grindsense.monitor import batch, checkpoints, resume
from grindsense.simulate import rotary, surface

STUDIES = {
    "activity": (
        lambda folder: rotary.write_study(folder, operators=2, runs=1, robot_runs=1, seconds=10),
        {"target": "activity", "group": "operator", "window": 1},
    ),
    "wear": (
        lambda folder: surface.write_study(folder, series=(5, 5), seconds=4),
        {"target": "wear", "group": "series", "order": "pass"},
    ),
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    found = {}
    for task, (write, keys) in STUDIES.items():
        index = write(tmp_path_factory.mktemp(task))
        found[task] = grindsense.train(task, index, validate=False, **keys).monitor, index
    return found


@pytest.fixture
def tools(trained, tmp_path, monkeypatch):
    """An activity model and six files of its own, in the working folder."""
    monitor, index = trained["activity"]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRINDSENSE_THREADS", "1")
    names = pl.read_csv(index)["file"][:6]
    return monitor, [shutil.copy(index.parent / name, f"={number}.csv") for number, name in enumerate(names)]


@pytest.fixture
def worked_on(monkeypatch):
    """The names of the takes that are worked on. With `stop_at` set, that one is interrupted."""

    class Names(list):
        stop_at = None

    names, work = Names(), batch.estimate_entries

    def watched(job, takes):
        [take] = takes
        if take.name == names.stop_at:
            raise KeyboardInterrupt
        names.append(take.name)
        return work(job, takes)

    monkeypatch.setattr(batch, "estimate_entries", watched)
    return names


def interrupt(worked_on, name, run):
    worked_on.stop_at = name
    with pytest.raises(KeyboardInterrupt):
        run()
    worked_on.stop_at = None


def test_a_bad_file_is_reported_in_its_place_and_the_rest_go_on(tools):
    monitor, files = tools
    whole = monitor.predict(*files)
    Path(files[2]).write_bytes(b"\0\1" * 50)
    faults = []
    found = monitor.predict(*files, on_error=faults.append)
    assert [files[2] in str(fault) for fault in faults] == [True]
    assert found["file"].unique(maintain_order=True).to_list() == files
    assert found.filter(file=files[2])["status"].to_list() == ["bad-data"]
    assert_frame_equal(*(table.filter(pl.col("file") != files[2]) for table in (found, whole)))
    for given, on_error in ((files, None), (files[2:3], faults.append)):
        with pytest.raises(GrindsenseError, match=files[2]):
            monitor.predict(*given, on_error=on_error)


def test_a_short_run_writes_no_part(tools, monkeypatch):
    monitor, files = tools
    monkeypatch.setattr(checkpoints, "MOST_HELD_S", float("inf"))
    monkeypatch.setattr(checkpoints, "atomic", None)
    monkeypatch.setattr(resume, "_recipe", pytest.fail)
    written = monitor.predict_to("out.parquet", *files)
    assert_frame_equal(pl.read_parquet("out.parquet"), monitor.predict(*files))
    assert sum(written.statuses.values()) == len(pl.read_parquet("out.parquet"))


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_an_output_that_is_streamed_from_parts_is_the_one_from_memory(tools, output, monkeypatch):
    monitor, files = tools
    rows = [{"file": file, "start_s": start, "end_s": start + 4} for start in (0, 5) for file in [*files, "empty.csv"]]
    Path("empty.csv").touch()
    pl.DataFrame(rows).write_csv("index.csv")
    whole = monitor.predict(index="index.csv", on_error=print)
    write_table(whole, Path("whole.csv"))
    monkeypatch.setattr(checkpoints, "MOST_HELD_BYTES", 500)
    monkeypatch.setattr(resume, "_BLOCK_ROWS", 10)
    monkeypatch.setattr(resume, "write_estimates", None)
    written = monitor.predict_to(output, index="index.csv", on_error=print)
    if output.endswith(".csv"):
        assert Path(output).read_text() == Path("whole.csv").read_text()
    else:
        assert_frame_equal(pl.read_parquet(output), whole)
    assert written.statuses == dict(whole["status"].value_counts().rows())
    assert_frame_equal(written.timeline, grindsense.timeline(whole))
    assert not list(Path().glob("*.parts"))


@pytest.mark.parametrize("task", STUDIES)
def test_an_interrupted_run_resumes_where_it_stopped(task, trained, worked_on, tmp_path, monkeypatch):
    monkeypatch.setenv("GRINDSENSE_THREADS", "1")
    (monitor, index), output = trained[task], tmp_path / "out.parquet"
    whole, names = monitor.predict(index=index), pl.read_csv(index)["file"].to_list()
    interrupt(worked_on, names[-1], lambda: monitor.predict_to(output, index=index))
    assert not output.exists()
    worked_on.clear()
    monitor.predict_to(output, index=index)
    assert worked_on == names[-1:]
    assert_frame_equal(pl.read_parquet(output), whole, check_exact=True)
    assert list(tmp_path.iterdir()) == [output]


@pytest.mark.parametrize("change", ["model", "flag", "reading", "file", "part"])
def test_a_part_is_not_reused_after_a_change(change, tools, worked_on):
    monitor, files = tools
    interrupt(worked_on, files[-1], lambda: monitor.predict_to("out.parquet", *files))
    flags = {"flag": {"probabilities": True}, "reading": {"time_unit": "s"}}.get(change, {})
    if change == "model":
        monitor = grindsense.Monitor(monitor.model.but(heads=[monitor.model.heads[0].but(smooth=1)]))
    elif change == "file":
        shutil.copy(files[3], files[0])
    elif change == "part":
        for part in Path("out.parquet.parts").iterdir():
            part.write_bytes(part.read_bytes()[:-1])
    worked_on.clear()
    monitor.predict_to("out.parquet", *files, **flags)
    assert worked_on == ([files[0], files[-1]] if change == "file" else files)
    assert_frame_equal(pl.read_parquet("out.parquet"), monitor.predict(*files, **flags))
    assert not Path("out.parquet.parts").exists()


def test_ctrl_c_exits_quietly_without_waiting_and_the_same_command_goes_on(tools, worked_on):
    monitor, files = tools
    monitor.save("model.grind")
    script = f"""
import sys, threading
from grindsense.__main__ import run
from grindsense.monitor import batch, checkpoints
checkpoints.MOST_HELD_S = float("inf")
work, add = batch.estimate_entries, checkpoints.Checkpoints.add
batch.estimate_entries = lambda job, own: threading.Event().wait() if own[0].name == {files[3]!r} else work(job, own)
checkpoints.Checkpoints.add = lambda *arguments: [add(*arguments), print(flush=True)]
run()
"""
    words = ["predict", "model.grind", *files, "-o", "out.csv"]
    with subprocess.Popen(
        [sys.executable, "-c", script, *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        for _ in range(3):
            process.stdout.readline()
        process.send_signal(signal.SIGINT)
        try:
            assert (process.communicate(timeout=180)[1], process.returncode) == (b"", 130)
        finally:
            process.kill()
    assert main(words) == 0
    assert worked_on == files[3:]
