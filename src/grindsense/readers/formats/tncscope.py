"""Heidenhain TNCscope traces: a text table with a section for each curve above it, and time in microseconds."""

from dataclasses import replace

from grindsense.readers.columns import ColumnGroup, Request
from grindsense.readers.text.header import unique
from grindsense.readers.text.layout import Layout
from grindsense.readers.text.read import read_text


def read_tncscope(request: Request) -> list[ColumnGroup]:
    return read_text(request, _with_curves)


def _with_curves(layout: Layout) -> Layout:
    sections: list[dict[str, str]] = [{}]
    for line in layout.preamble:
        if line.startswith("%["):
            sections.append({})
        key, _, value = line[1:].partition("=")
        sections[-1].setdefault(key, value.strip())
    curves = {section["COLUMN"]: section for section in sections if {"COLUMN", "NAME"} <= section.keys()}
    if not curves:
        return layout
    columns = [curves.get(str(place), {}) for place in range(1, len(layout.header.kinds))]
    names = unique(["time", *(curve.get("NAME", "") for curve in columns)])
    units = ("us", *(curve.get("DIMENSION", "") for curve in columns))
    return replace(layout, header=replace(layout.header, names=names, units=units, rows=()), time_column=0)
