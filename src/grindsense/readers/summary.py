"""What `inspect` says about recordings, ready for JSON."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from grindsense.core.recording import Channel, Recording
from grindsense.readers.health import examine

REFUSED = "refused"
"""The kind of finding that stands for a file that could not be read."""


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
