"""How long the command takes to get going: `--help`, and `train` and `predict` on short simulated files.

A first run starts with an empty `NUMBA_CACHE_DIR`. A later one is the quickest of several, in turns with an interpreter
that only imports what any such program needs. `compile` and the force demo follow.
"""

import argparse
import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from processes import GRINDSENSE, measure
from workloads import Workload

WORKLOADS = [
    Workload("force", "short", 8, 4, 5, 970, 0.137),
    Workload("wear", "short", 16, 3, 4, 730),
    Workload("state", "short", 12, 2, 3, 1900, 0.111),
    Workload("activity", "short", 12, 20, 6, 47, 3.3),
]
_IMPORTS = sys.executable, "-c", "import numpy, polars, numba"
_HELP = """
import sys
from grindsense.cli.main import main
main(["--help"])
print(*{"numpy", "polars", "numba", "scipy", "sklearn", "torch"} & set(sys.modules) or ["none"])
"""


@contextmanager
def nothing_compiled():
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        yield


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="one task and one later run, to see that it works")
    is_quick = parser.parse_args().quick
    repeats, workloads = (1, WORKLOADS[:1]) if is_quick else (5, WORKLOADS)

    def row(job, *words):
        with nothing_compiled():
            first = measure(*GRINDSENSE, *words)
            turns = [(measure(*_IMPORTS), measure(*GRINDSENSE, *words)) for _ in range(repeats)]
        floor, later = map(min, zip(*turns, strict=True))
        cells = (
            f"{first.seconds:.3g} s | {later.seconds:.3g} s | {first.seconds / later.seconds:.1f}x",
            f"{floor.seconds:.3g} s | {later.peak_mb:.0f} MB",
        )
        print(f"| {job} | {' | '.join(cells)} |", flush=True)

    print("| Job | First | Later | Ratio | Importing NumPy, Polars and numba | Later peak |\n|---|---|---|---|---|---|")
    loaded = measure(sys.executable, "-c", _HELP).last_line
    row(f"`--help` (numerical libraries: {loaded})", "--help")
    with tempfile.TemporaryDirectory() as scratch:
        for workload in workloads:
            folder = Path(scratch, workload.task)
            workload.write(folder)
            flags = [word for key, value in workload.keys.items() for word in (f"--{key}", value)]
            row(f"`train`, {workload.task}", "train", workload.task, folder / "index.csv", *flags, "-o", folder / "run")
            row(f"`predict`, {workload.task}", "predict", folder / "run", folder / "0.csv", "-o", folder / "out.csv")
        if is_quick:
            return
        with nothing_compiled():
            print(f"\n`compile` takes {measure(*GRINDSENSE, 'compile').seconds:.3g} s.")
            demo = measure(*GRINDSENSE, "demo", "force", "-o", Path(scratch, "demo"))
        model_mb = Path(scratch, "demo", "model.grind").stat().st_size / 1e6
        print(f"The force demo then takes {demo.seconds:.3g} s, and its model {model_mb:.2g} MB.")


if __name__ == "__main__":
    main()
