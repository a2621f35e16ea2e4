"""Each verb's time and peak memory, through the command line and the API, on simulated inputs of many shapes.

    python benchmarks/verbs.py                  everything
    python benchmarks/verbs.py wear predict     the rows that have all of these words in their task, size or verb

The command's time is the whole process's. The API's is the call's alone, in a fresh process that has imported the
function. `train` validates and writes its report.
`features` and `watch` take up to 50 of the files, joined into one. The API's `watch` pushes 0.1 s at a time, and
`replay` is the same into `stream(wait=10)`. `export` takes a model trained with a budget.
Run --quick first, so that compiling is not timed.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from processes import GRINDSENSE, measure
from workloads import Workload

import grindsense

WORKLOADS = [
    Workload("force", "small", 4, 4, 5, 970, 0.137),
    Workload("force", "usual", 12, 12, 5, 970, 0.137),
    Workload("force", "tenfold", 24, 60, 5, 970, 0.137),
    Workload("wear", "small", 16, 3, 4, 730),
    Workload("wear", "usual", 80, 3, 4, 730),
    Workload("wear", "tenfold", 800, 3, 4, 730),
    Workload("state", "small", 12, 2, 3, 1900, 0.111),
    Workload("state", "usual", 24, 4, 3, 1900, 0.111),
    Workload("state", "tenfold", 48, 20, 3, 1900, 0.111),
    Workload("activity", "small", 12, 20, 6, 47, 3.3),
    Workload("activity", "usual", 24, 60, 6, 47, 3.3),
    Workload("activity", "tenfold", 96, 150, 6, 47, 3.3),
    Workload("activity", "timeline-small", 4, 60, 6, 47, bout_s=4),
    Workload("activity", "timeline-tenfold", 12, 200, 6, 47, bout_s=4),
    Workload("force", "1-channel", 12, 12, 1, 970, 0.053),
    Workload("force", "64-channel", 8, 6, 64, 970, 0.137),
    Workload("state", "sound", 12, 4, 1, 44_100, 0.093, ".wav"),
    Workload("activity", "2000-files", 2000, 4, 3, 47, 3.3),
]
VERBS = ("train", "predict", "features", "inspect", "adapt", "evaluate", "usage", "watch", "replay", "export")
_FUNCTIONS = {
    "features": "feature_table",
    "export": "export_c",
    "usage": "usage_of",
    "predict": "load",
    "watch": "load",
    "replay": "load",
}


def flags(keys):
    return [word for key, value in keys.items() for word in (f"--{key}", value)]


def calls(workload, folder):
    """By verb: the command's words, and the API function's arguments and keywords."""
    index, model, long = folder / "index.csv", folder / "run", folder / f"long{workload.suffix}"
    window = {"window": workload.window_s or 0.137}
    both = {
        "train": ([workload.task, index], workload.keys | {"output": model}),
        "inspect": ([index], {}),
        "adapt": ([model, folder / "few.csv"], {"output": folder / "adapted"}),
        "export": ([folder / "small"], {"output": folder / "c"}),
    }
    found = {verb: ([verb, *given, *flags(keys)], given, keys) for verb, (given, keys) in both.items()}
    return found | {
        "evaluate": (["evaluate", model, "--index", index, "-o", folder / "check"], [model], {"index": index}),
        "usage": (["usage", index, "--model", model, "-o", folder / "use"], [], {"index": index, "model": model}),
        "predict": (["predict", model, "--index", index, "-o", folder / "out.parquet"], [model], {"index": index}),
        "features": (["features", long, *flags(window), "-o", folder / "out.parquet"], [long], window),
        "watch": (["watch", model, "-"], [model], {"file": folder / "stream.csv"}),
        "replay": (["watch", model, "-"], [model], {"file": folder / "stream.csv", "wait": 10}),
    }


def call(verb, arguments, keys):
    """Runs in the fresh process, and prints its seconds."""
    function = getattr(grindsense, _FUNCTIONS.get(verb, verb))
    samples = grindsense.read(keys["file"]) if "file" in keys else None
    started = time.perf_counter()
    if verb == "predict":
        function(*arguments).predict(**keys)
    elif samples:
        stream, channels = function(*arguments).stream(wait=keys.get("wait", 0)), samples.channels
        step = round(channels[0].rate_hz / 10)
        for start in range(0, len(channels[0].values), step):
            stream.push({channel.name: channel.values[start : start + step] for channel in channels})
        stream.finish()
    else:
        function(*arguments, **keys)
    print(time.perf_counter() - started)


def timed(workload, folder, verb):
    words, arguments, keys = calls(workload, folder)[verb]
    fit = [*GRINDSENSE, "train", workload.task, folder / "index.csv", *flags(workload.keys), "--no-validate"]
    if verb == "export":
        measure(*fit, "--budget", "64kB", "-o", folder / "small")
    elif verb in ("predict", "adapt", "evaluate", "usage", "watch", "replay") and not (folder / "run").exists():
        measure(*fit, "-o", folder / "run")
    command = measure(*GRINDSENSE, *words, stdin=folder / "stream.csv")
    api = measure(sys.executable, __file__, "--call", json.dumps([verb, arguments, keys], default=str))
    return f"{command.seconds:.3g} s | {command.peak_mb:.0f} MB | {float(api.last_line):.3g} s | {api.peak_mb:.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", help="tasks, sizes or verbs")
    parser.add_argument("--quick", action="store_true", help="only the small sizes, to see that it works")
    parser.add_argument("--call", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.call:
        return call(*json.loads(arguments.call))
    rows = [
        (workload, verb)
        for workload in WORKLOADS
        for verb in VERBS
        if set(arguments.words) <= {workload.task, workload.size, verb}
        and (workload.task, verb) != ("wear", "usage")
        and (workload.size == "small" if arguments.quick else workload.size == "usual" or verb != "export")
    ]
    if not rows:
        parser.error("no row has all of these words")
    print("| Job | Files x length x channels | Verb | Command | Peak | API | Peak |\n|---|---|---|---|---|---|---|")
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        for workload, verb in rows:
            folder = Path(scratch, workload.name)
            if not folder.exists():
                workload.write(folder)
            try:
                cells = timed(workload, folder, verb)
            except RuntimeError as error:
                cells, failures = f"{error} | | |", failures + 1
            print(f"| {workload.name} | {workload.shape} | {verb} | {cells} |", flush=True)
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
