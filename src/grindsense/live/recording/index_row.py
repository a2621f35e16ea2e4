"""Adding a recording's row to an index, and leaving the rest of it as its owner wrote it."""

import csv
import io
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from grindsense.core.atomic import atomic
from grindsense.core.errors import GrindsenseError
from grindsense.core.names import find, folded
from grindsense.core.tables import as_text
from grindsense.live.locks import locked
from grindsense.readers.index.grid import header_row, text_grid
from grindsense.readers.text.blocks import encoding_of
from grindsense.readers.text.sniff import heading

_LOCK_WAIT_S = 10.0


def csv_line(cells: Sequence[str], separator: str) -> str:
    """The cells, quoted where needed, and as text to a spreadsheet."""
    texts = pl.select(as_text(pl.lit(pl.Series(cells, dtype=pl.String)))).to_series()
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow(texts)
    return line.getvalue().removesuffix("\r\n")


def relative_name(recording: Path, folder: Path) -> str:
    """How an index in this folder names the recording."""
    try:
        name = Path(os.path.relpath(recording.resolve(), folder.resolve())).as_posix()
    except ValueError:
        name = recording.resolve().as_posix()
    # A name that starts like a formula or a comment would be changed or passed over.
    return f"./{name}" if name[0] in "=+-@#%" else name


def add_row(index: Path, recording: Path, labels: Mapping[str, str]) -> None:
    # Several recorders may share an index.
    with locked(index, _LOCK_WAIT_S, "name another index with --index"), atomic(index.resolve()) as draft:
        draft.write_bytes(with_row(index, recording, labels))
        if index.exists():
            shutil.copymode(index, draft)


def with_row(index: Path, recording: Path, labels: Mapping[str, str]) -> bytes:
    """The index as it is to be. A new label adds a name to the header, and changes no other line."""
    if index.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise GrindsenseError(f"{index}: a row can be added only to a CSV index. Name one with --index.")
    if wrong := [name for name in labels if folded(name) in ("", "file")]:
        raise GrindsenseError(f'--label cannot set the column "{wrong[0]}". Write --label COL=VALUE.')
    file = relative_name(recording, index.parent)
    data = index.read_bytes() if index.exists() else b""
    if not data.strip():
        separator = "\t" if index.suffix.lower() == ".tsv" else ","
        return f"{csv_line(['file', *labels], separator)}\n{csv_line([file, *labels.values()], separator)}\n".encode()

    grid, encoding = text_grid(index), encoding_of(data)
    rows = [(line, cells) for line, cells in grid.rows if any(cells)][:200]
    top, cells = rows[header_row([cells for _, cells in rows]) or 0] if rows else (0, [])
    if "file" not in (names := list(map(heading, cells))):
        raise GrindsenseError(f'{index} has no column "file", so it is no index. Name another with --index.')
    place = names.index("file")
    if any(cells[place : place + 1] == [file] for _, cells in grid.rows):
        raise GrindsenseError(f"{index} already lists {file}. Remove that row, or choose another name with -o.")
    # One column shows no separator.
    separator = grid.separator if len(names) > 1 or index.suffix.lower() == ".tsv" else ","
    new = [name for name in labels if folded(name) not in names]
    given = {"file": file, **labels}
    cells = [given.get(find(name, list(given)) or "", "") for name in [*names, *new]]
    try:
        lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", data.decode(encoding))
        header = lines[top - 1].rstrip("\r\n")
        ending = lines[top - 1][len(header) :] or "\n"
        lines[top - 1] = separator.join([header, *(csv_line([name], separator) for name in new)]) + ending
        text = "".join(lines)
        text += "" if text[-1] in "\r\n" else ending
        return f"{text}{csv_line(cells, separator)}{ending}".encode(encoding)
    except UnicodeError as error:
        raise GrindsenseError(f"{index}'s encoding cannot hold this row. Save the index as UTF-8.") from error
