"""How near the estimates of a number came: in all, by level, and trial by trial."""

from typing import Any

import numpy as np

from grindsense.core.errors import counted
from grindsense.report.blocks import (
    MOST_ROWS,
    NO_VALUE,
    Block,
    Chart,
    Plot,
    Table,
    chart,
    decimal,
    number,
    percent,
    sentence,
    with_unit,
)
from grindsense.report.headline import relative
from grindsense.report.plots import axes, dots, dotted_line, guide, padded_range, spread_out
from grindsense.report.target import Target
from grindsense.training.evaluate.metrics import NumberPart, NumberScore

_MOST_DOTS = 2000
_LEVELS, _FEWEST_PER_LEVEL = 8, 20


def accuracy(target: Target) -> list[Block]:
    if not isinstance(score := target.metrics.score, NumberScore):
        return []
    tables, has_trials = [], target.examples.task.labels == "signal" and bool(target.examples.signals)
    if has_trials:
        tables.append(_trials(target, score.per_file, "trial"))
    if not has_trials or len(score.per_file) != len(score.per_group):
        tables.append(_trials(target, target.by_group(score.per_group), target.group))
    return [_agreement(target, score), _coverage(target, score), *tables]


def _agreement(target: Target, score: NumberScore) -> Chart:
    rows = target.scored[spread_out(len(target.scored), _MOST_DOTS)]
    truth, estimate = rows["truth"].to_numpy(), rows["estimate"].to_numpy()
    both = padded_range(np.r_[truth, estimate])
    traces = [guide(both, both, ""), dots(truth, estimate, size=4 if len(rows) > 300 else 6, opacity=0.5)]
    bias = float(np.mean((target.scored["estimate"] - target.scored["truth"]).to_numpy()))
    reading = sentence(
        [
            f"A perfect estimate lies on the line. r is {decimal(score.r)}, and estimates are",
            f"{number(abs(bias), target.unit)} too {'high' if bias > 0 else 'low'} on average.",
            f"{len(rows):,} of {len(target.scored):,} points are drawn." * (len(rows) < len(target.scored)),
        ]
    )
    layout = axes(with_unit("Measured", target.unit), with_unit("Estimated", target.unit), 326, xaxis={"range": both})
    return chart(target.title("Agreement"), reading, Plot(traces, layout))


def _coverage(target: Target, score: NumberScore) -> Chart:
    estimate, truth, low, high = target.scored.select("estimate", "truth", "low", "high").to_numpy().T
    inside = (low <= truth) & (truth <= high)
    levels = np.array_split(np.argsort(estimate), np.clip(len(truth) // _FEWEST_PER_LEVEL, min(2, len(truth)), _LEVELS))
    x, held = [estimate[rows].mean() for rows in levels], [100 * inside[rows].mean() for rows in levels]
    traces = [guide(padded_range(x), [90, 90], "Aim"), dotted_line(x, held, "Held out")]
    reading = (
        f"The 90% interval held {percent(score.coverage)} of the measurements, and is "
        f"{number(score.interval_width, target.unit)} wide on average. Under the line it is too narrow. "
        f"A dot stands for about {counted(len(levels[0]), 'example')}."
    )
    layout = axes(with_unit("Estimated", target.unit), "Inside (%)", yaxis={"range": [min(50, *held) - 3, 102]})
    return chart(target.title("Interval coverage"), reading, Plot(traces, layout))


def _trials(target: Target, trials: list[NumberPart], noun: str) -> Table:
    def cells(mae: Any, rmse: Any, rmae: Any, r: Any, coverage: Any) -> list[str]:
        return [number(mae), number(rmse), relative(rmae), decimal(r), percent(coverage)]

    def figures(one: NumberPart) -> list[float | None]:
        return [one.mae, one.rmse, one.rmae, one.r, one.coverage]

    known = [[value for value in column if value is not None] for column in zip(*map(figures, trials), strict=True)]
    foot = [["Mean", "", *cells(*(np.mean(column) if column else None for column in known))]]
    if len(trials) > 1:
        spreads = cells(*(np.std(column, ddof=1) if len(column) > 1 else None for column in known))
        foot.append(["Standard deviation", "", *(NO_VALUE if s == relative(None) else s for s in spreads)])
    ranked = sorted(trials, key=lambda one: -one.error)
    worst, is_cut = ranked[0], len(trials) > MOST_ROWS
    reading = sentence(
        [
            f'The worst is "{worst.name}", with {target.measure} {target.error(worst.error)}.',
            f"Of {len(trials):,}, the worst {MOST_ROWS:,} are listed. The mean is of all." * is_cut,
            "rMAE is the MAE over the mean measurement.",
            "Where that is near zero, it is meaningless and stays out of the mean." * (len(known[2]) < len(trials)),
        ]
    )
    errors = [with_unit(name, target.unit) for name in ("MAE", "RMSE")]
    shown = ranked[:MOST_ROWS] if is_cut else trials
    rows = [[one.name, f"{one.examples:,}", *cells(*figures(one))] for one in shown]
    head = [noun, "Examples", *errors, "rMAE", "r", "Inside interval"]
    return Table(target.title(f"Scores per {noun}"), reading, head, rows, foot, wide=True)
