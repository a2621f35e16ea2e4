"""Reading an index or a ready feature table: its header, rows and labels."""

import re
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import folded
from grindsense.core.units import SECONDS
from grindsense.readers.index.files import FILE_COLUMN, with_files_found
from grindsense.readers.index.grid import (
    Grid,
    file_place,
    grid_of,
    header_row,
    is_comment_row,
    is_summary,
    lists_files,
    names_file,
    sheet_grid,
    text_grid,
)
from grindsense.readers.index.numbers import with_numbers
from grindsense.readers.memory import as_frame
from grindsense.readers.naming import distinct, split_unit
from grindsense.readers.read import known_suffixes, suffix_of
from grindsense.readers.source import existing, is_file, is_path, refusing
from grindsense.readers.text.blocks import blocks
from grindsense.readers.text.cells import Kind, decimal_mark, kind_of, kinds_of
from grindsense.readers.text.header import bare_unit, is_units
from grindsense.readers.text.sniff import filled, spread

_RESERVED = re.compile(r"file|file_.+|reference|start_s|end_s|dressed")
_WORKBOOKS, _PARQUET = (".xlsx", ".xlsm"), (".parquet", ".pq")
_NO_LABEL = re.compile(r"NA|<NA>|NaN|nan|NULL|#N/A|#NV|#[A-Z/0]+[!?]")
_LARGEST_GUESSED = 2_000_000


def read_index(source: Any, sheet: str | None = None) -> Index:
    """An index from a path or a frame, with every file that it names known to exist."""
    if not is_path(source):
        index = _from_frame(as_frame(source, "the index"), "the index", Path())
    elif (path := existing(Path(source))).suffix.lower() in _PARQUET:
        with refusing(path):
            index = _from_frame(pl.read_parquet(path, glob=False), str(path), path.parent)
    else:
        index = _from_grid(sheet_grid(path, sheet) if path.suffix.lower() in _WORKBOOKS else text_grid(path), path)
    if index.table.is_empty():
        raise GrindsenseError(f"{index.name} has no rows. Add one for each recording, under a row of column names.")
    columns = [_tidy(cells, name) for cells, name in zip(index.table, _names(index), strict=True)]
    index = replace(index, table=pl.DataFrame(columns))
    if index.is_table:
        _refuse_misnamed_files(index)
        return index
    return with_files_found(index)


def is_index(path: Path) -> bool:
    """Whether a file lists recordings, by a cell "file" with file names under it. Only a small file can."""
    if existing(path).stat().st_size > _LARGEST_GUESSED:
        return False
    suffix = path.suffix.lower()
    try:
        with refusing(path):
            if suffix in _PARQUET:
                head = pl.read_parquet(path, n_rows=8, glob=False).select(pl.col(pl.String)).fill_null("")
                rows = [head.columns, *map(list, head.rows())]
            elif suffix in _WORKBOOKS:
                rows = [cells for _, cells in sheet_grid(path, None).rows[:200]]
            elif suffix in (".csv", ".tsv", ".txt") and b"file" in (start := _first_lines(path)).lower():
                rows = [cells for _, cells in grid_of(start, path).rows]
            else:
                return False
    except GrindsenseError:
        return False
    rows = [cells for cells in rows if any(cells)]
    return any(lists_files(rows, top) for top in range(len(rows)))


def _first_lines(path: Path) -> bytes:
    with closing(blocks(path)) as stream:
        return b"\n".join(next(stream, b"").split(b"\n", 200)[:200])


def _key(name: str) -> str:
    return folded(name).replace(" ", "_")


def _names(index: Index) -> list[str]:
    names = [_without_fixed_unit(name.strip(), index.name) for name in with_edges(index.table.columns)]
    if "file" in map(folded, names):
        names = [
            _key(n).replace("-", "_", 1) if _is_file_column(n, c) else n
            for n, c in zip(names, index.table, strict=True)
        ]
    names = [_key(n) if _RESERVED.fullmatch(folded(n)) or _key(n) in ("start_s", "end_s") else n for n in names]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise GrindsenseError(f'{index.name} has two columns named "{twice[0]}". Rename one.')
    return names


def _is_file_column(heading: str, cells: pl.Series) -> bool:
    """`File Dynamometer` over recordings is `file_dynamometer`. `File name` and `File size` are labels."""
    first = str(next(iter(cells.drop_nulls()), "")).strip()
    return bool(re.match(r"file[ -](?!(?:name|path)$)", folded(heading))) and suffix_of(Path(first)) in known_suffixes()


def with_edges(headings: list[str]) -> list[str]:
    """Beside files, `start [s]` and `end [s]` are `start_s` and `end_s`. As labels they would cut nothing out."""
    pairs = {heading: (_key(name), unit) for heading in headings for name, unit in [split_unit(heading)]}
    edges = {
        heading: f"{name}_s [{unit}]"
        for heading, (name, unit) in pairs.items()
        if name in ("start", "end") and folded(unit) in SECONDS
    }
    names = {name for name, _ in pairs.values()}
    is_meant = len(edges) == 2 and "file" in names and not names & {"start_s", "end_s"}
    return [edges.get(heading, heading) for heading in headings] if is_meant else headings


