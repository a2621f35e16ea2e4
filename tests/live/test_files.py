import threading
from pathlib import Path

import polars as pl
import pytest

import grindsense
from grindsense.core.errors import GrindsenseError
from grindsense.live import backlog
from grindsense.live.backlog import Backlog
from grindsense.live.history import HistoryFile, default_path
from grindsense.live.outputs.readout import readout
from grindsense.live.sources.feed import Break, Feed, Source
from grindsense.live.sources.folder import Folder
from grindsense.live.sources.growing import follow

FRESH = {"dressed": "true"}


def refuse(*arguments):
    raise PermissionError(13, "Access is denied")


def write_pass(rig, folder, number):
    made = rig.one_pass(number)
    made.drop("Fz").write_csv(folder / f"pass{number}.csv")
    made.drop("amps [A]").write_csv(folder / f"pass{number}_force.csv")


def test_a_growing_file_is_followed_through_half_lines_silence_and_replacement(rig, watching, clock, same, tmp_path):
    text, path = rig.trial(seed=8).write_csv(), tmp_path / "log.csv"
    path.write_text(text[:9001])
    watch = watching(rig.model("force"), path, silence_s=1).until_rows(5)
    assert (watch.board.status, watch.board.detail()["is_current"]) == ("live", True)
    clock.now_s += 2
    assert (watch.board.status, watch.board.detail()["is_current"]) == ("silent", False)
    assert "no estimate" in readout(watch.board.tiles()).plain
    with path.open("a") as file:
        file.write(text[9001:])
    predicted = grindsense.load(rig.model("force")).predict(path)
    same(watch.until_rows(30).rows, predicted)
    (tmp_path / "next.csv").write_text(text)
    (tmp_path / "next.csv").replace(path)
    same(watch.until_rows(60).rows[30:], predicted)


def test_a_rotated_log_loses_no_line_and_an_overwritten_one_is_read_anew(tmp_path):
    path, sent = tmp_path / "log.csv", []

    def rotate():
        with path.open("ab") as file:
            file.write(b"last\n")
        path.rename(tmp_path / "log.1")
        path.write_bytes(b"second\n")

    def go_away():
        path.rename(tmp_path / "away")

    steps = [rotate, lambda: path.write_bytes(b"third, and longer\n"), go_away]
    path.write_bytes(b"first\n")
    feed = Feed(Source("log", print), silence_s=100)
    steps += [lambda: None, lambda: (tmp_path / "away").rename(path), feed.closed.set]
    feed.send, feed.closed.wait = sent.append, lambda seconds: steps.pop(0)()
    follow(path, feed)
    assert sent == [b"first\n", b"last\n", Break(anew=True), b"second\n", Break(anew=True), b"third, and longer\n"]


def test_a_growing_file_may_be_utf_16(rig, watching, same, tmp_path):
    (path := tmp_path / "log.csv").write_text(rig.trial().write_csv(), "utf-16", newline="\r\n")
    same(watching(rig.model("force"), path).until_rows(30).rows, grindsense.load(rig.model("force")).predict(path))


def test_a_new_log_is_judged_though_it_starts_at_the_same_standstill(rig, watching, tmp_path):
    path = tmp_path / "log.csv"
    for tool in (1, 2):
        still = pl.when(pl.col("time [s]") < 0.5).then(1.0).otherwise(pl.nth(1, 2)).name.keep()
        rig.one_pass(tool, tool).with_columns(still).write_csv(path)
        watch = watching(rig.model("wear"), path, state=tmp_path / "tool.state").until_rows(1)
        watch.stop()
    assert watch.passes == 2


def test_two_watchers_cannot_share_a_history(rig, run, watching, tmp_path):
    state, text = tmp_path / "tool.state", rig.passes(1).write_csv()
    first = watching(rig.model("wear"), tmp_path, state=state, tool="a")
    command = "watch", rig.model("wear"), "-", "--tool", "a", "--state"
    code, out, err = run(*command, state, text=text)
    assert (code, out, "another grindsense is using" in err) == (1, "", True)
    first.stop()
    assert run(*command, state, text=text)[0] == 0
    assert "is a folder" in run(*command, ".", text=text)[2]


def test_a_history_that_could_not_be_saved_is_saved_later(rig, watching, until, tmp_path, monkeypatch, caplog):
    (path := tmp_path / "log.csv").touch()
    watch = watching(rig.model("wear"), path, state=tmp_path / "tool.state")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", refuse)
        rig.passes(2).write_csv(path)
        watch.until_rows(2)
    watch.stop()
    assert caplog.text.count("Close it in other programs") == 1
    again = watching(rig.model("wear"), path, state=tmp_path / "tool.state")
    # The rate is known once the file's samples have been judged.
    until(lambda: again.board.health["rate_hz"])
    assert (again.stop(), again.passes) == ([], 2)


