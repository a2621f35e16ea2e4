"""Finding the files that an index names, as this disk spells them."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import polars as pl

from grindsense.core.errors import GrindsenseError, counted, suggestion
from grindsense.core.index import Index
from grindsense.core.names import folded
from grindsense.readers.source import is_file, neighbours

FILE_COLUMN = re.compile(r"file|file_.+|reference")


def with_files_found(index: Index) -> Index:
    """Each file is looked for once, and each folder is listed at most once."""
    spellings = cache(_spellings)
    located = cache(lambda cell: _located(cell, index.folder, spellings))
    missing, columns = [], []
    for name in filter(FILE_COLUMN.fullmatch, index.table.columns):
        cells = index.table[name].to_list()
        found = [cell and located(cell) for cell in cells]
        for row, cell in enumerate(cells):
            if cell is None and name == "file":
                missing.append(f"line {index.line(row)}: no file is named.")
            elif cell is not None and found[row] is None:
                path = index.folder / cell
                hint = suggestion(path.name, neighbours(path)) if len(missing) < 50 else ""
                missing.append(f"line {index.line(row)}: {cell} is missing.{hint}")
        columns.append(pl.Series(name, found, dtype=pl.String))
    if missing:
        files = counted(len(missing), "file")
        start = f"{index.name} names {files} that cannot be found from {index.folder.resolve()}:"
        raise GrindsenseError("\n  ".join([start, *missing]))
    return replace(index, table=index.table.with_columns(columns))


def _spellings(folder: Path) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name in neighbours(folder / "_"):
        names[folded(name)].append(name)
    return names


def _located(name: str, folder: Path, spellings: Callable[[Path], dict[str, list[str]]]) -> str | None:
    """Windows ignores case, and its drive letters mean nothing elsewhere."""
    if is_file(folder / name):
        return name
    parts = name.split("/")
    for start in range(1, len(parts)) if re.match(r"[A-Za-z]:/|//", name) else [0]:
        found = Path()
        for part in parts[start:]:
            alike = spellings(folder / found).get(folded(part), [])
            found /= alike[0] if len(alike) == 1 else part
        if is_file(folder / found):
            return found.as_posix()
    return None
