"""`usage` beside `predict`, on an hour of a simulated grinder's 12 channels at 1 kHz.

    python benchmarks/usage.py [RUN]

RUN is the folder of `grindsense demo`, which is otherwise made first. Times are the CPU time of the whole command, the
least of two runs. The last rows show that memory does not grow with the number of files.
"""

import resource
import sys
import tempfile
from pathlib import Path

import polars as pl
from processes import GRINDSENSE, measure

import grindsense
from grindsense.simulate import grinder


def cpu_s():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def cost(*words, repeats):
    """CPU seconds and peak megabytes."""
    runs = []
    for _ in range(repeats):
        before = cpu_s()
        peak_mb = measure(*GRINDSENSE, *words).peak_mb
        runs.append((cpu_s() - before, peak_mb))
    return min(runs)


def recording(minutes):
    """The clock and 11 sensors. The model adds the shaft speed."""
    minute = grinder.trial(seconds=60).logger.table()[:60_000, 1:]
    return pl.concat([minute] * minutes).select((pl.int_range(pl.len()) / 1000).alias("time [s]"), pl.all())


def main(folder, run=None):
    if run is None:
        grindsense.demo("force", run := folder / "demo")
    everything = ["--model", run, "--vibration", "acc*", "--band", "normal=20..30", "-o", folder / "usage"]
    print("| Input | `predict` | `usage` with the model and `--vibration` | Ratio |\n|---|---|---|---|")

    def compare(name, *files, repeats=2):
        theirs = cost("predict", run, *files, "-o", folder / "estimates.csv", repeats=repeats)
        ours = cost("usage", *files, *everything, repeats=repeats)
        cells = [f"{seconds:.1f} s, {peak_mb:,.0f} MB" for seconds, peak_mb in (theirs, ours)]
        print(f"| {name} | {' | '.join(cells)} | {ours[0] / theirs[0]:.2f} |", flush=True)

    recording(60).write_csv(folder / "hour.csv", float_precision=4)
    compare("An hour in one CSV file", folder / "hour.csv")
    recording(1).write_csv(folder / "minute.csv", float_precision=4)
    minutes = [folder / f"{number}.csv" for number in range(60)]
    for path in minutes:
        path.hardlink_to(folder / "minute.csv")
    for count in (15, 60):
        compare(f"{count} files of a minute", *minutes[:count], repeats=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), *sys.argv[1:])