def test_a_marker_that_cannot_be_removed_dresses_once_even_across_a_restart(rig, watching, tmp_path, caplog):
    path, passes = tmp_path / "log.csv", []
    for count in (1, 3, 4):
        rig.passes(count).write_csv(path)
        watch = watching(rig.model("wear"), path, state=tmp_path / "tool.state").until_rows(2 if count == 3 else 1)
        watch.stop()
        passes.append(watch.passes)
        (tmp_path / "tool.state.dressed").mkdir(exist_ok=True)
    assert (passes, caplog.text.count("cannot be removed")) == ([1, 2, 3], 2)


def test_a_dressing_that_could_not_be_saved_outlasts_a_restart(rig, watching, until, tmp_path, monkeypatch, caplog):
    rig.passes(2).write_csv(path := tmp_path / "log.csv")
    watch = watching(rig.model("wear"), path, state=tmp_path / "tool.state").until_rows(2)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", refuse)
        (marker := tmp_path / "tool.state.dressed").touch()
        until(lambda: "not being saved" in caplog.text)
        watch.stop()
    rig.passes(3).write_csv(path)
    again = watching(rig.model("wear"), path, state=tmp_path / "tool.state").until_rows(1)
    again.stop()
    assert (again.passes, marker.exists()) == (1, False)


def test_a_file_that_its_logger_keeps_others_from_is_waited_for(tmp_path, monkeypatch):
    (tmp_path / "p1.csv").write_text("1\n")
    folder = Folder(tmp_path, 0, [], lambda path: True)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refuse)
        assert folder.poll() == []
    assert [file.name for file in folder.poll()] == [str(tmp_path / "p1.csv")]


def test_a_file_that_grows_after_it_was_judged_gets_a_notice(rig, watching, until, tmp_path, caplog):
    rig.trial()[:300].write_csv(tmp_path / "a.csv")
    watch = watching(rig.model("force"), tmp_path).until_rows(15)
    with (tmp_path / "a.csv").open("ab") as file:
        rig.trial()[300:].write_csv(file, include_header=False)
    until(lambda: "raise --settle" in caplog.text)
    assert len(watch.stop()) == 15


def test_a_folders_passes_are_judged_once_across_a_restart_and_a_dressing(rig, watching, until, same, tmp_path):
    (folder := tmp_path / "passes").mkdir()
    model, options = rig.model("wear"), {"state": tmp_path / "tool.state", "values": FRESH}
    numbers = [1, 2, 3, 8, 10, 11]
    for number in numbers[:3]:
        write_pass(rig, folder, number)
    rows = watching(model, folder, **options).until_rows(3).stop()
    for number in numbers[3:]:
        write_pass(rig, folder, number)
    watch = watching(model, folder, **options).until_rows(3)
    predicted = grindsense.load(model).predict(*map(rig.one_pass, numbers), values=FRESH)
    same(rows + watch.rows, predicted)
    assert [row["file"] for row in rows + watch.rows] == [str(folder / f"pass{n}.csv") for n in numbers]

    until(lambda: "Dress now" in watch.alarms())
    (marker := tmp_path / "tool.state.dressed").touch()
    until(lambda: "Dress now" not in watch.alarms())
    watch.stop()
    assert not marker.exists()
    rig.one_pass(1).write_csv(folder / "pass12.csv")
    same(watching(model, folder, state=options["state"]).until_rows(1).stop(), predicted[:1])


@pytest.mark.parametrize(("limit", "stands"), [(None, True), (5, True), (20, False)])
def test_dress_now_outlasts_a_restart_unless_the_limit_is_laxer(rig, watching, tmp_path, caplog, limit, stands):
    rig.passes(8).write_csv(path := tmp_path / "log.csv")
    watching(rig.model("wear"), path, state=tmp_path / "tool.state", values=FRESH).until_rows(8).stop()
    for _ in range(2):
        caplog.clear()
        again = watching(rig.model("wear"), path, state=tmp_path / "tool.state", limit=limit)
        assert again.stop() == []
        assert again.alarms() == ["Dress now"] * stands
        assert ("alarm: Dress now" in caplog.text) == stands


@pytest.mark.parametrize(("values", "left"), [({}, ["Dress now (T0)"]), ({"tool": "T0"}, [])])
def test_a_dressing_between_two_runs_clears_the_latest_tools_alarm(rig, watching, tmp_path, values, left):
    model, options = rig.model("table"), {"state": tmp_path / "tool.state", "values": values}
    table = pl.read_csv(model.with_name("index.csv")).head(8 if values else 16)
    table.write_csv(path := tmp_path / "rows.csv")
    first = watching(model, path, **options)
    first.until_rows(len(table)).stop()
    assert len(first.alarms()) == len(left) + 1
    (tmp_path / "tool.state.dressed").touch()
    for _ in range(2):
        again = watching(model, path, **options)
        again.stop()
        assert again.alarms() == left


