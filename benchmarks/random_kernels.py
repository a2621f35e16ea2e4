"""RandomKernelClassifier against aeon's MiniRocketClassifier, both at their defaults and on every core.

aeon pins an older numba, so it lives in an environment of its own and runs in a subprocess:

    python -m venv ../aeon && ../aeon/bin/pip install aeon
    python benchmarks/random_kernels.py ../aeon/bin/python

The windows are simulated. Both sides compile on a few windows before the clock starts.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import best_of, header, row

SHAPES = {"IMU": (2000, 6, 100), "force": (2000, 4, 200), "sound": (600, 1, 4000)}


def simulate(n, channels, size, seed):
    """Noise with a tone and bursts, whose pitch and rate rise with the class and overlap between classes."""
    random = np.random.default_rng(seed)
    labels = np.arange(n) % 4
    wear = (labels + random.normal(0, 0.25, n))[:, None, None]
    tone = np.sin((0.5 + 0.2 * wear) * np.arange(size) + random.uniform(0, 2 * np.pi, (n, channels, 1)))
    bursts = random.random((n, channels, size)) < 0.01 * (1 + wear)
    return tone + random.normal(size=(n, channels, size)) * (1 + 3 * bursts), labels


def classifier(side):
    # Each environment has only one of the two.
    if side == "aeon":
        from aeon.classification.convolution_based import MiniRocketClassifier

        return MiniRocketClassifier(n_jobs=-1, random_state=0)
    from grindsense.algorithms.random_kernel_classifier import RandomKernelClassifier

    return RandomKernelClassifier()


def measure(side, path, repeats):
    with np.load(path) as data:
        x, y, test_x, test_y = (data[name] for name in ("x", "y", "test_x", "test_y"))
    classifier(side).fit(x[:16], y[:16]).predict(x[:16])
    fit_s, model = best_of(lambda: classifier(side).fit(x, y), repeats)
    predict_s, estimates = best_of(lambda: model.predict(test_x), repeats)
    return {"fit": fit_s, "predict": predict_s, "error": float(np.mean(estimates != test_y))}


def measure_in(python, side, path, repeats):
    code = "import json, sys, random_kernels as b; print(json.dumps(b.measure(*json.loads(sys.argv[1]))))"
    command = [python, "-c", code, json.dumps([side, str(path), repeats])]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parent).splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", type=Path, help="the Python of an environment that has aeon")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    arguments = parser.parse_args()
    shapes, repeats = ({"IMU": (300, 3, 100)}, 1) if arguments.quick else (SHAPES, 3)
    header()
    for name, (n, channels, size) in shapes.items():
        (x, y), (test_x, test_y) = (simulate(n, channels, size, seed) for seed in (0, 1))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "windows.npz")
            np.savez(path, x=x, y=y, test_x=test_x, test_y=test_y)
            ours = measure_in(sys.executable, "grindsense", path, repeats)
            peer = measure_in(arguments.python.absolute(), "aeon", path, repeats)
        note = f"error {ours['error']:.3f} against {peer['error']:.3f}"
        for job in ("fit", "predict"):
            title = f"Random kernels, {job}: {n} simulated {name} windows of {channels} x {size}"
            row(title, ours[job], "aeon MiniRocketClassifier", peer[job], note)
        if ours["error"] > peer["error"] + 2 * np.sqrt(peer["error"] * (1 - peer["error"]) / n):
            sys.exit(f"The two sides are not equally accurate: {note}.")


if __name__ == "__main__":
    main()
