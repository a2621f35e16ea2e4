"""A simulated tool that never stops, for a demo's model. It is none of those that the demo trains on."""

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
_PASSES, _PASS_S = 75, 1.0


def simulator(task: str, seed: int, speed: float = 1.0) -> Source:
    if task == "wear":
        return Source("simulated surface grinder", partial(_passes, seed, speed), sends_files=True)
    numbers = count(_UNSEEN)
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


def _passes(seed: int, speed: float, feed: Feed) -> None:
    for series in count(_UNSEEN):
        for number in range(1, _PASSES + 1):
            made, name = surface.trial(series, number, seed=seed), f"pass {number}"
            channels = tuple(
                Channel(channel, np.asarray(values, float), log.rate_hz, log.units.get(channel, ""))
                for log in (made.drives, made.dynamometer)
                for channel, values in log.channels.items()
            )
            feed.send(FinishedFile(name, {}, Recording(name, channels), dressed=number == 1))
            if feed.closed.wait(_PASS_S / speed):
                return
