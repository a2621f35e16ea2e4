"""Which sensors matter, and which are worth buying."""

import numpy as np

from grindsense.core.errors import listing
from grindsense.report.bars import bars, boxes
from grindsense.report.blocks import Block, Cell, Table, chart, counted, number, percent, with_unit
from grindsense.report.plots import BLUE, GREY
from grindsense.report.target import Target

_MOST_BARS = 20
# Shuffling moves the error by a few hundredths of itself by chance alone.
_NOISE = 0.03


def importance(target: Target) -> list[Block]:
    rises = {
        name: target.on_axis(rise) for name, rise in target.scores.get("importance", {}).items() if rise is not None
    }
    if not rises:
        return []
    ranked = sorted(rises, key=lambda name: -rises[name])
    least = max(0.2 * rises[ranked[0]], _NOISE * target.on_axis(target.scores["error"]))
    leading = [name for name in ranked[:3] if rises[name] > least]
    found = f"The model leans most on {listing(leading)}." if leading else "The model leans on no single input."
    axis = "Rise in wrong probability (points)" if target.examples.classes else with_unit("Rise in MAE", target.unit)
    reading = f"{found} Each is shuffled in turn on held-out groups. Inputs that stand in for each other score low."
    plot = bars({name: rises[name] for name in ranked[:_MOST_BARS]}, axis)
    return [chart(target.title("Which sensors matter"), reading, plot)]


def comparison(target: Target) -> list[Block]:
    if "comparison" not in target.scores:
        return []
    study = target.scores["comparison"]
    sets = {one["name"]: one for one in study["sets"]}
    colours = [BLUE if one["within_noise"] else GREY for one in sets.values()]
    verdict = f'The best is "{study["best"]}". '
    if study["smallest"] == study["best"]:
        verdict += "No smaller set comes within noise of it."
    else:
        verdict += f'"{study["smallest"]}" is within noise of it with fewer sensors.'
    repeats = counted(len(study["sets"][0]["error"]), "repeat")
    is_classes = bool(target.examples.classes)
    measures = {
        "error": ("Accuracy", "Accuracy", "%") if is_classes else (target.measure, target.measure, target.unit),
        "loss": ("Loss", "Log loss", ""),
        "train_s": ("Training time", "Time per fold", "s"),
        "test_s": ("Test time", "Time per fold", "ms"),
    }
    blocks: list[Block] = []
    for key, (title, axis, unit) in measures.items():
        if key in study["sets"][0]:
            values = {name: np.array(one[key], float) for name, one in sets.items()}
            if key == "error" and is_classes:
                values = {name: 100 * (1 - own) for name, own in values.items()}
            if key == "test_s":
                values = {name: 1000 * own for name, own in values.items()}
            means = {name: float(own.mean()) for name, own in values.items()}
            leader = (max if title == "Accuracy" else min)(means, key=means.__getitem__)
            claim = f'"{leader}" {"is quickest" if key.endswith("_s") else "leads"}'
            amount = percent(means[leader] / 100) if title == "Accuracy" else number(means[leader], unit)
            reading = f"{claim}, at {amount}. Blue sets are as accurate as the best, within noise."
            plot = boxes({name: own.tolist() for name, own in values.items()}, with_unit(axis, unit), colours)
            blocks.append(chart(target.title(f"{title} by sensor set"), reading, plot))
    rows: list[list[str | Cell]] = [
        [
            name,
            listing(one["sensors"]),
            target.error(float(np.mean(one["error"]))),
            Cell("yes", 0.25) if one["within_noise"] else "no",
        ]
        for name, one in sets.items()
    ]
    head = ["Set", "Inputs", target.measure, "Within noise"]
    reading = f"{verdict} Each set is scored on the same folds, with {repeats}."
    blocks.insert(0, Table(target.title("The sets compared"), reading, head, rows, words=2, wide=True))
    leaders = [[name, model, target.error(e)] for name, one in sets.items() for model, e in one["leaders"].items()]
    if leaders:
        reading = "The models that did best inside the folds."
        blocks.append(
            Table(target.title("Leaders by set"), reading, ["Set", "Model", target.measure], leaders, words=2)
        )
    return blocks
