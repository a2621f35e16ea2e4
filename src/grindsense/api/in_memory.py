"""Indexes and recordings that are given to `train` or `adapt` as Python objects."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import folded
from grindsense.core.recording import Recording
from grindsense.readers.index import read_index, with_edges
from grindsense.readers.memory import as_frame
from grindsense.readers.source import is_path


def index_of(index: Any, recordings: Any, columns: Sequence[str] | None) -> Index | None:
    """The index with its recordings in it, or None where it is only a path. `columns` names an array's channels."""
    if not isinstance(recordings, list | tuple) and getattr(recordings, "ndim", 0) != 3:
        recordings = [recordings]
    if not len(recordings):
        return None if index is None or is_path(index) else read_index(index)
    listed = Index("the index", Path(), pl.DataFrame()) if index is None else _labels(index)
    labels = listed.table
    if index is not None and len(labels) != len(recordings):
        raise GrindsenseError(
            f"the index has {len(labels)} rows for {len(recordings)} recordings. Give a row for each."
        )
    names = [str(Path(data).absolute()) if is_path(data) else f"recording {n}" for n, data in enumerate(recordings, 1)]
    in_memory = {
        name: _recording(data, columns or (), name)
        for name, data in zip(names, recordings, strict=True)
        if not is_path(data)
    }
    table = pl.DataFrame([pl.Series("file", names), *(cells for cells in labels if cells.name != "file")])
    return Index("the index", Path(), table, written=listed.written, in_memory=in_memory)


def _labels(index: Any) -> Index:
    """The recordings stand in for the index's `file`, which therefore need not name anything."""
    given = read_index(Path(index)) if is_path(index) else Index("the index", Path(), as_frame(index, "the index"))
    _, *headings = with_edges(["file", *given.table.columns])
    given = replace(given, table=given.table.rename(dict(zip(given.table.columns, headings, strict=True))))
    files = [name for name in given.table.columns if re.fullmatch("file|file_.+|reference", folded(name))]
    labels = given.table.drop(files)
    typed = read_index(labels) if labels.width else replace(given, table=labels)
    columns = typed.table.get_columns()
    # Its other files count from its folder, and the recordings from the working one.
    for name in files:
        paths = (given.path(row, name) for row in range(len(given.table)))
        columns.append(pl.Series(folded(name), [path and str(path.absolute()) for path in paths], pl.String))
    return replace(given, table=pl.DataFrame(columns), written={**given.written, **typed.written})


def _recording(data: Any, columns: Sequence[str], name: str) -> Recording | pl.DataFrame:
    if isinstance(data, Recording):
        return replace(data, name=name, part_of=None)
    if isinstance(data, np.ndarray):
        if not data.ndim or not data.size:
            raise GrindsenseError(f"{name} has no samples. Give an array of [samples, channels].")
        if not len(set(columns)) == len(columns) == data.size // len(data):
            raise GrindsenseError(f"an array has shape {data.shape}. Name each of its columns in columns=.")
        return pl.DataFrame(data.reshape(len(data), -1), list(columns), orient="row")
    return as_frame(data, name)
