"""How long the command takes to get going: `--help`, and `predict` on a short simulated file.

Each is the quickest of several runs, in turns with an interpreter that only imports what any such program needs.
"""

import argparse
import compileall
import sys
import tempfile
from pathlib import Path

from processes import GRINDSENSE, measure
from workloads import Workload

import grindsense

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


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="one task and one run, to see that it works")
    repeats, workloads = (1, WORKLOADS[:1]) if parser.parse_args().quick else (7, WORKLOADS)

    def row(job, *words):
        turns = [(measure(*_IMPORTS), measure(*GRINDSENSE, *words)) for _ in range(repeats)]
        floor, own = map(min, zip(*turns, strict=True))
        ratio = own.seconds / floor.seconds
        print(
            f"| {job} | {own.seconds:.3g} s | {floor.seconds:.3g} s | {ratio:.2f}x | {own.peak_mb:.0f} MB |", flush=True
        )

    print("| Job | Time | Importing NumPy, Polars and numba | Ratio | Peak |\n|---|---|---|---|---|")
    loaded = measure(sys.executable, "-c", _HELP).last_line
    row(f"`--help` (numerical libraries: {loaded})", "--help")
    with tempfile.TemporaryDirectory() as scratch:
        for workload in workloads:
            folder = Path(scratch, workload.task)
            workload.write(folder)
            trained = grindsense.train(workload.task, folder / "index.csv", validate=False, **workload.keys)
            trained.monitor.save(folder / "model.grind")
            words = ["predict", folder / "model.grind", folder / "0.csv", "-o", folder / "out.csv"]
            row(f"`predict`, {workload.task}, {workload.seconds:g} s", *words)


if __name__ == "__main__":
    # pip does this for a package that it installs, but not for an editable one.
    compileall.compile_dir(Path(grindsense.__file__).parent, quiet=1)
    main()
