"""The table in docs/export.md: each task within a budget, cross-compiled and emulated as a Cortex-M4F.

    python benchmarks/export.py [--data DIR] [--budget 64kB] [--quick]

It needs arm-none-eabi-gcc and qemu-system-arm. Its figures are sizes and counts, so the machine does not matter.
Whole recordings of each study also go through the C on this machine, and are compared with Python.
"""

import argparse
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import grindsense
from grindsense.api.demo import write_demo
from grindsense.core.atomic import write_text
from grindsense.embedded import toolchain
from grindsense.embedded.folder import files_of
from grindsense.embedded.footprint import kilobytes
from grindsense.frontends.windows import Windows
from grindsense.training.result import Result

REAL = {
    "torque": (
        "force",
        {
            "target": "Front-end Futek Torque",
            "inputs": "Measured Current,Back-end CUI Encoder",
            "group": "speed",
            "time_unit": "s",
        },
    ),
    "wrist": ("activity", {"target": "exercise", "group": "subject", "rate": 50, "window": 4, "hop": 2}),
}
COLUMNS = ("Study", "Flash", "Bound", "State", "Instructions a second", "Error", "Without a budget", "Agreeing")
MOST_VALUES = 1_500_000


def agreement(result: Result, folder: Path) -> str:
    """The self-test, with the study's recordings in place of the excerpt, up to `MOST_VALUES` values."""
    model, recordings = (
        result.monitor.model,
        [[one.whole() for one in files] for files in result.examples.signals.values()],
    )
    values = sum(file.values.size for files in recordings for file in files)
    pieces = [file.values.T for files in recordings[:: values // MOST_VALUES + 1] for file in files]
    pieces = [np.vstack(pieces)] if isinstance(model.front, Windows) else pieces
    for name, text in files_of(model.but(excerpt=model.excerpt.but(pieces=tuple(pieces)))).items():
        write_text(folder / name, text)
    try:
        outcome = toolchain.self_test(folder, toolchain.host_compiler())
    except grindsense.GrindsenseError as error:
        outcome = str(error)
    return "{:,} of {:,}".format(*map(int, re.search(r"(\d+) of (\d+) results", outcome).groups()))


def errors(result: Result, key: str) -> str:
    kind = result.metrics["error_is"]
    found = result.metrics["budget"][key].values()
    return ", ".join(f"{error:.1%}" if kind == "error" else f"{error:.3g} {kind.upper()}" for error in found)


def row(name: str, result: Result, folder: Path) -> tuple[str, ...]:
    found = grindsense.export_c(result.monitor, folder / "c", emulate=True)
    sizes = map(kilobytes, (found.measured_flash_bytes, found.flash_bytes, found.measured_state_bytes))
    scores = errors(result, "error"), errors(result, "unconstrained_error")
    return name, *sizes, f"{found.instructions_per_s / 1e6:.2f} M", *scores, agreement(result, folder / "whole")


def studies(data: Path | None, budget: str, quick: bool, folder: Path) -> dict[str, Callable[[], Result]]:
    found = {}
    for name, (task, keys) in REAL.items() if data else ():
        found[f"{task}: {name}"] = partial(grindsense.train, task, data / name / "index.csv", budget=budget, **keys)
    for task in ("state",) if quick else ("force", "wear", "state", "activity"):
        keys = {"compare": (), "curves": False, "validate": not quick, "budget": budget}
        found[f"{task}: demo, simulated"] = partial(train_demo, task, folder / task, **keys)
    return found


def train_demo(task: str, folder: Path, **keys: object) -> Result:
    return grindsense.train(write_demo(task, folder), **keys)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="a folder with the torque and wrist recordings")
    parser.add_argument("--budget", default="64kB")
    parser.add_argument("--only", default="", help="a pattern for the studies' names")
    parser.add_argument("--quick", action="store_true", help="one demo, without validation")
    flags = parser.parse_args()
    print("| " + " | ".join(COLUMNS) + " |\n" + "|---" * len(COLUMNS) + "|")
    with TemporaryDirectory() as scratch:
        for name, train in studies(flags.data, flags.budget, flags.quick, Path(scratch)).items():
            if re.search(flags.only, name):
                print("| " + " | ".join(row(name, train(), Path(scratch))) + " |", flush=True)


if __name__ == "__main__":
    main()
