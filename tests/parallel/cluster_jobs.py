"""Jobs for test_cluster.py, in a module that its workers can import."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from grindsense.core.errors import GrindsenseError

ARRIVALS = []


@dataclass
class Shared:
    name: str
    meeting: Path

    def __setstate__(self, state):
        ARRIVALS.append(state["name"])
        self.__dict__.update(state)


def note(shared, number):
    # If a job could end before the next is handed out, one worker might rightly get them all.
    (shared.meeting / str(os.getpid())).touch()
    deadline = time.monotonic() + 60
    while len(list(shared.meeting.iterdir())) < 2 and time.monotonic() < deadline:
        time.sleep(0.02)
    return os.getpid(), ARRIVALS.count(shared.name)


def note_of_pair(pair):
    return note(*pair)


def refuse(number):
    raise GrindsenseError(f"no {number}")


def die(number):
    os.kill(os.getpid(), signal.SIGKILL)
