"""Counting the lines and cells that a table's reader could not use, and saying so."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import polars as pl

from grindsense.core.arrays import Ints
from grindsense.core.errors import listing
from grindsense.core.recording import Finding
from grindsense.readers.text.cells import is_missing


@dataclass
class Tally:
    """How often something happened, and where it first did."""

    count: int = 0
    line: int = 0
    text: str = ""

    def add(self, count: int, line: int, text: str) -> None:
        if not self.count:
            self.line, self.text = line, "".join(filter(str.isprintable, text[:40].replace("\t", " ")))
        self.count += count

    def unreadable(self, cells: pl.Series, values: pl.Series, lines: Ints) -> Self:
        """Count the cells that gave no value although something is written in them."""
        if values.has_nulls() and len(rows := (values.is_null() & ~is_missing(cells)).arg_true()):
            self.add(len(rows), int(lines[rows[0]]), cells[rows[0]])
        return self

    def of_lines(self) -> list[Finding]:
        what = f"{self.count} line(s) that do not fit the table (torn, a message or another table) were left out"
        return [Finding("dropped", f'{what}, starting at line {self.line}: "{self.text}".')] if self.count else []

    def of_cells(self, name: str) -> list[Finding]:
        what = f'{self.count} cell(s) of "{name}" hold no number and count as missing'
        return (
            [Finding("unreadable", f'{what}, starting at line {self.line}: "{self.text}".', name)] if self.count else []
        )


def text_findings(names: Iterable[str]) -> list[Finding]:
    skipped = listing(names)
    return [Finding("text", f"Columns that hold no numbers were skipped: {skipped}.")] if skipped else []
