import json
import signal
import subprocess
import sys
import threading
from functools import partial

import pytest

import grindsense
from grindsense.cli.station_flags import NO_WATCH_FLAGS, ShowingFlags, WatchFlags, read_site
from grindsense.core.errors import GrindsenseError
from grindsense.live.outputs.board import wall
from grindsense.live.outputs.readout import readout
from grindsense.live.site import Plan, Site
from grindsense.live.sources.feed import Source
from grindsense.live.sources.named import source_named
from grindsense.live.sources.simulator import simulator
from grindsense.live.station import Options, Station
from grindsense.simulate import belt


def site_file(folder, *stations, top=""):
    (path := folder / "site.toml").write_text(top + "".join(f"\n[[station]]\n{keys}\n" for keys in stations))
    return path


def keys(name, model="m", source="s", more=""):
    return f"name = '{name}'\nmodel = '{model}'\nsource = '{source}'\n{more}"


def test_each_station_gives_the_lines_of_a_watch_of_its_own_though_others_fail(rig, run, tmp_path):
    rig.trial(seed=3).write_csv(tmp_path / "force.csv")
    rig.trial(level=2).write_csv(tmp_path / "belt.csv")
    rig.passes(8).write_csv(tmp_path / "passes.csv")
    table = rig.model("table").with_name("index.csv")
    alone = {
        "Left <1>": ("force", "force.csv", "over = [15, 'F=19']\nhold = 0", ["--over=15", "--over=F=19", "--hold=0"]),
        "Twin": ("force", "force.csv", "", []),
        "Belt": ("state", "belt.csv", "", []),
        "Wheel": ("wear", "passes.csv", "set = {dressed = true}\nlimit = 5", ["--set=dressed=true", "--limit=5"]),
        "Line": ("table", table, "", []),
    }
    # So many that they gather their data into longer steps.
    alone |= {f"Copy {number}": alone["Twin"] for number in range(4)}
    stations = [keys(name, rig.model(task), source, more) for name, (task, source, more, _) in alone.items()]
    broken = [keys("No model", source="force.csv"), keys("Other channels", rig.model("wear"), "force.csv")]
    code, out, err = run("watch", site_file(tmp_path, *broken, *stations, top="speed = inf"))
    rows = [json.loads(line) for line in out.splitlines()]
    assert (code, "2 stations failed" in err, "error: No model: " in err) == (1, True, True)
    assert ("alarm: Left <1>: F over 19 N" in err, "alarm: Twin" in err) == (True, False)
    for name, (task, source, _, flags) in alone.items():
        lines = run("watch", rig.model(task), tmp_path / source, "--speed=inf", *flags)[1].splitlines()
        assert lines
        assert [row for row in rows if row["station"] == name] == [json.loads(x) | {"station": name} for x in lines]


