"""Tables that wait to be written. Past a few megabytes they wait in a temporary file."""

import io
from dataclasses import dataclass
from typing import IO, Any, TypeAlias

import polars as pl

from grindsense.core.tiles import needing_room, temporary_file

MOST_HELD_BYTES = 8 << 20


@dataclass(frozen=True, eq=False)
class Shelved:
    """A table of so many `rows`, in `size` bytes from `offset`. Sent to another process, it arrives as the table."""

    shelf: "Shelf"
    offset: int
    size: int
    rows: int

    def __len__(self) -> int:
        return self.rows

    def __reduce__(self) -> tuple[Any, ...]:
        return loaded, (loaded(self),)

    def estimated_size(self) -> int:
        return self.size


Kept: TypeAlias = pl.DataFrame | Shelved


class Shelf:
    """For one thread at a time. Its file lasts as long as any table on it."""

    def __init__(self) -> None:
        self._bytes = 0.0
        self._file: IO[bytes] | None = None

    def put(self, table: pl.DataFrame) -> Kept:
        self._bytes += table.estimated_size()
        if self._bytes <= MOST_HELD_BYTES or table.is_empty():
            return table
        with needing_room():
            self._file = self._file or temporary_file(self)
            offset = self._file.seek(0, io.SEEK_END)
            size = self._file.write(table.write_ipc(None).getbuffer())
            self._file.flush()
        return Shelved(self, offset, size, len(table))

    def get(self, table: Shelved) -> pl.DataFrame:
        assert self._file is not None
        self._file.seek(table.offset)
        return pl.read_ipc(self._file.read(table.size))


def loaded(table: Kept) -> pl.DataFrame:
    return table.shelf.get(table) if isinstance(table, Shelved) else table
