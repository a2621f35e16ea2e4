"""The load spectrum: how long the tool spends at each load, and over it."""

from collections.abc import Callable

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.report.blocks import Block, Plot, chart, number, with_unit
from grindsense.report.plots import BLUE, INK, axes, line, log_axis, steps
from grindsense.report.target import Target

_BINS, _POINTS = 30, 200


def load_spectrum(target: Target) -> list[Block]:
    """Each scored window in which the tool works stands for one hop of time."""
    if target.examples.task.labels != "signal":
        return []
    examples, front = target.examples, target.examples.front
    loads = {"Measured": examples.labels.y[examples.scored(target.column) & ~examples.labels.idle, target.column]}
    if target.is_scored:
        working = target.scored.filter(~examples.labels.idle[target.scored["row"].to_numpy()])
        loads = {"Measured": working["truth"].to_numpy(), "Estimated": working["estimate"].to_numpy()}
    if not len(loads["Measured"]):
        return []
    weight, amount = (front.hop_s, "Time (s)") if front.hop_s else (1, "Rows")
    edges = np.histogram_bin_edges(np.concatenate(list(loads.values())), _BINS)
    at_load, over_load = [], []
    for (name, values), colour in zip(loads.items(), (INK, BLUE), strict=False):
        at_load.append(steps(edges, np.histogram(values, edges)[0] * weight, name, colour))
        ranks = np.unique(np.geomspace(1, len(values), _POINTS).round().astype(int))
        over_load.append(line(100 * ranks / len(values), np.sort(np.abs(values))[-ranks], name, colour))

    def levels(level: Callable[[Floats], np.floating]) -> str:
        return " and ".join(f"{number(float(level(v)), target.unit)} {name.lower()}" for name, v in loads.items())

    # A load is as heavy one way as the other, so the heaviest are those of the greatest magnitude.
    is_signed = edges[0] < 0
    size = with_unit(f"|{target.name}|", target.unit) if is_signed else target.axis
    heaviest = levels(lambda values: np.quantile(np.abs(values), 0.99))
    return [
        chart(
            target.title("Time at load"),
            f"While the tool works, the median load is {levels(np.median)}.",
            Plot(at_load, axes(target.axis, amount)),
        ),
        chart(
            target.title("Exceedance"),
            f"For 1% of that time, the load is over {heaviest}{', whatever its sign' * bool(is_signed)}.",
            Plot(over_load, axes("Share of time over the load (%)", size, xaxis=log_axis(over_load, "x"))),
        ),
    ]
