"""A model's large arrays as they lie in its file: without loss, and in a fraction of the room.

The first bytes of all numbers come first, then the second bytes, and so on. Each such plane is deflated by itself,
since it has few different values: an exponent, the zeros of a small integer, or those of a rounded float.
"""

import math
import zlib
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

SMALLEST_BYTES = 2048
"""A smaller array is not worth packing."""

MOST_BYTES = 1 << 31


class Packing(NamedTuple):
    """What the array was. A `coding` of "links" is for the children of trees."""

    dtype: str
    shape: tuple[int, ...]
    coding: Literal["plain", "links"]


def pack(array: NDArray[Any]) -> tuple[NDArray[np.uint8], Packing]:
    are_links = array.dtype == np.int32 and array.shape[1:] == (2,) and np.abs(array, dtype=np.int64).max() < 1 << 28
    numbers = np.ascontiguousarray(_from_links(array) if are_links else array)
    planes = numbers.reshape(-1).view(np.uint8).reshape(-1, numbers.itemsize).T
    # Short repeats are mostly chance, and a longer search would take several times as long.
    deflater = zlib.compressobj(level=4, strategy=zlib.Z_FILTERED)
    parts = [deflater.compress(plane.tobytes()) + deflater.flush(zlib.Z_BLOCK) for plane in planes]
    data = np.frombuffer(b"".join([*parts, deflater.flush()]), np.uint8)
    return data, Packing(array.dtype.str, array.shape, "links" if are_links else "plain")


def unpack(data: NDArray[np.uint8], packing: Packing) -> NDArray[Any]:
    """Raises ValueError if the two do not fit."""
    dtype = np.dtype(packing.dtype)
    size = math.prod(packing.shape) * dtype.itemsize
    if dtype.kind not in "biuf" or not 0 < size <= MOST_BYTES:
        raise ValueError("a packed array has an impossible type or size")
    try:
        planes = np.frombuffer(zlib.decompressobj().decompress(data.data, size), np.uint8).reshape(dtype.itemsize, -1)
    except zlib.error as error:
        raise ValueError("a packed array cannot be inflated") from error
    numbers = np.stack(list(planes), axis=1).view(dtype)
    return (_to_links(numbers.reshape(2, -1)) if packing.coding == "links" else numbers).reshape(packing.shape)


def _from_links(links: NDArray[np.int32]) -> NDArray[np.int32]:
    """[2, rows] of 4 |step| + 2 (step < 0) + is_leaf.

    A split is a short step from its parent's row. A leaf's distance from that row is a short step from the last leaf's.
    """
    is_leaf = links < 0
    steps = np.where(is_leaf, ~links, links) - np.arange(len(links), dtype=np.int32)[:, None]
    steps[is_leaf] = np.diff(steps[is_leaf], prepend=0)
    return np.asarray((4 * np.abs(steps) + 2 * (steps < 0) + is_leaf).T, np.int32)


def _to_links(codes: NDArray[np.int32]) -> NDArray[np.int32]:
    codes = np.stack(list(codes), axis=1)
    is_leaf = codes & 1
    steps = (codes >> 2) * (1 - (codes & 2))
    leaf_steps = steps * is_leaf
    steps += np.cumsum(leaf_steps, dtype=np.int32).reshape(-1, 2) * is_leaf - leaf_steps
    return np.asarray((steps + np.arange(len(codes), dtype=np.int32)[:, None]) ^ -is_leaf, np.int32)
