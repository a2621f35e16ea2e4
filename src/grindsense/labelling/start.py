"""From the words of the command to a workspace: which recordings, which index, and which column."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.index import Index
from grindsense.core.names import find_column, folded
from grindsense.core.overwrite import refuse_to_overwrite
from grindsense.core.tables import write_table
from grindsense.labelling.index_text import SUFFIXES
from grindsense.labelling.labels import Labels, check_writable, is_fixed
from grindsense.labelling.workspace import Workspace
from grindsense.live.recording.index_row import relative_name
from grindsense.monitor.monitor import Monitor
from grindsense.readers.index import is_index, read_index
from grindsense.readers.index.files import FILE_COLUMN
from grindsense.readers.source import existing

_USUAL_INDEX = "index.csv"
_USUAL_TARGETS = ("activity", "label", "class", "state")


def workspace_for(
    files: Sequence[Path],
    *,
    output: Path | None = None,
    target: str | None = None,
    monitor: Monitor | None = None,
    classes: Sequence[str] = (),
    cells: Mapping[str, str] | None = None,
    reading: Mapping[str, Any] | None = None,
) -> Workspace:
    """`files` are recordings, and at most one index, whose recordings follow them."""
    if not files:
        raise GrindsenseError("name the recordings to label, or their index.")
    if monitor and not monitor.model.classifies:
        raise GrindsenseError(
            f"--model proposes classes, and this model estimates {monitor.model.study.task}. Leave it out."
        )
    indexes = [path for path in map(existing, files) if path.name == _USUAL_INDEX or is_index(path)]
    if len(indexes) > 1:
        raise GrindsenseError(f"{listing(indexes)} are indexes. Give one of them.")
    recordings = [path for path in files if path not in indexes]
    path = output or (indexes[0] if indexes else recordings[0].with_name(_USUAL_INDEX))
    if path.suffix.lower() not in SUFFIXES:
        also = f", which starts as a copy of {indexes[0].name}" if indexes else ""
        raise GrindsenseError(
            f"labels are saved only as CSV, and {path} is none. Add -o {path.with_suffix('.csv')}{also}."
        )
    refuse_to_overwrite(path, *recordings)
    check_writable(path)
    saved = Labels(path, "").now().text
    listed = None if not indexes else saved.index if indexes[0] == path else read_index(indexes[0])
    is_copy = listed is not None and not path.exists()
    columns = listed.table.columns if listed and is_copy else list(saved.places)
    column = _target(target or (monitor.model.targets[0] if monitor else None), columns, path)
    if wrong := [name for name in cells or {} if not name or is_fixed(name, column)]:
        raise GrindsenseError(f'--set cannot fill the column "{wrong[0]}". It is for others, such as person=anna.')
    if listed:
        recordings += [listed.folder / name for name in listed.table["file"].unique(maintain_order=True)]
    if not recordings:
        raise GrindsenseError(f"{path} lists no recordings. Name some after it.")
    if listed and is_copy:
        _copy(listed, path)
    distinct = list(dict.fromkeys(path.resolve() for path in recordings))
    return Workspace(distinct, Labels(path, column), monitor, classes=classes, cells=cells or {}, reading=reading or {})


def _target(named: str | None, columns: Sequence[str], index: Path) -> str:
    """The column as the index spells it, or the name of a new one."""
    further = [name for name in columns if not is_fixed(name, "")]
    if named is not None:
        if not named.strip() or is_fixed(named, ""):
            raise GrindsenseError(f'--target cannot be "{named}". Name the column of the classes, such as activity.')
        return find_column(named, further) or named.strip()
    usual = [name for name in further if folded(name) in _USUAL_TARGETS]
    if len(usual) == 1 or not further:
        return usual[0] if usual else _USUAL_TARGETS[0]
    raise GrindsenseError(
        f"{index} has the columns {listing(further)}. Name the one that holds the classes, or a new one, with --target."
    )


def _copy(index: Index, path: Path) -> None:
    """As plain CSV, with paths that count from the new folder."""
    columns = {}
    for name in index.table.columns:
        cells = index.labels(name)
        if FILE_COLUMN.fullmatch(name):
            cells = [cell and relative_name((index.folder / cell).resolve(), path.parent) for cell in cells]
        columns[name] = pl.Series(cells, dtype=pl.String)
    write_table(pl.DataFrame(columns), path)
