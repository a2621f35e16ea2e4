"""ASAM MDF, through asammdf. Each channel group has its own clock, and together they are one recording."""

from typing import Any

import numpy as np

from grindsense.core.errors import GrindsenseError, optional
from grindsense.readers import limits
from grindsense.readers.columns import Column, ColumnGroup, Request

_SYNC_TIME = 1


def read_mdf(request: Request) -> list[ColumnGroup]:
    library = optional("asammdf", extra="formats", purpose=f"Reading {request.path}")
    with request.path.open("rb") as stream, library.MDF(stream) as file:
        filled = [number for number, group in enumerate(file.groups) if group.channel_group.cycles_nr]
        if not filled:
            raise GrindsenseError(f"{request.path} holds no samples. Was the recording empty?")
        return [_table(file, number, request) for number in filled]


def _table(file: Any, number: int, request: Request) -> ColumnGroup:
    group, master = file.groups[number], file.masters_db.get(number)
    places = [p for p, channel in enumerate(group.channels) if p != master and request.needs(channel.name)]
    limits.check(request.path, "samples", group.channel_group.cycles_nr * len(places), limits.SAMPLES)
    columns = []
    # A master that counts angle, distance or records is no clock.
    if master is not None and getattr(group.channels[master], "sync_type", _SYNC_TIME) == _SYNC_TIME:
        columns.append(
            Column(group.channels[master].name, np.array(file.get_master(number), dtype=np.float64), "s", True)
        )
    for signal in file.select([(None, number, place) for place in places], ignore_value2text_conversions=True):
        if signal.samples.ndim == 1 and signal.samples.dtype.kind in "biuf":
            values = signal.samples.astype(np.float64)
            if signal.invalidation_bits is not None:
                values[np.asarray(signal.invalidation_bits, dtype=bool)] = np.nan
            columns.append(Column(signal.name, values, signal.unit))
    return ColumnGroup(columns)