def test_a_station_that_failed_is_opened_again_and_the_wall_puts_it_first(rig, until, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("grindsense.live.site._RETRY_S", 0.05)
    monitor, lines = grindsense.load(rig.model("force")), []

    def opened(name):
        source = source_named(str(tmp_path / f"{name}.csv"), monitor.model)
        return Station(monitor, source, Options(name=name, silence_s=86_400), lines.append)

    rig.trial().write_csv(tmp_path / "a.csv")
    site = Site([Plan(name, name, partial(opened, name)) for name in "ab"])
    (thread := threading.Thread(target=site.run)).start()
    try:
        until(lambda: lines)
        assert [(tile["name"], tile["status"]) for tile in wall(site.boards)] == [("b", "failed"), ("a", "live")]
        assert "does not exist" in readout(wall(site.boards)).plain.splitlines()[0]
        rig.trial().write_csv(tmp_path / "b.csv")
        until(lambda: '"station": "b"' in "".join(lines))
    finally:
        site.stop.set()
        thread.join()
    assert caplog.text.count("error: b") == 1


def test_an_unforeseen_fault_stays_in_its_station(rig, caplog):
    monitor, lines = grindsense.load(rig.model("force")), []
    runs = {"a": lambda feed: 1 / 0, "b": lambda feed: feed.send(rig.trial().write_csv().encode())}
    opened = {
        n: Station(monitor, Source(n, run, endless=False), Options(name=n), lines.append) for n, run in runs.items()
    }
    with pytest.raises(GrindsenseError, match="failed: a"):
        Site([Plan(name, name, partial(opened.get, name)) for name in runs]).run()
    assert ("".join(lines).count("\n"), "ZeroDivisionError" in caplog.text) == (30, True)


def test_a_stations_keys_outweigh_the_command_which_outweighs_the_top_of_the_file(tmp_path):
    top = "limit = 1\nsplit = true\npublish = 'mqtt://h/shop'\nclient-id = 'gs'\nport = 1"
    first = keys("Cell #1", source="logs/a", more="limit = 3\nsplit = false\nstate = 'a.state'\ndashboard = true")
    second = keys("b", source="opc.tcp://h", more="node = {amps = 'ns=2;i=7'}\ncolumns = ['x', 'y']")
    typed = WatchFlags(limit=2, showing=ShowingFlags(port=0))
    (a, b), showing = read_site(site_file(tmp_path, first, second, top=top), typed)
    assert (a.flags.limit, a.flags.split, b.flags.limit, b.flags.split) == (3, False, 2, True)
    assert (a.model, a.source, a.flags.state) == (tmp_path / "m", str(tmp_path / "logs/a"), tmp_path / "a.state")
    assert (b.source, b.flags.fetching.node, b.flags.reading.columns) == ("opc.tcp://h", ("amps=ns=2;i=7",), "x,y")
    assert (a.flags.showing.publish, b.flags.fetching.client_id) == ("mqtt://h/shop/Cell__1", "gs-b")
    assert (showing.dashboard, showing.port) == (True, 0)


@pytest.mark.parametrize(
    ("stations", "message"),
    [
        ([], "lists no station"),
        (["name = "], "not valid TOML"),
        ([keys("a", more="limt = 3")], 'station "a" has no key "limt".*Did you mean "limit"'),
        ([keys("a", more="speed = -1")], 'station "a": .*speed'),
        ([keys("a"), "name = 'b'\nmodel = 'm'"], 'station "b" needs source'),
        ([keys("a"), keys("a")], 'have the name "a"'),
        ([keys("a", source="-"), keys("b", source="-")], 'have the source "-"'),
        ([keys("a", more="port = 1"), keys("b", more="port = 2")], "one dashboard"),
    ],
)
def test_a_wrong_site_file_is_refused_with_its_place(tmp_path, stations, message):
    with pytest.raises(GrindsenseError, match=message):
        read_site(site_file(tmp_path, *stations), NO_WATCH_FLAGS)


def test_a_model_needs_a_source_and_a_site_takes_none(rig, run, tmp_path):
    for words in ([rig.model("force")], [site_file(tmp_path, keys("a")), "-"]):
        assert "a site's .toml file alone" in run("watch", *words)[2]


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="this system has no SIGHUP")
def test_a_hang_up_ends_a_site_in_good_order(rig, tmp_path):
    rig.trial().write_csv(tmp_path / "log.csv")
    command = [
        sys.executable,
        "-m",
        "grindsense",
        "watch",
        site_file(tmp_path, keys("a", rig.model("force"), "log.csv")),
    ]
    as_in_a_terminal = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=as_in_a_terminal) as process:
        assert json.loads(process.stdout.readline())["station"] == "a"
        process.send_signal(signal.SIGHUP)
        process.communicate()
    assert process.returncode == 0


def test_the_simulator_feeds_a_model_that_was_trained_on_its_study(tmp_path):
    index = belt.write_study(tmp_path, belts=2, seconds=2)
    monitor = grindsense.train("state", index, target="state", group="belt", inputs="accX", validate=False).monitor
    stop = threading.Event()
    station = Station(monitor, simulator("state", 0, speed=20), Options(), lambda lines: stop.set())
    station.run(stop)
    assert station.board.detail()["traces"]["state"][0][1] in belt.STATES
