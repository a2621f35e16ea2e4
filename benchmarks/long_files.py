"""Peak memory of `predict`, `features` and `usage` on one long file of 6 simulated channels at 2 kHz, at two lengths.

The uneven log has stamps that jitter and a lost row in every thousand, so all of its clock has to be worked out.
An hour of CSV takes 0.4 GB of disk, and as much again while it is read, so the default lengths need some 35 GB.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from processes import GRINDSENSE, measure
from workloads import Workload

import grindsense
from grindsense.core.tables import write_blocks

RATE_HZ, PASS_S = 2000, 10
STUDIES = [Workload("force", "", 8, PASS_S, 6, RATE_HZ, 0.1), Workload("wear", "", 24, PASS_S, 6, RATE_HZ)]
LOGS = ["even.csv", "even.parquet", "uneven.csv"]


def write_log(one_pass, minutes, path):
    random, rows = np.random.default_rng(0), np.arange(len(one_pass))

    def block(number):
        times = number * PASS_S + rows / RATE_HZ
        if "uneven" in path.name:
            times += random.uniform(0, 0.6 / RATE_HZ, len(rows))
        table = one_pass.with_columns(pl.Series("time [s]", times.round(6)))
        return table.filter(random.random(len(rows)) > 0.001) if "uneven" in path.name else table

    write_blocks(map(block, range(round(60 * minutes / PASS_S))), path)


def commands(folder, log):
    table, force, wear = folder / "out.parquet", folder / "force.grind", folder / "wear.grind"
    vibration = ["--vibration", "s0,s1,s2", "--vibration-unit", "g"]
    yield "predict", ["predict", force, log, "-o", table]
    yield "features", ["features", log, "-o", table]
    yield "usage", ["usage", log, "--model", force, *vibration, "-o", folder / "usage"]
    if "uneven" not in log.name:
        yield "predict --split", ["predict", wear, log, "--split", "-o", table]


def run(folder, lengths, logs):
    for study in STUDIES:
        if not (model := folder / f"{study.task}.grind").exists():
            study.write(folder / study.task)
            grindsense.train(study.task, folder / study.task / "index.csv", validate=False, **study.keys).monitor.save(
                model
            )
    one_pass = pl.read_csv(folder / "wear/0.csv").select(pl.all().round(4))
    for minutes in lengths:
        for name in logs:
            if not (log := folder / f"{minutes:g}-{name}").exists():
                write_log(one_pass, minutes, log)
            for title, words in commands(folder, log):
                done = measure(*GRINDSENSE, *words)
                print(
                    f"{minutes:5g} min  {name:13} {title:16} {done.peak_mb:5.0f} MB {done.seconds:6.1f} s", flush=True
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, nargs="*", default=[60, 1440])
    parser.add_argument("--logs", nargs="+", choices=LOGS, default=LOGS)
    parser.add_argument("--keep", type=Path, help="a folder in which the files stay for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run(arguments.keep or Path(scratch), arguments.minutes, arguments.logs)
