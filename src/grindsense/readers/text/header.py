"""Where the rows of a table start in a grid of cells, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.names import folded
from grindsense.core.recording import Finding
from grindsense.core.units import is_unit
from grindsense.readers.naming import distinct, split_unit, time_rank
from grindsense.readers.text.cells import Kind, are_flags, kind_of, kinds_of, unit_in
from grindsense.readers.text.sniff import VALUES, filled, weigh_widths


@dataclass(frozen=True)
class Header:
    """`rows` are the rows of names and units, none if the table has no header. The body starts at row `body`.

    A column with no name has "". `widths` are the numbers of cells that a whole row may have. The numbers at
    the places in `flags` are written `true` and `false`.
    """

    names: tuple[str, ...]
    units: tuple[str, ...]
    kinds: tuple[Kind, ...]
    widths: frozenset[int]
    rows: tuple[int, ...]
    body: int
    findings: tuple[Finding, ...] = ()
    flags: frozenset[int] = frozenset()

    @property
    def text_names(self) -> dict[int, str]:
        return {place: name for place, name in enumerate(self.names) if name and self.kinds[place] is Kind.TEXT}

    @property
    def nameless(self) -> list[Finding]:
        """Numbers under no name are no channel. In the first column they only count the rows."""
        places = [p + 1 for p, name in enumerate(self.names) if p and not name and self.kinds[p] is Kind.NUMBER]
        message = f"Columns of numbers that have no name were skipped: column {listing(places)}."
        return [Finding("skipped", message)] if places else []

    def named(self, given: Sequence[str] | None, owner: object) -> "Header":
        """With the user's names, or else numbered ones, if the table has none of its own."""
        if any(self.names):
            if given is None or {folded(split_unit(name)[0]) for name in given} <= set(map(folded, self.names)):
                return self
            note = Finding("columns", "The file names its own columns, so --columns was not used.")
            return replace(self, findings=(*self.findings, note))
        if given is None:
            return replace(self, names=tuple(f"column_{place + 1}" for place in range(len(self.names))))
        if not filled([kind is not Kind.EMPTY for kind in self.kinds]) <= len(given) <= len(self.kinds):
            raise GrindsenseError(
                f"{owner} has {len(self.kinds)} columns and no header, but {len(given)} names were given. "
                "Name every column with --columns."
            )
        pairs = [split_unit(name) for name in given] + [("", "")] * (len(self.kinds) - len(given))
        units = tuple(unit or found for (_, unit), found in zip(pairs, self.units, strict=True))
        return replace(self, names=unique([name for name, _ in pairs]), units=units)


def unique(names: Sequence[str]) -> tuple[str, ...]:
    free = iter(distinct(name for name in names if name))
    return tuple(name and next(free) for name in names)


def find_header(row: Callable[[int], list[str]], count: int, sample: Sequence[list[str]]) -> Header | None:
    """The header of the table that `sample` is drawn from, or None if the sample holds no numbers."""
    sampled = list(map(kinds_of, sample))
    weights = weigh_widths(sampled)
    if not weights:
        return None
    width = max(weights, key=lambda option: (weights[option], option))
    alike = [kinds for kinds in sampled if len(kinds) == width and (Kind.NUMBER in kinds or Kind.DATE in kinds)]
    kinds = _column_kinds(alike)
    if not any(kind in VALUES for kind in kinds):
        return None
    first = next((place for place in range(count) if _is_data(row(place), kinds)), None)
    if first is None:
        return None

    needed = _needed_width(kinds, alike)
    rows = _header_rows(row, first, needed, width)
    if not rows and _counts_columns(row(first), sample):
        rows = [first]
    names, units = _names_and_units([row(place) for place in rows], width)
    kinds += [Kind.EMPTY] * (len(names) - width)
    last = next((cells for cells in reversed(sample) if _is_data(cells, kinds[:width])), row(first))
    units = [unit or (unit_in(last[place]) if place < width else "") for place, unit in enumerate(units)]
    seen = Counter([len(row_kinds) for row_kinds in sampled if row_kinds[:1] == kinds[:1]])
    # Loggers leave out the last cells of a row when slower channels have nothing to say.
    usual = {size for size, rows_seen in seen.items() if rows and rows_seen >= 3 and size <= len(names)}
    # Where a separator ends each row, a row is whole without it.
    is_closed = kinds[width - 1] is Kind.EMPTY and not names[width - 1]
    widths = frozenset({*usual, *range(width - is_closed, len(names) + 1)})
    body = rows[-1] + 1 if rows else first
    data = [cells for cells in sample if _is_data(cells, kinds[:width])]
    flags = frozenset(p for p in range(width) if kinds[p] is Kind.TEXT and are_flags(cells[p] for cells in data))
    kinds = [Kind.NUMBER if place in flags else kind for place, kind in enumerate(kinds)]
    return Header(unique(names), tuple(units), tuple(kinds), widths, tuple(rows), body, flags=flags)


