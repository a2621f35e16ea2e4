"""JSON Lines through Polars, Edge Impulse's acquisition files, and JSON that is plainly a table."""

import json
import re
from dataclasses import replace

import numpy as np
import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.readers.columns import Column, ColumnGroup, Request
from grindsense.readers.formats.frames import frame_columns
from grindsense.readers.text.blocks import whole_text
from grindsense.readers.text.cells import Tally


def read_json(request: Request) -> list[ColumnGroup]:
    text = whole_text(request.path)
    if request.path.suffix.lower() in (".jsonl", ".ndjson") or re.search(rb"(?m)^\{.*\}\s*\n\{", text[: 1 << 16]):
        return [_lines(text, request)]
    data = json.loads(text)
    payload = data.get("payload", data) if isinstance(data, dict) else None
    if isinstance(payload, dict) and payload.keys() >= {"sensors", "values", "interval_ms"}:
        sensors = payload["sensors"]
        values = np.array(payload["values"], dtype=np.float64).reshape(len(payload["values"]), len(sensors)).T.copy()
        columns = [
            Column(s["name"], row, s.get("units", "").replace("N/A", ""))
            for s, row in zip(sensors, values, strict=True)
        ]
        return [ColumnGroup(columns, 1000 / payload["interval_ms"] if payload["interval_ms"] else None)]
    if isinstance(data, list) and data and all(isinstance(row, dict) for row in data):
        return [_flat(pl.DataFrame(data, infer_schema_length=None, strict=False), request)]
    if isinstance(data, dict) and data and all(isinstance(cells, list) for cells in data.values()):
        return [_flat(pl.DataFrame(data, strict=False), request)]
    raise GrindsenseError(
        f"{request.path} is JSON, but no table. Export it as CSV, or as JSON Lines with a row on each."
    )


def _lines(text: bytes, request: Request) -> ColumnGroup:
    torn, rows = Tally(), []
    try:
        frame = pl.read_ndjson(text, infer_schema_length=None)
    except pl.exceptions.PolarsError:
        for number, line in enumerate(text.decode(errors="replace").split("\n"), 1):
            try:
                rows.append({**json.loads(line)})
            except (ValueError, TypeError):
                torn.add(bool(line.strip()), number, line)
        frame = pl.DataFrame(rows, infer_schema_length=None, strict=False)
    group = _flat(frame, request)
    return replace(group, findings=(*group.findings, *torn.of_lines()))


def _flat(frame: pl.DataFrame, request: Request) -> ColumnGroup:
    """`{"acc": {"x": 1}}` is the column `acc_x`."""
    while nested := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(nested, separator="_")
    return frame_columns(frame, request)
