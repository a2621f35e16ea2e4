"""A force model on a stream: the time per window, the tools per core, a site's load, and memory over a shift.

Needs `pip install tsfel psutil`. The model is the force demo's, on its simulated grinder with a twelfth channel. The
peers compute other features, so what is checked is that the stream gives what `predict` gives.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from contextlib import ExitStack
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pandas as pd
import polars as pl
import psutil
import tsfel
from sklearn.ensemble import ExtraTreesRegressor
from threadpoolctl import threadpool_limits
from timing import header, row

import grindsense
from grindsense.live.estimates import json_rows
from grindsense.live.inputs.samples import SampleInput
from grindsense.live.sources.feed import Source
from grindsense.live.station import Options, Station
from grindsense.monitor.monitor import Monitor
from grindsense.parallel.threads import become_worker
from grindsense.simulate import grinder

RATE_HZ, WINDOW = grinder.RATE_HZ, 100


def with_power(log):
    return log.with_columns((pl.col("current [A]") * pl.col("voltage [V]")).alias("power [W]"))


def trained(folder, quick):
    small = {"trials": 2, "seconds": 6, "machines": ["A"], "discs": ["roughing"]} if quick else {}
    index = grinder.write_study(folder, **small)
    for path in (folder / "logger").iterdir():
        with_power(pl.read_csv(path, comment_prefix="#")).write_csv(path)
    derive = "normal = sum(Fz1, Fz2, Fz3), tangential = sum(Fy1, Fy2, Fy3)"
    keys = {"target": "normal, tangential", "derive": derive, "group": "trial", "per": None if quick else "disc"}
    return grindsense.train("force", index, folds=3, validate=False, **keys).monitor


def percentile_99(estimate, windows):
    estimate(windows[0])
    times = []
    for window in windows:
        started = time.perf_counter()
        estimate(window)
        times.append(time.perf_counter() - started)
    return np.percentile(times, 99)


def tsfel_and_trees(domain, windows, forces):
    settings = tsfel.get_features_by_domain(domain)

    def describe(window):
        table = tsfel.time_series_features_extractor(settings, pd.DataFrame(window), fs=RATE_HZ, verbose=0, n_jobs=None)
        return np.nan_to_num(table.to_numpy(float)).clip(-1e30, 1e30)

    trees = ExtraTreesRegressor(random_state=0).fit(np.vstack([describe(window) for window in windows]), forces)
    return lambda window: trees.predict(describe(window))


def time_per_window(monitor, trial, log, peer_windows):
    names = [name.partition(" [")[0] for name in log.columns]
    samples = log.rename(dict(zip(log.columns, names, strict=True))).select(monitor.channels).to_numpy()
    windows = np.ascontiguousarray(samples, float).reshape(-1, WINDOW, samples.shape[1])
    stream = monitor.stream()
    streamed = pl.concat(stream.push(window) for window in windows)
    np.testing.assert_allclose(streamed["estimate"], monitor.predict(log)["estimate"], rtol=1e-5, atol=1e-5)
    ours_s = percentile_99(monitor.stream().push, windows)
    some = slice(None, None, len(windows) // peer_windows)
    forces = trial.force_n[1:].reshape(2, -1, WINDOW).mean(axis=2).T
    for domain in (None, "statistical"):
        peer_s = percentile_99(tsfel_and_trees(domain, windows[some], forces[some]), windows[some])
        peer, shape = f"TSFEL ({domain or 'default'} features) and extra trees", f"{samples.shape[1]} channels"
        row("One window, 99th percentile", ours_s, peer, peer_s, f"{shape} x {WINDOW} samples")


def tools_per_core(monitor, log, tools, seconds):
    """Each tool has its own parser and stream, and gets a window of CSV in turn. JSON lines come out."""
    inputs = [SampleInput(monitor.stream(), f"tool {number}", {}) for number in range(tools)]
    start = log.head(2 * RATE_HZ).write_csv().encode()
    rest = log.slice(2 * RATE_HZ, seconds * RATE_HZ)
    pieces = [piece.write_csv(include_header=False).encode() for piece in rest.iter_slices(WINDOW)]

    def feed(data):
        frames = [frame for one in inputs for frame in (*one.take(data), *one.estimates())]
        return len([json.dumps(row) for frame in frames for row in json_rows("tool", frame)])

    feed(start)
    while not all(one.rate_hz for one in inputs):
        time.sleep(0.1)
        feed(b"")
    started = time.process_time()
    lines = sum(map(feed, pieces))
    spent_s = time.process_time() - started
    assert lines == tools * len(pieces) * len(monitor.model.targets)
    print(f"\nOne core keeps up with {tools * seconds / spent_s:.0f} tools, from CSV to JSON ({tools} took turns).")


def load_of_a_site(monitor, log, stations, seconds, warm_up_s=5):
    """The whole command's CPU time, while a logger writes to each station's file and a page asks for the wall."""
    pieces = [piece.write_csv(include_header=False).encode() for piece in log.iter_slices(WINDOW)]
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        monitor.save((folder := Path(name)) / "model.grind")
        files = [stack.enter_context((folder / f"{n}.csv").open("wb", buffering=0)) for n in range(stations)]
        tables = "".join(f'[[station]]\nname = "{n}"\nsource = "{n}.csv"\n' for n in range(stations))
        (folder / "site.toml").write_text(f'model = "model.grind"\ndashboard = true\nport = 0\nsilence = 60\n{tables}')
        command = [sys.executable, "-m", "grindsense", "watch", folder / "site.toml"]
        output = stack.enter_context((folder / "lines.json").open("wb"))
        process = stack.enter_context(psutil.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True))
        stack.callback(lambda: [process.terminate(), process.communicate()])
        address, started, ages = process.stderr.readline().split()[1], time.monotonic(), []
        first, last = (round(span_s * RATE_HZ / WINDOW) for span_s in (warm_up_s, warm_up_s + seconds))
        for number, piece in enumerate(pieces[:last]):
            time.sleep(max(started + number * WINDOW / RATE_HZ - time.monotonic(), 0))
            if number == first:
                before_s = sum(process.cpu_times()[:2])
            for file in files:
                file.write(piece if number else log.clear().write_csv().encode() + piece)
            if number >= first and number % 5 == 0:
                with urlopen(f"{address}state") as answer:
                    ages += [tile["age_s"] for tile in json.load(answer)["tiles"] if tile["age_s"] is not None]
        share, memory_mb = (sum(process.cpu_times()[:2]) - before_s) / seconds, process.memory_info().rss / 1e6
    print(f"A site of {stations} stations takes {share:.0%} of a core and {memory_mb:.0f} MB.", end=" ")
    print(f"99% of its tiles were under {np.percentile(ages or [np.nan], 99):.1f} s old.")


def memory_over_a_shift(monitor, log, hours):
    untimed = log.drop(log.columns[0])
    rows, repeats = untimed.write_csv(include_header=False).encode(), round(hours * 3600 * RATE_HZ / len(log))
    resident_mb, process = [], psutil.Process()

    def replay(feed):
        feed.send(untimed.clear().write_csv().encode())
        for _ in range(repeats):
            for start in range(0, len(rows), 1 << 18):
                feed.send(rows[start : start + (1 << 18)])
            resident_mb.append(process.memory_info().rss / 1e6)

    counted = Monitor(monitor.model.but(files=monitor.files(rate=RATE_HZ)))
    Station(counted, Source("shift", replay, endless=False), Options(), len).run(threading.Event())
    eighths = ", ".join(f"{max(part):.0f}" for part in np.array_split(resident_mb, min(8, repeats)))
    print(f"The most resident memory in each eighth of {hours:g} h, replayed: {eighths} MB.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--hours", type=float, default=8, help="the length of the replayed shift")
    quick, hours = (arguments := parser.parse_args()).quick, arguments.hours
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        monitor = trained(Path(folder), quick)
    trial = grinder.trial("A", "roughing", 101, seconds=6 if quick else 120)
    log = with_power(trial.logger.table()).cast(pl.Float64)
    become_worker()
    with threadpool_limits(1):
        header()
        time_per_window(monitor, trial, log, 4 if quick else 200)
        tools_per_core(monitor, log, *((3, 2) if quick else (50, 20)))
        load_of_a_site(monitor, log, *((3, 1, 2) if quick else (50, 30)))
        memory_over_a_shift(monitor, log, 0.02 if quick else hours)


if __name__ == "__main__":
    main()
