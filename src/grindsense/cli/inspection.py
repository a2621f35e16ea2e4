"""What `inspect` prints: a table for each of a few recordings, or one for each layout that many share."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any

from rich.console import Console
from rich.table import Column, Table

from grindsense.core.errors import counted, listing
from grindsense.core.recording import SAME_RATE

Summary = dict[str, Any]

_MOST_IN_FULL = 4
_MOST_LAYOUTS = 8
_MOST_NAMED = 5


def show(recordings: Sequence[Summary]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if len(recordings) <= _MOST_IN_FULL:
        for recording in recordings:
            if recording["channels"]:
                _show_layout(console, recording["name"], [recording])
            else:
                console.print(f"{recording['name']}: no channels", style="bold", soft_wrap=True)
            for finding in recording["findings"]:
                console.print(f" {finding['kind']}: {finding['message']}", soft_wrap=True)
            console.print()
        return
    recordings = _with_short_names(recordings)
    layouts = _by_layout([recording for recording in recordings if recording["channels"]])
    for alike in layouts[:_MOST_LAYOUTS]:
        _show_layout(console, _some(alike), alike)
        console.print()
    if rest := layouts[_MOST_LAYOUTS:]:
        others = _some([one for alike in rest for one in alike])
        console.print(f"{counted(len(rest), 'more layout')}: {others}\n", soft_wrap=True)
    _show_findings(console, recordings)
    console.print("\nFor every detail, inspect one file or add --json.")


def _with_short_names(recordings: Sequence[Summary]) -> list[Summary]:
    """Without the folders that they all share."""
    paths = [PurePath(recording["name"]).parts for recording in recordings]
    levels = list(zip(*paths, strict=False))[:-1]
    shared = next((depth for depth, level in enumerate(levels) if len(set(level)) > 1), len(levels))
    return [one | {"name": str(PurePath(*parts[shared:]))} for one, parts in zip(recordings, paths, strict=True)]


def _by_layout(recordings: Sequence[Summary]) -> list[list[Summary]]:
    """Those with the same channels, units and rates together, the commonest first."""
    by_channels: dict[object, list[list[Summary]]] = defaultdict(list)
    for recording in recordings:
        groups = by_channels[tuple((channel["name"], channel["unit"]) for channel in recording["channels"])]
        if group := next((group for group in groups if _same_rates(group[0], recording)), None):
            group.append(recording)
        else:
            groups.append([recording])
    return sorted((group for groups in by_channels.values() for group in groups), key=len, reverse=True)


def _same_rates(one: Summary, other: Summary) -> bool:
    pairs = zip(one["channels"], other["channels"], strict=True)
    return all(math.isclose(a["rate_hz"] or 0, b["rate_hz"] or 0, rel_tol=SAME_RATE) for a, b in pairs)


def _show_layout(console: Console, title: str, alike: Sequence[Summary]) -> None:
    numbers = (Column(name, justify="right") for name in ("rate [Hz]", "samples", "first"))
    table = Table(Column("channel", overflow="fold"), "unit", *numbers, box=None)
    for same in zip(*(recording["channels"] for recording in alike), strict=True):
        rates, samples, firsts = ([channel[key] for channel in same] for key in ("rate_hz", "samples", "first"))
        table.add_row(same[0]["name"], same[0]["unit"], _range(rates), _range(samples, ","), _range(firsts))
    duration = _range(recording["duration_s"] for recording in alike)
    length = "no clock" if duration == "-" else f"{duration} s" + " each" * (len(alike) > 1)
    console.print(f"{title}: {length}", style="bold", soft_wrap=True)
    console.print(table)


def _show_findings(console: Console, recordings: Sequence[Summary]) -> None:
    """By kind, the commonest first: where it was found, in which channels, and the first case in full."""
    kinds: dict[str, list[tuple[Summary, Summary]]] = defaultdict(list)
    for recording in recordings:
        for finding in recording["findings"]:
            kinds[finding["kind"]].append((recording, finding))
    if not kinds:
        console.print("No findings.")
    for kind, cases in sorted(kinds.items(), key=lambda pair: -len(pair[1])):
        having = list({id(recording): recording for recording, _ in cases}.values())
        console.print(f"{kind}: {_some(having)}", style="bold", soft_wrap=True)
        channels = dict.fromkeys(finding["channel"] for _, finding in cases if finding["channel"])
        if len(channels) > 1:
            console.print(f" channels: {listing(channels)}", soft_wrap=True)
        recording, finding = cases[0]
        is_shared = all(other["message"] == finding["message"] for _, other in cases)
        console.print(f" {'' if is_shared else recording['name'] + ': '}{finding['message']}", soft_wrap=True)


def _some(recordings: Sequence[Summary]) -> str:
    names = listing((recording["name"] for recording in recordings), _MOST_NAMED)
    return names if len(recordings) == 1 else f"{len(recordings):,} recordings ({names})"


def _range(values: Iterable[float | None], form: str = ".6g") -> str:
    known = [value for value in values if value is not None]
    return " to ".join(dict.fromkeys(format(end(known), form) for end in (min, max))) if known else "-"
