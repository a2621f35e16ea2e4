import os
import subprocess
import sys
from contextlib import suppress

import pytest

import grindsense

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
    rig.trial(seed=4).write_csv(path := tmp_path / "log.csv")
    predicted, link = grindsense.load(rig.model("force")).predict(path), tmp_path / "board"
    watch = watching(rig.model("force"), f"serial:{link}")
    for time in (1, 2):
        until(lambda: watch.board.health["trouble"])
        assert (watch.board.status, watch.board.detail()["is_current"]) == (["waiting", "silent"][time - 1], False)
        with plugged_in(link) as board:
            until(lambda: not watch.board.health["trouble"])
            board.write(b"\xff\x00boot\r\n" + path.read_bytes().replace(b"\n", b"\r\n") + b"6.0,1")
            board.flush()
            watch.until_rows(30 * time)
            link.unlink()
    same(watch.rows[:30], predicted)
    assert [row["estimate"] for row in watch.rows[30:]] == pytest.approx(predicted["estimate"].to_list())
    assert watch.rows[30]["start_s"] > 6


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
