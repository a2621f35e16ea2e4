"""Measured against estimated, over time."""

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.recording import GAP_STEPS
from grindsense.report.blocks import Block, Piece, Plot, chart, counted
from grindsense.report.lives import has_lives
from grindsense.report.plots import INK, axes, band, dots, signal
from grindsense.report.target import Target

_MOST_PIECES = 1000
_MOST_DOTS = 2000


def estimates(target: Target) -> list[Block]:
    """The recordings lie end to end in one set of arrays, and each can be shown alone, on its own clock."""
    if not target.is_scored or target.examples.classes or has_lives(target):
        return []
    rows = target.rows
    is_timed = target.result.metrics["task"] == "force" and rows["start_s"].null_count() < len(rows)
    key = "file" if is_timed else "group"
    if rows[key].n_unique() > min(_MOST_PIECES, len(rows) / 2):
        names, starts = [""], np.zeros(1, int)
    else:
        rows = rows.sort(key, *["start_s"] * is_timed, maintain_order=True)
        starts = np.flatnonzero(rows[key].is_first_distinct().to_numpy())
        names = rows[key].gather(starts).to_list()
    own = ((rows["start_s"] + rows["end_s"]) / 2).to_numpy() if is_timed else np.arange(1.0, len(rows) + 1)
    advance = np.diff(own)
    step = float(np.median(advance[advance > 0])) if (advance > 0).any() else 1.0
    restarts = advance <= 0
    restarts[starts[1:] - 1] = is_timed
    x = own[0] + np.r_[0, np.cumsum(np.where(restarts, step, advance))]
    breaks = np.union1d(np.flatnonzero(restarts | (advance > GAP_STEPS * step)) + 1, starts[1:])

    def broken(name: str) -> Floats:
        return np.insert(rows[name].to_numpy().astype(np.float32), breaks, np.nan)

    edges = np.r_[starts + np.searchsorted(breaks, starts, "right"), len(x) + len(breaks)].tolist()
    errors = {one[key]: one[target.measure.lower()] for one in target.scores[f"per_{key}"]}
    pieces = {
        name: Piece(f"{name} · {target.measure} {target.error(errors.get(name))}", start, stop, shift)
        for name, start, stop, shift in zip(names, edges, edges[1:], (x - own)[starts].tolist(), strict=False)
    }
    shown, reading = [], "Held-out estimates against the measurement. Drag to zoom."
    if len(pieces) > 1:
        noun = "recording" if is_timed else "group"
        shown = [Piece(f"All {counted(len(pieces), noun)}, end to end", 0, edges[-1]), *pieces.values()]
        if is_timed:
            typical = sorted(errors, key=errors.__getitem__)[len(errors) // 2]
            shown.insert(0, shown.pop(1 + names.index(typical)))
            reading = "It opens on the recording with the median error, estimated without its group. Drag to zoom."

    x = np.insert(x, breaks, x[breaks - 1])
    truth = broken("truth")
    is_sparse = not is_timed and len(x) <= _MOST_DOTS
    traces = [
        band(x, broken("low"), broken("high"), "90% interval"),
        dots(x, truth, "Measured", INK, size=4) if is_sparse else signal(x, truth, "Measured", INK),
        signal(x, broken("estimate"), "Estimated"),
    ]
    plot = Plot(traces, axes("Time (s)" if is_timed else "Row", target.axis, 340), pieces=shown)
    return [chart(target.title("Measured against estimated"), reading, plot, wide=True)]
