"""Plots with a labelled row for each item."""

from collections.abc import Mapping, Sequence
from typing import Any

from grindsense.report.blocks import Plot
from grindsense.report.plots import AXIS_PX, BLUE, PHONE_LETTERS, axes, shortened

_BAR_PX, _LABEL_PX = 24, 16
_LETTERS_BESIDE = 20


def _told_apart(labels: Sequence[str]) -> list[str]:
    """Shortened. Labels that would then read alike keep the part where they differ."""
    short = [shortened(label) for label in labels]
    told = []
    for label, cut in zip(labels, short, strict=True):
        alike = [other for other, its in zip(labels, short, strict=True) if its == cut]
        differs = [len(set(letters)) > 1 for letters in zip(*alike, strict=False)]
        start = [*differs, True].index(True) - PHONE_LETTERS // 4
        told.append(f"{label[: PHONE_LETTERS // 3]}…{label[start:][: PHONE_LETTERS // 2]}…" if len(alike) > 1 else cut)
    return told


def _listed(labels: Sequence[str], x: str) -> dict[str, Any]:
    """A layout with a row for each label, top down. Long labels stand over their rows.

    Rows are numbered, so a label may look like a number or a date.
    """
    are_long = max(map(len, labels)) > _LETTERS_BESIDE
    rows = {
        "tickvals": [] if are_long else list(range(len(labels))),
        "ticktext": [] if are_long else list(labels),
        "range": [len(labels) - 0.4, -0.6 - 0.2 * are_long],
        "showgrid": False,
    }
    height = AXIS_PX + (_BAR_PX + _LABEL_PX * are_long) * max(len(labels), 3)
    layout = axes(x, "", height, xaxis={"nticks": 5}, yaxis=rows)
    if are_long:
        place = {"xref": "paper", "x": 0, "xanchor": "left", "yanchor": "bottom", "borderpad": 0, "showarrow": False}
        layout["annotations"] = [place | {"y": at - 0.2, "text": text} for at, text in enumerate(_told_apart(labels))]
        layout["margin"] = {"l": 16}
    return layout


def _thickness(layout: dict[str, Any]) -> float:
    return 0.36 if "annotations" in layout else 0.62


def bars(values: dict[str, float], x: str, most: float | None = None) -> Plot:
    layout = _listed(list(values), x)
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": list(values.values()),
        "y": list(range(len(values))),
        "width": _thickness(layout),
        "marker": {"color": BLUE},
        "hovertext": list(values),
        "hoverinfo": "x+text",
    }
    layout["xaxis"] |= {"range": [0, most]} if most else {}
    return Plot([trace], layout)


def stacked_bars(values: Mapping[str, Sequence[float]], parts: Sequence[str], x: str, colours: Sequence[str]) -> Plot:
    """Each label has a value for each of the `parts`."""
    layout = _listed(list(values), x) | {"barmode": "stack"}
    style = {"type": "bar", "orientation": "h", "y": list(range(len(values))), "width": _thickness(layout)}
    style |= {"hovertext": list(values), "hoverinfo": "x+text+name"}
    traces = [
        style | {"x": list(lengths), "name": part, "marker": {"color": colour}}
        for part, lengths, colour in zip(parts, zip(*values.values(), strict=True), colours, strict=True)
    ]
    return Plot(traces, layout)


def boxes(values: Mapping[str, Sequence[float]], x: str, colours: Sequence[str]) -> Plot:
    layout = _listed(list(values), x)
    style = {"type": "box", "orientation": "h", "boxpoints": "all", "pointpos": 0, "jitter": 0, "hoverinfo": "x"}
    style["width"] = _thickness(layout)
    traces = [
        style | {"x": list(figures), "y0": row, "marker": {"color": colour, "size": 5}, "line": {"width": 1.2}}
        for row, (figures, colour) in enumerate(zip(values.values(), colours, strict=True))
    ]
    return Plot(traces, layout)
