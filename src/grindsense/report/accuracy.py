"""How near the estimates of a number came: in all, by level, and trial by trial."""

from typing import Any

import numpy as np

from grindsense.report.blocks import (
    MOST_ROWS,
    NO_VALUE,
    Block,
    Chart,
    Plot,
    Table,
    chart,
    counted,
    decimal,
    number,
    percent,
    sentence,
    with_unit,
)
from grindsense.report.headline import relative
from grindsense.report.plots import axes, dots, dotted_line, guide, padded_range, spread_out
from grindsense.report.target import Target

_MOST_DOTS = 2000
_LEVELS, _FEWEST_PER_LEVEL = 8, 20
_COLUMNS = ("mae", "rmse", "rmae", "r", "coverage")


def accuracy(target: Target) -> list[Block]:
    if not target.is_scored or target.examples.classes:
        return []
    scores, tables = target.scores, []
    has_trials = target.examples.task.labels == "signal" and bool(target.examples.described.signals)
    if has_trials:
        tables.append(_trials(target, "file", "trial"))
    if not has_trials or len(scores["per_file"]) != len(scores["per_group"]):
        tables.append(_trials(target, "group", target.group))
    return [_agreement(target), _coverage(target), *tables]


def _agreement(target: Target) -> Chart:
    rows = target.scored[spread_out(len(target.scored), _MOST_DOTS)]
    truth, estimate = rows["truth"].to_numpy(), rows["estimate"].to_numpy()
    both = padded_range(np.r_[truth, estimate])
    traces = [guide(both, both, ""), dots(truth, estimate, size=4 if len(rows) > 300 else 6, opacity=0.5)]
    bias = float(np.mean((target.scored["estimate"] - target.scored["truth"]).to_numpy()))
    reading = sentence(
        [
            f"A perfect estimate lies on the line. r is {decimal(target.scores['r'])}, and estimates are",
            f"{number(abs(bias), target.unit)} too {'high' if bias > 0 else 'low'} on average.",
            f"{len(rows):,} of {len(target.scored):,} points are drawn." * (len(rows) < len(target.scored)),
        ]
    )
    layout = axes(with_unit("Measured", target.unit), with_unit("Estimated", target.unit), 326, xaxis={"range": both})
    return chart(target.title("Agreement"), reading, Plot(traces, layout))


def _coverage(target: Target) -> Chart:
    estimate, truth, low, high = target.scored.select("estimate", "truth", "low", "high").to_numpy().T
    inside = (low <= truth) & (truth <= high)
    levels = np.array_split(np.argsort(estimate), np.clip(len(truth) // _FEWEST_PER_LEVEL, min(2, len(truth)), _LEVELS))
    x, held = [estimate[rows].mean() for rows in levels], [100 * inside[rows].mean() for rows in levels]
    traces = [guide(padded_range(x), [90, 90], "Aim"), dotted_line(x, held, "Held out")]
    reading = (
        f"The 90% interval held {percent(target.scores['coverage'])} of the measurements, and is "
        f"{number(target.scores['interval_width'], target.unit)} wide on average. Under the line it is too narrow. "
        f"A dot stands for about {counted(len(levels[0]), 'example')}."
    )
    layout = axes(with_unit("Estimated", target.unit), "Inside (%)", yaxis={"range": [min(50, *held) - 3, 102]})
    return chart(target.title("Interval coverage"), reading, Plot(traces, layout))


def _trials(target: Target, key: str, noun: str) -> Table:
    trials = target.by_group(target.scores[f"per_{key}"])

    def cells(mae: Any, rmse: Any, rmae: Any, r: Any, coverage: Any) -> list[str]:
        return [number(mae), number(rmse), relative(rmae), decimal(r), percent(coverage)]

    known = [[one[name] for one in trials if one[name] is not None] for name in _COLUMNS]
    foot = [["Mean", "", *cells(*(np.mean(own) if own else None for own in known))]]
    if len(trials) > 1:
        spreads = cells(*(np.std(own, ddof=1) if len(own) > 1 else None for own in known))
        foot.append(["Standard deviation", "", *(NO_VALUE if s == relative(None) else s for s in spreads)])
    ranked = sorted(trials, key=lambda one: -one[target.measure.lower()])
    worst, is_cut = ranked[0], len(trials) > MOST_ROWS
    reading = sentence(
        [
            f'The worst is "{worst[key]}", with {target.measure} {target.error(worst[target.measure.lower()])}.',
            f"Of {len(trials):,}, the worst {MOST_ROWS:,} are listed. The mean is of all." * is_cut,
            "rMAE is the MAE over the mean measurement.",
            "Where that is near zero, it is meaningless and stays out of the mean." * (len(known[2]) < len(trials)),
        ]
    )
    errors = [with_unit(name, target.unit) for name in ("MAE", "RMSE")]
    shown = ranked[:MOST_ROWS] if is_cut else trials
    rows = [[one[key], f"{one['examples']:,}", *cells(*(one[name] for name in _COLUMNS))] for one in shown]
    head = [noun, "Examples", *errors, "rMAE", "r", "Inside interval"]
    return Table(target.title(f"Scores per {noun}"), reading, head, rows, foot, wide=True)
