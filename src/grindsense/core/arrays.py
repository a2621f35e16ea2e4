"""Names for the arrays that pass between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

Spans: TypeAlias = Ints
"""Stretches of samples, one `[start, stop)` pair a row, in order."""


def true_spans(mask: Bools) -> Spans:
    """The runs of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def rounded_to_bits(values: Floats, bits: int) -> Floats:
    """As float32, with only so many of its 24 significant bits. The others take no room in a model file."""
    dropped = 24 - bits
    words = np.ascontiguousarray(values, np.float32).view(np.uint32)
    rounded: Floats = ((words + (1 << dropped - 1)) >> dropped << dropped).view(np.float32)
    return np.where(np.isfinite(rounded) & np.isfinite(values), rounded, words.view(np.float32))
