"""Jobs for test_cluster.py, in a module that its workers can import."""

import os
import signal
import time
from dataclasses import dataclass, field

from grindsense.core.errors import GrindsenseError

ARRIVALS = []


@dataclass
class Shared:
    name: str
    cache: dict = field(default_factory=dict)

    def __setstate__(self, state):
        ARRIVALS.append(state["name"])
        self.__dict__.update(state)


def note(shared, number):
    time.sleep(0.02)
    shared.cache[number] = -number
    return os.getpid(), ARRIVALS.count(shared.name)


def note_of_pair(pair):
    return note(*pair)


def refuse(number):
    raise GrindsenseError(f"no {number}")


def die(number):
    os.kill(os.getpid(), signal.SIGKILL)
