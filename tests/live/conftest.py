"""Small models on a made-up rig, a watcher on a thread, and a real broker."""

import functools
import json
import logging
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense.cli.main import main
from grindsense.live.site import Plan, Site
from grindsense.live.sources.named import source_named
from grindsense.live.station import Options, Station

PATIENCE_S = 180
"""For what is sure to happen, though kernels may have to be compiled first on a busy machine."""
NEVER_S = 86_400


class Rig:
    """100 Hz. The current follows the force, and in a pass it grows with the wear."""

    def __init__(self, folders):
        self._folders = folders
        self.model = functools.cache(self._train)

    @staticmethod
    def trial(level=1, seed=0, seconds=6, rate=100):
        rng, time = np.random.default_rng(seed), np.arange(seconds * rate) / rate
        force = 5 * level * (3 + np.sin(2 * time + seed))
        columns = {"amps [A]": force + rng.normal(0, 0.1, len(time)), "shake": level * rng.normal(size=len(time))}
        return pl.DataFrame({"time [s]": time, **columns, "F [N]": force}).with_columns(pl.all().round(5))

    @staticmethod
    def one_pass(number, tool=9):
        rng, time = np.random.default_rng([tool, number]), np.arange(600) / 100
        load = np.interp(time, [1.5, 2, 4, 4.5], [0, 1, 1, 0]) * (5 + 0.3 * number)
        columns = {"amps [A]": 1 + load + rng.normal(0, 0.05, 600), "Fz": load**2 + rng.normal(0, 0.5, 600)}
        return pl.DataFrame({"time [s]": time, **columns}).with_columns(pl.all().round(5))

    def passes(self, count):
        made = pl.concat(self.one_pass(number) for number in range(1, count + 1))
        return made.with_columns(pl.Series("time [s]", np.arange(len(made)) / 100))

    def _train(self, task):
        folder, rows = self._folders.mktemp(task), []
        for tool in range(3):
            for n in range(1, 9 if task in ("wear", "table") else 3):
                row = {"file": f"{tool}-{n}.csv", "tool": f"T{tool}", "pass": n, "wear": n + tool / 9}
                rows.append(row | {"kind": ["new", "<b>worn</b>"][n > 1]})
                made = self.one_pass(n, tool) if task in ("wear", "table") else self.trial(n, 10 * tool + n)
                if task == "wear":
                    rows[-1]["file_force"] = f"{tool}-{n}_force.csv"
                    made.drop("amps [A]").write_csv(folder / rows[-1]["file_force"])
                if task == "table":
                    rows[-1] = {"peak": made["Fz"].max(), "mean": made["Fz"].mean(), **row}
                    del rows[-1]["file"]
                made.drop("Fz", strict=False).write_csv(folder / row["file"])
        pl.DataFrame(rows).write_csv(folder / "index.csv")
        keys = {"target": "kind", "inputs": "amps,shake", "window": 0.2}
        keys = {
            "force": keys | {"target": "F"},
            "state": keys | {"classes": "new,<b>worn</b>", "smooth": 1},
        }.get(task, {"target": "wear", "order": "pass", "limit": 6})
        result = grindsense.train(
            task.replace("table", "wear"), folder / "index.csv", group="tool", validate=False, **keys
        )
        result.monitor.save(folder / "model.grind")
        return folder / "model.grind"


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    return Rig(tmp_path_factory)


@pytest.fixture(autouse=True)
def _nothing_outlives_a_test(monkeypatch):
    """An earlier command's log handler holds a captured stream, which is closed by now."""
    monkeypatch.setattr(logging.getLogger("grindsense"), "handlers", [])
    before = set(threading.enumerate())
    with ExitStack() as used_by_threads:
        yield used_by_threads
        wait_until(lambda: not [thread for thread in set(threading.enumerate()) - before if thread.daemon])


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@pytest.fixture
def until():
    return wait_until