def test_a_growing_files_passes_are_not_judged_again_after_a_restart(rig, watching, same, tmp_path):
    path, options = tmp_path / "log.csv", {"state": tmp_path / "tool.state", "values": FRESH}
    rig.passes(5).head(2000).write_csv(path)
    rows = watching(rig.model("wear"), path, **options).until_rows(3).stop()
    rig.passes(5).write_csv(path)
    rows += watching(rig.model("wear"), path, **options).until_rows(2).stop()
    same(rows, grindsense.load(rig.model("wear")).predict(path, values=FRESH))


def test_a_window_model_takes_a_folder_and_goes_on_after_a_bad_file(rig, watching, same, tmp_path):
    (tmp_path / "a.csv").write_text("nothing\n")
    rig.trial().write_csv(tmp_path / "b.csv")
    predicted = grindsense.load(rig.model("state")).predict(tmp_path / "a.csv", tmp_path / "b.csv", on_error=print)
    same(watching(rig.model("state"), tmp_path).until_rows(31).stop(), predicted)


def test_a_file_waits_until_it_has_stopped_changing_and_has_its_partner(tmp_path, monkeypatch):
    now = [0.0]
    monkeypatch.setattr("grindsense.live.sources.folder.time", type("Clock", (), {"monotonic": lambda: now[0]}))
    (drives := tmp_path / "drives").mkdir()
    (tmp_path / "force").mkdir()
    folder = Folder(drives, 2, ["file_force"], lambda path: False)

    def after(seconds, *names):
        for name in names:
            with (tmp_path / name).open("a") as file:
                file.write("1\n")
        now[0] += seconds
        return [[path.name for path in file.paths.values()] for file in folder.poll()]

    assert after(0, "drives/p1.csv", "drives/.p0.csv", "drives/p0.csv.part") == after(5, "drives/p1.csv") == []
    assert after(5) == after(0, "force/p1.parquet") == []
    assert after(5) == [["p1.csv", "p1.parquet"]]
    assert after(5, "drives/p2.csv", "drives/p10.csv", "force/p10.csv") == []
    assert after(5) == [["p2.csv"], ["p10.csv", "p10.csv"]]
    assert after(5) == []


def test_a_history_belongs_to_one_model_and_one_tool(rig, tmp_path):
    wear, other = (grindsense.load(rig.model(task)) for task in ("wear", "table"))
    HistoryFile(path := tmp_path / "a.state", wear, "left", None).close()
    with pytest.raises(GrindsenseError, match="another model"):
        HistoryFile(path, other, "left", None)
    with pytest.raises(GrindsenseError, match='history of "left"'):
        HistoryFile(path, wear, "right", None)
    pl.DataFrame({"a": [1]}).write_csv(path)
    with pytest.raises(GrindsenseError, match="damaged"):
        HistoryFile(path, wear, "left", None)
    assert path.read_text() == "a\n1\n"
    paths = {default_path(tmp_path / "model.grind", tool) for tool in ("a-b", "a/b", "../a b")}
    assert (len(paths), {path.parent for path in paths}) == (3, {tmp_path})


def test_a_full_backlog_makes_a_pipe_wait():
    queue, size = Backlog(lambda: False), backlog.MOST_BYTES // 4
    writer = threading.Thread(target=lambda: [queue.put(number, size) for number in range(20)])
    writer.start()
    taken = []
    while len(taken) < 20:
        items, dropped = queue.take(30)
        assert (len(items) <= 4, dropped) == (True, 0)
        taken += items
    assert taken == list(range(20))


def test_a_backlog_spares_only_so_many():
    queue, count = Backlog(lambda: True), backlog.MOST_SPARED + 5
    for number in range(count):
        queue.put(number, backlog.MOST_BYTES, spared=True)
    assert queue.take(0) == (list(range(4, count)), 4)


def test_a_source_that_cannot_wait_loses_its_oldest_data_and_says_so(caplog):
    feed = Feed(Source("port", lambda feed: None, drops=True), silence_s=86_400)
    for number in range(100):
        feed.send(bytes([number]) * 100_000)
    broken, data = (item for batch in feed.batches(threading.Event()) for item in batch)
    assert (broken, data[-1], len(data) <= backlog.MOST_BYTES) == (Break(in_line=True), 99, True)
    assert "The oldest is dropped" in caplog.text


def test_a_folders_files_can_be_one_recording(rig, watching, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    for number, part in enumerate(rig.trial().iter_slices(155)):
        part.write_csv(folder / f"log{number}.csv")
    whole = grindsense.load(rig.model("force")).predict(rig.trial())
    rows = watching(rig.model("force"), folder, continuous=True).until_rows(len(whole)).stop()
    for column in ("start_s", "estimate", "low"):
        assert [row[column] for row in rows] == pytest.approx(whole[column].to_list())
