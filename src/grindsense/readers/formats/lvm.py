"""LabVIEW measurement files: a text table whose preamble holds the units and the time step."""

from dataclasses import replace

import numpy as np

from grindsense.core.errors import GrindsenseError
from grindsense.readers.columns import ColumnGroup, Request
from grindsense.readers.text.cells import Kind
from grindsense.readers.text.layout import Layout
from grindsense.readers.text.read import read_text
from grindsense.readers.text.sniff import split


def read_lvm(request: Request) -> list[ColumnGroup]:
    rates_hz: dict[str, float] = {}

    def amend(layout: Layout) -> Layout:
        header = layout.header
        # Each setting has its value above the column that it describes.
        settings = {cells[0]: cells[1:] for line in layout.preamble if (cells := split(line, layout.separator))}
        if other := {kind for kind in settings.get("X_Dimension", []) if kind.lower() not in ("", "time", "zeit")}:
            raise GrindsenseError(f"{request.path} runs over {min(other)}, not time. Export the time signal instead.")
        for name, step in zip(header.names[1:], settings.get("Delta_X", []), strict=False):
            if step and (step_s := float(step.replace(",", "."))) > 0:
                rates_hz[name] = 1 / step_s
        labels = ["", *settings.get("Y_Unit_Label", []), *[""] * len(header.units)]
        units = tuple(label or unit for label, unit in zip(labels, header.units, strict=False))
        has_times = header.kinds[0] is Kind.NUMBER and len(header.kinds) > 1
        return replace(layout, header=replace(header, units=units), time_column=0 if has_times else None)

    # LabVIEW writes the header again before every chunk of one recording.
    table = replace(read_text(request, amend)[0], breaks=())
    if "X_Value_2" in table.names or not rates_hz:
        return [table]
    # The first column gives the times of the first channel, and of no other that has another step.
    first_hz = next(iter(rates_hz.values()))
    apart = [c for c in table.columns if rates_hz.get(c.name, first_hz) != first_hz and np.isfinite(c.values).any()]
    others = [
        ColumnGroup([replace(c, values=c.values[np.isfinite(c.values)])], rates_hz[c.name], start_s=_start_s(table))
        for c in apart
    ]
    return [replace(table, columns=[c for c in table.columns if c not in apart], rate_hz=first_hz), *others]


def _start_s(table: ColumnGroup) -> float:
    return float(np.nan_to_num(table.columns[0].values[0])) if table.columns[0].is_time else 0.0
