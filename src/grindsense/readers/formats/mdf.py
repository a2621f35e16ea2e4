"""ASAM MDF, through asammdf. Each channel group has its own clock, and together they are one recording."""

import re
from typing import Any

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError, optional
from grindsense.readers import limits
from grindsense.readers.columns import Column, ColumnGroup, Request, left_out

_SYNC_TIME = 1
_NOT_AVAILABLE = re.compile(r"(?i)sna|n/?a|.*(?:not.?available|invalid|ungültig).*")


def read_mdf(request: Request) -> list[ColumnGroup]:
    library = optional("asammdf", extra="formats", purpose=f"Reading {request.path}")
    # The library finalises a logger's file on a copy, for which it needs the path.
    with (
        request.path.open("rb") as stream,
        library.MDF(request.path if stream.peek(7)[:7] == b"UnFinMF" else stream) as file,
    ):
        filled = [number for number, group in enumerate(file.groups) if group.channel_group.cycles_nr]
        if not filled:
            raise GrindsenseError(f"{request.path} holds no samples. Was the recording empty?")
        return [_columns(file, number, request) for number in filled]


def _columns(file: Any, number: int, request: Request) -> ColumnGroup:
    group, master = file.groups[number], file.masters_db.get(number)
    places = [p for p, channel in enumerate(group.channels) if p != master and request.needs(channel.name)]
    limits.check(request.path, "samples", group.channel_group.cycles_nr * len(places), limits.SAMPLES)
    # A master that counts angle, distance or records is no clock.
    is_timed = master is not None and getattr(group.channels[master], "sync_type", _SYNC_TIME) == _SYNC_TIME
    starts = file.select([(None, number, place) for place in places], raw=True, record_count=1)
    others = [signal.name for signal in starts if signal.samples.ndim > 1 or signal.samples.dtype.kind not in "biuf"]
    kept = {place: signal for place, signal in zip(places, starts, strict=True) if signal.name not in others}

    def read(rows: slice) -> list[Floats]:
        records = {"record_offset": rows.start, "record_count": rows.stop - rows.start}
        times = [np.array(file.get_master(number, **records), np.float64)] if is_timed else []
        return [*times, *map(_values, file.select([(None, number, place) for place in kept], raw=True, **records))]

    arrays, columns = request.gathered(read, group.channel_group.cycles_nr, len(kept) + is_timed), []
    if is_timed:
        time = group.channels[master]
        unit = time.unit or getattr(time.conversion, "unit", "")
        columns.append(Column(time.name, arrays.pop(0), unit or "s", is_time=True))
    columns += [Column(signal.name, values, signal.unit) for signal, values in zip(kept.values(), arrays, strict=True)]
    return ColumnGroup(columns, findings=left_out("Channels of text, arrays or frames", others))


def _values(signal: Any) -> Floats:
    """A code that stands for a text is missing among scaled values. In a list of states it is kept."""
    conversion, codes = signal.conversion, signal.samples
    values = conversion.convert(codes) if conversion else codes
    if values.dtype.kind not in "biuf":
        absent = [text for text in set(values.tolist()) if _NOT_AVAILABLE.fullmatch(str(text).strip("b'"))]
        values = np.where(
            np.isin(values, absent), np.nan, conversion.convert(codes, ignore_value2text_conversions=True)
        )
    values = values.astype(np.float64)
    if signal.invalidation_bits is not None:
        values[np.asarray(signal.invalidation_bits, dtype=bool)] = np.nan
    return np.asarray(values)
