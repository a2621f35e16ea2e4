"""NI TDMS, through npTDMS. Each group is a recording."""

import logging
import re
import struct
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError, optional
from grindsense.core.recording import Finding
from grindsense.core.units import seconds_in
from grindsense.readers import limits
from grindsense.readers.columns import Column, ColumnGroup, Request, cut_off, left_out

_APPLIED = "Polynomial Linear RTD Strain Table Thermistor Thermocouple Add Subtract AdvancedAPI"
"""The scales that the library knows. With any other it returns the raw counts."""

_DECLARED = re.compile(rb"(?s)(/'[^\0]*'/'[^\0]*')|(wf_increment).{4}(.{8})|(unit_string).{4}(.{4})")
_SECOND = np.timedelta64(1, "s")


def read_tdms(request: Request) -> list[ColumnGroup]:
    library = optional("nptdms", extra="formats", purpose=f"Reading {request.path}")
    library.log.log_manager.set_level(logging.ERROR)
    groups, samples = [], 0
    with library.TdmsFile.open(request.path) as file:
        _refuse_changes(request.path)
        signals = {
            group.name: found for group in file.groups() if (found := list(filter(_is_signal, group.channels())))
        }
        if not signals:
            raise GrindsenseError(f"{request.path} holds no channel of numbers. Was the recording empty?")
        for label in request.sheets(signals, "group"):
            findings = left_out(
                "Channels with no numbers", (c.name for c in file[label].channels() if not _is_signal(c))
            )
            findings += cut_off() if file.file_status.incomplete_final_segment else ()
            origin = _origin(signals[label])
            by_clock: dict[tuple[int, float | None, float], list[Column]] = defaultdict(list)
            for channel in signals[label]:
                stated = {**file.properties, **file[label].properties, **channel.properties}
                columns = by_clock[len(channel), *_clock(channel.name, stated, origin, request)]
                unit = str(channel.properties.get("unit_string", ""))
                if scale := _unapplied_scale(stated):
                    message = f'"{channel.name}" holds raw counts, since its scale ({scale}) cannot be applied.'
                    unit, findings = "raw", (*findings, Finding("scale", f"{message} Export scaled values."))
                if channel.dtype.kind == "M" or request.needs(channel.name, unit):
                    samples += len(channel)
                    limits.check(request.path, "samples", samples, limits.SAMPLES, "Ask for fewer channels.")
                    is_date = channel.dtype.kind == "M"
                    values = _values(channel, origin, len(signals[label]), request)
                    columns.append(Column(channel.name, values, "" if is_date else unit, is_date=is_date))
            groups += [ColumnGroup(columns, *key[1:], label, findings=findings) for key, columns in by_clock.items()]
    return groups


def _values(channel: Any, origin: Any, channels: int, request: Request) -> Floats:
    """The channel is one of so many `channels`. The library reads whole chunks, so a long one is taken in those."""

    def numbers(stored: Any) -> Floats:
        return np.asarray((stored - origin) / _SECOND if channel.dtype.kind == "M" else stored, dtype=np.float64)

    if not request.on_disk or len(channel) * channels <= limits.HELD_SAMPLES:
        return numbers(channel[:])
    spool = request.spools(channels)[0]
    for chunk in channel.data_chunks():
        spool.add(numbers(chunk[:]), len(channel))
    return spool.array()


def _is_signal(channel: Any) -> bool:
    return len(channel) > 0 and channel.dtype.kind in "biufM"


def _origin(channels: list[Any]) -> Any:
    """The earliest start. One that was never set lies in 1904, and counts only if all do."""
    starts = [c[0] if c.dtype.kind == "M" else c.properties.get("wf_start_time") for c in channels]
    starts = [start for start in starts if isinstance(start, np.datetime64)]
    return min([start for start in starts if start > np.datetime64("1905")] or starts, default=None)


def _clock(name: str, stated: Mapping[str, Any], origin: Any, request: Request) -> tuple[float | None, float]:
    """The rate and the start in seconds."""
    if str(stated.get("wf_xunit_string", "")).lower() == "hz" or "freq" in str(stated.get("wf_xname", "")).lower():
        raise GrindsenseError(f'{request.path}: "{name}" is a spectrum. Export the time signal instead.')
    step = float(stated.get("wf_increment", 0))
    # LabVIEW writes a step of 1 when it was given none.
    if not step > 0 or (step == 1 and "wf_xunit_string" not in stated):
        return None, 0.0
    unit_s = 1.0 if request.reading.rate else seconds_in(str(stated.get("wf_xunit_string", "")), request.path)
    start = stated.get("wf_start_time")
    late_s = max((start - origin) / _SECOND, 0) if origin is not None and isinstance(start, np.datetime64) else 0.0
    return 1 / (step * unit_s), float(stated.get("wf_start_offset", 0.0) * unit_s + late_s)


def _unapplied_scale(stated: Mapping[str, Any]) -> str:
    scales = {str(value) for key, value in stated.items() if key.endswith("]_Scale_Type")} - set(_APPLIED.split())
    return "" if stated.get("NI_Scaling_Status") == "scaled" else min(scales, default="")


def _refuse_changes(path: Path) -> None:
    """The library keeps only a property's last value, so each segment's metadata is searched for the earlier ones."""
    seen: dict[tuple[bytes, bytes], bytes] = {}
    channel, size = b"", path.stat().st_size
    with path.open("rb") as file:
        while len(lead := file.read(28)) == 28 and lead.startswith(b"TDSm"):
            order = ">" if lead[4] & 0x40 else "<"
            length, described = struct.unpack(f"{order}QQ", lead[12:])
            end, text = min(file.tell() + length, size), file.read(min(described, size))
            for found in _DECLARED.finditer(text):
                channel, key = found[1] or channel, found[2] or found[4]
                value = found[3] or text[found.end() :][: struct.unpack(f"{order}I", found[5] or bytes(4))[0]]
                if key and seen.setdefault((channel, key), value) != value:
                    raise GrindsenseError(
                        f"{path}: the {'rate' if found[2] else 'unit'} of {channel.decode(errors='replace')} changes "
                        "where a later run was appended. Save each run in a file or group of its own."
                    )
            file.seek(end)
