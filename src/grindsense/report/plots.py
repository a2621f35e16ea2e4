"""Plotly traces and layouts as plain dicts, which cost nothing to import or to build."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from grindsense.core.arrays import Floats
from grindsense.core.drawing import BLUE as BLUE
from grindsense.core.drawing import GREEN as GREEN
from grindsense.core.drawing import GREY as GREY
from grindsense.core.drawing import INK as INK
from grindsense.core.drawing import ORANGE as ORANGE
from grindsense.core.drawing import RED as RED
from grindsense.core.drawing import SKY as SKY
from grindsense.core.drawing import Envelope
from grindsense.report.blocks import Trace

TILE_PX, AXIS_PX, _LETTER_PX = 220, 64, 8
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
    return line(x, _narrowed(y), name, colour, width=1.2) | {"long": True}


def outline(shown: Envelope, colour: str = BLUE) -> Trace:
    """A signal that may have been thinned already. Where the zoom passes its detail, its samples are not joined."""
    return signal(shown.times, shown.values, colour=colour) | {"stretch": shown.stretch}


def _narrowed(y: Floats) -> NDArray[np.floating]:
    """In half the bytes, unless that would make a staircase of small steps on a large level."""
    finite = y[np.isfinite(y)]
    changes = np.abs(np.diff(finite))
    is_fine = changes.any() and np.median(changes[changes > 0]) < 1e-4 * np.abs(finite).max()
    return y if is_fine else y.astype(np.float32)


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


def padded_range(values: ArrayLike) -> list[float]:
    """The range of the finite values, with a little room."""
    finite = np.asarray(values, float)[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    room = 0.05 * (high - low) or 1.0
    return [low - room, high + room]


def spread_out(count: int, most: int) -> slice:
    """At most `most` of `count` items, evenly spaced."""
    return slice(None, None, max(1, -(-count // most)))
