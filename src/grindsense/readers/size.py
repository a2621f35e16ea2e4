"""How many samples a file holds, judged without loading it."""

from contextlib import closing
from pathlib import Path

import polars as pl

from grindsense.readers.read import FORMATS, suffix_of
from grindsense.readers.source import PACKED_SUFFIXES, is_file, refusing
from grindsense.readers.text.blocks import blocks

_LOOKED_AT = 1 << 16
_LEAST_PACKING = 2


def file_bytes(path: Path) -> int:
    """0 for what is not a file."""
    return path.stat().st_size if is_file(path) else 0


def samples_in(path: Path, channels: int) -> int:
    """Over all of its so many `channels`. It errs low for packed text, and for formats with under 8 bytes a sample."""
    if not (size := file_bytes(path)):
        return 0
    if suffix_of(path) in (".parquet", ".pq"):
        with refusing(path):
            return channels * int(pl.scan_parquet(path, glob=False).select(pl.len()).collect().item())
    if suffix_of(path) in FORMATS:
        return size // 8
    with closing(blocks(path)) as stream:
        end = next(stream, b"")[-_LOOKED_AT:]
    size *= _LEAST_PACKING if path.suffix.lower() in PACKED_SUFFIXES else 1
    return channels * end.count(b"\n") * size // max(len(end), 1)
