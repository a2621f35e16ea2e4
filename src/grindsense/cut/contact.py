"""Where the tool touches the work, from measured forces.

A force sensor has an offset, so the idle level is read from the recording's ends. It is clear when both ends rest
at one level, or when one end rests and vibrates far less than the loaded part. Otherwise nothing is cut away.
"""

import numpy as np

from grindsense.core.arrays import Bools, Floats, Spans
from grindsense.cut.spans import block_spans, whole
from grindsense.dsp.smooth import blocks, filled

_BLOCK_S = 0.05
_END_BLOCKS = 8

# Shares of the peak load: the most that an end may wobble, the most that the ends may differ, and the least contact.
_REST = 0.03
_DRIFT = 0.1
_CONTACT = 0.04


def contact_spans(load: Floats, rate_hz: float) -> Spans:
    """Where `load` [channels, n] leaves its idle level."""
    n, size = load.shape[1], max(3, round(_BLOCK_S * rate_hz))
    if n < 3 * _END_BLOCKS * size:
        return whole(n)
    pieces = blocks(filled(load), size)
    level = np.median(pieces, axis=2)
    vibration = np.linalg.norm(np.diff(pieces).std(axis=2), axis=0)

    head, tail = slice(_END_BLOCKS), slice(-_END_BLOCKS, None)
    # Each reading of the ends, with the most that they may vibrate as a share of the loaded part.
    for first, last, loudest in ((head, tail, 1.5), (head, head, 0.3), (tail, tail, 0.3)):
        touching = _away_from_rest(level, first, last)
        if touching is None:
            continue
        if max(np.median(vibration[first]), np.median(vibration[last])) <= loudest * np.median(vibration[touching]):
            return block_spans(touching, size, n)
    return whole(n)


def _away_from_rest(level: Floats, first: slice, last: slice) -> Bools | None:
    """The blocks that are off the line from the `first` blocks to the `last`, or None if those are not at rest."""
    ends = np.stack([level[:, first], level[:, last]])
    rest = np.median(ends, axis=2, keepdims=True)
    wobble = np.linalg.norm(ends - rest, axis=1).mean(axis=1).max()
    distance = np.linalg.norm(level - rest[0] - (rest[1] - rest[0]) * np.linspace(0, 1, level.shape[1]), axis=0)
    # A peak has to last three blocks, so that a glitch does not set the scale.
    peak = np.min([distance[:-2], distance[1:-1], distance[2:]], axis=0).max()
    if wobble >= _REST * peak or np.linalg.norm(rest[1] - rest[0]) > _DRIFT * peak:
        return None
    return np.asarray(distance > max(_CONTACT * peak, 6 * wobble))
