"""Plotly traces and layouts as plain dicts, which cost nothing to import or to build."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grindsense.core.arrays import Floats
from grindsense.core.recording import GAP_STEPS
from grindsense.report.blocks import Plot, Trace

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#56b4e9"
INK, GREY = "#1c2530", "#97a1ac"
TILE_PX, AXIS_PX, _PANEL_PX, _LETTER_PX = 220, 64, 104, 8
PHONE_LETTERS = 42


def line(x: ArrayLike, y: ArrayLike, name: str = "", colour: str = BLUE, **style: Any) -> Trace:
    return _xy(x, y, name) | {"mode": "lines", "line": {"color": colour, "width": 1.6} | style}


def dots(x: ArrayLike, y: ArrayLike, name: str = "", colour: str = BLUE, **style: Any) -> Trace:
    return _xy(x, y, name) | {"mode": "markers", "marker": {"color": colour, "size": 6} | style}


def dotted_line(x: ArrayLike, y: ArrayLike, name: str = "", colour: str = BLUE) -> Trace:
    return dots(x, y, name, colour, size=7) | line(x, y, name, colour) | {"mode": "lines+markers"}


def guide(x: ArrayLike, y: ArrayLike, name: str, colour: str = GREY) -> Trace:
    return line(x, y, name, colour, dash="dash", width=1.2) | {"hoverinfo": "skip"}


def signal(x: Floats, y: Floats, name: str = "", colour: str = BLUE) -> Trace:
    """A line of any length over a rising x. The browser thins it to the range in view."""
    return line(x, y.astype(np.float32), name, colour, width=1.2) | {"long": True}


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, name: str, colour: str = BLUE) -> Trace:
    """The browser makes the outline, thinned like a signal's."""
    red, green, blue = bytes.fromhex(colour[1:])
    edges = {"x": np.asarray(x, float), "low": np.asarray(low, np.float32), "high": np.asarray(high, np.float32)}
    fill = {"fill": "toself", "fillcolor": f"rgba({red},{green},{blue},0.18)"}
    return edges | fill | {"name": name, "mode": "none", "hoverinfo": "skip", "long": True}


def steps(edges: Floats, heights: ArrayLike, name: str, colour: str) -> Trace:
    """A histogram's outline."""
    return line(np.repeat(edges, 2), np.r_[0, np.repeat(heights, 2), 0], name, colour)


def _xy(x: ArrayLike, y: ArrayLike, name: str) -> Trace:
    return {"x": np.asarray(x), "y": np.asarray(y), "name": name, "hoverinfo": "x+y+name" if name else "x+y"}


def axes(x: str, y: str, height: int = 300, **more: dict[str, Any]) -> dict[str, Any]:
    """`xaxis` and `yaxis` add to those axes."""
    titles = {"xaxis": shortened(x), "yaxis": shortened(y, height // _LETTER_PX)}
    return {"height": height} | {key: {"title": {"text": text}} | more.get(key, {}) for key, text in titles.items()}


def log_axis(traces: Sequence[Trace], key: str) -> dict[str, Any]:
    """Plotly's own ticks crowd each other on a short logarithmic axis."""
    values = np.concatenate([trace[key] for trace in traces])
    exponents = np.log10(values[values > 0]) if (values > 0).any() else np.zeros(1)
    decades = range(int(exponents.min()) - 1, int(exponents.max()) + 2, int(np.ptp(exponents)) // 6 + 1)
    ticks = [digit * 10.0**decade for decade in decades for digit in ((1, 2, 5) if np.ptp(exponents) < 2.5 else (1,))]
    return {"type": "log", "tickvals": ticks, "ticktext": [f"{tick:g}" for tick in ticks]}


def shortened(label: str, most: int = PHONE_LETTERS) -> str:
    return label if len(label) <= most else f"{label[: most // 2 - 1]}…{label[-(most // 2) :]}"


def stacked(panels: Sequence[tuple[str, Trace]], x: str) -> Plot:
    """Panels over one x axis, each under its heading."""
    count = len(panels)
    layout: dict[str, Any] = {
        "height": AXIS_PX + max(_PANEL_PX * count, 200),
        "xaxis": {"title": {"text": x}, "anchor": "free", "position": 0},
        "annotations": [],
    }
    traces, heading_share = [], 24 / (layout["height"] - AXIS_PX)
    for at, (heading, trace) in enumerate(panels):
        suffix, top = at + 1 if at else "", 1 - at / count - heading_share
        layout[f"yaxis{suffix}"] = {"domain": [(count - at - 1) / count, top], "nticks": 4}
        place = {"xref": "paper", "yref": "paper", "x": 0, "y": top, "xanchor": "left", "yanchor": "bottom"}
        layout["annotations"].append(place | {"text": shortened(heading), "showarrow": False})
        traces.append(trace | {"yaxis": f"y{suffix}"})
    return Plot(traces, layout)


def envelope(times: Floats, values: Floats, rate_hz: float, most: int) -> tuple[Floats, Floats]:
    """About `most` points that keep every peak: the least and greatest of each stretch. A line breaks at a gap."""
    size = 1 if len(values) <= most else -(-2 * len(values) // most)
    if size > 1:
        starts = np.arange(0, len(values), size)
        values = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]).ravel()
        times = np.column_stack([times[starts], times[np.minimum(starts + size // 2, len(times) - 1)]]).ravel()
    gaps = np.flatnonzero(np.diff(times) > (size - 1 + GAP_STEPS) / rate_hz) + 1
    drawable = np.where(np.abs(values) <= np.finfo(np.float32).max, values, np.nan)
    return np.insert(times.astype(float), gaps, times[gaps - 1]), np.insert(drawable, gaps, np.nan)


def padded_range(values: ArrayLike) -> list[float]:
    """The range of the finite values, with a little room."""
    finite = np.asarray(values, float)[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    room = 0.05 * (high - low) or 1.0
    return [low - room, high + room]


def spread_out(count: int, most: int) -> slice:
    """At most `most` of `count` items, evenly spaced."""
    return slice(None, None, max(1, -(-count // most)))
