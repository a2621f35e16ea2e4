"""The index of a study: a row per recording, or per example of a ready feature table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from grindsense.core.arrays import Bools, Floats
from grindsense.core.errors import GrindsenseError, no_such
from grindsense.core.names import MISSING, find, find_column, folded, refuse_other_unit
from grindsense.core.recording import Recording

_TRUE = {"true", "t", "yes", "y", "x", "1", "wahr", "ja", "j", "vrai", "oui", "✓", "✔"}
_FALSE = {"false", "f", "no", "n", "-", "0", "falsch", "nein", "faux", "non", ""}


@dataclass(frozen=True, eq=False)
class Index:
    """`name` is what messages call it, and file names count from `folder`. `lines` holds each row's line.

    `written` holds, by column and row, the numbers whose zeros matter in an ID, such as 1.10. `in_memory` holds the
    recordings that `file` names but that are no files.
    """

    name: str
    folder: Path
    table: pl.DataFrame = field(repr=False)
    lines: tuple[int, ...] = field(default=(), repr=False)
    written: Mapping[str, Mapping[int, str]] = field(default_factory=dict, repr=False)
    in_memory: Mapping[str, Recording | pl.DataFrame] = field(default_factory=dict, repr=False)

    @property
    def is_table(self) -> bool:
        """Whether the rows are examples in themselves, with no files behind them."""
        return "file" not in self.table.columns

    @property
    def file_columns(self) -> list[str]:
        """The columns that name input files: `file`, then each `file_*`."""
        return [] if self.is_table else ["file", *(name for name in self.table.columns if name.startswith("file_"))]

    def column(self, name: str) -> str:
        """The column's name as the table spells it."""
        found = find_column(name, self.table.columns)
        if found is None:
            refuse_other_unit(name, self.table.columns, self.name)
            raise no_such(self.name, "column", name, self.table.columns)
        return found

    def distinct_columns(self, names: Sequence[str]) -> list[str]:
        """A column for each name. A bare `wear` cannot be both `wear [mm]` and `wear [%]`."""
        named: dict[str, str] = {}
        exact = set(self.table.columns)
        for name in names:
            found = name if name in exact else self.column(name)
            if (other := named.setdefault(found, name)) != name:
                raise GrindsenseError(f'{self.name}: "{found}" may be "{other}" or "{name}". Head it with its unit.')
        return list(named)

    def path(self, row: int, column: str) -> Path | None:
        """The file that a cell names, or None if the cell is empty or the column absent."""
        found = find(column, self.table.columns)
        cell = None if found is None else self.table[found][int(row)]
        return self.folder / str(cell) if cell else None

    def line(self, row: int) -> int:
        return self.lines[row] if self.lines else int(row) + 2

    def numbers(self, name: str) -> Floats:
        """The column as numbers, with NaN for an empty cell. Dates, times and durations are seconds."""
        cells = self.table[self.column(name)]
        if cells.dtype.is_nested():
            raise GrindsenseError(f'{self.name}: column "{cells.name}" holds lists. Give one number in each cell.')
        if cells.dtype in (pl.Time, pl.Duration):
            return np.array(cells.cast(pl.Duration("us")).dt.total_microseconds().to_numpy() / 1e6)
        if cells.dtype.is_temporal():
            return np.array(cells.cast(pl.Datetime("us")).dt.epoch("us").to_numpy() / 1e6)
        values = cells.cast(pl.Float64, strict=False)
        for row in (values.is_null() & cells.is_not_null()).arg_true():
            if folded(str(cells[row])) not in MISSING:
                raise self._unreadable(row, cells, "a number. Correct the cell or empty it")
        return values.to_numpy(writable=True)

    def labels(self, name: str) -> list[str | None]:
        """The column as text, with None for an empty cell. The numbers 1.0 and 1 are both "1", but 1.10 is not 1.1."""
        cells = self.table[self.column(name)]
        written = self.written.get(cells.name, {})
        # A cell that has been replaced since it was read no longer has that spelling.
        return [
            written[row] if row in written and cell == float(written[row]) else _label(cell)
            for row, cell in enumerate(cells)
        ]

    def flags(self, name: str) -> Bools:
        """The column as yes or no. An empty cell is no."""
        words = [folded(label or "") for label in self.labels(name)]
        for row, word in enumerate(words):
            if word not in _TRUE and word not in _FALSE:
                raise self._unreadable(row, self.table[self.column(name)], "yes or no. Write true or false")
        return np.array([word in _TRUE for word in words], dtype=bool)

    def _unreadable(self, row: int, cells: pl.Series, wanted: str) -> GrindsenseError:
        place = f"{self.name}, line {self.line(row)}"
        return GrindsenseError(f'{place}: "{cells[row]}" in column "{cells.name}" is not {wanted}.')


def _label(cell: object) -> str | None:
    if isinstance(cell, float):
        return None if np.isnan(cell) else str(int(cell)) if cell.is_integer() else str(cell)
    return None if cell is None or cell == "" else str(cell)
