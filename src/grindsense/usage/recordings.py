"""The samples of an index entry, in pieces: the one place where `usage` reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np

from grindsense.align.grid import Aligned, Samples, aligned
from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.names import expand
from grindsense.core.recording import Recording
from grindsense.core.units import m_s2_in
from grindsense.frontends.passes import between
from grindsense.monitor.entries import Entry, MemoryEntry, aligned_of
from grindsense.readers.read import channel_names, read_all
from grindsense.usage.plan import LEAST_RATE_HZ, Plan
from grindsense.usage.vibration import AXES

_PIECE_SAMPLES = 1 << 17


@dataclass(frozen=True)
class Piece:
    """The model's `sensors`, and the accelerometer's `axes` in m/s², over one span of time."""

    sensors: Samples | None
    axes: Samples | None

    @property
    def parts(self) -> list[Samples]:
        return [samples for samples in (self.axes, self.sensors) if samples]


def pieces_of(entry: Entry, plan: Plan) -> Iterator[tuple[int, Iterator[Piece]]]:
    """For each recording in the entry, and each stretch of it: the stretch's row in the index, and its pieces."""
    for recordings in _read(entry, plan):
        sensors = aligned_of(recordings, plan.model.front.sensors) if plan.model else None
        axes, factors = _axes(entry, recordings["file"], plan) if plan.axes else (None, np.ones(1))
        for stretch in entry.stretches:
            yield stretch.row, _in_pieces([part and stretch.of(part, entry.name) for part in (sensors, axes)], factors)


def _read(entry: Entry, plan: Plan) -> list[Mapping[str, Recording]]:
    if plan.model:
        return [recordings for _, recordings in entry.read(plan.model, also=plan.axes)]
    if isinstance(entry, MemoryEntry):
        return [{"file": entry.recording}]
    return [{"file": recording} for recording in read_all(entry.paths["file"], plan.reading, plan.axes, on_disk=True)]


def _axes(entry: Entry, recording: Recording, plan: Plan) -> tuple[Aligned, Floats]:
    """The axes, and what turns each into m/s²."""
    try:
        names = expand(plan.axes, recording.names, owner=recording.name, kind="channel")
    except GrindsenseError:
        # Only the wanted channels were read, and the message should list them all.
        for path in list(entry.paths.values())[:1]:
            expand(plan.axes, channel_names(path, plan.reading), owner=path, kind="channel")
        raise
    if len(names) != AXES:
        raise GrindsenseError(
            f"{recording.name}: --vibration names {listing(names)}. Name exactly the three axes of one accelerometer."
        )
    samples = aligned([recording[name] for name in names], owner=recording.name)
    if samples.rate_hz < LEAST_RATE_HZ:
        raise GrindsenseError(
            f"{recording.name} is sampled at {samples.rate_hz:.3g} Hz, and Wh weights 6.3 to 1,259 Hz. "
            f"Record at {LEAST_RATE_HZ:g} Hz at the very least, or correct the clock with --rate or --time-unit."
        )
    return samples, np.array([[_factor(recording, name, plan)] for name in names])


def _factor(recording: Recording, name: str, plan: Plan) -> float:
    """What turns the channel into m/s². A file that states no unit has that of the flag, or else of the model."""
    sensors = plan.model.front.sensors if plan.model else ()
    trained = next((sensor.unit for sensor in sensors if (sensor.called or sensor.name) == name), "")
    unit = recording[name].unit or plan.unit or trained
    if not unit:
        raise GrindsenseError(f'{recording.name} states no unit for "{name}". Give --vibration-unit g, mg or m/s2.')
    if (factor := m_s2_in(unit)) is None:
        raise GrindsenseError(f'{recording.name}: "{name}" is in {unit}. Convert it to g, mg or m/s2 first.')
    if plan.unit and factor != m_s2_in(plan.unit):
        raise GrindsenseError(f'{recording.name}: "{name}" is in {unit}, not {plan.unit}. Leave out --vibration-unit.')
    return factor


def _in_pieces(parts: Sequence[Aligned | None], factors: Floats) -> Iterator[Piece]:
    times = max((part.times for part in parts if part), key=len)
    cuts = (times[row] for row in range(_PIECE_SAMPLES, len(times), _PIECE_SAMPLES))
    for start_s, end_s in pairwise(chain([-np.inf], cuts, [np.inf])):
        sensors, axes = (between(part, start_s, end_s).whole() if part else None for part in parts)
        yield Piece(sensors, axes and replace(axes, values=axes.values * factors))
