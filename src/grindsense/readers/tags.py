"""Tables in which sensors take turns, and a tag says whose each row is: `ACC,t,x,y,z`, then `GYR,t,x,y,z`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from grindsense.core.errors import GrindsenseError, counted, listing, no_such
from grindsense.core.names import find_column, folded
from grindsense.core.recording import Finding, Reading
from grindsense.readers import limits
from grindsense.readers.clock.column import rank, spent, time_columns
from grindsense.readers.columns import UNIT_HEADINGS, Column, ColumnGroup, Request
from grindsense.readers.text.cells import is_missing

LOOKED_AT = 200
"""The rows at a table's start that show whether a column of text changes on most rows."""

_FEWEST_ROWS = 3


def undeclared(name: str, cells: Sequence[str], reading: Reading, owner: object) -> list[Finding]:
    """Refuse a column of a few words that changes on most rows, unless --tags says what it is."""
    changes = sum(one != other for one, other in pairwise(cells))
    kinds = len(set(cells))
    if reading.tags is not None or changes < 2 * _FEWEST_ROWS or kinds > min(limits.TAGS, len(cells) / _FEWEST_ROWS):
        return []
    remedy = f'If it says which sensor a row is from, give --tags "{name}"; if not, --tags none.'
    if 2 * changes > len(cells):
        raise GrindsenseError(f'{owner}: column "{name}" changes on most rows. {remedy}')
    return [Finding("tags", f'Column "{name}" changes every few rows. {remedy}')] if 12 * changes > len(cells) else []


def coded(cells: pl.Series, words: dict[float, str]) -> pl.Series:
    """A number for each word, which is noted in `words`. Blocks may be coded in any order."""
    cells = cells.cast(pl.String).str.strip_chars()
    codes = {word: float(hash(word) >> 12) for word in cells.filter(~is_missing(cells)).unique()}
    words.update({code: word for word, code in codes.items()})
    return cells.replace_strict(codes, default=None, return_dtype=pl.Float64)


def by_tag(groups: Sequence[ColumnGroup], request: Request, owner: str) -> Sequence[ColumnGroup]:
    """A group for each tag, whose channels are named after it. Several columns split one after the other."""
    for heading in request.reading.tag_columns:
        groups = [part for group in groups for part in _split(group, heading, request.reading, owner)]
        limits.check(owner, "row tags", len(groups), limits.TAGS * len({group.label for group in groups}), _REMEDY)
    if not request.reading.tag_columns:
        return groups
    return [replace(group, columns=[c for c in group.columns if c.words is None]) for group in groups]


_REMEDY = "Check --tags, or save each sensor in a file of its own."


def _split(group: ColumnGroup, heading: str, reading: Reading, owner: str) -> Iterator[ColumnGroup]:
    names = [column.name for column in group.columns]
    if (found := find_column(heading, names)) is None:
        raise no_such(owner, "column of tags", heading, group.names or names)
    tags = group.columns[names.index(found)]
    codes, firsts, counts = np.unique(tags.values, return_index=True, return_counts=True)
    limits.check(owner, "row tags", int((counts >= _FEWEST_ROWS).sum()), limits.TAGS, _REMEDY)
    is_kept = np.isfinite(codes) & (counts >= _FEWEST_ROWS)
    findings = list(group.findings)
    if lost := int(counts[~is_kept].sum()):
        rare = listing(_word(tags, code) for code in codes[~is_kept & np.isfinite(codes)])
        what = f"{counted(lost, 'row was', 'rows were')} left out for having no tag, or one too rare for a channel"
        findings.append(Finding("dropped", f"{what}: {rare}." if rare else f"{what}."))
    if not is_kept.any():
        raise GrindsenseError(f'{owner}: no tag in column "{found}" is on {_FEWEST_ROWS} rows or more. {_REMEDY}')
    for code in codes[is_kept][np.argsort(firsts[is_kept])]:
        rows = np.flatnonzero(tags.values == code)
        columns = [replace(column, values=column.values[rows]) for column in group.columns if column is not tags]
        clocks = spent(time_columns(columns, reading, None), reading)
        units = {_word(c, v) for c in columns if c.words and folded(c.name) in UNIT_HEADINGS for v in set(c.values[:9])}
        unit = units.pop() if len(units) == 1 else ""
        columns = [
            c
            if c in clocks or rank(c, reading) > 1 or c.words is not None or find_column(c.name, reading.tag_columns)
            else replace(c, name=f"{_word(tags, code)}_{c.name.lstrip('_')}", unit=c.unit or unit)
            for c in columns
        ]
        breaks = tuple(np.searchsorted(rows, group.breaks).tolist())
        yield replace(group, columns=columns, rate_hz=None, breaks=breaks, findings=tuple(findings))


def _word(tags: Column, code: float) -> str:
    return f"{tags.name}_{code:.15g}" if tags.words is None else tags.words.get(code, "")
