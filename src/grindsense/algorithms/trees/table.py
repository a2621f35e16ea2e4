"""The training inputs, prepared once per fit in the layout that each kind of split search reads fastest."""

from dataclasses import dataclass

import numpy as np

from grindsense.algorithms.trees.splits import binned_split
from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.parallel.compiling import compiled, entry, prepare
from grindsense.runtime.tiles import row_tiles

LARGEST = 1e38
"""Values are clipped to this size, so that the difference of any two fits in float32."""

KEPT_BITS = 40
"""Of float64's 53, counted from a column's size. The rest is rounding noise, which other arithmetic would not share."""

EXACT_BINS = 32_000
"""Bins can double around tied values, and their codes must fit in 16 bits."""


@dataclass(frozen=True, eq=False)
class Table:
    """`values` [rows, columns] is float32(x[:, columns] - centres), without rounding noise or constant columns.

    `codes` [columns, rows] holds each value's quantile bin, below `bins`, with 0 for NaN. It is empty where splits
    are random. `width` counts the columns of x.
    """

    values: Floats
    codes: Ints
    bins: int
    columns: Ints
    centres: Floats
    width: int


def tabulate(x: Floats, bins: int) -> Table:
    """Prepare x with about `bins` quantile bins a column, or with none for 0."""
    centres, steps = _centres_and_steps(x)
    values = np.empty(x.shape, np.float32)
    with np.errstate(over="ignore"):
        for rows in row_tiles(*x.shape):
            values[rows] = np.rint((x[rows] - centres) / steps) * steps
    np.clip(values, -LARGEST, LARGEST, out=values)
    columns = np.flatnonzero(np.fmax.reduce(values) > np.fmin.reduce(values))
    if len(columns) < x.shape[1]:
        values = values.take(columns, axis=1)
    codes = np.empty((len(columns) if bins else 0, len(x)), np.uint16)
    if bins:
        prepare(_encode, binned_split)
        by_column = np.ascontiguousarray(values.T)
        _encode(by_column, np.sort(by_column), -(-len(x) // bins), codes)
    return Table(values, codes, int(codes.max(initial=0)) + 1, columns, centres[columns], x.shape[1])


def examples(x: Floats, y: Floats, weights: Floats | None) -> tuple[Floats, Floats, Floats]:
    """The rows that have weight, with y as float64 [rows, outputs] and the weights scaled to a mean of 1."""
    weights = np.ones(len(x)) if weights is None else np.asarray(weights, np.float64)
    if x.ndim != 2 or y.ndim not in (1, 2) or len(y) != len(x) or weights.shape != (len(x),):
        raise GrindsenseError(f"inputs {x.shape}, targets {y.shape} and weights {weights.shape} need the same rows.")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise GrindsenseError("trees need at least one example, and weights that are finite and not negative.")
    if not weights.all():
        x, y, weights = x[weights > 0], y[weights > 0], weights[weights > 0]
    if not (np.abs(y, dtype=np.float64) < LARGEST).all():
        raise GrindsenseError("a target is missing or beyond ±1e38. Leave its row out.")
    return x, np.ascontiguousarray(y, np.float64).reshape(len(x), -1), weights / weights.mean()


def _centres_and_steps(x: Floats) -> tuple[Floats, Floats]:
    """For each column, the value nearest to zero between its quartiles, and the power of two that it is rounded to.

    Both are judged on a few rows, without the extremes, so that a wild value cannot hide the others.
    """
    sample = np.sort(x[:: max(1, len(x) // 64)].astype(np.float64), axis=0)
    present = np.count_nonzero(~np.isnan(sample), axis=0)
    wild = np.minimum(1 + present // 25, present // 4)
    places = np.array([wild, present // 4, 3 * present // 4, present - 1 - wild])
    least, low, high, most = np.nan_to_num(np.take_along_axis(sample, places, axis=0), posinf=0.0, neginf=0.0)
    size = np.abs([least, low, high, most]).max(axis=0, initial=1e-200)
    return np.clip(0.0, low, high), np.ldexp(1.0, np.frexp(size)[1] - KEPT_BITS)


@entry("f4[,] f4[,] i8 u2[,]")
@compiled
def _encode(values: Floats, ordered: Floats, step: int, codes: Ints) -> None:
    """A bin starts at a new value, once the last bin holds `step` rows or if this value fills a bin alone."""
    rows = values.shape[1]
    starts = np.empty(2 * rows + 1, np.float32)
    for column in range(len(values)):
        count, last = 1, 0
        starts[0] = ordered[column, 0]
        for place in range(1, rows):
            value = ordered[column, place]
            if value > ordered[column, place - 1] and (
                place - last >= step or ordered[column, min(place + step, rows) - 1] == value
            ):
                starts[count] = value
                count, last = count + 1, place
        half = 1
        while 2 * half <= count:
            half *= 2
        for place in range(count, 2 * half):
            starts[place] = np.inf
        for row in range(rows):
            codes[column, row] = 0
        # A binary search for all rows at once has no branch to mispredict.
        while half:
            for row in range(rows):
                code = codes[column, row]
                codes[column, row] = code + half * (starts[np.uint32(code + half - 1)] <= values[column, row])
            half //= 2
