"""Where a tool works, from raw sensors whose offsets are not known.

The quietest half second is the candidate for idle. A block is like it when neither its level nor its vibration has
moved far towards the working one. A light load looks the same, so a channel is believed only when the blocks like
it form a plateau, and either work vibrates many times more, or the recording both starts and ends on the plateau.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from grindsense.core.arrays import Bools, Floats, Spans
from grindsense.cut.spans import block_spans, joined, whole
from grindsense.dsp.smooth import blocks, filled

_BLOCK_S = 0.1
_IDLE_BLOCKS = 5

_SILENT = 8.0
"""Idle anywhere in a recording vibrates this many times less than work."""

_QUIET = 2.5
"""Idle at both ends vibrates this many times less than work..."""

_STEP = 6.0
"""...or its level is this many of its standard deviations from work's."""


def working_spans(values: Floats, rate_hz: float) -> Spans:
    """`values` [channels, n] without its idle stretches. With no clear idle stretch, the whole recording."""
    n, size = values.shape[1], max(16, round(_BLOCK_S * rate_hz))
    if n < 3 * _IDLE_BLOCKS * size:
        return whole(n)
    pieces = blocks(filled(values), size)
    level, vibration = pieces.mean(axis=2), pieces.std(axis=2)
    usual = np.percentile(vibration, 90, axis=1, keepdims=True)
    live = usual[:, 0] > 0
    if not live.any():
        return whole(n)
    level, vibration = level[live], vibration[live]

    # The mean over channels, so that one channel that clips or drops out does not pass for silence.
    loudness = (vibration / usual[live]).mean(axis=0)
    start = int(sliding_window_view(loudness, _IDLE_BLOCKS).max(axis=1).argmin())
    quietest = slice(start, start + _IDLE_BLOCKS)
    verdicts = [_working(*channel, quietest) for channel in zip(level, vibration, strict=True)]
    votes = [verdict for verdict in verdicts if verdict is not None]
    at_ends = any(_idle_at_both_ends(vote) for vote in votes)
    if not at_ends and 3 * len(votes) < len(verdicts):
        return whole(n)

    spans = joined(block_spans(np.mean(votes, axis=0) >= 0.5, size, n), (_IDLE_BLOCKS - 1) * size)
    spans = spans[spans[:, 1] - spans[:, 0] > 2 * size]
    return spans if len(spans) else whole(n)


def _working(level: Floats, vibration: Floats, quietest: slice) -> Bools | None:
    """One channel's working blocks, or None if it shows no clear idle."""
    noise = float(np.median(vibration[quietest]))
    distance = np.abs(level - np.median(level[quietest]))
    # The working level is read under the top few blocks, so that a knock does not set it.
    rank = -max(3, len(level) // 20)
    shaking, load = float(np.sort(vibration)[rank]), float(np.sort(distance)[rank])
    shakes, steps = shaking > _QUIET * noise, load > max(_STEP * noise, shaking)
    if not (shakes or steps):
        return None
    working = np.zeros(len(level), dtype=bool)
    plateau = np.ones(len(level), dtype=bool)
    if shakes:
        working |= vibration > max(np.sqrt(noise * shaking), 0.05 * shaking)
        plateau &= vibration <= max(1.5 * noise, 0.02 * shaking)
    if steps:
        working |= distance > 0.3 * load
        plateau &= distance < 0.08 * load
    if plateau.sum() < _IDLE_BLOCKS or not working.any():
        return None
    # A load that only dips through a low point spends as long on the slopes as at the bottom.
    if plateau.sum() < 0.65 * (~working).sum() and shaking < _SILENT**2 * noise:
        return None
    silent = np.median(vibration[working]) > _SILENT * noise
    return working if silent or _idle_at_both_ends(working) else None


def _idle_at_both_ends(working: Bools) -> bool:
    return not (working[:_IDLE_BLOCKS].any() or working[-_IDLE_BLOCKS:].any())
