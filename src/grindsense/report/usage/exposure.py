"""Hand-arm vibration: each row's daily exposure, and what it came from."""

from collections.abc import Callable
from functools import partial

from grindsense.report.blocks import NO_VALUE, Block, Cell, Plot, chart, number, sentence
from grindsense.report.plots import BLUE, ORANGE, RED, guide
from grindsense.report.usage.groups import Column, group_bars, group_table
from grindsense.report.usage.times import label_colours
from grindsense.report.usage.wording import duration
from grindsense.usage.exposure import ACTION_M_S2, LIMIT_M_S2
from grindsense.usage.result import Usage, covered_hz
from grindsense.usage.tally import Tally


def exposure(usage: Usage) -> list[Block]:
    if not usage.plan.wants_exposure:
        return []
    columns: dict[str, Column] = {
        "Running": lambda t: duration(t.exposure.running_s),
        "a_hv (m/s²)": lambda t: number(t.exposure.a_hv),
        "A(8) (m/s²)": _a8,
        f"Left to {ACTION_M_S2:g} m/s²": lambda t: duration(t.exposure.left_s(ACTION_M_S2)),
        f"Left to {LIMIT_M_S2:g} m/s²": lambda t: duration(t.exposure.left_s(LIMIT_M_S2)),
        "Covered up to": lambda t: number(covered_hz(t.exposure.slowest_hz) if t.recorded_s else None, "Hz"),
        "Clipped": lambda t: duration(t.exposure.clipped_s),
    }
    reading = "Each row counts as one person's day. The time left is more running time at that row's a_hv."
    blocks = [_daily(usage), _shares(usage)] if usage.labels and usage.total.exposure.dose else [_daily(usage)]
    return [*blocks, group_table(usage, "Exposure", reading, columns, sums=False)]


def _a8(tally: Tally) -> Cell:
    a8 = tally.exposure.a8
    return Cell(
        number(a8) if tally.recorded_s else NO_VALUE, -0.9 if a8 > LIMIT_M_S2 else -0.35 if a8 > ACTION_M_S2 else 0
    )


def _daily(usage: Usage) -> Block:
    plot, remark = group_bars(usage, {"": lambda t: t.exposure.a8}, "A(8) (m/s²)", [BLUE])
    highest = max(LIMIT_M_S2, *(tally.exposure.a8 for tally in usage.tallies.values()))
    plot.layout["xaxis"]["range"] = [0, 1.05 * highest]
    ends = plot.layout["yaxis"]["range"]
    levels = [guide([ACTION_M_S2] * 2, ends, "Action value", ORANGE), guide([LIMIT_M_S2] * 2, ends, "Limit value", RED)]
    reading = "A(8) is the steady vibration that would give the same dose in 8 hours."
    plot = Plot([*plot.traces, *levels], plot.layout)
    return chart("Daily exposure", sentence([reading, remark]), plot, wide=not usage.labels)


def _shares(usage: Usage) -> Block:
    def percent(label: str, tally: Tally) -> float:
        return 100 * tally.exposure.by_label.get(label, 0) / (tally.exposure.dose or 1)

    colours = {
        label: colour for label, colour in label_colours(usage).items() if label in usage.total.exposure.by_label
    }
    parts: dict[str, Callable[[Tally], float]] = {label: partial(percent, label) for label in colours}
    plot, remark = group_bars(usage, parts, "Share of the dose (%)", list(colours.values()), lambda t: t.exposure.a8)
    return chart("Where it came from", sentence(["The dose is a_hv² times the running time.", remark]), plot)
