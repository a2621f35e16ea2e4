"""Measured against estimated, over time."""

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import counted
from grindsense.core.recording import GAP_STEPS
from grindsense.report.blocks import Block, Piece, Plot, chart, sentence
from grindsense.report.lives import has_lives
from grindsense.report.plots import INK, axes, band, dots, signal, spread_out
from grindsense.report.target import Target
from grindsense.training.evaluate.metrics import NumberScore

_MOST_PIECES, _MOST_DOTS = 200, 2000
# Shared by all targets.
_PAGE_POINTS = 120_000


def estimates(target: Target) -> list[Block]:
    """The recordings lie end to end in one set of arrays, and each can be shown alone, on its own clock."""
    if not isinstance(score := target.metrics.score, NumberScore) or has_lives(target):
        return []
    rows = target.rows
    is_timed = target.examples.task.labels == "signal" and rows["start_s"].null_count() < len(rows)
    key, noun = ("file", "recording") if is_timed else ("group", "group")
    errors = {one.name: one.error for one in (score.per_file if is_timed else score.per_group)}
    ranked = sorted(errors, key=errors.__getitem__, reverse=True)[spread_out(len(errors), _MOST_PIECES)]
    names, starts = [""], np.zeros(1, int)
    if 2 * len(errors) <= len(rows):
        if len(ranked) < len(errors):
            rows = rows.filter(pl.col(key).is_in(ranked))
        rows = rows.sort(key, *["start_s"] * is_timed, maintain_order=True)
        starts = np.flatnonzero(rows[key].is_first_distinct().to_numpy())
        names = rows[key].gather(starts).to_list()
    clock = ((rows["start_s"] + rows["end_s"]) / 2).to_numpy() if is_timed else np.arange(1.0, len(rows) + 1)
    x, breaks = _end_to_end(clock, starts, is_timed)
    shifts = (x - clock)[starts].tolist()

    kept = _peaks(rows, starts, _PAGE_POINTS // len(target.examples.targets))
    x, starts, breaks = x[kept], np.searchsorted(kept, starts), np.unique(np.searchsorted(kept, breaks))
    edges = np.r_[starts + np.searchsorted(breaks, starts, "right"), len(x) + len(breaks)].tolist()
    pieces, parts = [], ["Held-out estimates against the measurement."]
    if len(names) > 1:
        pieces = [Piece(f"All {counted(len(names), noun)}, end to end", 0, edges[-1])]
        pieces += [
            Piece(f"{name} · {target.measure} {target.error(errors.get(name))}", start, stop, shift)
            for name, start, stop, shift in zip(names, edges, edges[1:], shifts, strict=False)
        ]
        if is_timed:
            pieces.insert(0, pieces.pop(1 + names.index(ranked[(len(ranked) - 1) // 2])))
            parts = ["It opens on the recording with the median error, estimated without its group."]
        if len(ranked) < len(errors):
            parts.append(f"{len(ranked)} of {len(errors):,} {noun}s are here, evenly spaced by error from the worst.")
    parts.append(f"{len(kept):,} of {len(rows):,} points are drawn, with every peak." * (len(kept) < len(rows)))

    def broken(name: str) -> Floats:
        return np.insert(rows[name].to_numpy()[kept].astype(np.float32), breaks, np.nan)

    x = np.insert(x, breaks, x[breaks - 1])
    truth = broken("truth")
    is_sparse = not is_timed and len(x) <= _MOST_DOTS
    traces = [
        band(x, broken("low"), broken("high"), "90% interval"),
        dots(x, truth, "Measured", INK, size=4) if is_sparse else signal(x, truth, "Measured", INK),
        signal(x, broken("estimate"), "Estimated"),
    ]
    if len(kept) < len(rows):
        stretch = 4 * float(np.nanmax(x) - np.nanmin(x)) / len(kept)
        traces[1:] = [trace | {"stretch": stretch} for trace in traces[1:]]
    plot = Plot(traces, axes("Time (s)" if is_timed else "Row", target.axis, 340), pieces=pieces)
    return [chart(target.title("Measured against estimated"), sentence([*parts, "Drag to zoom."]), plot, wide=True)]


def _end_to_end(clock: Floats, starts: Ints, is_timed: bool) -> tuple[Floats, Ints]:
    """One rising axis from the pieces' clocks, and the rows before which a line breaks."""
    advance = np.diff(clock)
    step = float(np.median(advance[advance > 0])) if (advance > 0).any() else 1.0
    restarts = advance <= 0
    restarts[starts[1:] - 1] = is_timed
    x = clock[0] + np.r_[0, np.cumsum(np.where(restarts, step, advance))]
    return x, np.union1d(np.flatnonzero(restarts | (advance > GAP_STEPS * step)) + 1, starts[1:])


def _peaks(rows: pl.DataFrame, starts: Ints, most: int) -> Ints:
    """About `most` rows: the ends, and in each stretch those with the least and greatest measurement and estimate."""
    if len(rows) <= most:
        return np.arange(len(rows))
    size = -(-4 * len(rows) // most)
    values = np.pad(rows.select("truth", "estimate").to_numpy(), ((0, -len(rows) % size), (0, 0)), "edge")
    both = np.nan_to_num(np.c_[values, -values], nan=-np.inf).reshape(-1, size, 4)
    extremes = both.argmax(axis=1) + size * np.arange(len(both))[:, None]
    return np.unique(np.r_[extremes.ravel(), starts, len(rows) - 1])
