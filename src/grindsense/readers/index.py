"""Reading an index or a ready feature table, as people and spreadsheets save them."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import polars as pl

from grindsense.core.errors import GrindsenseError, suggestion
from grindsense.core.index import Index
from grindsense.core.names import folded
from grindsense.readers.cells import Kind, decimal_mark, is_missing, kind_of, numbers, unit_in
from grindsense.readers.dialect import spread
from grindsense.readers.grid import Grid, sheet_grid, text_grid
from grindsense.readers.header import filled, is_units
from grindsense.readers.memory import as_frame
from grindsense.readers.naming import distinct
from grindsense.readers.source import existing, is_file, neighbours, refusing

_RESERVED = re.compile(r"file|file_.+|reference|start_s|end_s|dressed")
_FILES = re.compile(r"file|file_.+|reference")
_WORKBOOKS = (".xlsx", ".xlsm")
_LARGEST_GUESSED = 2_000_000


def read_index(source: Any, sheet: str | None = None) -> Index:
    """An index from a path or a frame, with every file that it names known to exist."""
    if not isinstance(source, str | Path):
        index = Index("the index", Path(), as_frame(source, "the index"))
    elif (path := existing(Path(source))).suffix.lower() in (".parquet", ".pq"):
        with refusing(path):
            index = Index(str(path), path.parent, pl.read_parquet(path, glob=False))
    else:
        index = _from_grid(sheet_grid(path, sheet) if path.suffix.lower() in _WORKBOOKS else text_grid(path), path)
    if index.table.is_empty():
        raise GrindsenseError(f"{index.name} has no rows. Add one for each recording, under a row of column names.")
    columns = [_tidy(cells, name) for cells, name in zip(index.table, _names(index), strict=True)]
    index = replace(index, table=pl.DataFrame(columns))
    if index.is_table:
        _refuse_misnamed_files(index)
        return index
    return _with_files_found(index)


def is_index(path: Path) -> bool:
    """Whether a file lists recordings, by a cell "file" in its first rows. Only a small file can."""
    if existing(path).stat().st_size > _LARGEST_GUESSED or path.suffix.lower() not in (
        ".csv",
        ".tsv",
        ".txt",
        *_WORKBOOKS,
    ):
        return False
    try:
        grid = sheet_grid(path, None) if path.suffix.lower() in _WORKBOOKS else text_grid(path)
    except GrindsenseError:
        return False
    rows = [cells for _, cells in grid.rows[:200] if any(cells)]
    top = _header_row(rows)
    if top is None or "file" not in (names := [folded(cell.lstrip("#%")) for cell in rows[top]]):
        return False
    # A logger's preamble may have a line "File: ...", but no column of file names under it.
    place = names.index("file")
    return all(len(cells) > place and re.search(r"\.[A-Za-z]\w*$", cells[place]) for cells in rows[top + 1 : top + 3])


def _key(name: str) -> str:
    return folded(name).replace(" ", "_")


def _names(index: Index) -> list[str]:
    names = [name.strip() for name in index.table.columns]
    # "File name" or "File size" is a label, so only an underscore makes a further file column.
    names = [_key(n) if _RESERVED.fullmatch(folded(n)) or _key(n) in ("start_s", "end_s") else n for n in names]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise GrindsenseError(f'{index.name} has two columns named "{twice[0]}". Rename one.')
    return names


def _from_grid(grid: Grid, path: Path) -> Index:
    rows = [(line, cells) for line, cells in grid.rows if any(cells) and not cells[0].startswith("```")]
    top = _header_row([cells for _, cells in rows[:200]])
    if top is None:
        raise GrindsenseError(f"{path} has no row of column names. Start it with one, such as: file,label")
    labels = [rows[top][1][0].lstrip("#% "), *rows[top][1][1:]]
    body = [(line, cells) for line, cells in rows[top + 1 :] if cells != rows[top][1] and not _is_remark(cells)]
    if len(body) > 1 and is_units(body[0][1]) and all(kind_of(cell) is not Kind.NUMBER for cell in body[0][1]):
        body = body[1:] if any(kind_of(cell) is Kind.NUMBER for cell in body[1][1]) or not body[0][1][0] else body
    width = max([len(labels), *(filled(cells) for _, cells in body)])
    if grid.separator and width > len(labels):
        line, cells = next(row for row in body if filled(row[1]) > len(labels))
        raise GrindsenseError(
            f"{path}, line {line} has {filled(cells)} cells under {len(labels)} names. "
            f'Put quotes round any cell that holds "{grid.separator}", such as a number with a decimal comma.'
        )
    labels += [""] * (width - len(labels))
    if twice := [name for name, count in Counter(filter(None, labels)).items() if count > 1]:
        raise GrindsenseError(f'{path}, line {rows[top][0]} has two columns named "{twice[0]}". Rename one.')
    names = distinct(label or f"column_{place + 1}" for place, label in enumerate(labels))
    padded = [(cells + [""] * width)[:width] for _, cells in body]
    lines = tuple(line for line, _ in body)
    sample = [cell for cells in spread(padded) for cell in cells if kind_of(cell) is Kind.NUMBER]
    decimal = decimal_mark(sample, grid.separator or ",")
    columns = [
        _typed(pl.Series(name, cells, dtype=pl.String), decimal, lines, path)
        for name, label, cells in zip(names, labels, zip(*padded, strict=True), strict=False)
        if label or any(cells)
    ]
    return Index(str(path), path.parent, pl.DataFrame(columns), lines)


def _is_remark(cells: list[str]) -> bool:
    """A comment, or a row of totals."""
    if folded(cells[0]) in ("total", "sum", "summe", "gesamt") and all(kind_of(c) is not Kind.TEXT for c in cells[1:]):
        return True
    return cells[0].startswith(("# ", "% ", "// ")) or (cells[0].startswith("#") and filled(cells) == 1 < len(cells[0]))


def _header_row(rows: list[list[str]]) -> int | None:
    """The row that names `file` and is as wide as those below, or else the first full row of words."""
    if not rows:
        return None
    usual = Counter(filled(cells) for cells in rows[len(rows) // 2 :]).most_common(1)[0][0]
    wide = [place for place, cells in enumerate(rows) if filled(cells) >= usual]
    naming = [place for place, cells in enumerate(rows) if "file" in (folded(cell.lstrip("#%")) for cell in cells)]
    if naming:
        # "File: study.xlsx" among export details comes before the real header, and is no wider.
        return max(naming, key=lambda place: (sum(map(bool, rows[place])), rows[place][:2] == rows[naming[-1]][:2]))
    worded = [
        p for p in wide if 2 * sum(kind_of(cell) is Kind.TEXT for cell in rows[p]) >= usual and not _is_remark(rows[p])
    ]
    full = [place for place in worded if all(rows[place][1:usual])]
    if not worded:
        return next((place for place, cells in enumerate(rows) if kind_of(cells[-1]) is Kind.TEXT), None)
    return (full or worded)[0]


def _typed(cells: pl.Series, decimal: str, lines: tuple[int, ...], path: Path) -> pl.Series:
    """Numbers if every cell is one. File names, and IDs such as 007 or 1E5 that numbers would change, stay text."""
    if _FILES.fullmatch(folded(cells.name)) or cells.str.contains(r"^0\d+$|^\d{16,}$").any():
        return cells
    if _key(cells.name) in ("start_s", "end_s") and cells.str.starts_with("#").any():
        # An empty cell means the recording's own start or end, which a spreadsheet's error does not.
        row = int(cells.str.starts_with("#").arg_max() or 0)
        raise GrindsenseError(f'{path}, line {lines[row]}: "{cells.name}" holds {cells[row]}. Give a time in seconds.')
    whole = cells.replace("", None).cast(pl.Int64, strict=False)
    if whole.null_count() == (cells == "").sum() < len(cells):
        return whole
    given = cells.filter(~is_missing(cells))
    if 2 * sum(kind_of(cell) is Kind.NUMBER for cell in spread(given.to_list())) < min(max(len(given), 1), 16):
        return cells
    unit = unit_in(given[0]) if " " in given[0] or given[0].endswith("%") else ""
    values = numbers(cells.replace("", None), decimal, unit, lambda row: f"{path}, line {lines[row]}")
    if values.filter(~is_missing(cells)).has_nulls():
        # Text among numbers stays, so that a message can point at it; the rest become plain numbers.
        return values.cast(pl.String).str.strip_suffix(".0").fill_null(cells)
    return values


def _tidy(cells: pl.Series, name: str) -> pl.Series:
    """Text without stray spaces, and one spelling (the commonest) for labels that differ in case or spacing."""
    cells = cells.alias(name)
    if _FILES.fullmatch(name):
        names = [None if cell is None else str(cell).strip().replace("\\", "/") or None for cell in cells]
        return pl.Series(name, names, dtype=pl.String)
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    cells = cells.cast(pl.String).str.strip_chars().replace("", None)
    spelling: dict[str, str] = {}
    for label, _ in Counter(cells.drop_nulls()).most_common():
        spelling.setdefault(folded(label), normalize("NFC", " ".join(label.split())))
    return pl.Series(name, [label and spelling[folded(label)] for label in cells], dtype=pl.String)


def _refuse_misnamed_files(index: Index) -> None:
    """A table with a column of recordings is an index whose `file` column has another name."""
    for cells in index.table.select(pl.col(pl.String)):
        first = (cells[0] or "").replace("\\", "/")
        if is_file(index.folder / first) and index.table.width < 20:
            raise GrindsenseError(
                f'{index.name} has no column "file", but "{cells.name}" seems to list the recordings. Name it "file".'
            )


def _with_files_found(index: Index) -> Index:
    missing, columns = [], []
    for name in filter(_FILES.fullmatch, index.table.columns):
        cells = [cell and _located(cell, index.folder) for cell in index.table[name]]
        for row, cell in enumerate(cells):
            if cell is None and name == "file":
                missing.append(f"line {index.line(row)}: no file is named.")
            elif cell is not None and not is_file(path := index.folder / cell):
                hint = suggestion(path.name, neighbours(path)) if len(missing) < 50 else ""
                missing.append(f"line {index.line(row)}: {cell} is missing.{hint}")
        columns.append(pl.Series(name, cells, dtype=pl.String))
    if missing:
        start = f"{index.name} names {len(missing)} file(s) that cannot be found from {index.folder.resolve()}:"
        raise GrindsenseError("\n  ".join([start, *missing]))
    return replace(index, table=index.table.with_columns(columns))


def _located(name: str, folder: Path) -> str:
    """The name as this disk spells it: Windows ignores case, and its drive letters mean nothing elsewhere."""
    if is_file(folder / name):
        return name
    parts = name.split("/")
    for start in range(1, len(parts)) if re.match(r"[A-Za-z]:/|//", name) else [0]:
        found = Path()
        for part in parts[start:]:
            alike = [other for other in neighbours(folder / found / "_") if folded(other) == folded(part)]
            found /= alike[0] if len(alike) == 1 else part
        if is_file(folder / found):
            return found.as_posix()
    return name
