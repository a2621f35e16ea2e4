"""Wear along each tool's life, and how the warnings fared."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.errors import counted
from grindsense.model.context import AGE_COLUMN
from grindsense.model.countdown import VERDICTS, is_rising
from grindsense.model.life import sequences
from grindsense.readers.naming import split_unit
from grindsense.report.blocks import (
    MOST_TILES,
    Block,
    Cell,
    Chart,
    Plot,
    Table,
    number,
    percent,
    sentence,
    with_unit,
)
from grindsense.report.plots import (
    GREY,
    INK,
    ORANGE,
    RED,
    TILE_PX,
    axes,
    band,
    dots,
    guide,
    line,
    padded_range,
    spread_out,
)
from grindsense.report.target import Target
from grindsense.training.evaluate.metrics import LifeScore
from grindsense.training.fit.calibration import true_passes_left

_MOST_LIVES, _MOST_POINTS, _MOST_LARGE_DOTS = 10 * MOST_TILES, 300, 40
_MARKS = dict(zip(VERDICTS[1:], ((ORANGE, "triangle-up"), (RED, "diamond")), strict=True))
_SHARED = "All passes"


def has_lives(target: Target) -> bool:
    examples = target.examples
    return examples.task.has_lives and not examples.rows.fresh[examples.original].all()


def lives(target: Target) -> list[Block]:
    if not has_lives(target):
        return []
    found, remark = _lives(target)
    truth = target.examples.labels.y[:, target.column]
    estimate, low, high, baseline = (_column(target, name) for name in ("estimate", "low", "high", "baseline"))
    baseline[np.isnan(estimate)] = np.nan
    limit = target.examples.study.limit
    # The widest few bounds would flatten every life.
    bounds = np.nanquantile(np.r_[low, high], [0.02, 0.98]) if np.isfinite(low).any() else np.empty(0)
    scale = padded_range(np.r_[truth[target.examples.original], estimate, bounds, np.nan if limit is None else limit])
    said = _advice(target)
    without = "Clock only" if target.result.evaluation.has_clock else "No sensors"
    plots = []
    for name, rows in found.items():
        x, x_title = _ages(target, rows)
        at, measured = _thinned(np.arange(len(rows))), _thinned(np.flatnonzero(np.isfinite(truth[rows])))
        size = 4.5 if len(measured) <= _MOST_LARGE_DOTS else 2.2
        traces = [dots(x[measured], truth[rows[measured]], "Measured", INK, size=size)]
        if target.is_scored:
            traces += [
                band(x[at], low[rows[at]], high[rows[at]], "90% interval"),
                line(x[at], baseline[rows[at]], without, GREY),
                line(x[at], estimate[rows[at]], "Estimated"),
            ]
        if limit is not None:
            traces.append(guide(padded_range(x), [limit, limit], "Limit", RED))
        for advice, where in said.items():
            first, (colour, symbol) = np.flatnonzero(where[rows])[:1], _MARKS[advice]
            traces.append(dots(x[first], estimate[rows[first]], f'First "{advice}"', colour, size=10, symbol=symbol))
        layout = axes(x_title, target.axis, TILE_PX, xaxis={"range": padded_range(x)}, yaxis={"range": scale})
        plots.append(Plot(traces, layout, name))
    reading = "The measured wear. There are no held-out estimates."
    if score := target.metrics.score:
        how = "Each life is estimated by a model that never saw it"
        if any(name.startswith(_SHARED) for name in found):
            how = "The model saw other passes of the same life, which flatters"
        reading = (
            f"{how}: RMSE {target.error(score.error)}, "
            f"against {target.error(score.baseline.error)} for the grey line, which uses no sensor."
        )
    return [_tiled(target.title("Wear along each life"), sentence([reading, remark]), plots)]


def life_left(target: Target) -> list[Block]:
    if (life := target.metrics.life) is None:
        return []
    rising = is_rising(target.result.monitor.model.heads[target.column].curve)
    truth = target.examples.labels.y[:, target.column]
    true_left = true_passes_left(truth, target.examples.rows.fresh, life.limit, rising=rising)
    left, low, high = (_column(target, f"passes_left{end}") for end in ("", "_low", "_high"))
    found, remark = _lives(target)
    plots = []
    for name, rows in found.items():
        if np.isfinite(true_left[rows[0]]):
            ages, x_title = _ages(target, rows)
            x, drawn = _thinned(ages), _thinned(rows)
            traces = [band(x, low[drawn], high[drawn], "90% interval"), line(x, left[drawn], "Estimated")]
            traces.append(guide(x, np.maximum(true_left[drawn], 0), "True", INK))
            # The interval's top may be many lives long, and would flatten the lines.
            peak = left[drawn].max(initial=0, where=np.isfinite(left[drawn]))
            scale = {"range": [0, max(2 * true_left[rows[0]], 1.05 * float(peak), 2)]}
            plots.append(Plot(traces, axes(x_title, "Passes left", TILE_PX, yaxis=scale), name))
    reading = (
        f"On the lives that reached the limit, the passes left are off by {number(life.mae_passes)} on average, "
        f"and their interval held {percent(life.coverage)} of the time."
    )
    charts = [_tiled(target.title("Passes left"), sentence([reading, remark]), plots)] if plots else []
    return [*charts, _warnings(target, life)]


def _warnings(target: Target, life: LifeScore) -> Table:
    reading = sentence(
        [
            f"A tool was due for dressing after its last pass under the limit of {life.limit:g} {target.unit}".strip()
            + ".",
            "Advice is late if another pass was made first. Early advice leaves a share of the life unused.",
            f"{counted(life.unfinished_lives, 'life', 'lives')} never reached the limit, "
            f'and "dress now" was said in {life.unfinished_told_to_dress} of those.' * bool(life.unfinished_lives),
        ]
    )
    rows: list[list[str | Cell]] = [
        [
            one.group,
            str(one.passes),
            _timeliness(one.warning_at, one.passes),
            _timeliness(one.dress_now_at, one.passes),
            "" if one.dress_now.wasted is None else f"{one.dress_now.wasted:.0%}",
        ]
        for one in target.by_group(life.per_life)
    ]
    in_time = (f"{life.lives - timing.late} of {life.lives} in time" for timing in (life.warning, life.dress_now))
    foot = [["All", "", *in_time, "" if life.dress_now.wasted is None else f"{life.dress_now.wasted:.0%}"]]
    head = [target.group, "Due after pass", '"Dress soon" came', '"Dress now" came', "Life unused"]
    return Table(target.title("When each tool was due"), reading, head, rows, foot, wide=True)


def _timeliness(said_at: int | None, due_at: int) -> str:
    if said_at is None:
        return "never"
    if said_at == due_at:
        return "just in time"
    return f"{counted(abs(said_at - due_at), 'pass', 'passes')} {'late' if said_at > due_at else 'early'}"


def _lives(target: Target) -> tuple[dict[str, Ints], str]:
    """Each life's rows among the examples, by its name, and a remark if there are too many to draw."""
    examples = target.examples
    real = np.flatnonzero(examples.original)
    spans = sorted(sequences(examples.rows.fresh[real]).tolist(), key=lambda span: examples.group[real[span[0]]])
    found: dict[str, Ints] = {}
    seen = Counter[str]()
    chosen = range(len(spans))[spread_out(len(spans), _MOST_LIVES)]
    for at, (start, stop) in enumerate(spans):
        groups = examples.group[real[start:stop]]
        name = f"{target.group} {examples.groups[groups[0]]}" if (groups == groups[0]).all() else _SHARED
        seen[name] += 1
        if at in chosen:
            found[name + f", life {seen[name]}" * (seen[name] > 1)] = real[start:stop]
    return found, f"{len(found)} of {len(spans):,} lives are sampled." * (len(found) < len(spans))


