"""The page of `inspect --plot`: what is in some recordings, and what is wrong with them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from grindsense.core.drawing import envelope, without_spikes
from grindsense.core.errors import counted, listing
from grindsense.core.recording import Channel, Recording
from grindsense.report.blocks import Chart, Figure, Lead, Plot, Section, Table, number, sentence, with_unit
from grindsense.report.findings import findings
from grindsense.report.page import write_page
from grindsense.report.plots import axes, outline
from grindsense.training.data.notes import Note

# The page's points are shared out among all channels, so that its size does not grow with the recordings.
_PAGE_POINTS, _MOST_POINTS = 1_000_000, 200_000
_PAGE_PANELS, _PANEL_PX = 3000, 150


def write_inspection(recordings: Sequence[Recording], summary: dict[str, Any], path: Path) -> None:
    """`summary` is `readers.health.summarise` of the recordings."""
    found: list[dict[str, Any]] = summary["recordings"]
    names = _short_names([one["name"] for one in found])
    notes = [
        Note("finding", finding["kind"], name, finding["message"], finding["channel"])
        for name, one in zip(names, found, strict=True)
        for finding in one["findings"]
    ]
    channels = _channels(found)
    sections = [
        Section("Data checks", [findings(notes)] if notes else []),
        Section("Signals", _signals(recordings, names, Counter(note.subject for note in notes))),
        Section("Channels", [channels]),
        Section("Recordings", [_recordings(found, names)] if len(found) > 1 else []),
    ]
    write_page(_lead(found, names, notes, len(channels.rows)), sections, path)


def _short_names(names: list[str]) -> list[str]:
    """Without the folders that they all share, and numbered where they repeat."""
    paths = [PurePath(name).parts for name in names]
    folders = zip(*(parts[:-1] for parts in paths), strict=False)
    shared = sum(np.cumprod([len(set(level)) == 1 for level in folders], dtype=int))
    short = ["/".join(parts[shared:]) for parts in paths]
    counts = Counter(short)
    return [f"{name} ({at})" if counts[name] > 1 else name for at, name in enumerate(short, 1)]


def _lead(found: list[dict[str, Any]], names: list[str], notes: list[Note], channels: int) -> Lead:
    lines = ["Nothing was found wrong with the signals."]
    if notes:
        kinds = listing(f"{kind} ({count:,})" for kind, count in Counter(note.kind for note in notes).most_common())
        where = f" in {len({note.subject for note in notes}):,} of {len(found):,} recordings" * (len(found) > 1)
        lines = [f"There {'is' if len(notes) == 1 else 'are'} {counted(len(notes), 'finding')}{where}: {kinds}."]
    rates = [channel["rate_hz"] for one in found for channel in one["channels"]]
    clockless = ["Some channels have no clock, and are drawn by sample. Give --rate or --time."] * (None in rates)
    durations = [one["duration_s"] for one in found if one["duration_s"] is not None]
    figures = [
        Figure("Duration", number(sum(durations) if durations else None, "s"), "in all" * (len(found) > 1)),
        Figure("Channels", f"{channels:,}"),
        Figure("Rate (Hz)", _span([rate for rate in rates if rate])),
        Figure("Findings", f"{len(notes):,}"),
    ]
    samples = sum(channel["samples"] for one in found for channel in one["channels"])
    title = names[0] if len(found) == 1 else counted(len(found), "recording")
    return Lead(f"Inspection: {title}", [counted(samples, "value")], lines, clockless, figures={"": figures})


def _signals(recordings: Sequence[Recording], names: list[str], faults: Counter[str]) -> list[Chart]:
    """Of more recordings than a page can hold, those with the most findings are drawn."""
    drawn: dict[int, list[Channel]] = {}
    count = 0
    for at in sorted(range(len(names)), key=lambda at: -faults[names[at]]):
        if count < _PAGE_PANELS:
            drawn[at] = [channel for channel in recordings[at].channels if not _is_flat(channel)]
            count += len(drawn[at])
    most = min(_PAGE_POINTS // max(count, 1), _MOST_POINTS)
    pages = {label: plots for at in sorted(drawn) for label, plots in _pages(names[at], drawn[at], most).items()}
    is_thinned = any(len(channel.values) > most for shown in drawn.values() for channel in shown)
    flat = {one.name: None for at, shown in drawn.items() for one in recordings[at].channels if one not in shown}
    reading = sentence(
        [
            "Drag to zoom.",
            f"Channels that never change are not drawn: {listing(flat)}." * bool(flat),
            f"Long channels are thinned to {most:,} of their samples, among them every peak." * is_thinned,
            f"The {len(drawn):,} recordings with the most findings are here." * (len(drawn) < len(names)),
        ]
    )
    return [Chart("Every channel", reading, pages, wide=True, stacked=True)] if pages else []


def _pages(name: str, channels: list[Channel], most: int) -> dict[str, Sequence[Plot]]:
    """Channels with no clock cannot zoom with the others, and so have a page apart."""
    timed = [_panel(channel, most) for channel in channels if channel.rate_hz is not None]
    clockless = [_panel(channel, most) for channel in channels if channel.rate_hz is None]
    pages = [(name, timed), (name + ": no clock" * bool(timed), clockless)]
    return {label: panels for label, panels in pages if panels}


def _panel(channel: Channel, most: int) -> Plot:
    times = np.arange(len(channel.values), dtype=float) if channel.rate_hz is None else channel.times
    shown = envelope(times, channel.values, channel.rate_hz or 1, most)
    scale, spikes = without_spikes(shown.values)
    layout = axes("Sample" if channel.rate_hz is None else "Time (s)", "", _PANEL_PX, yaxis={"nticks": 5} | scale)
    layout["margin"] = {"l": 68, "b": 42}
    return Plot([outline(shown)], layout, with_unit(channel.name, channel.unit), note=spikes)


def _is_flat(channel: Channel) -> bool:
    return bool((channel.values == channel.values[:1]).all())


def _channels(found: list[dict[str, Any]]) -> Table:
    alike: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for one in found:
        for channel in one["channels"]:
            alike.setdefault((channel["name"], channel["unit"]), []).append(channel)
    rows = [
        [
            name,
            unit,
            f"{len(same):,}",
            _span([channel["rate_hz"] for channel in same if channel["rate_hz"]]),
            f"{sum(channel['samples'] for channel in same):,}",
            number(same[0]["first"]),
        ]
        for (name, unit), same in alike.items()
    ]
    head = ["Channel", "Unit", "Recordings", "Rate (Hz)", "Samples", "First value"]
    return Table("What was read", "A channel that changes its unit has a row for each.", head, rows, words=2, wide=True)


def _recordings(found: list[dict[str, Any]], names: list[str]) -> Table:
    rows = [
        [
            name,
            listing(dict.fromkeys(finding["kind"] for finding in one["findings"])),
            str(len(one["channels"])),
            _span([channel["rate_hz"] for channel in one["channels"] if channel["rate_hz"]]),
            number(one["duration_s"]),
        ]
        for name, one in zip(names, found, strict=True)
    ]
    head = ["Recording", "Findings", "Channels", "Rate (Hz)", "Duration (s)"]
    return Table("Each recording", "In the order in which they were given.", head, rows, words=2, wide=True)


def _span(values: list[float]) -> str:
    low, high = min(values, default=None), max(values, default=None)
    return number(high) if number(low) == number(high) else f"{number(low)} to {number(high)}"
