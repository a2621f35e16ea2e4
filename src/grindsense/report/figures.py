"""A page's charts as plotly figures, for a notebook or a paper."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from grindsense.core.drawing import TEMPLATE, plotly_text
from grindsense.report.blocks import Block, Chart, Piece, Plot, Section, Trace

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_KEY_PX = 28


class Figures(Mapping[str, "Figure"]):
    """By title. Where a chart has several pages or tiles, their labels follow it. Each is built when asked for."""

    def __init__(self, sections: Sequence[Section]) -> None:
        self._plots: dict[str, tuple[Plot, Piece | None]] = {}
        for labels, plot, piece in (found for part in sections for block in part.blocks for found in _plots(block)):
            name = title = ": ".join(filter(None, labels))
            count = 1
            while name in self._plots:
                name = f"{title} ({(count := count + 1)})"
            self._plots[name] = plot, piece

    def __getitem__(self, name: str) -> "Figure":
        plot, piece = self._plots[name]
        return _figure(replace(plot, traces=[_cut(trace, piece) for trace in plot.traces]) if piece else plot)

    def __contains__(self, name: object) -> bool:
        return name in self._plots

    def __iter__(self) -> Iterator[str]:
        return iter(self._plots)

    def __len__(self) -> int:
        return len(self._plots)

    def __repr__(self) -> str:
        return "\n".join([f"<{len(self)} figures>", *(f"  {name}" for name in self)])


def _plots(block: Block) -> Iterator[tuple[list[str], Plot, Piece | None]]:
    if not isinstance(block, Chart):
        if block.plot:
            yield [block.title], block.plot, None
        return
    for page, plots in block.pages.items():
        for plot in plots:
            labels = [block.title, page * (len(block.pages) > 1), plot.caption * (len(plots) > 1)]
            yield labels, plot, next(iter(plot.pieces), None)
            yield from (([*labels, piece.label], plot, piece) for piece in plot.pieces[1:])


def _cut(trace: Trace, piece: Piece) -> Trace:
    part = {key: trace[key][piece.start : piece.stop] for key in ("x", "y", "low", "high") if key in trace}
    return trace | part | {"x": part["x"] - piece.shift}


def _figure(plot: Plot) -> "Figure":
    from plotly.graph_objects import Figure

    traces, named = [], {""}
    for trace in plot.traces:
        plain = {key: value for key, value in trace.items() if key not in ("long", "stretch", "low", "high")}
        name = trace.get("name", "")
        traces.append(plain | (_outline(trace) if "low" in trace else {}) | {"showlegend": name not in named})
        named.add(name)
    room = _KEY_PX * (len(named) > 1)
    layout = plot.layout | {
        "showlegend": bool(room),
        "height": plot.layout["height"] + room,
        "margin": plot.layout.get("margin", {}) | {"t": 8 + room},
    }
    return Figure(_escaped(traces), _escaped(layout) | {"template": TEMPLATE})


def _outline(band: Trace) -> Trace:
    """One closed outline for each unbroken stretch."""
    known = np.flatnonzero(np.isfinite(band["low"] + band["high"]))
    stretches = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    return {
        "x": np.concatenate([np.r_[band["x"][at], band["x"][at[::-1]], np.nan] for at in stretches]),
        "y": np.concatenate([np.r_[band["high"][at], band["low"][at[::-1]], np.nan] for at in stretches]),
    }


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_escaped(item) for item in value]
    return plotly_text(value) if isinstance(value, str) else value
