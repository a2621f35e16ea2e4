"""An estimate as a plain mapping: what a JSON line holds, and what alarms and boards read."""

import math
from collections.abc import Mapping
from typing import Any

import polars as pl

Row = Mapping[str, Any]


def json_rows(file: str, frame: pl.DataFrame) -> list[Row]:
    """The rows with None for what JSON cannot hold. Polars' own writer is slow to start for a few rows."""
    names = ["file", *frame.columns]
    rows = ((None if isinstance(c, float) and not math.isfinite(c) else c for c in row) for row in frame.rows())
    return [dict(zip(names, (file, *row), strict=True)) for row in rows]


def tool_of(row: Row) -> str:
    """The tool that a row names, or "" where rows name none."""
    return row.get("tool") or ""
