"""Parquet, through Polars."""

import polars as pl

from grindsense.readers import limits
from grindsense.readers.frames import TEXT, frame_tables
from grindsense.readers.headings import may_be_id
from grindsense.readers.naming import split_unit
from grindsense.readers.table import Request, Table


def read_parquet(request: Request) -> list[Table]:
    scan = pl.scan_parquet(request.path, glob=False)
    schema = scan.collect_schema()
    limits.check(request.path, "channels", len(schema), limits.CHANNELS)
    tags = [label for label, dtype in schema.items() if dtype in TEXT or may_be_id(split_unit(label)[0])]
    needed = [
        label
        for label, dtype in schema.items()
        if label in tags or dtype.is_temporal() or request.needs(*split_unit(label))
    ]
    samples = scan.select(pl.len()).collect().item() * len(needed)
    limits.check(request.path, "samples", samples, limits.SAMPLES, "Ask for fewer channels.")
    rows = 4096 if request.preview and not (tags or request.reading.columns) else None
    frame = pl.read_parquet(request.path, columns=needed, n_rows=rows, glob=False) if needed else pl.DataFrame()
    return frame_tables(frame, request, scan)
