"""Tables and bars with a row for each group."""

from collections.abc import Callable, Mapping, Sequence

from grindsense.report.bars import stacked_bars
from grindsense.report.blocks import Cell, Plot, Table
from grindsense.report.usage.wording import ALL, cells_of, named
from grindsense.usage.result import Usage
from grindsense.usage.tally import Tally

MOST_BARS = 30
Column = Callable[[Tally], str | Cell]


def group_table(usage: Usage, title: str, reading: str, columns: Mapping[str, Column], *, sums: bool = True) -> Table:
    """With `sums`, a last row holds all groups together."""
    keys = list(usage.by) or [""]
    rows = [[*cells_of(group), *(cell(tally) for cell in columns.values())] for group, tally in usage.tallies.items()]
    foot = []
    if sums and len(rows) > 1:
        cells = (cell(usage.total) for cell in columns.values())
        foot = [[ALL, *[""] * (len(keys) - 1), *(cell if isinstance(cell, str) else cell.text for cell in cells)]]
    return Table(title, reading, [*keys, *columns], rows, foot, words=len(keys), wide=True)


def group_bars(
    usage: Usage,
    parts: Mapping[str, Callable[[Tally], float]],
    x: str,
    colours: Sequence[str],
    rank: Callable[[Tally], float] | None = None,
) -> tuple[Plot, str]:
    """Of many groups, those of the highest `rank` or else with the longest bars, and a sentence that says so."""
    tallies = named(usage)
    values = {name: [part(tally) for part in parts.values()] for name, tally in tallies.items()}
    shown = set(sorted(values, key=lambda name: -(rank(tallies[name]) if rank else sum(values[name])))[:MOST_BARS])
    plot = stacked_bars({name: row for name, row in values.items() if name in shown}, list(parts), x, colours)
    return plot, f"These are the {MOST_BARS} highest of {len(values):,} rows." if len(values) > MOST_BARS else ""