@pytest.fixture
def clock(monkeypatch):
    """The board's clock, which stands until its `now_s` is set. So only the test decides when a source is silent."""
    made = SimpleNamespace(now_s=1.0, monotonic=lambda: made.now_s, time=lambda: 1.8e9 + made.now_s)
    for module in ("freshness", "outputs.board", "outputs.views", "tools"):
        monkeypatch.setattr(f"grindsense.live.{module}.time", made)
    return made


@pytest.fixture
def port():
    """A port that the system gives to no one else, even while nothing listens on it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def same():
    def check(rows, predicted):
        assert len(predicted)
        # A table's order follows its tool in `predict`, and a stream leaves it out.
        predicted = predicted[:, : [*predicted.columns, "tool"].index("tool") + 1]
        got, wanted = pl.DataFrame(rows, predicted.schema), predicted
        assert list(rows[0]) == predicted.columns
        assert_frame_equal(got.drop("file"), wanted.drop("file"), rel_tol=1e-6, abs_tol=1e-7)

    return check


@pytest.fixture
def run(capsys, monkeypatch, tmp_path, clock, _nothing_outlives_a_test):
    """The command in this process, with a text as its standard input. It gives the exit code, stdout and stderr."""

    def command(*words, text=""):
        (tmp_path / ".stdin").write_bytes(text.encode())
        # A reader may outlast its command, and must not find another file under its descriptor.
        monkeypatch.setattr(sys, "stdin", _nothing_outlives_a_test.enter_context((tmp_path / ".stdin").open("rb")))
        capsys.readouterr()
        return main([str(word) for word in words]), *capsys.readouterr()

    return command


class Watching:
    """One station, watched alone."""

    def __init__(self, model, source, silence_s=NEVER_S, nodes=(), **options):
        self.rows, monitor = [], grindsense.load(model)
        if not hasattr(source, "run"):
            source = source_named(str(source), monitor.model, settle_s=0.3, nodes=nodes)
        station = Station(monitor, source, Options(silence_s=silence_s, **options), self._write)
        self.site, self.board = Site([Plan("", source.name, lambda: station)]), station.board
        self._thread = threading.Thread(target=self.site.run)
        self._thread.start()

    def alarms(self):
        return [alarm["message"] for tile in self.board.tiles() for alarm in tile["alarms"]]

    @property
    def passes(self):
        return self.board.detail()["passes"]

    def _write(self, lines):
        self.rows += map(json.loads, lines.splitlines())

    def until_rows(self, count):
        """A row is written before its alarms are told, so `stop` or wait for those before asserting on them."""
        wait_until(lambda: len(self.rows) >= count or not self._thread.is_alive())
        assert len(self.rows) >= count
        return self

    def stop(self):
        self.site.stop.set()
        self._thread.join()
        return self.rows


@pytest.fixture
def watching(_nothing_outlives_a_test):
    started = []
    yield lambda *given, **options: started.append(Watching(*given, **options)) or started[-1]
    for one in started:
        one.stop()


class Broker:
    def __init__(self, program, folder, port):
        self.port, self._program, self._folder, self._process = port, program, folder, None

    def start(self, settings="allow_anonymous true"):
        # Run by root, mosquitto would become a user who cannot read this folder.
        (config := self._folder / "mosquitto.conf").write_text(
            f"user root\nlistener {self.port} 127.0.0.1\n{settings}\n"
        )
        self._process = subprocess.Popen([self._program, "-c", config], stderr=subprocess.DEVNULL)
        wait_until(self._answers)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def _answers(self):
        assert self._process.poll() is None, "mosquitto did not start"
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False


@pytest.fixture
def broker(tmp_path, monkeypatch, port):
    pytest.importorskip("paho.mqtt")
    for name, seconds in {"_FIRST_WAIT_S": 0.3, "_LONGEST_WAIT_S": 0.3, "_KEEP_ALIVE_S": PATIENCE_S}.items():
        monkeypatch.setattr(f"grindsense.live.broker.{name}", seconds)
    monkeypatch.setattr("grindsense.live.outputs.publisher._LAST_WAIT_S", PATIENCE_S)
    program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
    if program is None:
        pytest.skip("mosquitto is absent")
    yield (made := Broker(program, tmp_path, port))
    made.kill()