def _column_kinds(rows: list[list[Kind]]) -> list[Kind]:
    # Lines such as "Samples 10 10" may be as wide as the table, but they start with a word and come first.
    leading = next((place for place, kinds in enumerate(rows) if kinds[0] is not Kind.TEXT), 0)
    if all(kinds[0] is not Kind.TEXT for kinds in rows[leading:]):
        rows = rows[leading:]
    options = (Kind.NUMBER, Kind.DATE, Kind.TEXT)
    return [
        max(options, key=column.count) if column.count(Kind.EMPTY) < len(column) else Kind.EMPTY
        for column in zip(*rows, strict=True)
    ]


def _needed_width(kinds: list[Kind], rows: list[list[Kind]]) -> int:
    """How many columns a header must name: up to the last full one before any empty one, past which notes may stand."""
    start = next(place for place, kind in enumerate(kinds) if kind in VALUES)
    stop = next((place for place in range(start, len(kinds)) if kinds[place] is Kind.EMPTY), len(kinds))
    return filled([kinds[place] in VALUES and any(row[place] in VALUES for row in rows[-4:]) for place in range(stop)])


def _is_data(cells: list[str], kinds: list[Kind]) -> bool:
    if len(cells) != len(kinds):
        return False
    found = kinds_of(cells)
    if found == kinds:
        return True
    if found[0] is Kind.TEXT and kinds[0] is not Kind.TEXT:
        return False
    judged = [(have, want) for have, want in zip(found, kinds, strict=True) if want in VALUES]
    return any(have is want for have, want in judged) and all(have in (want, Kind.EMPTY) for have, want in judged)


def _counts_columns(cells: list[str], sample: Sequence[list[str]]) -> bool:
    """Whether the row is the 0, 1, 2 that pandas writes above unnamed columns of fractions."""
    labels = cells[1:] if cells[0] == "" else cells
    counted = len(labels) > 1 and labels == [str(place) for place in range(len(labels))]
    return counted and (cells[0] == "" or all("." in cell for cell in sample[-1]))


def is_units(cells: list[str]) -> bool:
    given = [cell for cell in cells if cell]
    known = sum(is_unit(cell) or cell[0] + cell[-1] in ("[]", "()") for cell in given)
    return bool(given) and 2 * known >= len(given)


def bare_unit(cell: str) -> str:
    """The unit in a cell of the row of units."""
    unit = cell[1:-1].strip() if cell[:1] + cell[-1:] in ("[]", "()") else cell
    return "" if unit in ("-", "no_units") else unit


def names_clock(cells: Sequence[str]) -> bool:
    return any(time_rank(*split_unit(cell)) >= 2 for cell in cells)


def _names_time(cells: list[str]) -> bool:
    names = [split_unit(cell)[0] for cell in cells if not is_unit(cell)]
    return "t" in names or any(time_rank(name) == 3 for name in names)


def _header_rows(row: Callable[[int], list[str]], first: int, needed: int, width: int) -> list[int]:
    """The row of names, then any rows of units or types under it."""
    above: list[int] = []
    for place in range(first - 1, -1, -1):
        cells = row(place)
        kinds = kinds_of(cells)
        values = [cell for cell, kind in zip(cells, kinds, strict=True) if kind in VALUES]
        # Sensors may be named by whole numbers, but a fraction or a date belongs to a damaged row.
        damaged = len(values) >= kinds.count(Kind.TEXT) and not all(map(str.isdigit, values))
        if Kind.TEXT in kinds and not damaged and re.search(r"[^\W_]|[%°]", "".join(cells)):
            above.append(place)
        if len(above) == 6:
            break

    def fits(place: int) -> bool:
        cells = row(place)
        named = sum(map(bool, cells[:needed]))
        is_setting = cells[0].endswith((":", "=")) and len(cells) > 1 and kind_of(cells[1]) is not Kind.TEXT
        return needed <= filled(cells) <= 2 * width + 8 and 2 * named >= needed and not is_setting

    nearest = next((place for place in above if fits(place)), None)
    if nearest is None:
        return []
    stack = [nearest]
    for place in (place for place in above if place < nearest):
        complete = all(row(place)[1:needed]) and len(row(place)) >= filled(row(nearest))
        if stack[-1] - place > 2 or not (fits(place) and complete):
            break
        stack.append(place)
    names = nearest if len(stack) == 1 else next((place for place in stack if _names_time(row(place))), None)
    if names is None:
        lowest = row(nearest)
        # Under a row of names, this is a damaged row, or one that numbers the columns.
        if lowest[0].isdigit() or 2 * sum(map(str.isdigit, lowest)) >= len(lowest):
            return stack[1:2]
        is_timed = any(is_unit(unit) and names_clock([name]) for name, unit in zip(row(stack[1]), lowest, strict=False))
        names = stack[1] if is_units(lowest) or is_timed else nearest
    return [names, *(p for p in reversed(above) if p > names and (p in stack or is_units(row(p))))]


def _names_and_units(rows: list[list[str]], width: int) -> tuple[list[str], list[str]]:
    labels = rows[0] if rows else []
    width = max(width, len(labels))
    pairs = [split_unit(label) for label in labels] + [("", "")] * (width - len(labels))
    stated = next((cells for cells in rows[1:] if is_units(cells) or any(map(is_unit, cells))), [])
    below = [*map(bare_unit, stated), *[""] * width]
    names = [name or (f"column_{place + 1}" if unit else "") for place, (name, unit) in enumerate(pairs)]
    return names, [unit or below[place] for place, (_, unit) in enumerate(pairs)]
