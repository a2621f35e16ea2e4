"""LabVIEW measurement files: segments of a text table, each under a header with its units and time step."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

import numpy as np

from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.recording import Finding
from grindsense.core.units import seconds_in
from grindsense.readers import limits
from grindsense.readers.columns import ColumnGroup, Request
from grindsense.readers.text.blocks import blocks
from grindsense.readers.text.cells import Kind
from grindsense.readers.text.read import layout_of, text_columns
from grindsense.readers.text.sniff import split

_HEADER = re.compile(rb"\nChannels[\t,](?s:.*?)(?:\nX_Value.*\n|\Z)")
_DECLARED = re.compile(rb"(?m)^(?:[XY]_Unit_Label|Delta_X|X_Value).*")


def read_lvm(request: Request) -> list[ColumnGroup]:
    """Segments that declare the same are one recording."""
    groups: list[ColumnGroup] = []
    with closing(blocks(request.path)) as stream:
        for number, pieces in groupby(_segments(stream), itemgetter(0)):
            limits.check(request.path, "recordings", number, limits.RECORDINGS)
            parts = _columns(map(itemgetter(1), pieces), request)
            now = listing(f"{column.name} [{column.unit}]" for part in parts for column in part.columns if column.unit)
            note = Finding("segment", f"A header with other channels, units or steps starts this recording: {now}.")
            groups += [replace(p, label=f"part {number}", findings=p.findings + (note,) * (number > 1)) for p in parts]
    return groups


def _segments(stream: Iterator[bytes]) -> Iterator[tuple[int, bytes]]:
    """The text in pieces, with a number that rises at each header that differs from the last."""
    number, declared, rest = 1, None, b""
    for block in stream:
        text, start, rest = rest + block, 0, b""
        for header in _HEADER.finditer(b"\n" + text):
            if b"\nX_Value" not in header[0] and len(header[0]) < limits.PREAMBLE_BYTES:
                text, rest = text[: header.start()], text[header.start() :]
                break
            before, declared = declared, _DECLARED.findall(header[0])
            if before not in (None, declared):
                yield number, text[start : header.start()]
                number, start = number + 1, header.start()
        yield number, text[start:]
    yield number, rest


def _columns(pieces: Iterator[bytes], request: Request) -> list[ColumnGroup]:
    pieces = filter(None, pieces)
    layout = layout_of(first := next(pieces, b""), request)
    header = layout.header
    # Each setting has its value above the column that it describes.
    rows = [split(line, layout.separator) for line in layout.preamble]
    settings = {cells[0]: dict(enumerate(cells[1:], 1)) for cells in rows if cells}
    kinds, x_units, y_units, steps, starts = (
        settings.get(key, {}) for key in ("X_Dimension", "X_Unit_Label", "Y_Unit_Label", "Delta_X", "X0")
    )
    if other := {kind for kind in kinds.values() if kind.lower() not in ("", "time", "zeit")}:
        raise GrindsenseError(f"{request.path} runs over {min(other)}, not time. Export the time signal instead.")
    clocks: dict[str, tuple[float, float]] = {}
    for place, name in enumerate(header.names):
        unit_s = seconds_in(x_units.get(place, ""), request.path)
        step, start = (unit_s * float(cells.get(place, "").replace(",", ".") or 0) for cells in (steps, starts))
        clocks |= {name: (1 / step, start)} if step > 0 else {}
    units = tuple(
        x_units.get(place + 1, "") if name.startswith("X_Value") else y_units.get(place) or header.units[place]
        for place, name in enumerate(header.names)
    )
    has_times = header.kinds[0] is Kind.NUMBER and len(header.kinds) > 1
    layout = replace(layout, header=replace(header, units=units), time_column=0 if has_times else None)
    # Which channel is the longest is known only if all are loaded.
    loaded = request if len(set(clocks.values())) < 2 else replace(request, channels=None)
    group = replace(text_columns(first, pieces, layout, loaded), breaks=())
    if "X_Value_2" in group.names or not clocks:
        return [group]
    # The one column of times is the longest channel's.
    counts = {c.name: len(np.trim_zeros(np.isfinite(c.values), "b")) for c in group.columns if c.name in clocks}
    rate_hz, start_s = main = clocks[max(counts or clocks, key=lambda name: counts.get(name, 0))]
    apart = [c for c in group.columns if counts.get(c.name) and clocks[c.name] != main]
    late_s = float(np.nan_to_num(group.columns[0].values[0])) * seconds_in(units[0], "") - start_s if has_times else 0
    others = [
        ColumnGroup([replace(c, values=c.values[: counts[c.name]])], clocks[c.name][0], clocks[c.name][1] + late_s)
        for c in apart
    ]
    return [
        replace(group, columns=[c for c in group.columns if c not in apart], rate_hz=rate_hz, start_s=start_s),
        *others,
    ]
