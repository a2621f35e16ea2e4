"""A target's load profile: its figures, time at load, exceedance, cycles and the wanted band."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from grindsense.report.blocks import NO_VALUE, Block, Chart, Plot, Trace, chart, number, sentence, with_unit
from grindsense.report.plots import BLUE, GREEN, RED, SKY, axes, guide, line, log_axis, steps
from grindsense.report.usage.groups import MOST_BARS, Column, group_bars, group_table
from grindsense.report.usage.wording import ALL, duration, named, time_unit, unit_of
from grindsense.usage.loads import LoadProfile
from grindsense.usage.result import LOAD_FIGURES, Usage
from grindsense.usage.tally import Tally

_HEADINGS = {"mean": "Mean", "p50": "Median", "peak": "Peak"}


def loads(usage: Usage, target: str) -> list[Block]:
    total, axis = usage.total.loads[target], with_unit(target, unit_of(usage, target))
    if not total.seconds:
        return []
    profiles = {name: tally.loads[target] for name, tally in named(usage).items() if tally.loads[target].seconds}
    pages = {ALL: total} | (dict(list(profiles.items())[:MOST_BARS]) if len(profiles) > 1 else {})
    figures, unit = usage.load_figures(target, total), unit_of(usage, target)

    def paged(title: str, reading: str, plot: Callable[[LoadProfile, str], Plot]) -> Chart:
        return Chart(title, reading, {name: [plot(profile, axis)] for name, profile in pages.items()})

    equivalent = (
        f"All cycles do the damage of one of {number(total.equivalent_range, unit)} in each second of contact, for an "
        f"S-N slope of {total.scale.slope:g}."
    )
    blocks: list[Block] = [
        _figures(usage, target),
        paged("Time at load", f"In contact, the median load is {number(figures['p50'].value, unit)}.", _time_at_load),
        paged(
            "Exceedance", f"For 1% of that time, the load is over {number(figures['p99'].value, unit)}.", _exceedance
        ),
    ]
    if total.damage:
        blocks.append(paged("Rainflow cycles", equivalent, _cycles))
    if total.scale.band:
        blocks.append(_band(usage, target))
    return [*blocks, _fatigue(usage, target)]


def _figures(usage: Usage, target: str) -> Block:
    def figure(name: str, tally: Tally) -> str:
        found = usage.load_figures(target, tally.loads[target]).get(name)
        return f"{number(found.value)} ({number(found.low)} to {number(found.high)})" if found else NO_VALUE

    columns: dict[str, Column] = {_HEADINGS.get(name, f"{name[1:]}%"): partial(figure, name) for name in LOAD_FIGURES}
    errors = usage.plan.model.profile_errors.get(target) if usage.plan.model else None
    source = (
        f"how far it was off on {errors.recordings:,} held-out recordings" if errors else "the estimates' own intervals"
    )
    reading = f"In brackets is the 90% interval for the true figure, from {source}."
    return group_table(usage, f"{with_unit(target, unit_of(usage, target))} in contact", reading, columns)


def _fatigue(usage: Usage, target: str) -> Block:
    def equivalent(tally: Tally) -> str:
        return number(tally.loads[target].equivalent_range if tally.loads[target].seconds else None)

    columns: dict[str, Column] = {
        "In contact": lambda t: duration(t.loads[target].seconds),
        "Cycles": lambda t: f"{t.loads[target].cycles.weights.sum():,.0f}",
        with_unit("Equivalent range", unit_of(usage, target)): equivalent,
    }
    reading = "Cycles are counted after ASTM E1049. Setting the tool down and lifting it off make one."
    return replace(
        group_table(usage, "Damage-equivalent load", reading, columns), wide=bool(usage.total.loads[target].scale.band)
    )


def _band_edges(profile: LoadProfile, ends: Sequence[float], *, upright: bool) -> list[Trace]:
    edges = [[edge] * 2 for edge in profile.scale.band or () if np.isfinite(edge)]
    return [guide(edge, ends, "Band", GREEN) if upright else guide(ends, edge, "Band", GREEN) for edge in edges]


def _time_at_load(profile: LoadProfile, axis: str) -> Plot:
    low, seconds = profile.time_at_load()
    unit, unit_s = time_unit(seconds.max())
    # Between two bins that have some time lies one of no height, however wide.
    edges, heights = np.column_stack([low, low + profile.scale.step]).ravel(), np.column_stack([seconds, 0 * seconds])
    apart = np.diff(edges) > profile.scale.step / 2
    outline = steps(edges[np.r_[True, apart]], heights.ravel()[:-1][apart] / unit_s, "", BLUE)
    return Plot(
        [outline, *_band_edges(profile, [0, seconds.max() / unit_s], upright=True)], axes(axis, f"Time ({unit})")
    )


def _exceedance(profile: LoadProfile, axis: str) -> Plot:
    low, seconds = profile.time_at_load()
    percent = 100 * np.cumsum(seconds[::-1])[::-1] / profile.seconds
    traces = [line(percent, np.maximum(low, profile.least)), *_band_edges(profile, [percent[-1], 100], upright=False)]
    return Plot(traces, axes("Share of time over the load (%)", axis, xaxis=log_axis(traces, "x")))


def _cycles(profile: LoadProfile, axis: str) -> Plot:
    ranges, at = np.unique(profile.cycles.bins[:, 0] * profile.scale.step, return_inverse=True)
    counts = np.bincount(at, profile.cycles.weights)
    traces = [line(np.cumsum(counts[::-1]), ranges[::-1], shape="vh")]
    return Plot(traces, axes("Cycles of this range or more", f"Range of {axis}", xaxis=log_axis(traces, "x")))


def _band(usage: Usage, target: str) -> Block:
    total = usage.total.loads[target]
    unit, unit_s = time_unit(max(tally.loads[target].seconds for tally in usage.tallies.values()))
    parts: dict[str, Callable[[Tally], float]] = {
        "Under": lambda t: t.loads[target].under_s / unit_s,
        "In the band": lambda t: t.loads[target].within_s / unit_s,
        "Over": lambda t: t.loads[target].over_s / unit_s,
    }
    plot, remark = group_bars(usage, parts, f"Time in contact ({unit})", [SKY, GREEN, RED])
    wanted = f"{total.scale.band} {unit_of(usage, target)}".strip()
    reading = f"The load was {wanted} for {duration(total.within_s)} of {duration(total.seconds)}."
    return chart("The wanted band", sentence([reading, remark]), plot)
