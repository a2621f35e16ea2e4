"""A recording as a table and as a figure. Both load their library only when they are asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from grindsense.core.drawing import BLUE, TEMPLATE, envelope, plotly_text, without_spikes
from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.recording import Channel

if TYPE_CHECKING:
    import polars as pl
    from plotly.graph_objects import Figure

_MOST_POINTS, _PANEL_PX = 4000, 170


def frame_of(channels: Sequence[Channel], owner: str) -> "pl.DataFrame":
    import polars as pl

    clockless = [channel.name for channel in channels if channel.rate_hz is None]
    if len(clockless) == len(channels):
        columns = [pl.Series(channel.name, channel.values, nan_to_null=True) for channel in channels]
        longest = max(map(len, columns), default=0)
        return pl.DataFrame([column.extend_constant(None, longest - len(column)) for column in columns])
    if clockless:
        raise GrindsenseError(
            f"{owner} has no clock for {listing(clockless)}, so not all channels fit one table. "
            "Name the channels that you want, or read it with rate=."
        )
    time = "time_s"
    while any(channel.name == time for channel in channels):
        time = f"_{time}"
    if all(np.array_equal(channel.times, channels[0].times) for channel in channels[1:]):
        values = {channel.name: channel.values for channel in channels}
        return pl.DataFrame({time: channels[0].times} | values, nan_to_null=True)
    # Two clocks reach the same moment with different rounding.
    clocks = [channel.times.round(9) for channel in channels]
    table = {time: np.unique(np.concatenate(clocks))}
    for channel, clock in zip(channels, clocks, strict=True):
        table[channel.name] = np.full(len(table[time]), np.nan)
        table[channel.name][np.searchsorted(table[time], clock)] = channel.values
    return pl.DataFrame(table, nan_to_null=True)


def figure_of(channels: Sequence[Channel], start: float, end: float) -> "Figure":
    from plotly.graph_objects import Figure

    figure = Figure(layout={"template": TEMPLATE, "showlegend": False, "height": 20 + _PANEL_PX * len(channels)})
    leaders: dict[bool, str] = {}
    for number, channel in enumerate(channels):
        is_timed = channel.rate_hz is not None
        times = channel.times if is_timed else np.arange(len(channel.values), dtype=float)
        inside = (times >= start) & (times <= end)
        shown = envelope(times[inside], channel.values[inside], channel.rate_hz or 1, _MOST_POINTS)
        scale, spikes = without_spikes(shown.values)
        step = "s" if is_timed else "samples"
        thinned = f"Only the extremes of each {shown.stretch:.3g} {step}." if shown.stretch else ""
        heading = " ".join(filter(None, [channel.name, f"({channel.unit})" * bool(channel.unit), spikes, thinned]))
        x, y = (f"{letter}{number + 1 if number else ''}" for letter in "xy")
        bottom, top = (1 - (number + share) / len(channels) for share in (0.76, 0.14))
        is_last = channel is channels[-1] or is_timed != (channels[number + 1].rate_hz is not None)
        x_axis = {"anchor": y, "title": {"text": ("Time (s)" if is_timed else "Sample") * is_last}}
        x_axis |= {"matches": leaders[is_timed]} if is_timed in leaders else {}
        leaders.setdefault(is_timed, x)
        figure.update_layout({f"xaxis{x[1:]}": x_axis, f"yaxis{y[1:]}": {"anchor": x, "domain": [bottom, top]} | scale})
        line = {"color": BLUE, "width": 1.2}
        name = plotly_text(channel.name)
        figure.add_scatter(x=shown.times, y=shown.values, name=name, mode="lines", line=line, xaxis=x, yaxis=y)
        place = {"xref": "paper", "yref": "paper", "x": 0, "y": top, "xanchor": "left", "yanchor": "bottom"}
        figure.add_annotation(place, text=plotly_text(heading), showarrow=False)
    return figure
