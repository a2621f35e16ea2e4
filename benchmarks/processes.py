"""Wall time and peak memory of a command. The memory comes from `wait4`, which Windows lacks."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

GRINDSENSE = (sys.executable, "-m", "grindsense")

# A child inherits its parent's peak, so a bare interpreter stands between this process and the command.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - started} {usage.ru_maxrss}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Measured(NamedTuple):
    seconds: float
    peak_mb: float
    last_line: str


def measure(*words, stdin=os.devnull):
    command = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, words)]
    with Path(stdin).open("rb") as source:
        done = subprocess.run(command, stdin=source, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip().rpartition("\n")[2])
    *printed, figures = ["", *filter(None, done.stdout.splitlines())]
    seconds, peak = map(float, figures.split())
    return Measured(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), printed[-1])
