"""Recordings from tables that are already in memory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading, Recording
from grindsense.readers.assemble import assemble, only
from grindsense.readers.cells import Kind, decimal_mark, kind_of, numbers, seconds
from grindsense.readers.dialect import spread
from grindsense.readers.naming import distinct, split_unit
from grindsense.readers.table import Column, Request, Table
from grindsense.readers.tally import text_findings


def from_table(data: Any, reading: Reading, name: str = "data") -> Recording:
    """A Polars or pandas frame, a dict of arrays, or an array of samples x channels that `reading.columns` names."""
    if isinstance(data, np.ndarray) and data.dtype.names is None:
        data = _named_columns(data, reading, name)
    request = Request(Path(name), reading)
    return only(assemble([frame_table(as_frame(data, name), request)], request, name), name)


def _named_columns(array: Any, reading: Reading, name: str) -> dict[str, Any]:
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or (reading.columns and len(reading.columns) != array.shape[1]):
        wanted = f"{len(reading.columns)} named columns" if reading.columns else "channels"
        raise GrindsenseError(f"{name} has the shape {array.shape}. Give an array of samples x {wanted}.")
    names = distinct(reading.columns or (f"column_{place + 1}" for place in range(array.shape[1])))
    return dict(zip(names, array.T, strict=True))


def as_frame(data: Any, name: str) -> pl.DataFrame:
    """Any table as a Polars frame. A pandas index that holds times or has a name becomes a column."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.lazy().collect()
    try:
        if isinstance(data, np.ndarray):
            return pl.DataFrame(data)
        if hasattr(data, "reset_index") and hasattr(data, "columns"):
            if any(name is not None for name in data.index.names):
                data = data.reset_index(allow_duplicates=True)
            elif data.index.dtype.kind in "mM":
                data = data.reset_index(names="timestamp", allow_duplicates=True)
            pairs = [(label, _from_pandas(cells)) for label, cells in data.items()]
        elif isinstance(data, Mapping):
            pairs = list(data.items())
        else:
            raise TypeError(f"it is a {type(data).__name__}")
        names = distinct(str(label) for label, _ in pairs)
        return pl.DataFrame([_series(name, cells) for name, (_, cells) in zip(names, pairs, strict=True)])
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise GrindsenseError(f"{name} is no table ({cause}). Give a frame, or columns of one length.") from error


def _series(name: str, cells: Any) -> pl.Series:
    if (
        isinstance(cells, np.ndarray)
        and cells.dtype.kind in "mM"
        and np.datetime_data(cells.dtype)[0] in ("h", "m", "s")
    ):
        # Polars has no unit of time between the millisecond and the day.
        cells = cells.astype(f"{cells.dtype.kind}8[ms]")
    return pl.Series(name, cells, strict=False)


def _from_pandas(cells: Any) -> Any:
    """Polars' own conversion needs pyarrow for text and dates."""
    if cells.dtype.kind == "M":
        return cells.to_numpy(dtype="datetime64[ns]")
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind != "O":
        return cells.to_numpy()
    return cells.astype(object).where(cells.notna(), None).tolist()


def frame_table(frame: pl.DataFrame, request: Request) -> Table:
    columns, text = [], []
    labels = [split_unit(label) for label in frame.columns]
    names = distinct(name or f"column_{place + 1}" for place, (name, _) in enumerate(labels))
    for cells, name, (_, unit) in zip(frame.get_columns(), names, labels, strict=True):
        values, is_date = _values(cells, unit, request)
        if values is not None:
            columns.append(Column(name, values.cast(pl.Float64).to_numpy(writable=True), unit, is_date=is_date))
        elif request.wants(name):
            text.append(name)
    return Table(columns, findings=tuple(text_findings(text)), names=names)


def _values(cells: pl.Series, unit: str, request: Request) -> tuple[pl.Series | None, bool]:
    """The cells as numbers, and whether they were dates."""
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells, False
    if cells.dtype in (pl.Datetime, pl.Duration, pl.Time):
        ticks = cells.to_physical()
        per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(cells.dtype, "time_unit", "ns")]
        return (ticks - (0 if cells.dtype == pl.Time else ticks.min() or 0)) / per_second, True
    if cells.dtype == pl.String:
        cells = cells.str.strip_chars()
        sample = spread(cells.head(4096).drop_nulls().to_list())
        kinds = [kind_of(cell) for cell in sample]
        if 2 * kinds.count(Kind.DATE) > len(kinds):
            return seconds(cells), True
        if kinds.count(Kind.NUMBER) > kinds.count(Kind.TEXT):
            return numbers(cells, decimal_mark(sample, ","), unit, lambda row: f"{request.path}, row {row + 1}"), False
    return None, False
