"""Where a tool works, from raw sensors whose offsets are not known.

The quietest half second is the candidate for idle. A block is like it when neither its level nor its vibration has
moved far towards the working one. A light load looks the same, so a channel is believed only when the blocks like
it form a plateau, and either work vibrates many times more, or the recording both starts and ends on the plateau.
"""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from grindsense.core.arrays import Bools, Floats, Spans
from grindsense.cut.spans import block_spans, joined, whole
from grindsense.dsp.smooth import blocks, filled

_BLOCK_S = 0.1
_IDLE_BLOCKS = 5

_SILENT = 8.0
"""Idle anywhere in a recording vibrates this many times less than work."""

_STILL = 25.0
"""Idle that vibrates this many times less than work needs no other sign."""

_QUIET, _QUIET_IF_EVEN = 2.5, 1.5
"""Idle at both ends vibrates this many times less than work (the second, if the vibration is otherwise even)..."""

_STEP = 6.0
"""...or its level is this many of its standard deviations from work's."""


def working_spans(parts: Iterable[Floats], rate_hz: float) -> Spans:
    """A recording without its idle stretches, or all of it if none is clear. It comes in `parts` [channels, n]."""
    n, size, found = 0, max(16, round(_BLOCK_S * rate_hz)), []
    left: list[Floats] = []
    for part in parts:
        values, n = filled(np.hstack([*left, part]) if left else part), n + part.shape[1]
        pieces = blocks(values, size)
        left, change = [values[:, pieces.shape[1] * size :]], np.diff(pieces)
        least = np.abs(change).min(axis=2, where=change != 0, initial=np.inf)
        found.append([pieces.mean(axis=2), pieces.std(axis=2), change.std(axis=2), least])
    if n < 3 * _IDLE_BLOCKS * size:
        return whole(n)
    level, vibration, roughness, least = np.concatenate(found, axis=2)
    # A sensor that rests within one step of its converter is not infinitely still.
    roughness = np.maximum(roughness, least.min(axis=1, keepdims=True) / 2)
    usual = np.percentile(vibration, 90, axis=1, keepdims=True)
    live = usual[:, 0] > 0
    if not live.any():
        return whole(n)
    level, vibration, roughness = level[live], vibration[live], roughness[live]

    # The mean over channels, so that one channel that clips or drops out does not pass for silence.
    loudness = (vibration / usual[live]).mean(axis=0)
    start = int(sliding_window_view(loudness, _IDLE_BLOCKS).max(axis=1).argmin())
    quietest = slice(start, start + _IDLE_BLOCKS)
    verdicts = [_working(*channel, quietest) for channel in zip(level, vibration, roughness, strict=True)]
    votes = [verdict for verdict in verdicts if verdict is not None]
    if not any(at_ends for _, at_ends in votes) and 3 * len(votes) <= len(verdicts):
        return whole(n)

    agreed = np.mean([working for working, _ in votes], axis=0) >= 0.5
    spans = joined(block_spans(agreed, size, n), (_IDLE_BLOCKS - 1) * size)
    spans = spans[spans[:, 1] - spans[:, 0] > 2 * size]
    return spans if len(spans) else whole(n)


def _working(level: Floats, vibration: Floats, roughness: Floats, quietest: slice) -> tuple[Bools, bool] | None:
    """One channel's working blocks and whether both ends are idle, or None if it shows no clear idle."""
    noise = float(np.median(vibration[quietest]))
    distance = np.abs(level - np.median(level[quietest]))
    # The working level is read under the top few blocks, so that a knock does not set it.
    rank = -max(3, len(level) // 20)
    shaking, load = float(np.sort(vibration)[rank]), float(np.sort(distance)[rank])
    even = shaking - noise > 8 * np.median(np.abs(np.diff(vibration)))
    quiet = _QUIET_IF_EVEN if even else _QUIET
    # A level that only glides has a large sd within a block too, but is no rougher from sample to sample.
    shakes = shaking > quiet * noise and np.sort(roughness)[rank] > quiet * np.median(roughness[quietest])
    steps = load > max(_STEP * noise, shaking)
    if not (shakes or steps):
        return None
    working = np.zeros(len(level), dtype=bool)
    plateau = np.ones(len(level), dtype=bool)
    if shakes:
        working |= vibration > max(np.sqrt(noise * shaking), 0.05 * shaking)
        plateau &= vibration <= max(min(1.5 * noise, noise + 0.35 * (shaking - noise)), 0.02 * shaking)
    # A sensor may come to rest at a new offset, so stillness this deep is idle at any level.
    still = plateau & (shakes and shaking > _STILL * noise)
    if steps:
        working |= (distance > 0.3 * load) & ~still
        plateau &= (distance < 0.08 * load) | still
    if plateau.sum() < _IDLE_BLOCKS or not working.any():
        return None
    # A load that only dips through a low point spends as long on the slopes as at the bottom.
    if plateau.sum() < 0.65 * (~working).sum() and not still.any():
        return None
    silent = shakes and np.median(vibration[working]) > _SILENT * noise
    apart = np.median(vibration[working]) > quiet * noise or np.median(distance[working]) > _STEP * noise
    at_ends = bool(apart and min(plateau[:_IDLE_BLOCKS].sum(), plateau[-_IDLE_BLOCKS:].sum()) >= _IDLE_BLOCKS - 1)
    return (working, at_ends) if silent or at_ends else None
