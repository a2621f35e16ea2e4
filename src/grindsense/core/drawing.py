"""What every drawing shares, on a page or in a notebook: its look, its text, and which points of a signal it shows."""

import html
from dataclasses import dataclass
from typing import Any

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.recording import GAP_STEPS

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#56b4e9"
INK, GREY = "#1c2530", "#97a1ac"
_TEXT, _GRID, _RULE, _PAPER = "#3d4854", "#eceff2", "#b8c1ca", "#ffffff"

IN_THE_DARK = {
    BLUE: "#4aa8f0",
    RED: "#f47f2a",
    GREEN: "#1fbf92",
    SKY: "#a5dcf7",
    INK: "#eef2f6",
    GREY: "#87929e",
    "#332288": "#8a7be0",
    "#882255": "#c45a8f",
    "#664411": "#a8793a",
    _TEXT: "#c3ccd6",
    _GRID: "#29313b",
    _RULE: "#56616e",
    _PAPER: "#14191f",
}
"""What each colour becomes under a dark theme."""

_AXIS = {
    "gridcolor": _GRID,
    "zeroline": False,
    "type": "linear",
    "exponentformat": "power",
    "ticklabelstandoff": 4,
    "title": {"standoff": 8, "font": {"size": 12}},
}
TEMPLATE: dict[str, Any] = {
    "layout": {
        "font": {"family": "system-ui, Segoe UI, Roboto, Arial, sans-serif", "size": 12, "color": _TEXT},
        "paper_bgcolor": _PAPER,
        "plot_bgcolor": _PAPER,
        "margin": {"l": 56, "r": 20, "t": 8, "b": 48},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "title": {"font": {"size": 14}, "x": 0, "y": 1, "yanchor": "top", "pad": {"l": 12, "t": 12}},
        "hoverlabel": {"bgcolor": _PAPER, "bordercolor": _RULE, "font": {"color": INK}, "namelength": -1},
        "xaxis": _AXIS
        | {"hoverformat": ".10~g", "minexponent": 6, "showline": True, "linecolor": _RULE, "tickangle": 0},
        # Only one axis may move the margins, or each one's ticks keep changing the other's.
        "yaxis": _AXIS | {"hoverformat": ".7~g", "minexponent": 6, "automargin": "left"},
    }
}

_MOST_SPIKES, _SAMPLES_PER_SPIKE, _FLATTENING = 10, 50, 5


def plotly_text(text: str) -> str:
    """Plotly reads its own dialect of HTML, templates and TeX in every string."""
    return html.escape(text, quote=False).replace("%{", "&#37;{").replace("$", "&#36;")


@dataclass(frozen=True, eq=False)
class Envelope:
    """Samples of a signal at their true times, with NaN at a gap.

    Of each `stretch` of time only the least and the greatest is here. It is 0 if no sample was left out.
    """

    times: Floats
    values: Floats
    stretch: float


def envelope(times: Floats, values: Floats, rate_hz: float, most: int) -> Envelope:
    """About `most` samples that keep every peak."""
    size = 1 if len(values) <= most else -(-2 * len(values) // most)
    values = np.where(np.abs(values) <= np.finfo(np.float32).max, values, np.nan)
    if size > 1:
        stretches = np.pad(values, (0, -len(values) % size), constant_values=np.nan).reshape(-1, size)
        extremes = [np.nan_to_num(side, nan=np.inf).argmin(axis=1) for side in (stretches, -stretches)]
        kept = np.unique(np.array(extremes) + np.arange(0, len(values), size))
        gaps_before = np.r_[0, np.cumsum(np.diff(times) > (size - 1 + GAP_STEPS) / rate_hz)][kept]
        times, values, is_gap = times[kept], values[kept], np.diff(gaps_before) > 0
    else:
        is_gap = np.diff(times) > GAP_STEPS / rate_hz
    gaps = np.flatnonzero(is_gap) + 1
    times, values = np.insert(times.astype(float), gaps, times[gaps - 1]), np.insert(values, gaps, np.nan)
    return Envelope(times, values, size / rate_hz if size > 1 else 0.0)


def without_spikes(values: Floats) -> tuple[dict[str, Any], str]:
    """The keys of a y axis that leaves out a few samples which would flatten the rest, and a sentence that says so."""
    finite = values[np.isfinite(values)]
    if not (spared := min(len(finite) // _SAMPLES_PER_SPIKE, _MOST_SPIKES)):
        return {}, ""
    low, high = np.partition(finite, (spared, -1 - spared))[[spared, -1 - spared]]
    if low == high or np.ptp(finite) <= _FLATTENING * (high - low):
        return {}, ""
    is_near = (finite >= 2 * low - high) & (finite <= 2 * high - low)
    near, spikes, room = finite[is_near], finite[~is_near], 0.1 * (high - low)
    furthest = spikes[np.abs(spikes - low).argmax()]
    told = "A spike runs off the scale, to" if len(spikes) == 1 else "Spikes run off the scale, as far as"
    clip = {"clipmin": float(near.min() - room), "clipmax": float(near.max() + room)}
    return {"autorangeoptions": clip}, f"{told} {furthest:.7g}."
