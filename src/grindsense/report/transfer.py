"""How the error depends on the data, on who was trained on, and on the model's size."""

import numpy as np

from grindsense.report.blocks import Block, Chart, Plot, Table, chart
from grindsense.report.plots import BLUE, RED, axes, dotted_line, log_axis
from grindsense.report.target import Target
from grindsense.training.evaluate.metrics import ByAmount, ByGroup, BySize

_COLOURS = {"from scratch": RED, "pre-trained": BLUE}


def curves(target: Target) -> list[Block]:
    if (found := target.metrics.curves) is None:
        return []
    blocks: list[Block] = [_amount(target, found.amount)] if found.amount else []
    blocks.append(_size(target, found.size))
    return [*blocks, _groups(target, found.groups)] if found.groups else blocks


def adaptation(target: Target) -> list[Block]:
    if not (found := target.metrics.adaptation):
        return []
    reading = (
        "Each half of the new data is scored by a model tuned on the other half. The halves are much alike and "
        "also chose the tuning, so expect more error on a further recording."
    )
    reading += " They gave no evidence of a better model, so it is unchanged." * (not found.changed)
    if not found.tested:
        reading = "The new examples are too few to test a change on, so the model is unchanged."
    rows = [["The new data", target.error(found.before), target.error(found.after)]]
    if found.remembered_before is not None:
        errors = map(target.error, (found.remembered_before, found.remembered_after))
        rows.append(["Training rows that the model remembers", *errors])
    head = ["Scored on", f"{target.measure} before", f"{target.measure} after"]
    return [Table(target.title("Before and after adapting"), reading, head, rows)]


def _score(target: Target, error: float) -> float:
    """Classes are shown by their accuracy, and numbers by their error."""
    return 100 - target.on_axis(error) if target.examples.classes else error


def _said(target: Target, error: float) -> str:
    return target.error(1 - error if target.examples.classes else error)


def _name(target: Target) -> str:
    return "Accuracy" if target.examples.classes else target.measure


def _axis(target: Target) -> str:
    return "Accuracy (%)" if target.examples.classes else target.error_axis


def _amount(target: Target, points: list[ByAmount]) -> Chart:
    traces, ends = [], []
    for start, colour in _COLOURS.items():
        if curve := [one for one in points if one.start == start]:
            scores = [_score(target, one.error) for one in curve]
            traces.append(dotted_line([100 * one.share for one in curve], scores, start.capitalize(), colour))
            least, most = (_said(target, curve[end].error) for end in (0, -1))
            ends.append(f"{start.capitalize()}: {least} with {curve[0].share:.0%} of the data, and {most} with all.")
    plot = Plot(traces, axes("Share of this study's data (%)", _axis(target)))
    return chart(target.title(f"{_name(target)} against the amount of data"), " ".join(ends), plot)


def _size(target: Target, points: list[BySize]) -> Chart:
    trace = dotted_line([one.bytes / 1024 for one in points], [_score(target, one.error) for one in points])
    trace |= {"hovertext": [one.model for one in points], "hoverinfo": "x+y+text"}
    best = min(points, key=lambda one: one.error)
    reading = f"The best is {_said(target, best.error)}, with {best.model}."
    if best is not points[0]:
        reading += f" The smallest, {points[0].model}, gives {_said(target, points[0].error)}."
    plot = Plot([trace], axes("Size of the model's arrays (kB)", _axis(target), 326, xaxis=log_axis([trace], "x")))
    return chart(target.title(f"{_name(target)} against model size"), reading, plot)


def _groups(target: Target, points: list[ByGroup]) -> Table:
    errors: dict[tuple[str, bool], dict[str, float]] = {}
    for one in points:
        errors.setdefault((one.start, one.included), {})[one.group] = one.error
    head = [f"{start.capitalize()}, {'included' if included else 'left out'}" for start, included in errors]
    rows = [
        [group, *(_said(target, column[group]) if group in column else "" for column in errors.values())]
        for group in dict.fromkeys(one.group for one in points)
    ]
    foot = [["Mean", *(_said(target, float(np.mean(list(column.values())))) for column in errors.values())]]
    reading = f"{_name(target)} on part of each one's data, without and with the rest in training. The parts are whole "
    reading += (
        "runs where something was recorded more than once, and otherwise the halves of a recording, which flatter."
    )
    title = target.title(f"Each {target.group} left out against included")
    return Table(title, reading, [target.group, *head], rows, foot, wide=True)
