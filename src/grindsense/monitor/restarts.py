"""Making one recording of a file whose logger restarted."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import SAME_RATE, Channel, Finding, Recording
from grindsense.core.tiles import collected, tiles

RESTARTED = Finding("time", "The logger restarted, so its parts are joined.")
_FEWEST_FOR_A_RATE = 100


def across_restarts(recordings: Sequence[Recording]) -> list[Recording]:
    """Each part follows on from the one before, as the time between them is unknown. Sheets and groups stay apart."""
    runs = ((name, list(parts)) for name, parts in groupby(recordings, lambda part: part.part_of or part.name))
    return [_joined(name, parts) if parts[1:] else parts[0] for name, parts in runs]


def _joined(name: str, parts: Sequence[Recording]) -> Recording:
    every = [channel for part in parts for channel in part.channels]
    likes = {channel.name: channel for channel in every}
    likes |= {channel.name: channel for channel in sorted(every, key=lambda channel: len(channel.values))}
    values, stamps = ({key: list[tuple[Floats, float]]() for key in likes} for _ in range(2))
    start_s = 0.0
    for part in parts:
        present = {channel.name: channel for channel in part.channels if len(channel.values)}
        times = {key: _times(name, channel, likes[key].rate_hz) for key, channel in present.items()}
        length_s = max((times[key][-1] + 1 / (likes[key].rate_hz or 1) for key in present), default=0)
        for key, like in likes.items():
            # Readers skip a channel that is empty in this part. It is missing data.
            at = (
                times[key] if key in present else np.arange(round(length_s * (like.rate_hz or 1))) / (like.rate_hz or 1)
            )
            values[key].append((present[key].values, 0.0) if key in present else (at, np.nan))
            stamps[key].append((at, start_s))
        start_s += length_s
    channels = tuple(
        replace(
            like,
            values=_end_to_end(values[key], every),
            stamps=_end_to_end(stamps[key], every) if like.rate_hz else None,
        )
        for key, like in likes.items()
    )
    return Recording(name, channels, (*dict.fromkeys(found for part in parts for found in part.findings), RESTARTED))


def _end_to_end(parts: Sequence[tuple[Floats, float]], sources: Iterable[Channel]) -> Floats:
    """Each part comes with a number to add to it."""
    shifted = (part[tile] + shift for part, shift in parts for tile in tiles(part))
    return collected(shifted, *(channel.values for channel in sources))


def _times(owner: str, piece: Channel, rate_hz: float | None) -> Floats:
    """`rate_hz` is that of the longest part. A stub of a few samples has none of its own to speak of."""
    if rate_hz is None or piece.rate_hz is None or len(piece.values) < _FEWEST_FOR_A_RATE:
        return replace(piece, stamps=None, rate_hz=rate_hz or 1).times
    if abs(piece.rate_hz / rate_hz - 1) > SAME_RATE:
        raise GrindsenseError(
            f'{owner}: its logger restarted, and "{piece.name}" is at {piece.rate_hz:.4g} Hz in one part and at '
            f"{rate_hz:.4g} Hz in another. Keep only one of them in the file."
        )
    return piece.times
