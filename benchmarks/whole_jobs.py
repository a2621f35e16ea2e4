"""`train --no-validate` and `predict` against the scripts that a user could write, on the same folds of real data.

    python benchmarks/whole_jobs.py CHECKS --peers ../peers/bin/python [--cases coal wrist] [--folds 1]

CHECKS is a folder with cases.py and scoring.py, which load, split and score. The peers' environment has tsfresh-rs,
LightGBM, aeon and torch, and peer_pipelines.py has their scripts. Ready feature tables are left out.

A time is that of whole processes for one fold, as the mean over the folds: our two commands with the report, and the
peer's one script. Run --quick first, so that nobody's compiling is timed.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

PEERS = {"tsfresh-rs": "tsfresh-rs with LightGBM", "minirocket": "MiniRocket", "hydra": "MultiRocket with Hydra"}


class Peer:
    """An estimator for `scoring.score`."""

    def __init__(self, python, method):
        self.python, self.method = python, method

    def __call__(self, case, train, test):
        known, unknown = pl.read_csv(train), pl.read_csv(test)
        extra = [*case.settings, *(["order"] if "order" in known.columns else [])]

        def listed(index):
            numbers = np.column_stack([np.empty((len(index), 0)), *(index[name].cast(float) for name in extra)])
            return {"files": index["file"].to_list(), "extra": numbers.tolist()}

        request = {
            "method": self.method,
            "folder": str(train.parent),
            "task": case.task,
            "rate_hz": case.rate_hz,
            "size": case.window_s and round(case.window_s * case.rate_hz),
            "hop": case.window_s and round((case.hop_s or case.window_s) * case.rate_hz),
            "train": listed(known) | {"y": known["y"].to_list() if "y" in known.columns else None},
            "test": listed(unknown),
        }
        command = [self.python, Path(__file__).with_name("peer_pipelines.py")]
        reply = subprocess.check_output(command, input=json.dumps(request), text=True).splitlines()[-1]
        return pl.DataFrame(json.loads(reply))


def scored(scoring, case, estimator, folds):
    """The score on the first `folds` of the case's folds, and their number. The split is that of a whole run."""
    with_truth, done, parts = scoring._with_truth, [], []

    def first_folds(*arguments):
        done.append(True)
        return estimator(*arguments) if len(done) <= folds else None

    def judged(case, estimates, *rest):
        parts.append(parts[0].clear() if estimates is None else with_truth(case, estimates, *rest))
        return parts[-1]

    with mock.patch.object(scoring, "_with_truth", judged):
        return scoring.score(case, first_folds), min(len(done), folds)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checks", type=Path)
    parser.add_argument("--peers", type=Path, required=True, help="the Python of the peers' environment")
    parser.add_argument("--cases", nargs="+", help="cases or tasks (default: all)")
    parser.add_argument("--methods", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--folds", type=int, default=sys.maxsize, help="only the first so many")
    parser.add_argument("--quick", action="store_true", help="one fold of a few short recordings, to see that it works")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.checks.resolve()))
    scoring, cases = importlib.import_module("scoring"), importlib.import_module("cases").CASES
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    folds = 1 if arguments.quick else arguments.folds

    print("| Case | Folds | grindsense | Error | Peer | Peer's time | Peer's error | Ratio |")
    print("|---" * 8 + "|")
    for case in cases:
        if not case.rate_hz or (arguments.cases and not {case.name, case.task} & set(arguments.cases)):
            continue
        case = _shrunk(case) if arguments.quick else case
        ours, count = scored(scoring, case, scoring.product(), folds)
        ours_s = ours.seconds / count
        for method in arguments.methods:
            if method != "tsfresh-rs" and case.task in ("force", "wear"):
                continue
            peer = scored(scoring, case, Peer(arguments.peers.absolute(), method), folds)[0]
            print(
                f"| {case.name} | {count} | {ours_s:.3g} s | {ours.error:.3g} | {PEERS[method]} | "
                f"{peer.seconds / count:.3g} s | {peer.error:.3g} | {peer.seconds / ours.seconds:.3g}x |",
                flush=True,
            )


def _shrunk(case):
    index, signals = case.load()
    rows = np.linspace(0, len(index) - 1, 16).astype(int)
    samples = round(3 * (case.window_s or 0.4) * case.rate_hz)
    middles = [signals[row].slice(max(len(signals[row]) - samples, 0) // 2, samples) for row in rows]
    return replace(case, load=lambda: (index[rows], middles))


if __name__ == "__main__":
    main()
