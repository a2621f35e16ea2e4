"""The rates by which docs/clusters.md sizes a fleet, from `predict` on simulated CSV logs with one thread.

Two sets of files, a few long ones and many short ones, give the two unknowns of

    seconds = files x cost of a file + seconds of signal / speed

With --cluster, the short files also go through that Dask cluster, whose workers must see the temporary folder. That
gives a lower bound on the files a second that one client can hand out and take back.
"""

import argparse
import math
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from processes import GRINDSENSE, measure
from timing import best_of
from workloads import Workload

import grindsense
from grindsense.parallel.blas_threads import one_blas_thread
from grindsense.parallel.cluster import cluster

TOOLS, SHIFT_S, FILE_S, DEADLINE_S = 1000, 8 * 3600, 600, 3600
TRAINING = [
    Workload("force", "training", 12, 12, 12, 1000, 0.1),
    Workload("wear", "training", 80, 10, 6, 1000),
    Workload("state", "training", 24, 4, 3, 2000, 0.1),
    Workload("activity", "training", 24, 60, 9, 100, 10),
]


def rates(training, scratch, arguments):
    training.write(scratch / "training")
    monitor = grindsense.train(training.task, scratch / "training/index.csv", validate=False, **training.keys).monitor
    monitor.save(scratch / "model.grind")
    # A wear file is one pass, so its length stays within what the model takes for one.
    lengths = (2, 0.2) if training.task == "wear" else (10, 0.2)
    counts = (4, 12) if arguments.quick else (24, 240)
    sets = [replace(training, files=n, seconds=training.seconds * k) for n, k in zip(counts, lengths, strict=True)]
    output = scratch / "out.parquet"
    for number, own in enumerate(sets):
        own.write(scratch / str(number))

    def predict(number):
        return monitor.predict_to(output, index=scratch / f"{number}/index.csv")

    os.environ["GRINDSENSE_THREADS"] = "1"
    with one_blas_thread():
        seconds = [best_of(lambda number=number: predict(number))[0] for number in (1, 0)][::-1]
    output_bytes = output.stat().st_size / (sets[0].files * sets[0].seconds)
    words = ["predict", scratch / "model.grind", "--index", scratch / "0/index.csv", "-o", output]
    peak_mb = measure(*GRINDSENSE, *words).peak_mb
    del os.environ["GRINDSENSE_THREADS"]
    file_s, signal_s = np.linalg.solve([[own.files, own.files * own.seconds] for own in sets], seconds)
    files = TOOLS * SHIFT_S / (training.seconds if training.task == "wear" else FILE_S)
    cores = math.ceil((files * file_s + TOOLS * SHIFT_S * signal_s) / DEADLINE_S)
    handed_out = "-"
    if arguments.cluster:
        with cluster(arguments.cluster):
            handed_out = f"{sets[1].files / best_of(lambda: predict(1))[0]:.0f}"
    signal = f"{training.channels} x {training.rate_hz:g} Hz"
    return (
        f"| {training.task} | {signal} | {1 / signal_s:,.0f}x | {1e3 * file_s:.2g} ms | {peak_mb:.0f} MB | "
        f"{output_bytes * 3600 / 1e3:.3g} kB | {handed_out} | {cores} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cluster", metavar="ADDRESS")
    parser.add_argument("--quick", action="store_true", help="one task and few files, to see that it works")
    arguments = parser.parse_args()
    print(f"| Task | Signal | Speed | Cost of a file | Peak | Parquet an hour | Files a second | Cores for {TOOLS:,} |")
    print("|---" * 8 + "|")
    for training in TRAINING[-1:] if arguments.quick else TRAINING:
        with tempfile.TemporaryDirectory() as scratch:
            print(rates(training, Path(scratch), arguments), flush=True)


if __name__ == "__main__":
    # Polars reads this as it starts its threads, on first use.
    os.environ["POLARS_MAX_THREADS"] = "1"
    main()
