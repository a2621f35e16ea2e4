"""Long arrays that lie in temporary files, and whole-array steps that go through them a tile at a time.

Such an array is an ordinary read-only one, mapped from its file. What is read of it stays in memory until `release`,
which the steps here call after each tile. An array in memory is one tile, so the same code serves both.
"""

import mmap
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from grindsense.core.arrays import Ints
from grindsense.core.errors import GrindsenseError

Array: TypeAlias = NDArray[Any]
T = TypeVar("T")

TILE = 1 << 18


class _Mapping(mmap.mmap):
    """Marks the maps that were made here. Releasing another could undo what a user wrote into it."""


@contextmanager
def needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GrindsenseError(
            f"a long recording needs temporary files, and they cannot be written: {error.strerror or error}. "
            "Make room, or set TMPDIR to a folder on a larger disk."
        ) from error


def temporary_file(holder: object) -> IO[bytes]:
    """It is closed with its `holder`. The system removes it, even if the process is killed."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    weakref.finalize(holder, _discard, file)
    return file


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):
        file.close()


class Spool:
    """An array that grows at its end, in memory while it has at most `most` values and after that on disk."""

    def __init__(self, most: float, dtype: DTypeLike | None = None) -> None:
        self._most, self._count, self._dtype = most, 0, dtype
        self._held: Array = np.empty(0)
        self._file: IO[bytes] | None = None

    def add(self, values: Array, expected: float = 0) -> None:
        """Room for the `expected` length is reserved at once; what is never written takes no memory."""
        start, self._count = self._count, self._count + len(values)
        if not start:
            self._held = np.empty(0, self._dtype or values.dtype)
        if self._file or max(self._count, expected) > self._most:
            with needing_room():
                self._file = self._file or temporary_file(self)
                self._file.writelines([self._held[:start].data, np.ascontiguousarray(values, self._held.dtype).data])
            self._held = np.empty(0, self._held.dtype)
            return
        if self._count > len(self._held):
            room = np.empty(int(max(expected, 2 * start, self._count)), self._held.dtype)
            room[:start] = self._held[:start]
            self._held = room
        self._held[start : self._count] = values

    def array(self) -> Array:
        if not (self._file and self._count):
            return self._held[: self._count]
        with needing_room(), self._file as file:
            file.flush()
            return np.ndarray(self._count, self._held.dtype, _Mapping(file.fileno(), 0, access=mmap.ACCESS_READ))


def _mapping(array: object) -> mmap.mmap | None:
    while isinstance(array, np.ndarray):
        array = array.base
    return array if isinstance(array, _Mapping) else None


def is_on_disk(*arrays: Array) -> bool:
    return any(_mapping(array) is not None for array in arrays)


def release(*arrays: Array) -> None:
    """Hand back the memory that reading the arrays took. Windows has no such call, and takes it back when in need."""
    for mapping in map(_mapping, arrays):
        if mapping is not None and hasattr(mapping, "madvise"):
            mapping.madvise(mmap.MADV_DONTNEED)


def tiles(*arrays: Array) -> Iterator[slice]:
    """At least one slice. Together they cover the first array, and after each all the arrays are released."""
    count = len(arrays[0])
    size = TILE if is_on_disk(*arrays) else count + 1
    for start in range(0, max(count, 1), size):
        try:
            yield slice(start, min(start + size, count))
        finally:
            release(*arrays)


def per_tile(function: Callable[..., T], *arrays: Array) -> Iterator[T]:
    return (function(*(array[tile] for array in arrays)) for tile in tiles(*arrays))


def collected(parts: Iterable[Array], *sources: Array) -> Array:
    """The parts end to end. They go to disk if they are long and were made from arrays on disk."""
    if not is_on_disk(*sources):
        held = list(parts)
        return np.concatenate(held) if held[1:] else held[0]
    spool = Spool(TILE)
    for part in parts:
        spool.add(part)
    return spool.array()


def tilewise(function: Callable[..., Array], *arrays: Array) -> Array:
    """`function(*arrays)`, for one that treats each row apart from the others."""
    return collected(per_tile(function, *arrays), *arrays)


def by_row(function: Callable[..., Array], *arrays: Array) -> Array:
    """Like `tilewise`, but the function is given the numbers of the rows first."""
    parts = (function(np.arange(t.start, t.stop), *(array[t] for array in arrays)) for t in tiles(*arrays))
    return collected(parts, *arrays)


def where(test: Callable[..., Array], *arrays: Array) -> Ints:
    """The rows that pass the test."""
    return collected((np.flatnonzero(test(*(a[t] for a in arrays))) + t.start for t in tiles(*arrays)), *arrays)


def count(test: Callable[..., Array], *arrays: Array) -> int:
    """How many rows pass the test."""
    return int(sum(map(np.count_nonzero, per_tile(test, *arrays))))


def accumulated(ufunc: np.ufunc, values: Array) -> Array:
    """`ufunc.accumulate(values)`, to the last digit."""

    def parts() -> Iterator[Array]:
        last = values[:0]
        for tile in tiles(values):
            part = ufunc.accumulate(np.concatenate([last, values[tile]]) if len(last) else values[tile])[len(last) :]
            last = part[-1:]
            yield part

    return collected(parts(), values)


def taken(values: Array, rows: slice | Ints) -> Array:
    """`values[rows]`, for rows that lie nearly in order, however far apart."""
    if isinstance(rows, slice) or not is_on_disk(values, rows):
        return values[rows]

    def parts() -> Iterator[Array]:
        for tile in tiles(rows, values):
            for near in np.split(rows[tile], np.flatnonzero(np.diff(rows[tile] // TILE)) + 1):
                yield values[near]
                release(values)

    return collected(parts(), values, rows)


def thinned(values: Array, most: int) -> Array:
    """At most `most` of the values, evenly spaced."""
    step = len(values) // most + 1
    return taken(values, np.arange(0, len(values), step)) if is_on_disk(values) else values[::step]


def as_slice(rows: Ints) -> slice | Ints:
    """Rising rows as a slice if none is skipped, so that taking them copies nothing."""
    return slice(int(rows[0]), int(rows[-1]) + 1) if len(rows) and rows[-1] - rows[0] == len(rows) - 1 else rows
