"""True and estimated timelines side by side, and the stretches that went worst."""

from collections.abc import Sequence
from itertools import cycle

import polars as pl

from grindsense.core.errors import counted
from grindsense.report.blocks import Block, Cell, Chart, Figure, Plot, Table, Trace, number, percent
from grindsense.report.plots import INK, axes, spread_out
from grindsense.report.target import Target
from grindsense.training.evaluate.metrics import TimelineScore
from grindsense.training.evaluate.timeline_score import estimated_stretches, overlaps

_MOST_PAGES = 30
_LANES = {"True": 0, "Estimated": 1, "Wrong": 1.7}
# Okabe and Ito's colours, and then some of Paul Tol's.
_COLOURS = (
    "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #f0e442 #bbbbbb #332288 #999933 #882255 #99ddcc #ffccbb #117733 "
    "#aa4499 #664411"
)


def timeline_figures(score: TimelineScore, group: str) -> list[Figure]:
    return [
        Figure("Wrong time", percent(score.wrong_share), f"held out by {group}"),
        Figure(
            "Changes off by", number(score.median_offset_s, "s"), f"the median of {counted(score.changes, 'change')}"
        ),
        Figure("Missed", f"{score.missed:,}", f"of {counted(score.true_stretches, 'true stretch', 'true stretches')}"),
        Figure("Invented", f"{score.invented:,}", f"of {score.estimated_stretches:,} estimated"),
    ]


def timelines(target: Target) -> list[Block]:
    score, true = target.metrics.timeline, target.examples.timeline
    if score is None or true is None:
        return []
    estimated = estimated_stretches(target.rows)
    wrong = overlaps(true, estimated).filter("is_wrong")
    colours = dict(zip(target.examples.classes, cycle(_COLOURS.split())))
    ranked = sorted(score.per_file, key=lambda one: -one.wrong_share)
    shown = ranked[spread_out(len(ranked), _MOST_PAGES)]
    shown.insert(0, shown.pop((len(shown) - 1) // 2))
    pages: dict[str, Sequence[Plot]] = {
        f"{one.file} · {percent(one.wrong_share)} wrong": [
            _plot(colours, *(frame.filter(file=one.file) for frame in (true, estimated, wrong)))
        ]
        for one in shown
    }
    reading = "Each recording was estimated without its group. Blank time has no label, or no estimate. Drag to zoom."
    if len(shown) > 1:
        reading = f"It opens on the median recording, and the others follow from the worst. {reading}"
    if len(shown) < len(ranked):
        reading += f" {len(shown)} of {len(ranked):,} recordings are here."
    return [Chart("True and estimated timelines", reading, pages, wide=True), *_worst(score)]


def _plot(colours: dict[str, str], true: pl.DataFrame, estimated: pl.DataFrame, wrong: pl.DataFrame) -> Plot:
    both = pl.concat(
        frame.select("start_s", "end_s", label=column, lane=lane)
        for lane, (frame, column) in enumerate([(true, "truth"), (estimated, "estimate")])
    )
    present = set(both["label"])
    traces = [_bars(both.filter(label=name), name, colour, 0.8) for name, colour in colours.items() if name in present]
    traces.append(_bars(wrong.with_columns(lane=_LANES["Wrong"]), "", INK, 0.25))
    # The page lets a plot be zoomed if it has a long line.
    ends = both.select(pl.min("start_s"), pl.max("end_s")).to_numpy()[0]
    traces.append({"x": ends, "y": 0 * ends, "mode": "none", "hoverinfo": "skip", "long": True})
    lanes = {"tickvals": [*_LANES.values()], "ticktext": [*_LANES], "range": [2.05, -0.5], "showgrid": False}
    return Plot(traces, axes("Time (s)", "", 210, yaxis=lanes) | {"barmode": "overlay"})


def _bars(stretches: pl.DataFrame, name: str, colour: str, thickness: float) -> Trace:
    spans = stretches.select("start_s", "end_s").rows()
    return {
        "type": "bar",
        "orientation": "h",
        "name": name,
        "base": [start_s for start_s, _ in spans],
        "x": [end_s - start_s for start_s, end_s in spans],
        "y": stretches["lane"].to_list(),
        "width": thickness,
        "marker": {"color": colour, "line": {"width": 0}},
        "hovertext": [f"{name or 'wrong'}, {start_s:.2f} to {end_s:.2f} s" for start_s, end_s in spans],
        "hoverinfo": "text",
    }


def _worst(score: TimelineScore) -> list[Block]:
    rows: list[list[str | Cell]] = [
        [
            miss.file,
            miss.truth,
            miss.estimate,
            f"{miss.start_s:,.2f}",
            f"{miss.end_s:,.2f}",
            Cell(f"{miss.wrong_s:,.2f}", -0.3 * miss.wrong_s / (miss.end_s - miss.start_s)),
        ]
        for miss in score.worst
    ]
    reading = "The true stretches with the most wrong time. Check their labels first, as with grindsense label --model."
    head = ["Recording", "True", "Mostly taken for", "From (s)", "To (s)", "Wrong (s)"]
    return [Table("The worst stretches", reading, head, rows, words=3, wide=True)] if rows else []