def _thinned(values: NDArray[Any]) -> NDArray[Any]:
    """Evenly spaced, with both ends."""
    return np.take(values, np.linspace(0, len(values) - 1, min(len(values), _MOST_POINTS)).round().astype(int))


def _column(target: Target, name: str) -> Floats:
    """A held-out column by the examples' rows, with NaN where there is none."""
    values = np.full(len(target.examples.rows), np.nan, np.float32)
    if target.is_scored:
        values[target.rows["row"].to_numpy()] = target.rows[name].to_numpy()
    return values


def _advice(target: Target) -> dict[str, Bools]:
    if target.metrics.life is None:
        return {}
    everything = np.arange(len(target.examples.rows))
    return {advice: np.isin(everything, target.rows.filter(verdict=advice)["row"].to_numpy()) for advice in _MARKS}


def _ages(target: Target, rows: Ints) -> tuple[Floats, str]:
    examples = target.examples
    if examples.context.order and not examples.study.split and AGE_COLUMN in examples.rows.position:
        ages = examples.rows.x[rows, examples.rows.position[AGE_COLUMN]].astype(float)
        if np.isfinite(ages).all():
            return ages, with_unit("Age", split_unit(examples.context.order)[1] or examples.context.order)
    return np.arange(1.0, len(rows) + 1), "Pass"


def _tiled(title: str, reading: str, plots: list[Plot]) -> Chart:
    pages = [plots[first : first + MOST_TILES] for first in range(0, len(plots), MOST_TILES)]
    return Chart(title, reading, {f"{page[0].caption} to {page[-1].caption}": page for page in pages}, wide=True)
