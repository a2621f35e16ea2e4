"""Notes on the data, grouped so that a fault that a thousand files share takes one row."""

import re
from collections.abc import Iterable

from grindsense.core.errors import counted, listing
from grindsense.report.blocks import Cell, Table
from grindsense.training.data.notes import Note

_NAMED = 8


def left_out(notes: Iterable[Note]) -> Table:
    """Reasons that differ only in their numbers are one reason."""
    groups: dict[tuple[str, str], list[Note]] = {}
    for note in notes:
        if note.level == "left out":
            groups.setdefault((note.kind, re.sub(r'"[^"]*"|[\d.]+', "", note.message)), []).append(note)
    rows: list[list[str | Cell]] = [
        [listing((note.subject for note in alike), _NAMED), kind, _message(alike)]
        for (kind, _), alike in groups.items()
    ]
    reading = "These were not used as signals or examples." if rows else "Nothing was left out."
    return Table("What was left out, and why", reading, ["What", "Kind", "Why"], rows, words=3, wide=True)


def findings(notes: Iterable[Note]) -> Table:
    groups: dict[tuple[str, str], list[Note]] = {}
    for note in notes:
        if note.level == "finding":
            groups.setdefault((note.kind, note.channel or ""), []).append(note)
    rows: list[list[str | Cell]] = []
    for (kind, _), alike in sorted(groups.items(), key=lambda pair: -len(pair[1])):
        files = {note.subject for note in alike}
        rows.append([kind, alike[0].subject if len(files) == 1 else counted(len(files), "file"), _message(alike)])
    reading = "By kind and channel, the commonest first." if rows else "Nothing was found wrong with the signals."
    return Table("Findings", reading, ["Kind", "Where", "What"], rows, words=3, wide=True)


def _message(notes: list[Note]) -> Cell:
    first = notes[0].message
    if len(notes) == 1:
        return Cell(first)
    is_shared = all(note.message == first for note in notes)
    more = [note.subject if is_shared else f"{note.subject}: {note.message}" for note in notes]
    return Cell(first if is_shared else f"For example, {notes[0].subject}: {first}", more=more)
