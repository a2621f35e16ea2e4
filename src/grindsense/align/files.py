"""Putting the files of several loggers on the clock of the first."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from grindsense.align.grid import on_one_clock
from grindsense.align.sync import Alignment, synchronise
from grindsense.core.arrays import Floats
from grindsense.core.recording import Recording


def aligned_files(recordings: Mapping[str, Recording]) -> tuple[dict[str, Recording], dict[str, Alignment]]:
    """By index column: each `file_*` synchronised with `file` and cut to its span, and how it was matched."""
    first, aligned, alignments = recordings["file"], dict(recordings), {}
    ours = on_one_clock(first.channels, owner=first.name)
    for column, other in recordings.items():
        if column.startswith("file_"):
            theirs = on_one_clock(other.channels, owner=other.name)
            alignments[column] = synchronise(ours, theirs, owner=f"{first.name} and {other.name}")
            aligned[column] = _moved(other, alignments[column], ours.times[-1])
    return aligned, alignments


def _moved(recording: Recording, alignment: Alignment, end_s: float) -> Recording:
    clocks: dict[object, tuple[slice, Floats]] = {}
    channels = []
    for channel in recording.channels:
        # Channels that shared their stamps go on sharing them.
        if (clock := (id(channel.stamps), channel.rate_hz, len(channel.values))) not in clocks:
            times = alignment.to_logger(channel.times)
            kept = slice(np.searchsorted(times, 0), np.searchsorted(times, end_s, side="right"))
            clocks[clock] = kept, times[kept]
        kept, stamps = clocks[clock]
        channels.append(replace(channel, values=channel.values[kept], stamps=stamps))
    return replace(recording, channels=tuple(channels))
