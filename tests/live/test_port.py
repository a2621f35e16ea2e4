import os
import subprocess
import sys
import threading
from contextlib import suppress

import polars as pl
import pytest

import grindsense
from grindsense.core.recording import Reading
from grindsense.live.recording.recorder import Recorder
from grindsense.live.sources.feed import Trouble
from grindsense.live.sources.named import source_named

pty = pytest.importorskip("pty")
serial = pytest.importorskip("serial")


def plugged_in(link):
    """A pseudo-terminal under a fixed name, as udev gives a board."""
    board, port = pty.openpty()
    link.unlink(missing_ok=True)
    link.symlink_to(os.ttyname(port))
    os.close(port)
    return os.fdopen(board, "wb")


def test_a_port_is_read_and_found_again_after_it_is_unplugged(rig, watching, until, same, tmp_path):
    trial, link = rig.trial(seed=4, seconds=14), tmp_path / "board"
    predicted = grindsense.load(rig.model("force")).predict(trial[:600].vstack(trial[800:]))
    watch = watching(rig.model("force"), f"serial:{link}")
    for part, status, count in ((trial[:600], "waiting", 30), (trial[800:], "silent", len(predicted))):
        until(lambda: watch.board.health["trouble"])
        assert (watch.board.status, watch.board.detail()["is_current"]) == (status, False)
        with plugged_in(link) as board:
            until(lambda: not watch.board.health["trouble"])
            board.write(b"\xff\x00boot\r\n" + part.write_csv(line_terminator="\r\n").encode() + b"6.0,1")
            board.flush()
            watch.until_rows(count)
            link.unlink()
    same(watch.rows, predicted)


ROWS = "".join(f"{n},-512.25\r\n" for n in range(20))


@pytest.mark.parametrize(
    ("sent", "columns"),
    [
        ("2.25\r\n" + "-512.25\r\n" * 20, "Fz"),
        ("7,2.25\r\n" + ROWS, "amps,Fz"),
        ("25\r\n" + "9,9.5\r\n" * 6 + "\r\nBoard v2 is ready\r\namps,Fz\r\n" + ROWS, None),
        ("amps,Fz\r\n" + ROWS, None),
        ("Hello, world\r\n" + ROWS, "amps,Fz"),
    ],
    ids=["torn number", "torn row", "old rows", "header first", "banner"],
)
def test_only_whole_rows_of_this_start_are_recorded_under_their_names(until, monkeypatch, tmp_path, sent, columns):
    monkeypatch.setattr("grindsense.live.sources.port._RESTART_S", 0 if columns else 180)
    opened, reading = [], Reading(columns=columns and tuple(columns.split(",")))
    monkeypatch.setattr(Trouble, "found", lambda self: opened.append(True))
    with plugged_in(tmp_path / "board") as board:
        recorder = Recorder(
            source_named(f"serial:{tmp_path / 'board'}", reading), tmp_path / "out.csv", reading, 86_400
        )
        (thread := threading.Thread(target=recorder.run, args=(print,))).start()
        until(lambda: opened)
        board.write(sent.encode())
        board.flush()
        until(lambda: recorder.rows >= 20 or not thread.is_alive())
        recorder.stop.set()
        thread.join()
    recorded = pl.read_csv(tmp_path / "out.csv")
    assert (recorded.columns, recorded["Fz"].to_list()) == ((columns or "amps,Fz").split(","), [-512.25] * 20)


def test_a_terminal_gets_a_readout_and_no_json(rig, tmp_path):
    rig.trial().write_csv(path := tmp_path / "log.csv")
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "grindsense", "watch", rig.model("force"), path, "--silence", "86400"]
    with subprocess.Popen(command, stdout=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while b" to " not in shown:
            shown += os.read(screen, 4096)
        process.terminate()
        # A terminal that is not read would hold the process up. Linux ends it with an error.
        with suppress(OSError):
            while rest := os.read(screen, 4096):
                shown += rest
    os.close(screen)
    assert (process.returncode, b"F: " in shown, b'"estimate"' in shown) == (0, True, False)
