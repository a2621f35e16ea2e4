"""The error by the length of the window."""

from grindsense.report.blocks import NO_VALUE, Block, Table, decimal, number, percent, sentence
from grindsense.report.target import Target
from grindsense.training.evaluate.metrics import ByWindow, NumberErrors


def window_study(target: Target) -> list[Block]:
    if not (windows := target.metrics.windows):
        return []
    head = ["Window", "Estimates a second", target.measure, *([] if target.examples.classes else ["rMAE", "r"])]

    def row(one: ByWindow) -> list[str]:
        cells = [f"{one.window_s:.3g} s", number(1 / one.hop_s), target.error(one.errors.error if one.errors else None)]
        if isinstance(one.errors, NumberErrors):
            cells += [percent(one.errors.rmae), decimal(one.errors.r)]
        return cells + [NO_VALUE] * (len(head) - len(cells))

    readings = ["Each length is trained from the start, and scored on the same folds."]
    if not target.examples.classes:
        readings.append("The truth is each window's median, so a longer window is asked for less detail.")
    readings += [f"At {one.window_s:.3g} s there is no score: {one.problem}" for one in windows if one.problem]
    return [Table(target.title("The windows compared"), sentence(readings), head, list(map(row, windows)), wide=True)]
