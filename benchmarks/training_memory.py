"""Peak resident memory of `grindsense train` on long simulated studies.

    python benchmarks/training_memory.py [--folder DIR] [CASE ...]

The hour is 20 recordings of 6 channels at 2 kHz. The 24 hours are hard links to them, and the 320 passes at 20 kHz are
links to one wheel's 40, so the scores mean nothing. With --folder, the files are kept for the next run.
"""

import argparse
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from processes import GRINDSENSE, measure

from grindsense.simulate import belt, surface
from grindsense.simulate.files import write_index

FORCE = ("force", "--target", "normal", "--group", "belt")
STATE = ("--target", "state", "--group", "belt", "--inputs", "acc*,F*")
CASES = {
    "force-1h": (*FORCE, "--index", "hours-1.csv"),
    "state-1h": ("state", *STATE, "--index", "hours-1.csv"),
    "activity-1h": ("activity", *STATE, "--index", "hours-1.csv"),
    "passes": ("wear", "--target", "wear", "--group", "wheel", "--order", "pass", "--index", "passes.csv"),
    "force-24h": (*FORCE, "--index", "hours-24.csv"),
    "state-24h": ("state", *STATE, "--index", "hours-24.csv"),
}


def linked(original: Path, number: int) -> str:
    link = original.with_stem(f"{original.stem}-{number}")
    link.hardlink_to(original)
    return link.name


def write_hours(folder: Path) -> None:
    rows = []
    for number, state in product(range(1, 6), belt.STATES):
        trial, path = belt.trial(state, number, seconds=180), folder / f"belt{number}-{state}.parquet"
        log = trial.logger
        replace(log, channels={**log.channels, "normal": trial.force_n[2]}).write(path)
        rows += [{"file": linked(path, hour), "state": state, "belt": number, "hour": hour} for hour in range(24)]
    for hours in (1, 24):
        write_index(folder / f"hours-{hours}.csv", [row for row in rows if row["hour"] < hours])


def write_passes(folder: Path) -> None:
    rows, rng = [], np.random.default_rng(0)
    for number in range(1, 41):
        trial = surface.trial(1, number, seconds=12)
        log, drives, forces = trial.dynamometer, folder / f"drives{number}.parquet", folder / f"forces{number}.parquet"
        faster = {name: np.repeat(one, 4) + rng.normal(0, 0.1, 4 * len(one)) for name, one in log.channels.items()}
        replace(log, rate_hz=4 * log.rate_hz, channels=faster).write(forces)
        trial.drives.write(drives)
        for wheel in range(8):
            files = {"file": linked(drives, wheel), "file_forces": linked(forces, wheel)}
            rows.append({**files, "wheel": wheel, "pass": number, "wear": trial.dullness + rng.normal(0, 0.01)})
    write_index(folder / "passes.csv", rows)


def run(folder: Path, cases: list[str]) -> None:
    folder.mkdir(exist_ok=True)
    if not (folder / "passes.csv").exists():
        write_hours(folder)
        write_passes(folder)
    for case in cases:
        *words, index = CASES[case]
        measured = measure(*GRINDSENSE, "train", *words, folder / index, "-o", folder / case)
        print(f"{case:12} {measured.peak_mb:6,.0f} MB {measured.seconds:6.0f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--folder", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run(given.folder or Path(scratch), given.cases or list(CASES))
