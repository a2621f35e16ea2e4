"""NI TDMS, through npTDMS. Each group is a recording."""

from collections import defaultdict
from typing import Any

import numpy as np

from grindsense.core.errors import GrindsenseError, optional
from grindsense.readers import limits
from grindsense.readers.columns import Column, ColumnGroup, Request


def read_tdms(request: Request) -> list[ColumnGroup]:
    library = optional("nptdms", extra="formats", purpose=f"Reading {request.path}")
    tables, samples = [], 0
    with library.TdmsFile.open(request.path) as file:
        groups = {
            group.name: signals for group in file.groups() if (signals := list(filter(_is_signal, group.channels())))
        }
        if not groups:
            raise GrindsenseError(f"{request.path} holds no channel of numbers. Was the recording empty?")
        for label in request.sheets(groups, "group"):
            starts = [c.properties["wf_start_time"] for c in groups[label] if "wf_start_time" in c.properties]
            by_clock: dict[tuple[int, float | None, float], list[Column]] = defaultdict(list)
            for channel in groups[label]:
                columns = by_clock[len(channel), *_clock(channel, min(starts, default=None), request)]
                unit = str(channel.properties.get("unit_string", ""))
                if channel.dtype.kind == "M" or request.needs(channel.name, unit):
                    samples += len(channel)
                    limits.check(request.path, "samples", samples, limits.SAMPLES, "Ask for fewer channels.")
                    columns.append(_column(channel.name, channel[:], unit))
            tables += [ColumnGroup(columns, rate, start_s, label) for (_, rate, start_s), columns in by_clock.items()]
    return tables


def _is_signal(channel: Any) -> bool:
    return len(channel) > 0 and channel.dtype.kind in "biufM"


def _clock(channel: Any, first_start: Any, request: Request) -> tuple[float | None, float]:
    """The rate and the start in seconds."""
    stated = channel.properties
    if str(stated.get("wf_xunit_string", "")).lower() == "hz" or "freq" in str(stated.get("wf_xname", "")).lower():
        raise GrindsenseError(f'{request.path}: "{channel.name}" is a spectrum. Export the time signal instead.')
    step_s = float(stated.get("wf_increment", 0))
    # LabVIEW writes a step of 1 when it was given none.
    if not step_s > 0 or (step_s == 1 and "wf_xunit_string" not in stated):
        return None, 0.0
    late_s = (stated["wf_start_time"] - first_start) / np.timedelta64(1, "s") if "wf_start_time" in stated else 0.0
    return 1 / step_s, float(stated.get("wf_start_offset", 0.0) + late_s)


def _column(name: str, values: Any, unit: str) -> Column:
    if values.dtype.kind == "M":
        return Column(name, (values - values[0]) / np.timedelta64(1, "s"), is_date=True)
    return Column(name, np.asarray(values, dtype=np.float64), unit)
