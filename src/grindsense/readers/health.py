"""What `inspect` says about a recording. A few passes over each channel, so that it can run on every file."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.errors import counted
from grindsense.core.recording import GAP_STEPS, LOSS_STEPS, Channel, Finding, Recording
from grindsense.core.tiles import release

SPIKE_RANGES = 20
"""A spike lies this many times the usual range (the 1st to the 99th percentile) outside that range."""

REFUSED = "refused"
"""The kind of finding that stands for a file that could not be read."""

_LEVELS = 32


def examine(recording: Recording) -> tuple[Finding, ...]:
    """The findings from reading, then gaps, missing values, dead, duplicated and clipped channels, and spikes."""
    findings = list(recording.findings)
    clocks = {id(channel.stamps): channel for channel in reversed(recording.channels) if channel.stamps is not None}
    findings += [finding for channel in reversed(clocks.values()) for finding in _gaps(channel)]
    alike: dict[tuple[int, float, float], list[Channel]] = {}
    for channel in recording.channels:
        name, values = channel.name, channel.values
        if not len(values):
            continue
        low, high = float(values.min()), float(values.max())
        if not (math.isfinite(low) and math.isfinite(high)):
            values = values[np.isfinite(values)]
            count = len(channel.values) - len(values)
            findings.append(
                Finding("missing", f'"{name}" is missing {count} of its {len(channel.values)} values.', name)
            )
            if not len(values):
                continue
            low, high = float(values.min()), float(values.max())
        if low == high:
            findings.append(Finding("dead", f'"{name}" never changes: it is always {low:g}.', name))
            continue
        earlier = alike.setdefault((len(values), low, high), [])
        twin = next((other for other in earlier if np.array_equal(other.values, channel.values, equal_nan=True)), None)
        if twin:
            findings.append(Finding("duplicate", f'"{name}" is a copy of "{twin.name}".', name))
        else:
            earlier.append(channel)
        findings += _extremes(name, values, low, high)
        release(*(other.values for other in earlier), channel.values)
    return tuple(findings)


def _gaps(channel: Channel) -> Iterator[Finding]:
    if channel.rate_hz is None:
        return
    steps = np.diff(channel.times)
    short = steps[steps <= GAP_STEPS / channel.rate_hz] * channel.rate_hz
    if lost := int((np.rint(short[short >= LOSS_STEPS]) - 1).sum()):
        share = f"{lost / (lost + len(channel.values)):.1%} of those at {channel.rate_hz:.6g} Hz"
        were, remedy = counted(lost, "row was", "rows were"), "If the stamps are only rounded, give --rate."
        message = f'The clock of "{channel.name}" is uneven: {were} lost, {share}. {remedy}'
        yield Finding("lost", message, channel.name)
    if count := int(np.count_nonzero(steps > GAP_STEPS / channel.rate_hz)):
        longest = int(steps.argmax())
        where = f"The longest lasts {steps[longest]:.3g} s, from {channel.times[longest]:.6g} s on."
        yield Finding("gap", f'The clock of "{channel.name}" has {counted(count, "gap")}. {where}', channel.name)


def _extremes(name: str, values: Floats, low: float, high: float) -> Iterator[Finding]:
    ordered = np.sort(values[:: len(values) // 2048 | 1])
    tail = max(len(ordered) // 100, 1)
    bottom, top = float(ordered[tail]), float(ordered[-1 - tail])
    reach = SPIKE_RANGES * (top - bottom)
    if reach > 0 and len(ordered) >= 20 and (high > top + reach or low < bottom - reach):
        count = int(np.count_nonzero((values > top + reach) | (values < bottom - reach)))
        worst = high if high - top > bottom - low else low
        usual = f"it usually lies between {bottom:.4g} and {top:.4g}"
        yield Finding("spikes", f'"{name}" has {counted(count, "spike")}, as far as {worst:.4g}; {usual}.', name)
    # Switches and set points rest on their extremes by design, and so does anything at zero.
    if len(ordered) < _LEVELS:
        return
    for limit, fourth in ((low, ordered[3]), (high, ordered[-4])):
        if limit == fourth != 0 and np.count_nonzero(ordered[1:] != ordered[:-1]) >= _LEVELS:
            # A smooth peak spends longer just under its top than on it; a clipped one does not.
            on_limit = np.count_nonzero(ordered == limit)
            beside = np.count_nonzero(np.abs(ordered - limit) < 0.03 * (high - low)) - on_limit
            if on_limit > beside:
                share = np.count_nonzero(values == limit) / len(values)
                yield Finding("clipped", f'"{name}" clips at {limit:.6g} in {share:.1%} of its samples.', name)


def summarise(recordings: Iterable[Recording]) -> dict[str, Any]:
    return {"recordings": [_recording(recording) for recording in recordings]}


def _recording(recording: Recording) -> dict[str, Any]:
    ends_s = [_end_s(channel) for channel in recording.channels]
    return {
        "name": recording.name,
        "duration_s": max((end_s for end_s in ends_s if end_s is not None), default=None),
        "channels": [_channel(channel) for channel in recording.channels],
        "findings": [asdict(finding) for finding in examine(recording)],
    }


def _channel(channel: Channel) -> dict[str, Any]:
    first = float(channel.values[0]) if len(channel.values) else math.nan
    return {
        "name": channel.name,
        "unit": channel.unit,
        "rate_hz": channel.rate_hz,
        "samples": len(channel.values),
        "first": first if math.isfinite(first) else None,
    }


def _end_s(channel: Channel) -> float | None:
    """When the last sample's step ends."""
    if channel.rate_hz is None:
        return None
    if channel.stamps is None:
        return len(channel.values) / channel.rate_hz
    return float(channel.stamps[-1]) + 1 / channel.rate_hz
