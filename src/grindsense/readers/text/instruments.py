"""Makers' text exports whose names, units or rate stand where no table has them. Each is known by its first lines."""

import re
from collections.abc import Sequence

from grindsense.readers.text.cells import Kind, decimal_mark, kind_of, kinds_of
from grindsense.readers.text.header import Header, unique
from grindsense.readers.text.layout import Layout
from grindsense.readers.text.sniff import filled, separator_of, split


def instrument_layout(lines: Sequence[str]) -> Layout | None:
    first = lines[0].strip()
    if first.endswith(("Start,Increment", "Start,Increment,")) and len(lines) > 2:
        return _rigol(lines)
    if first.lstrip('"').startswith("Record Length") and kinds_of(split(first, ",")[3:5]) == [Kind.NUMBER] * 2:
        return _tektronix(lines)
    if any(line.startswith(("SampleTime[ms]", "SymbolName")) for line in lines[:40]):
        return _twincat(lines)
    return _tncscope(lines) if first[:1] == "%" and any(line.startswith("%COLUMN=") for line in lines) else None


def _layout(
    lines: Sequence[str], body: int, separator: str, headings: Sequence[tuple[str, str]], rate_hz: float | None = None
) -> Layout:
    """Columns with no name are passed over. A row may end early only where a column of time starts."""
    names, units = zip(*headings, strict=True)
    kinds = tuple(Kind.NUMBER if name else Kind.EMPTY for name in names)
    ends = {place for place, name in enumerate(names) if place and name == "time" and names[place - 1]}
    widths = frozenset({*ends, *range(filled(names), len(names) + 4)})
    header = Header(unique(names), units, kinds, widths, (), body)
    cells = [cell for line in lines[body : body + 20] for cell in split(line, separator)]
    return Layout(separator, decimal_mark(cells, separator), header, tuple(lines[:body]), rate_hz)


def _rigol(lines: Sequence[str]) -> Layout | None:
    """`X,CH1,Start,Increment` over `Sequence,Volt,-0.015,1e-4`."""
    names, below = (split(line, ",") for line in lines[:2])
    count = names.index("Start")
    if not re.fullmatch(r"\+?[\d.]*[1-9][\d.]*([eE][-+]?\d+)?", step := "".join(below[count + 1 : count + 2])):
        return None
    headings = [("", "") if pair[1] == "Sequence" else pair for pair in zip(names[:count], below, strict=False)]
    return _layout(lines, 2, ",", headings, 1 / float(step))


def _tektronix(lines: Sequence[str]) -> Layout:
    """Each channel has three columns of settings, then time and value, then an empty column."""
    rows, headings = [split(line, ",") for line in lines[:30]], []
    for start in range(0, filled(rows[0]), 6):
        settings = {cells[start]: cells[start + 1] for cells in rows if len(cells) > start + 1}
        signal = settings.get("Source", f"column_{start + 5}"), settings.get("Vertical Units", "")
        headings += [*[("", "")] * 3, ("time", settings.get("Horizontal Units", "s")), signal, ("", "")]
    return _layout(lines, 0, ",", headings)


def _twincat(lines: Sequence[str]) -> Layout | None:
    """A row for each property. Under each `Name` stands a time in ms, and under each name its values."""
    separator = separator_of(lines[:40], "Name")
    rows = [split(line, separator) for line in lines[:80]]
    body = next((place for place, cells in enumerate(rows) if kind_of(cells[0]) is Kind.NUMBER), 0)
    properties = {cells[0]: cells for cells in rows[:body]}
    if not (names := properties.get("Name")):
        return None
    units = [re.sub(r"\s*\(\w+\)$", "", unit) for unit in properties.get("Unit", [])] + [""] * len(names)
    # Full stamps count in steps of 100 ns, which is no unit here, so the user is asked for the rate.
    time = "time", "ms" if len(rows[body][0].partition(",")[0].partition(".")[0]) < 17 else ""
    headings = [time if name == "Name" else (name, unit) for name, unit in zip(names, units, strict=False)]
    return _layout(lines, body, separator, headings)


def _tncscope(lines: Sequence[str]) -> Layout | None:
    """Heidenhain's traces have a section for each curve, and time in microseconds."""
    body = next((place for place, line in enumerate(lines) if line.strip() and not line.startswith("%")), 0)
    parts = "\n".join(lines[:body]).split("\n%[")
    sections = [dict(reversed(re.findall(r"(?m)^%(\w+)=(.*?)\s*$", part))) for part in parts]
    curves = {section.get("COLUMN"): section for section in sections}
    separator = separator_of(lines[body : body + 20])
    columns = [curves.get(str(place), {}) for place in range(1, filled(split(lines[body], separator)))]
    headings = [("time", "us"), *((curve.get("NAME", ""), curve.get("DIMENSION", "")) for curve in columns)]
    return _layout(lines, body, separator, headings) if body else None
