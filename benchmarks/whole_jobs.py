"""`train --no-validate` and `predict` against the pipelines that a user could assemble, on the same folds of real data.

    python benchmarks/whole_jobs.py CHECKS --peers ../peers/bin/python --aeon ../aeon/bin/python [--cases coal wrist]

CHECKS is a folder with cases.py and scoring.py, which load, split and score. The first environment has tsfresh, TSFEL
and Polars, and the second aeon. peer_pipelines.py has the pipelines. Ready feature tables are left out.

Times are of one fold, as the mean over the folds. Ours is two whole commands, with start-up and the report.
A peer's leaves out its imports and compiling. Its features are computed once per recording and
serve all folds; since every fold trains or predicts on every recording, each fold is charged that time once.
"As a script" is the first fold's whole process, in which the peer starts up as we do.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

PEERS = {"tsfresh": "tsfresh + forest", "tsfel": "TSFEL + forest", "minirocket": "aeon MiniRocket"}


class Peer:
    """An estimator for `scoring.score`. `seconds` has each fold's time by the peer's own clock, `whole_s` by ours."""

    def __init__(self, python, method):
        self.python, self.method, self.seconds, self.whole_s = python, method, [], []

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
        started = time.perf_counter()
        reply = json.loads(subprocess.check_output(command, input=json.dumps(request), text=True).splitlines()[-1])
        self.whole_s.append(time.perf_counter() - started)
        self.seconds.append(reply.pop("seconds"))
        return pl.DataFrame(reply)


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
    parser.add_argument("--peers", type=Path, help="the Python of an environment with tsfresh and TSFEL")
    parser.add_argument("--aeon", type=Path, help="the Python of an environment with aeon")
    parser.add_argument("--cases", nargs="+", help="cases or tasks (default: all)")
    parser.add_argument("--methods", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--folds", type=int, default=sys.maxsize, help="only the first so many")
    parser.add_argument("--quick", action="store_true", help="one fold of a few short recordings, to see that it works")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.checks.resolve()))
    scoring, cases = importlib.import_module("scoring"), importlib.import_module("cases").CASES
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    folds = 1 if arguments.quick else arguments.folds

    print("| Case | Folds | grindsense | Error | Peer | Peer's time | Peer's error | Ratio | As a script |")
    print("|---" * 9 + "|")
    for case in cases:
        if not case.rate_hz or (arguments.cases and not {case.name, case.task} & set(arguments.cases)):
            continue
        case = _shrunk(case) if arguments.quick else case
        ours, count = scored(scoring, case, scoring.product(), folds)
        ours_s = ours.seconds / count
        for method in arguments.methods:
            python = arguments.aeon if method == "minirocket" else arguments.peers
            if python is None or (method == "minirocket" and case.task in ("force", "wear")):
                continue
            peer = Peer(python.absolute(), method)
            error, peer_s = scored(scoring, case, peer, folds)[0].error, np.mean(peer.seconds)
            print(
                f"| {case.name} | {count} | {ours_s:.3g} s | {ours.error:.3g} | {PEERS[method]} | {peer_s:.3g} s | "
                f"{error:.3g} | {peer_s / ours_s:.3g}x | {peer.whole_s[0] / ours_s:.3g}x |",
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
