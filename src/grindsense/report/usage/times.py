"""Where the time went: running, contact and idling, or the model's classes."""

from collections.abc import Callable
from functools import partial
from itertools import cycle

from grindsense.report.blocks import NO_VALUE, Block, Table, chart, sentence
from grindsense.report.plots import BLUE, GREEN, GREY, INK, ORANGE, RED, SKY
from grindsense.report.usage.groups import Column, group_bars, group_table
from grindsense.report.usage.wording import cells_of, duration, share, time_unit
from grindsense.usage.bouts import CONTACT, IDLE, NO_ESTIMATE, Bouts
from grindsense.usage.result import Usage
from grindsense.usage.tally import LIFT_OFF_S, Tally

# After Okabe and Ito's colours come Paul Tol's muted ones.
_COLOURS = (BLUE, SKY, ORANGE, GREEN, RED, "#cc79a7", "#f0e442", INK, "#332288", "#999933", "#882255", "#44aa99")


def label_colours(usage: Usage) -> dict[str, str]:
    return dict(zip(usage.labels, cycle(_COLOURS), strict=False)) | {NO_ESTIMATE: GREY}


def times(usage: Usage) -> list[Block]:
    columns: dict[str, Column] = {"Files": lambda t: f"{t.files:,}", "Recorded": lambda t: duration(t.recorded_s)}
    columns["Lost"] = lambda t: duration(t.lost_s)
    readings = ["Recorded time runs from a file's first sample to its last, and lost time is the part with no samples."]
    if usage.plan.axes:
        columns["Running"] = lambda t: duration(t.exposure.running_s)
        readings.append(f"The tool runs while it vibrates by over {usage.plan.running_m_s2:g} m/s².")
    if usage.plan.scales:
        columns |= {
            "Idle": lambda t: duration(_bouts(t, IDLE).seconds),
            "In contact": lambda t: duration(_bouts(t, CONTACT).seconds),
            "Contacts": lambda t: f"{_bouts(t, CONTACT).count:,}",
            "Mean contact": lambda t: _mean(_bouts(t, CONTACT)),
            "Longest": lambda t: duration(_bouts(t, CONTACT).longest_s or None),
        }
        readings.append(f"A break of up to {LIFT_OFF_S:g} s does not end a contact.")
    if usage.plan.model:
        columns |= {
            "No estimate": lambda t: duration(t.unestimated_s),
            "Unfamiliar": lambda t: duration(t.unfamiliar_s),
        }
    blocks: list[Block] = [group_table(usage, "Time", sentence(readings), columns)]
    if usage.plan.model:
        blocks.insert(0, _time_chart(usage))
    return blocks + ([_bouts_table(usage)] if usage.labels and not usage.plan.scales else [])


def _bouts(tally: Tally, label: str) -> Bouts:
    return tally.bouts.get(label, Bouts())


def _mean(bouts: Bouts) -> str:
    return duration(bouts.seconds / bouts.count) if bouts.count else NO_VALUE


def _time_chart(usage: Usage) -> Block:
    unit, unit_s = time_unit(max(tally.recorded_s for tally in usage.tallies.values()))

    def spent(label: str, tally: Tally) -> float:
        return (tally.unestimated_s if label == NO_ESTIMATE else _bouts(tally, label).seconds) / unit_s

    colours = label_colours(usage)
    parts: dict[str, Callable[[Tally], float]] = {label: partial(spent, label) for label in colours}
    plot, remark = group_bars(usage, parts, f"Time ({unit})", list(colours.values()))
    return chart("Where the time went", sentence(["As the model sees it.", remark]), plot, wide=True)


def _bouts_table(usage: Usage) -> Table:
    def cells(bouts: Bouts, recorded_s: float) -> list[str]:
        time = [duration(bouts.seconds), share(bouts.seconds, recorded_s)]
        return [*time, f"{bouts.count:,}", _mean(bouts), duration(bouts.longest_s)]

    rows = [
        [*(cells_of(group) if usage.by else []), label, *cells(bouts, tally.recorded_s)]
        for group, tally in usage.tallies.items()
        for label in usage.labels
        if (bouts := _bouts(tally, label)).count
    ]
    head = [*usage.by, "Class", "Time", "Share", "Bouts", "Mean bout", "Longest"]
    return Table("Bouts", "A bout is an unbroken stretch of one class.", head, rows, words=len(usage.by) + 1, wide=True)
