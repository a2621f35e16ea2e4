import gzip
import json
import subprocess
import sys
import threading

import numpy as np
import polars as pl
import pytest

import grindsense
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.live.estimates import json_rows
from grindsense.live.sources.feed import Source
from grindsense.live.sources.named import source_named
from grindsense.live.station import Options, Station


def rows_of(text):
    return [json.loads(line, parse_constant=pytest.fail) for line in text.splitlines()]


def damaged(trial):
    lines = trial.write_csv().splitlines(keepends=True)
    blank = [line.rsplit(",", 3)[0] + ",,1,1\n" for line in lines[300:330]]
    return "".join(["Logger 2\n", *lines[:100], "1.0,\x07x\n", *lines[100:200], *lines[250:300], *blank, *lines[330:]])


def in_bursts(trial):
    return trial.with_columns((pl.int_range(pl.len()) // 10 / 10).alias("time [s]")).write_csv()


def jittered(trial):
    return trial.with_columns(pl.col("time [s]") + np.random.default_rng(0).uniform(0, 0.004, len(trial))).write_csv()


@pytest.mark.parametrize(
    ("rate", "write", "flags"),
    [
        (100, pl.DataFrame.write_csv, {}),
        (250, lambda trial: trial.write_csv(separator=";", decimal_comma=True), {}),
        (100, damaged, {}),
        (100, in_bursts, {}),
        (125, jittered, {}),
        (100, lambda trial: trial.drop("time [s]").write_csv(), {"rate": 100}),
        (50, pl.DataFrame.write_csv, {"rate": 100}),
    ],
)
def test_standard_input_gives_what_predict_gives(rig, run, same, tmp_path, rate, write, flags):
    (path := tmp_path / "log.csv").write_text(text := write(rig.trial(seed=77, rate=rate)))
    code, out, err = run("watch", rig.model("force"), "-", *(f"--{k}={v}" for k, v in flags.items()), text=text)
    rows, predicted = rows_of(out), grindsense.load(rig.model("force")).predict(path, **flags)
    if write is jittered:
        # A file's stamps are evened with hindsight, so the same windows get slightly other times.
        times = pl.DataFrame(rows).select("start_s", "end_s")
        np.testing.assert_allclose(times, predicted.select(times.columns), atol=0.005)
        predicted = predicted.with_columns(times)
    same(rows, predicted)
    assert (code, "1 torn or garbled" in err, '"bad-data"' in out) == (0, write is damaged, write is damaged)


@pytest.mark.parametrize(
    ("write", "flags"),
    [
        (lambda t: t.drop("time [s]").write_csv(include_header=False), {"rate": 100, "columns": "amps,shake,F"}),
        (
            lambda t: t.select(pl.int_range(0, 6000, 10).alias("clock"), pl.nth(1, 2, 3)).write_csv(),
            {"time": "clock", "time_unit": "ms"},
        ),
    ],
)
def test_the_model_remembers_how_to_read(rig, run, same, tmp_path, write, flags):
    for number in range(3):
        (tmp_path / f"{number}.csv").write_text(write(rig.trial(seed=number)))
    (tmp_path / "index.csv").write_text("file\n0.csv\n1.csv\n")
    monitor = grindsense.train("force", tmp_path / "index.csv", target="F", window=0.2, validate=False, **flags).monitor
    monitor.save(tmp_path / "m.grind")
    # A source's own clock outweighs a remembered rate.
    rig.trial(seed=3, rate=200).write_csv(tmp_path / "3.csv")
    for path in [tmp_path / "2.csv", *[tmp_path / "3.csv"] * ("rate" in flags)]:
        same(rows_of(run("watch", tmp_path / "m.grind", "-", text=path.read_text())[1]), monitor.predict(path))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.rename({"amps [A]": "amps [mA]"}), "is in mA"),
        (lambda t: t.gather_every(2), "sampled at 50 Hz"),
        (lambda t: t.drop("time [s]"), "--rate"),
        (lambda t: t.rename({"amps [A]": "amp"}), 'Did you mean "amp"'),
        (lambda t: t.head(10), "ended before a whole window"),
    ],
)
def test_what_predict_refuses_is_refused(rig, run, change, message):
    code, out, err = run("watch", rig.model("force"), "-", text=change(rig.trial()).write_csv())
    assert (code, out, message in err) == (1, "", True)


@pytest.mark.parametrize("passes", [1, 5])
def test_a_wear_model_takes_one_pass_or_many_with_all_its_channels(rig, run, same, tmp_path, passes):
    rig.passes(passes).write_csv(path := tmp_path / "log.csv")
    _, out, _ = run("watch", rig.model("wear"), "-", "--set", "dressed=true", text=path.read_text())
    same(rows_of(out), grindsense.load(rig.model("wear")).predict(path, values={"dressed": True}))
    assert (len(rows_of(out)), list(rig.model("wear").parent.glob("*.state"))) == (passes, [])


def test_a_table_model_takes_a_row_per_line(rig, run, same):
    path = rig.model("table").with_name("index.csv")
    lines = pl.read_csv(path).write_csv(separator=";", decimal_comma=True).splitlines(keepends=True)
    _, out, err = run("watch", rig.model("table"), "-", text="".join([*lines[:4], "3;T\n", *lines[4:]]))
    predicted = grindsense.load(rig.model("table")).predict(path)
    same(rows_of(out), predicted.with_columns(pl.read_csv(path)["tool"]))
    assert "1 torn" in err
    assert "alarm: Dress now" in err
    assert 'has no column "' in run("watch", rig.model("table"), "-", text="a,b\n1,2\n")[2]


