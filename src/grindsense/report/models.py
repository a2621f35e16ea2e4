"""What was tried and what was chosen, how a network learned, and what a budget cost."""

from collections.abc import Sequence

import numpy as np

from grindsense.embedded.footprint import kilobytes
from grindsense.report.blocks import NO_VALUE, Block, Cell, Plot, Table, chart, number, percent
from grindsense.report.plots import BLUE, GREY, axes, line
from grindsense.report.target import Target, targets_of
from grindsense.training.result import Result

_MOST_FOLDS = 12


def leaderboard(target: Target) -> list[Block]:
    models, per = target.metrics.models, target.result.evaluation.per
    has_errors = any(model.leaderboard for model in models)
    rows: list[list[str | Cell]] = []
    for model in models:
        for name in model.leaderboard | model.blend:
            weight = model.blend.get(name)
            share = Cell(percent(weight), 0.5 * weight) if weight else NO_VALUE
            error = target.error(model.leaderboard.get(name))
            rows.append([*[model.when or ""] * bool(per), name, *[error] * has_errors, share])
    reading = "The share is each one's weight in the final model."
    if has_errors:
        reading += " These errors did the choosing, and some may be of quick drafts, so they are no held-out score."
    head = [*filter(None, [per]), "Model", *[target.measure] * has_errors, "Share"]
    return [Table(target.title("Model leaderboard"), reading, head, rows, words=1 + bool(per))]


def learning_curves(target: Target) -> list[Block]:
    folds = (target.metrics.learning_curves or [])[:_MOST_FOLDS]
    if not folds:
        return []
    charts: list[Block] = []
    for key, axis, say, training, held_out in (
        ("loss", "Cross-entropy", number, [one.loss for one in folds], [one.watch_loss for one in folds]),
        (
            "accuracy",
            "Accuracy (share right)",
            percent,
            [one.accuracy for one in folds],
            [one.watch_accuracy for one in folds],
        ),
    ):
        traces, ends = [], []
        for found, name, where, colour in (
            (training, "Training", "in training", GREY),
            (held_out, "Held out", "held out", BLUE),
        ):
            if curves := [np.array(curve) for curve in found if curve]:
                traces += [line(np.arange(1, len(curve) + 1), curve, name, colour) for curve in curves]
                ends.append(f"{say(np.mean([curve[-1] for curve in curves]))} {where}")
        reading = f"A line for each fold. On average it ends at {' and '.join(ends)}."
        charts.append(
            chart(
                f"Learning curves: {key}",
                reading,
                Plot(traces, axes("Epoch", axis, xaxis={"dtick": len(training[0]) // 8 + 1})),
            )
        )
    return charts


def budget(result: Result) -> Sequence[Block]:
    if (found := result.evaluation.budget) is None:
        return []
    limit, flash, ram = map(kilobytes, (found.limit_bytes, found.flash_bytes, found.ram_bytes))
    reading = f"On a {found.processor}, the model needs at most {flash} of flash, of {limit} allowed, and {ram} of RAM."
    rows, targets = [], targets_of(result)
    for target in targets:
        within, free = found.error.get(target.name), found.unconstrained_error.get(target.name)
        if within is not None and free is not None:
            ratio = f"{within / free:.2f} ×" if free else NO_VALUE
            rows.append([target.name, target.error(within), target.error(free), ratio])
    reading += "" if rows else " Without held-out scores, the cost in accuracy is not known."
    head = ["Target", f"{targets[0].measure} within the budget", f"{targets[0].measure} with no budget", "Ratio"]
    return [Table("What the budget cost", reading, head, rows, wide=True)]
