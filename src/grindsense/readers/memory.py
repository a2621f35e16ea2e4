"""Recordings from tables that are already in memory."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading, Recording
from grindsense.readers.assemble import assemble, only
from grindsense.readers.columns import ColumnGroup, Request
from grindsense.readers.formats.frames import frame_columns
from grindsense.readers.naming import distinct


def from_table(data: Any, reading: Reading, name: str = "data") -> Recording:
    return only(all_from_table(data, reading, name), name)


def all_from_table(
    data: Any, reading: Reading, name: str = "data", channels: Sequence[str] | None = None
) -> list[Recording]:
    """A Polars or pandas frame, a dict of arrays, or an array of samples x channels that `reading.columns` names."""
    request = Request(Path(name), reading, channels)
    return assemble([columns_of(data, request)], request, name)


def columns_of(data: Any, request: Request) -> ColumnGroup:
    if isinstance(data, np.ndarray) and data.dtype.names is None:
        data = _named_columns(data, request.reading, str(request.path))
    return frame_columns(as_frame(data, str(request.path)), request)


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