def test_a_row_that_cannot_be_read_is_left_out_unless_it_is_the_first(rig, run):
    table = pl.read_csv(rig.model("table").with_name("index.csv"), infer_schema=False).head(8)
    table = table.with_columns(dressed=pl.Series(["yes", "no", "no", "n#", "no", "no", "no", "no"]))
    code, out, err = run("watch", rig.model("table"), "-", text=table.write_csv())
    assert (code, out) == run(
        "watch", rig.model("table"), "-", text=table.filter(pl.col("dressed") != "n#").write_csv()
    )[:2]
    assert (len(rows_of(out)), 'row 4 of the input is left out: "n#"' in err) == (7, True)
    assert run("watch", rig.model("table"), "-", text=table[3:].write_csv())[:2] == (1, "")


def test_each_tool_has_its_own_alarms_and_trace(rig, watching, tmp_path):
    table = pl.read_csv(rig.model("table").with_name("index.csv"))
    pl.concat([table[:8], table[8:10]]).write_csv(path := tmp_path / "rows.csv")
    watch = watching(rig.model("table"), path).until_rows(10)
    watch.stop()
    shown = watch.board.detail("T1")
    assert [row["tool"] for row in watch.rows] == ["T0"] * 8 + ["T1"] * 2
    assert watch.alarms() == ["Dress now (T0)"]
    assert [point[:2] for point in shown["traces"]["wear"]] == [[n, watch.rows[7 + n]["estimate"]] for n in (1, 2)]


def test_a_table_in_a_folder_tells_the_tools_1_1_and_1_10_apart(rig, watching, same, tmp_path):
    table = pl.read_csv(rig.model("table").with_name("index.csv")).head(16)
    tools = pl.Series("tool", ["1.1"] * 8 + ["1.10"] * 8)
    table.with_columns(tools).write_csv(path := tmp_path / "rows.csv", float_precision=6)
    predicted = grindsense.load(rig.model("table")).predict(path)
    same(watching(rig.model("table"), tmp_path).until_rows(16).stop(), predicted.with_columns(tools))


def test_a_source_that_ends_while_its_consumer_is_slow_was_not_silent(rig, clock, until, caplog):
    is_writing, readers = threading.Event(), []

    def send(feed):
        readers.append(threading.current_thread())
        feed.send(rig.trial().drop("time [s]").write_csv().encode())
        until(is_writing.is_set)

    def write(lines):
        is_writing.set()
        readers[0].join()
        clock.now_s += 10

    monitor = grindsense.load(rig.model("force"))
    monitor = grindsense.Monitor(monitor.model.but(files=monitor.files(rate=100)))
    Station(monitor, Source("-", send, endless=False), Options(), write).run(threading.Event())
    assert (is_writing.is_set(), "No data" in caplog.text) == (True, False)


@pytest.mark.parametrize(
    ("name", "drops", "ends"),
    [("com3", True, False), (r"\\.\COM12", True, False), (r"\\.\pipe\logger", False, True)],
)
def test_windows_names_a_port_or_a_pipe(name, drops, ends):
    source = source_named(name, Reading())
    assert (source.drops, source.endless) == (drops, not ends)


def test_a_drive_is_no_broker():
    with pytest.raises(GrindsenseError, match="does not exist"):
        source_named("Q://no/such/log.csv", Reading())


def test_what_was_not_ok_is_summed_up_by_its_reason(rig, run):
    trial = rig.trial(seconds=12).with_columns(shake=pl.when(pl.col("time [s]") < 9).then("shake"))
    _, out, err = run("watch", rig.model("force"), "-", text=trial.write_csv())
    [reason] = {row["reason"] for row in rows_of(out) if row["status"] == "bad-data"}
    assert f"note: in all, 15 bad-data: {reason}." in err
    assert "3.0 s of 12.0 s (25%) got no estimate" in err


def test_json_rows_hold_no_nan_or_infinity():
    rows = json_rows("f", pl.DataFrame({"passes_left": [1.5, np.inf, np.nan, None]}))
    assert rows == [{"file": "f", "passes_left": value} for value in (1.5, None, None, None)]


def test_any_format_is_replayed(rig, run, same, tmp_path):
    rig.trial(seed=5).write_parquet(path := tmp_path / "log.parquet")
    _, out, err = run("watch", rig.model("force"), path, "--speed", 40, "--over", 17, "--hold", 0.2)
    same(rows_of(out), grindsense.load(rig.model("force")).predict(path))
    assert rows_of(out)[0]["file"] == str(path)
    assert "alarm: F over 17 N" in err
    assert "cleared: F over 17 N" in err


def test_a_real_wrist_recording_through_a_pipe_equals_predict(shared, same, tmp_path):
    folder = shared / "data" / "wrist"
    index = pl.read_csv(folder / "index.csv").filter(pl.col("subject").is_in(["s02", "s03"]), pl.col("arm") == "left")
    index = index.filter(pl.col("exercise").is_in(["ROW", "ABD"])).with_columns(file=f"{folder}/" + pl.col("file"))
    index.write_csv(tmp_path / "index.csv")
    keys = {"target": "exercise", "group": "subject", "rate": 50, "window": 2, "validate": False}
    monitor, path = grindsense.train("activity", tmp_path / "index.csv", **keys).monitor, folder / "s01_left_ROW.csv.gz"
    monitor.save(tmp_path / "m.grind")
    command = [sys.executable, "-m", "grindsense", "watch", tmp_path / "m.grind", "-"]
    done = subprocess.run(command, input=gzip.decompress(path.read_bytes()), capture_output=True, check=True)
    same(rows_of(done.stdout.decode()), monitor.predict(path))
