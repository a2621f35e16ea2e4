"""A simulated tool that never stops, for a demo's model. It is none of those that the demo trains on."""

import threading
from collections.abc import Iterator
from functools import partial
from itertools import count, cycle

import numpy as np

from grindsense.core.recording import Channel, Recording
from grindsense.live.sources.feed import Block, Feed, FinishedFile, Source
from grindsense.live.sources.finite import replay
from grindsense.simulate import belt, grinder, rotary, surface
from grindsense.simulate.files import Log

_UNSEEN = 101
_LAST_PASS, _PASS_S = 75, 1.0


def simulator(task: str, seed: int, speed: float = 1.0, *, station: int = 0, first_pass: int = 1) -> Source:
    """Each `station` has other tools."""
    numbers = count(_UNSEEN + 1000 * station)
    if task == "wear":
        wheel = _Wheel(numbers, first_pass, seed, speed)
        return Source("simulated surface grinder", wheel.run, sends_files=True, dress=wheel.dress)
    if task == "force":
        trials = zip(cycle(grinder.DISCS), numbers)
        name, logs = "angle grinder", (grinder.trial("A", disc, n, seed=seed).logger for disc, n in trials)
    elif task == "state":
        name, logs = "belt grinder", (belt.trial(state, n, seed=seed).logger for n in numbers for state in belt.STATES)
    else:
        runs = zip(cycle(rotary.MIXED), numbers)
        name, logs = "rotary tool", (rotary.trial(work, "P1", n, seconds=30, seed=seed).logger for work, n in runs)
    return Source(f"simulated {name}", partial(replay, _blocks(logs, pause_s=0.05 * (task != "activity")), speed))


def _blocks(logs: Iterator[Log], pause_s: float) -> Iterator[Block]:
    """A pause between trials is a gap, so that each starts afresh, as the training recordings do."""
    start_s = 0.0
    for log in logs:
        names, values = list(log.channels), np.array(list(log.channels.values()), float)
        yield Block(names, [log.units.get(name, "") for name in names], values, start_s + log.time_s, log.rate_hz)
        start_s += values.shape[1] / log.rate_hz + pause_s


class _Wheel:
    """A wheel that wears from pass to pass until it is dressed. When it is worn out, its machine waits."""

    def __init__(self, series: Iterator[int], first_pass: int, seed: int, speed: float) -> None:
        self._series, self._seed, self._speed = series, seed, speed
        self._next = self._before_dressing = next(series), first_pass
        self._lock = threading.Lock()

    def dress(self, is_dressed: bool) -> None:
        with self._lock:
            if is_dressed:
                self._before_dressing, self._next = self._next, (next(self._series), 1)
            else:
                self._next = self._before_dressing[0], self._before_dressing[1] + self._next[1] - 1

    def run(self, feed: Feed) -> None:
        while True:
            series, number = planned = self._next
            made = self._grind(series, number) if number <= _LAST_PASS else None
            with self._lock:
                is_due = planned == self._next
                self._next = (series, number + 1) if made and is_due else self._next
            # A pass that began before a dressing must not count as the first after it.
            if made and is_due:
                feed.send(FinishedFile(made.name, {}, made))
            if feed.closed.wait(_PASS_S / self._speed):
                return

    def _grind(self, series: int, number: int) -> Recording:
        made = surface.trial(series, number, seed=self._seed)
        channels = tuple(
            Channel(channel, np.asarray(values, float), log.rate_hz, log.units.get(channel, ""))
            for log in (made.drives, made.dynamometer)
            for channel, values in log.channels.items()
        )
        return Recording(f"pass {number}", channels)
