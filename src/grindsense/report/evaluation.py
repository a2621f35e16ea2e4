"""The report of `evaluate`: the verdict, and the errors by group and over time beside what training promised."""

from collections.abc import Callable, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
import polars as pl

from grindsense.core.errors import counted
from grindsense.evaluation.evaluation import Evaluation
from grindsense.evaluation.figures import Fared, ModelEvaluation
from grindsense.evaluation.verdict import error_text
from grindsense.report.blocks import (
    NO_VALUE,
    Block,
    Chart,
    Figure,
    Lead,
    Plot,
    Section,
    Table,
    number,
    percent,
    with_unit,
)
from grindsense.report.page import write_page
from grindsense.report.plots import BLUE, GREEN, INK, ORANGE, RED, SKY, axes, dots, dotted_line, guide, spread_out

_COLOURS = (BLUE, RED, GREEN, ORANGE, SKY)
_MOST_DOTS = 3000
_SCORED = "Rows count if they have a label and an estimate, unfamiliar ones too. predictions.csv marks them as scored."


def write_evaluation(evaluation: Evaluation, path: Path) -> None:
    figures = evaluation.figures
    models, targets = figures.models, list(figures.models[0].targets)
    banner, *lines = evaluation.verdict if figures.simulated else ["", *evaluation.verdict]
    groups = len(models[0].targets[targets[0]].per_group)
    lead = Lead(
        "Evaluation: drifted" if figures.drifted else "Evaluation: no drift",
        [counted(len(models), "model"), f"{counted(groups, 'group')} by {figures.group}"],
        lines,
        banner=banner,
        figures={f"{model.name}: {target}": _headline(model, target) for model in models for target in targets},
    )
    sections = [
        Section("Over time", [_over_time(models, target) for target in targets]),
        Section("By group", [_by_group(model, target, figures.group) for model in models for target in targets]),
        Section("Estimates", [block for target in targets for block in _estimates(evaluation, target)]),
        Section(
            "Left out",
            [Table("Left out", "", ["What and why"], [[note] for note in figures.notes])] if figures.notes else [],
        ),
    ]
    write_page(lead, sections, path)


def _headline(model: ModelEvaluation, name: str) -> list[Figure]:
    target = model.targets[name]
    found, promise = target.overall, target.promised
    promised = f"promised: {error_text(promise.error, model, name)}" if promise else "none was promised"
    figures = [Figure(_measure(model), error_text(found.error, model, name), promised)]
    if found.coverage is not None:
        held = f"in training: {percent(promise.coverage)}" if promise else ""
        figures += [
            Figure("Bias", number(found.bias, target.unit), "estimate less measurement"),
            Figure("Inside the 90% interval", percent(found.coverage), held),
        ]
    return [*figures, Figure("Unfamiliar", percent(found.unfamiliar), f"of {counted(found.examples, 'example')}")]


def _measure(model: ModelEvaluation) -> str:
    return "Wrong labels" if model.error_is == "error" else model.error_is.upper()


def _over_time(models: Sequence[ModelEvaluation], name: str) -> Chart:
    first = models[0].targets[name]

    def plot(label: str, value: Callable[[Fared], float | None], wanted: float | None, wanted_is: str) -> list[Plot]:
        periods = [model.targets[name].per_period for model in models]
        traces = [
            dotted_line(np.arange(len(parts)) + 1, np.array(list(map(value, parts)), float), model.name, colour)
            for model, parts, colour in zip(models, periods, cycle(_COLOURS))
        ]
        if wanted is not None:
            traces.append(guide([1, max(map(len, periods))], [wanted, wanted], wanted_is))
        return [Plot(traces, axes("Period", label, xaxis={"dtick": 1}, yaxis={"rangemode": "tozero"}))]

    promised = first.promised.error if first.promised else None
    is_number = first.overall.coverage is not None
    error = with_unit(_measure(models[0]), first.unit if is_number else "share")
    pages: dict[str, Sequence[Plot]] = {
        "Error": plot(error, lambda part: part.error, promised, f"promised by {models[0].name}")
    }
    if is_number:
        pages["Bias"] = plot(with_unit("Bias", first.unit), lambda part: part.bias, 0, "no bias")
        pages["Coverage"] = plot("Share inside the interval", lambda part: part.coverage, 0.9, "90%")
    pages["Unfamiliar"] = plot("Share unfamiliar", lambda part: part.unfamiliar, None, "")
    reading = (
        "The examples in the order of the index, in periods of equal size. A line that climbs is a drift under way."
    )
    return Chart(f"{name} over time", reading, pages, wide=True)


def _by_group(model: ModelEvaluation, name: str, group: str) -> Table:
    target = model.targets[name]
    is_number = target.overall.coverage is not None

    def cells(part: Fared) -> list[str]:
        middle = (
            [number(part.bias, target.unit), percent(part.coverage)] if is_number else [percent(part.expected_error)]
        )
        return [part.name, f"{part.examples:,}", error_text(part.error, model, name), *middle, percent(part.unfamiliar)]

    foot = [cells(target.overall)]
    if promise := target.promised:
        middle = [NO_VALUE, percent(promise.coverage)] if is_number else [NO_VALUE]
        foot.append(["promised", NO_VALUE, error_text(promise.error, model, name), *middle, NO_VALUE])
    middle = ["Bias", "Coverage"] if is_number else ["Wrong by its confidence"]
    worst_first = sorted(target.per_group, key=lambda part: -part.error)
    head = [group, "Examples", _measure(model), *middle, "Unfamiliar"]
    return Table(
        f"{model.name}: {name}",
        f"The worst come first. {_SCORED}",
        head,
        list(map(cells, worst_first)),
        foot,
        wide=True,
    )


def _estimates(evaluation: Evaluation, name: str) -> list[Block]:
    scored = evaluation.predictions.filter("scored", target=name)
    first = evaluation.figures.models[0].targets[name]
    if first.overall.coverage is None:
        wrong = scored.filter(pl.col("estimate") != pl.col("truth")).group_by("model", "truth", "estimate").len()
        rows = [
            [*names, f"{count:,}"]
            for *names, count in wrong.sort("len", "model", "truth", "estimate", descending=True).rows()
        ]
        head = ["Model", "True class", "Taken for", "Examples"]
        return [Table(f"Mistakes in {name}", "The commonest come first.", head, rows, words=3)] if rows else []
    ends = np.percentile(scored["truth"].to_numpy(), [0, 100])
    traces = [guide(ends, ends, "right", INK)]
    for part, colour in zip(scored.partition_by("model"), cycle(_COLOURS)):
        some = part[spread_out(len(part), _MOST_DOTS)]
        traces.append(dots(some["truth"], some["estimate"], part["model"][0], colour, size=5, opacity=0.7))
    layout = axes(with_unit(f"Measured {name}", first.unit), with_unit("Estimate", first.unit), 380)
    reading = "Dots under the line are estimates that were too low."
    return [Chart(f"{name}: estimates against measurements", reading, {"": [Plot(traces, layout)]})]
