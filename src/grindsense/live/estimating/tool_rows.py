"""Rows of a feature table, which may be of several tools."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from grindsense.core.index import Index
from grindsense.core.names import find_column, key_for
from grindsense.monitor.stream_rows import RowStream


def with_tools(stream: RowStream, values: Mapping[str, object], table: pl.DataFrame) -> pl.DataFrame:
    """The rows' estimates, with a column `tool` if the rows name theirs and `values` does not."""
    estimates, context = stream.push(table), stream.model.context
    group = context.group if context.has_lives else None
    if group is None or key_for(group, values) or not find_column(group, table.columns):
        return estimates
    tools = pl.Series("tool", Index("the input", Path(), table).labels(group), pl.String)
    return estimates.with_columns(tools.gather(np.arange(len(estimates)) // len(stream.model.targets)))
