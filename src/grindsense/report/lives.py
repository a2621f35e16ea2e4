"""Wear along each tool's life, and how the warnings fared."""

from collections import Counter
from typing import Any

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.monitor.context import AGE_COLUMN, sequences
from grindsense.report.blocks import MOST_TILES, Block, Chart, Plot, Table, number, percent, sentence, with_unit
from grindsense.report.plots import GREY, INK, ORANGE, RED, TILE_PX, axes, band, dots, guide, line, padded_range
from grindsense.report.target import Target
from grindsense.study.calibrate import true_passes_left

_MOST_LIVES = 600


def has_lives(target: Target) -> bool:
    examples = target.examples
    return examples.study.task == "wear" and not examples.rows.fresh[examples.own].all()


def lives(target: Target) -> list[Block]:
    if not has_lives(target):
        return []
    found = _lives(target)
    truth = target.examples.facts.y[:, target.column]
    estimate, low, high, baseline = (_column(target, name) for name in ("estimate", "low", "high", "baseline"))
    baseline[np.isnan(estimate)] = np.nan
    limit = target.examples.study.limit
    scale = padded_range(np.r_[truth[target.examples.own], low, high, np.nan if limit is None else limit])
    said = _verdicts(target)
    plots = []
    for name, rows in found.items():
        x, x_title = _ages(target, rows)
        traces = []
        if target.is_scored:
            without = "Clock only" if target.result.metrics["has_clock"] else "No sensors"
            traces += [band(x, low[rows], high[rows], "90% interval"), line(x, baseline[rows], without, GREY)]
            traces.append(line(x, estimate[rows], "Estimated"))
        traces.append(dots(x, truth[rows], "Measured", INK, size=4.5))
        if limit is not None:
            traces.append(guide(padded_range(x), [limit, limit], "Limit", RED))
        for (verdict, where), colour in zip(said.items(), (ORANGE, RED), strict=False):
            first = np.flatnonzero(where[rows])[:1]
            traces.append(
                dots(x[first], estimate[rows][first], f'First "{verdict}"', colour, size=10, symbol="diamond")
            )
        layout = axes(x_title, target.axis, TILE_PX, xaxis={"range": padded_range(x)}, yaxis={"range": scale})
        plots.append(Plot(traces, layout, name))
    reading = "The measured wear. There are no held-out estimates."
    if target.is_scored:
        reading = (
            f"Each life is estimated by a model that never saw it: RMSE {target.error(target.scores['error'])}, "
            f"against {target.error(target.scores['baseline']['error'])} for the grey line, which uses no sensor."
        )
    return [_tiled(target.title("Wear along each life"), reading, plots)]


def life_left(target: Target) -> list[Block]:
    if "life" not in target.scores:
        return []
    life = target.scores["life"]
    curve = target.result.monitor.model.heads[target.column].curve
    rising = curve is None or bool(getattr(curve.model, "gain", 1) > 0)
    truth = target.examples.facts.y[:, target.column]
    true_left = true_passes_left(truth, target.examples.rows.fresh, life["limit"], rising=rising)
    left, low, high = (_column(target, f"passes_left{end}") for end in ("", "_low", "_high"))
    plots = []
    for name, rows in _lives(target).items():
        if np.isfinite(true_left[rows[0]]):
            x, x_title = _ages(target, rows)
            traces = [band(x, low[rows], high[rows], "Interval"), line(x, left[rows], "Estimated")]
            traces.append(guide(x, np.maximum(true_left[rows], 0), "True", INK))
            scale = {"range": [0, 2 * max(true_left[rows[0]], 1)]}
            plots.append(Plot(traces, axes(x_title, "Passes left", TILE_PX, yaxis=scale), name))
    reading = (
        f"On the lives that reached the limit, the passes left are off by {number(life['mae_passes'])} on average, "
        f"and their interval held {percent(life['coverage'])} of the time."
    )
    return [*([_tiled(target.title("Passes left"), reading, plots)] if plots else []), _warnings(target, life)]


def _warnings(target: Target, life: dict[str, Any]) -> Table:
    def outcome(own: dict[str, Any]) -> str:
        return "late" if own["late"] else f"in time, {own['wasted']:.0%} unused"

    reading = sentence(
        [
            f"A verdict is late if a pass was made at or past the limit of {life['limit']:g} first.",
            "An early one leaves a share of the life unused.",
            f"Lives that never reached the limit: {life['unfinished_lives']}, "
            f"of which {life['unfinished_told_to_dress']} were told to dress." * bool(life["unfinished_lives"]),
        ]
    )
    rows = [
        [one["group"], str(one["passes"]), outcome(one["warning"]), outcome(one["dress_now"])]
        for one in target.by_group(life["per_life"])
    ]
    foot = [["Late", "", *(f"{life[key]['late']} of {life['lives']}" for key in ("warning", "dress_now"))]]
    head = [target.group, "Sound passes", "First warning", '"Dress now"']
    return Table(target.title("Warnings on held-out lives"), reading, head, rows, foot, wide=True)


def _lives(target: Target) -> dict[str, Ints]:
    """Each life's rows among the examples, by its name."""
    examples = target.examples
    own = np.flatnonzero(examples.own)
    spans = sorted(sequences(examples.rows.fresh[own]).tolist(), key=lambda span: examples.group[own[span[0]]])
    found: dict[str, Ints] = {}
    seen = Counter[str]()
    for start, stop in spans[:_MOST_LIVES]:
        groups = np.unique(examples.group[own[start:stop]])
        name = f"{target.group} {examples.groups[groups[0]]}" if len(groups) == 1 else "All passes"
        seen[name] += 1
        found[name + f", life {seen[name]}" * (seen[name] > 1)] = own[start:stop]
    return found


def _column(target: Target, name: str) -> Floats:
    """A held-out column by the examples' rows, with NaN where there is none."""
    values = np.full(len(target.examples.rows), np.nan)
    if target.is_scored:
        values[target.rows["row"].to_numpy()] = target.rows[name].to_numpy()
    return values


def _verdicts(target: Target) -> dict[str, Bools]:
    if "life" not in target.scores:
        return {}
    everything = np.arange(len(target.examples.rows))
    return {
        verdict: np.isin(everything, target.rows.filter(verdict=verdict)["row"].to_numpy())
        for verdict in ("dress soon", "dress now")
    }


def _ages(target: Target, rows: Ints) -> tuple[Floats, str]:
    examples = target.examples
    if examples.context.order and not examples.study.split and AGE_COLUMN in examples.rows.position:
        ages = examples.rows.x[rows, examples.rows.position[AGE_COLUMN]].astype(float)
        if np.isfinite(ages).all():
            return ages, with_unit("Age", examples.context.order)
    return np.arange(1.0, len(rows) + 1), "Pass"


def _tiled(title: str, reading: str, plots: list[Plot]) -> Chart:
    pages = [plots[first : first + MOST_TILES] for first in range(0, len(plots), MOST_TILES)]
    return Chart(title, reading, {f"{page[0].caption} to {page[-1].caption}": page for page in pages}, wide=True)
