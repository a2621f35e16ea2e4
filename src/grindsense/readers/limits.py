"""How large an input may be. Each limit lies well above real use, so that a damaged file is refused quickly."""

from grindsense.core.errors import GrindsenseError

UNPACKED_BYTES = 64 << 30
"""Text after unpacking, which is read a block at a time."""

WHOLE_BYTES = 2 << 30
"""An index or a workbook after unpacking, which is held in memory whole."""

PACKING_RATIO = 1000
"""Unpacked size over packed size, judged past the first 64 MiB. Only a run of one byte packs that well."""

LINE_BYTES = 1 << 20
PREAMBLE_BYTES = 1 << 20
CHANNELS = 10_000
SAMPLES = 2_000_000_000
"""Over all the channels that are loaded from one file."""

HELD_SAMPLES = 1 << 22
COLUMNS_ON_DISK = 100
"""Where a file may be read onto disk, it is once it has more samples than that, and no more columns than this."""

RECORDINGS = 1000
NESTING = 16
TAGS = 64


def check(owner: object, what: str, count: float, limit: int, remedy: str = "Split it or export less.") -> None:
    if count > limit:
        raise GrindsenseError(f"{owner} is past the limit of {limit:,} {what}. {remedy}")
