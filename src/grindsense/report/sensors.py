"""Which sensors matter, and which are worth buying."""

import numpy as np

from grindsense.core.errors import counted, listing
from grindsense.report.bars import bars, boxes
from grindsense.report.blocks import Block, Cell, Table, chart, number, percent, with_unit
from grindsense.report.plots import BLUE, GREY
from grindsense.report.target import Target

_MOST_BARS = 20
_PER_FOLD = "Time per fold"
# Shuffling moves the error by a few hundredths of itself by chance alone.
_NOISE = 0.03


def importance(target: Target) -> list[Block]:
    found = target.metrics
    rises = {name: target.on_axis(rise) for name, rise in (found.importance or {}).items() if np.isfinite(rise)}
    if not rises or found.score is None:
        return []
    ranked = sorted(rises, key=lambda name: -rises[name])
    least = max(0.2 * rises[ranked[0]], _NOISE * target.on_axis(found.score.error))
    leading = [name for name in ranked[:3] if rises[name] > least]
    leans = f"The model leans most on {listing(leading)}." if leading else "The model leans on no single input."
    axis = "Rise in wrong probability (points)" if target.examples.classes else with_unit("Rise in MAE", target.unit)
    reading = f"{leans} Each is shuffled in turn on held-out groups. Inputs that stand in for each other score low."
    plot = bars({name: rises[name] for name in ranked[:_MOST_BARS]}, axis)
    return [chart(target.title("Which sensors matter"), reading, plot)]


def comparison(target: Target) -> list[Block]:
    if (study := target.metrics.comparison) is None:
        return []
    sets = {one.name: one for one in study.sets}
    colours = [BLUE if one.within_noise else GREY for one in sets.values()]
    outcome = f'The best is "{study.best}". '
    if study.smallest == study.best:
        outcome += "Every smaller set is clearly worse."
    else:
        outcome += f'"{study.smallest}" is as good with fewer sensors.'
    repeats = counted(len(study.sets[0].error), "repeat")
    if target.examples.classes:
        accuracies = {name: [100 * (1 - error) for error in one.error] for name, one in sets.items()}
        losses = {name: one.loss or [] for name, one in sets.items()}
        measures = [("Accuracy", "Accuracy", "%", accuracies), ("Loss", "Log loss", "", losses)]
    else:
        measures = [(target.measure, target.measure, target.unit, {name: one.error for name, one in sets.items()})]
    measures += [
        ("Training time", _PER_FOLD, "s", {name: one.train_s for name, one in sets.items()}),
        (
            "Test time",
            _PER_FOLD,
            "ms",
            {name: [1000 * seconds for seconds in one.test_s] for name, one in sets.items()},
        ),
    ]
    blocks: list[Block] = []
    for title, axis, unit, values in measures:
        means = {name: float(np.mean(figures)) for name, figures in values.items()}
        leader = (max if title == "Accuracy" else min)(means, key=means.__getitem__)
        claim = f'"{leader}" {"is quickest" if axis == _PER_FOLD else "leads"}'
        amount = percent(means[leader] / 100) if title == "Accuracy" else number(means[leader], unit)
        reading = f"{claim}, at {amount}. Blue sets are as good as the best."
        blocks.append(
            chart(target.title(f"{title} by sensor set"), reading, boxes(values, with_unit(axis, unit), colours))
        )
    rows: list[list[str | Cell]] = [
        [
            name,
            listing(one.sensors),
            target.error(float(np.mean(one.error))),
            Cell("yes", 0.25) if one.within_noise else "no",
        ]
        for name, one in sets.items()
    ]
    head = ["Set", "Inputs", target.measure, "As good as the best"]
    reading = f"{outcome} Each set is scored on the same folds, with {repeats}."
    reading += " One is as good as the best if its excess error is at most one standard error, and so may be chance."
    if "file" in sets:
        reading += ' A set named after a column of the index, such as "file", has the inputs in that column\'s files.'
    blocks.insert(0, Table(target.title("The sets compared"), reading, head, rows, words=2, wide=True))
    leaders = [[name, model, target.error(e)] for name, one in sets.items() for model, e in one.leaders.items()]
    if leaders:
        reading = "The models that did best inside the folds."
        blocks.append(
            Table(target.title("Leaders by set"), reading, ["Set", "Model", target.measure], leaders, words=2)
        )
    return blocks
