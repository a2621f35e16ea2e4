"""How the classes were told apart: in all, by group and by recording. Also how `per` was recognised."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import counted
from grindsense.report.bars import bars
from grindsense.report.blocks import Block, Cell, Chart, Plot, Table, chart, number, percent, with_unit
from grindsense.report.plots import AXIS_PX, BLUE, axes, dotted_line, guide, shortened, steps
from grindsense.report.target import Target
from grindsense.training.evaluate.metrics import ClassScore

_MOST_IN_MATRIX, _MOST_BARS = 24, 24
_CONFIDENCE_BINS = 10
_HEAD_LETTERS = 80


def classes(target: Target) -> list[Block]:
    examples, score = target.examples, target.metrics.score
    if not examples.classes:
        return []
    if not isinstance(score, ClassScore):
        counts = np.bincount(examples.labels.y[examples.scored(), 0].astype(int), minlength=len(examples.classes))
        plot = bars(dict(zip(examples.classes, counts.tolist(), strict=True)), "Examples")
        return [chart("Examples per class", "The labelled examples that were learned from.", plot)]
    confusion = _confusion("Confusion matrix", score.classes, np.array(score.confusion))
    recordings = [_votes(score)] if examples.signals and examples.timeline is None else []
    return [confusion, _per_class(score), _per_group(target, score), _reliability(target, score), *recordings]


def recognition(target: Target) -> list[Block]:
    """Under `per`, a classifier picks the model that answers."""
    examples = target.examples
    if not target.is_scored or "recognised" not in target.rows.columns:
        return []
    names, row = examples.per_classes, target.scored["row"].to_numpy()
    truth, said = examples.per[row], target.scored["recognised"].cast(pl.Enum(names)).to_physical().to_numpy()
    working = (truth >= 0) & ~examples.labels.idle[row]
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (truth[working], said[working]), 1)
    miss = (target.scored["estimate"] - target.scored["truth"]).abs().to_numpy()
    rows = [
        [name, f"{among.sum():,}", percent(counts[at, at] / max(counts[at].sum(), 1)), number(miss[among].mean())]
        for at, name in enumerate(names)
        if (among := truth == at).any()
    ]
    per = str(examples.study.per)
    head = [per, "Examples", "Recognised", with_unit("MAE", target.unit)]
    reading = f"The model of the recognised {per} answers, so mistakes of recognition count in the error."
    table = Table(target.title(f"Scores per {per}"), reading, head, rows)
    return [table] if target.column else [_confusion(f"Recognising the {per}", names, counts), table]


def _confusion(title: str, names: Sequence[str], counts: Ints) -> Table:
    wrong = counts - np.diag(counts.diagonal())
    pairs = [divmod(int(at), len(names)) for at in np.argsort(-wrong, axis=None)[: np.count_nonzero(wrong)]]
    reading = "No example was mistaken."
    if pairs:
        true, said = pairs[0]
        often = f"{wrong[true, said]:,} of its {counted(counts[true].sum(), 'example')}"
        reading = f'Most often, "{names[true]}" is taken for "{names[said]}": {often}.'
    if len(names) > _MOST_IN_MATRIX:
        mistakes = [[names[true], names[said], f"{wrong[true, said]:,}"] for true, said in pairs]
        return Table(title, reading, ["True", "Estimated", "Examples"], mistakes, words=2)
    shades = np.where(wrong, -counts, counts) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    head = list(names)
    if len("".join(names)) > _HEAD_LETTERS:
        head, names = [str(at + 1) for at in range(len(names))], [f"{at}. {name}" for at, name in enumerate(names, 1)]
    rows: list[list[str | Cell]] = [
        [name, *(Cell(f"{count:,}", shade) for count, shade in zip(counts[at], shades[at], strict=True))]
        for at, name in enumerate(names)
    ]
    reading = f"Rows are true and columns estimated. {reading}"
    is_wide = len(names) > 7 or len("".join(names)) > _HEAD_LETTERS / 2
    return Table(title, reading, ["True", *head], rows, wide=is_wide, plot=_heat_map(head, names, counts, shades))


def _heat_map(columns: Sequence[str], rows: Sequence[str], counts: Ints, shades: Floats) -> Plot:
    scale = [[0, "#e69f73"], [0.5, "#ffffff"], [1, "#73b1d5"]]
    trace = {"type": "heatmap", "z": shades.tolist(), "zmin": -1, "zmax": 1, "colorscale": scale, "showscale": False}
    places = list(range(len(rows)))
    xaxis = {"tickvals": places, "ticktext": list(columns), "showgrid": False}
    yaxis = {"tickvals": places, "ticktext": list(map(shortened, rows)), "showgrid": False, "autorange": "reversed"}
    layout = axes("Estimated", "True", AXIS_PX + 36 * max(len(rows), 5), xaxis=xaxis, yaxis=yaxis)
    layout["annotations"] = [
        {"x": x, "y": y, "text": f"{counts[y, x]:,}", "showarrow": False} for y in places for x in places
    ]
    return Plot([trace | {"hoverinfo": "skip"}], layout)


def _per_class(score: ClassScore) -> Table:
    found = score.per_class
    recalls = {one.name: one.recall for one in found if one.recall is not None}
    worst = min(recalls, key=recalls.__getitem__)
    reading = "Precision is how often a named class is right, and recall how much of it is found."
    reading += f' "{worst}" is found least.' * (recalls[worst] < 1)
    rows = [[one.name, f"{one.examples:,}", percent(one.precision), percent(one.recall)] for one in found]
    return Table("Precision and recall", reading, ["Class", "Examples", "Precision", "Recall"], rows)


def _per_group(target: Target, score: ClassScore) -> Chart:
    right = {one.name: 100 * (1 - one.error) for one in target.by_group(score.per_group)}
    worst = min(right, key=right.__getitem__)
    reading = f'Each was held out whole. The lowest is "{worst}", at {right[worst]:.1f}%.'
    if len(right) <= _MOST_BARS:
        return chart(f"Accuracy per {target.group}", reading, bars(right, "Accuracy (%)", 100))
    counts, edges = np.histogram(list(right.values()), 20, (0, 100))
    ranked = sorted(right, key=right.__getitem__)[:_MOST_BARS]
    pages: dict[str, Sequence[Plot]] = {
        f"All {len(right):,}": [Plot([steps(edges, counts, "", BLUE)], axes("Accuracy (%)", "Groups"))],
        f"The lowest {_MOST_BARS}": [bars({name: right[name] for name in ranked}, "Accuracy (%)", 100)],
    }
    return Chart(f"Accuracy per {target.group}", reading, pages)


def _reliability(target: Target, score: ClassScore) -> Chart:
    confidence = target.scored["confidence"].to_numpy()
    right = (target.scored["estimate"] == target.scored["truth"]).to_numpy()
    level = np.minimum((confidence * _CONFIDENCE_BINS).astype(int), _CONFIDENCE_BINS - 1)
    counts = np.bincount(level)
    said, found = (100 * np.bincount(level, values)[counts > 0] / counts[counts > 0] for values in (confidence, right))
    trace = dotted_line(said, found, "Held out")
    trace["marker"]["size"] = (5 + 11 * np.sqrt(counts[counts > 0] / counts.max())).tolist()
    trace |= {"hovertext": [counted(count, "example") for count in counts[counts > 0]], "hoverinfo": "x+y+text"}
    reading = (
        f"Confidence is {100 * score.calibration_error:.1f} points from accuracy on average. "
        "Under the line, the model is too sure. Larger dots hold more examples."
    )
    scale = {"range": [-4, 104]}
    layout = axes("Confidence (%)", "Accuracy (%)", xaxis=scale, yaxis=scale)
    return chart("Reliability", reading, Plot([guide([0, 100], [0, 100], "Perfect"), trace], layout))


def _votes(score: ClassScore) -> Table:
    found = sorted(score.per_file, key=lambda one: (one.estimate == one.truth, -one.error))
    rows: list[list[str | Cell]] = [
        [
            one.name,
            one.truth,
            one.estimate if one.estimate == one.truth else Cell(f"{one.estimate} (wrong)", -0.3),
            percent(one.share),
            f"{one.examples:,}",
        ]
        for one in found
    ]
    right = sum(one.estimate == one.truth for one in found)
    reading = f"The vote of a recording's windows is right for {right:,} of {len(found):,}. The worst come first."
    head = ["Recording", "True", "Verdict", "Share of votes", "Windows"]
    return Table("A verdict per recording", reading, head, rows, words=3, wide=True)