def _without_fixed_unit(heading: str, owner: str) -> str:
    name, unit = split_unit(heading)
    if _key(name) in ("start_s", "end_s") and SECONDS.get(folded(unit), 1) != 1:
        raise GrindsenseError(f'{owner}: "{name}" is in {unit}. Give it in seconds.')
    return name if _key(name) in ("start_s", "end_s", "dressed") else heading


def _headed(label: str, unit: str) -> str:
    """`VB` over `mm` is `VB [mm]`."""
    is_plain = label and not split_unit(label)[1] and not FILE_COLUMN.fullmatch(folded(label))
    return f"{label} [{bare_unit(unit)}]" if is_plain and bare_unit(unit).strip("-") else label


def _from_grid(grid: Grid, path: Path) -> Index:
    rows = [(line, cells) for line, cells in grid.rows if any(cells) and not cells[0].startswith("```")]
    top = header_row([cells for _, cells in rows[:200]])
    if top is None:
        raise GrindsenseError(f"{path} has no row of column names. Start it with one, such as: file,label")
    labels = [rows[top][1][0].lstrip("#% "), *rows[top][1][1:]]
    body = [(line, cells) for line, cells in rows[top + 1 :] if cells != rows[top][1] and not is_comment_row(cells)]
    body = _without_summaries(body, has_files=file_place(labels) is not None)
    if len(body) > 1 and _holds_units(body[0][1], body[1][1], labels):
        labels = list(map(_headed, labels, body[0][1] + [""] * len(labels)))
        body = body[1:]
    width = max([len(labels), *(filled(cells) for _, cells in body if len(cells) > len(labels))])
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
    texts = {
        name: pl.Series(cells, dtype=pl.String)
        for name, label, cells in zip(names, labels, zip(*padded, strict=True), strict=False)
        if label or any(cells)
    }
    return with_numbers(Index(str(path), path.parent, pl.DataFrame(texts), lines), decimal)


def _from_frame(frame: pl.DataFrame, name: str, folder: Path) -> Index:
    """Text that holds numbers is read as a file's would be."""
    texts = spread(frame.select(pl.col(pl.String)).head(4096).rows())
    decimal = decimal_mark([cell for row in texts for cell in row if cell and kind_of(cell) is Kind.NUMBER], ",")
    return with_numbers(Index(name, folder, frame), decimal)


def _holds_units(cells: list[str], below: list[str], labels: list[str]) -> bool:
    if not is_units(cells) or Kind.NUMBER in kinds_of(cells) or names_file(cells, file_place(labels)):
        return False
    return Kind.NUMBER in kinds_of(below) or not cells[0]


def _without_summaries(body: list[tuple[int, list[str]]], *, has_files: bool) -> list[tuple[int, list[str]]]:
    """In a feature table, a full row `Total` is an example if the word comes again or other examples follow."""
    last = max((line for line, cells in body if not is_summary(cells)), default=0)
    counts = Counter(cells[0] for _, cells in body)
    return [
        (line, cells)
        for line, cells in body
        if not (is_summary(cells) and (has_files or not all(cells) or (line > last and counts[cells[0]] == 1)))
    ]


def _tidy(cells: pl.Series, name: str) -> pl.Series:
    """Text without stray spaces, and one spelling (the commonest) for labels that differ in case or spacing."""
    cells = cells.alias(name)
    if FILE_COLUMN.fullmatch(name):
        names = [None if cell is None else str(cell).strip().replace("\\", "/") or None for cell in cells]
        return pl.Series(name, names, dtype=pl.String)
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    labels = [label and label.strip() for label in cells.cast(pl.String).to_list()]
    if cells.dtype == pl.String and not _RESERVED.fullmatch(name):
        absent = _written_for_missing(set(filter(None, labels)))
        labels = [None if label in absent else label for label in labels]
    commonest: dict[str, str] = {}
    spelling = {
        label: commonest.setdefault(folded(label), normalize("NFC", " ".join(label.split())))
        for label, _ in Counter(filter(None, labels)).most_common()
    }
    return pl.Series(name, list(map(spelling.get, labels)), dtype=pl.String)


def _written_for_missing(labels: set[str]) -> set[str]:
    """What programs write for a missing value must not become a class. Among codes such as EU and WA, NA is one."""
    absent = set(filter(_NO_LABEL.fullmatch, labels))
    codes = labels - absent
    are_codes = codes and "OK" not in codes and all(re.fullmatch("[A-Z]{2}", code) for code in codes)
    return absent - {"NA"} if are_codes else absent


def _refuse_misnamed_files(index: Index) -> None:
    """A table with a column of recordings is an index whose `file` column has another name."""
    for cells in index.table.select(pl.col(pl.String)):
        first = (cells[0] or "").replace("\\", "/")
        if is_file(index.folder / first) and index.table.width < 20:
            raise GrindsenseError(
                f'{index.name} has no column "file", but "{cells.name}" seems to list the recordings. Name it "file".'
            )
