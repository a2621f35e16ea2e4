"""Random convolutions of the MiniRocket kind (Dempster, Schmidt and Webb, 2021), as plain arrays.

A kernel has nine taps: three weigh 2 and six weigh -1. Kernels come in groups that share a signal and a dilation, so
that a kernel costs three additions a sample. For a window x[c, t], in float64 and then rounded to float32:

    z[c, t] = (x[c, t] - mean[c]) · scales[c]        where mean[c] is the window's own mean
    level[c] = (mean[c] - centres[c]) · scales[c]

The rest is float32, added up in the order written, without fused multiply-adds. For group g, with d = dilations[g]:

    m[t] = Σc mixes[g, c] · z[c, t]
    s[t] = m[t]                                      if views[g] is SHAPE
           m[t + 1] - m[t], and 0 for the last t     if it is SLOPE
           m[t] + Σc mixes[g, c] · level[c]          if it is LEVEL
           0                                         for t outside the window
    tap(j, t) = s[t + (j - 4) · d]
    response[k, t] = Σi tap(taps[g, k, i], t) - float32(1/3) · Σj tap(j, t)    i = 0..2, j = 0..8
    feature[g, k, h] = (how many t have response[k, t] > thresholds[g, k, h]) / size

The response is a third of the kernel's. Taps sum to zero, so a channel's offset shows only where a LEVEL kernel hangs
over an end of the window; SHAPE and SLOPE are blind to it.
"""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Literal, Self

import numpy as np
from pydantic import PositiveInt, model_validator

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.core.frozen import Array, Frozen
from grindsense.parallel.blas_threads import one_blas_thread
from grindsense.parallel.compiling import compiled, entry, expect, inlined
from grindsense.parallel.threads import thread_map
from grindsense.runtime.tiles import row_tiles

SHAPE, SLOPE, LEVEL = range(3)
TAPS = 9
THRESHOLDS = 4
"""Features a kernel. The counting loop keeps this many counters in registers."""

_BLOCK = 16
"""Loops run over whole blocks of samples, since a scalar remainder would cost as much as the rest."""

_TILE_COMPARISONS = 1 << 25


class Convolutions(Frozen):
    """Turns windows of `size` samples into features. The module's docstring gives each array's part."""

    kind: Literal["convolutions"] = "convolutions"
    size: PositiveInt
    centres: Array
    scales: Array
    mixes: Array
    views: Array
    dilations: Array
    taps: Array
    thresholds: Array

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.mixes.ndim != 2 or self.taps.ndim != 3 or not (self.mixes.size and self.taps.size):
            raise ValueError("convolutions need mixes [groups, channels] and taps [groups, kernels, 3]")
        (groups, channels), kernels = self.mixes.shape, self.taps.shape[1]
        layout = {
            "centres": ("float64", (channels,)),
            "scales": ("float64", (channels,)),
            "mixes": ("float32", (groups, channels)),
            "views": ("int32", (groups,)),
            "dilations": ("int32", (groups,)),
            "taps": ("int32", (groups, kernels, 3)),
            "thresholds": ("float32", (groups, kernels, THRESHOLDS)),
        }
        for name, (dtype, shape) in layout.items():
            array = getattr(self, name)
            if array.dtype != dtype or array.shape != shape or not np.isfinite(array).all():
                raise ValueError(f"{name} must be finite {dtype} of shape {shape}")
        for name, low, high in (("views", SHAPE, LEVEL), ("dilations", 1, self.size), ("taps", 0, TAPS - 1)):
            array = getattr(self, name)
            if array.min() < low or array.max() > high:
                raise ValueError(f"{name} must lie between {low} and {high}")
        return self

    def model_post_init(self, context: object) -> None:
        expect(_count)

    @property
    def features(self) -> int:
        return self.thresholds.size

    def transform(self, windows: Floats, room: Floats | None = None) -> Floats:
        """Shares from 0 to 1, float32 [n, features], of windows [n, channels, size]. NaN if a sample is not finite.

        Given `room`, they are its first columns.
        """
        if windows.shape[1:] != (len(self.scales), self.size):
            wanted = f"[n, {len(self.scales)} channels, {self.size} samples]"
            raise GrindsenseError(f"the random kernels take windows {wanted}, not {list(windows.shape)}.")
        shares = np.empty((len(windows), self.features), np.float32) if room is None else room

        def fill(rows: slice) -> None:
            z, levels, is_finite = self.centred(windows[rows])
            _count(z, levels, self.mixes, self.views, self.dilations, self.taps, self.thresholds, shares[rows])
            shares[rows][~is_finite] = np.nan

        thread_map(fill, row_tiles(len(windows), self.features * self.size, _TILE_COMPARISONS))
        return shares[:, : self.features]

    def into(self, model: Callable[[Floats], Floats], windows: Floats) -> Floats:
        """`model` of the features, a few windows at a time, so that the features stay in the cache."""
        tiles = row_tiles(len(windows), self.features * self.size, _TILE_COMPARISONS) or [slice(0)]
        with one_blas_thread() if tiles[1:] else nullcontext():
            return np.concatenate(thread_map(lambda rows: model(self.transform(windows[rows])), tiles))

    def centred(self, windows: Floats) -> tuple[Floats, Floats, Bools]:
        """z, the levels, and which windows are finite."""
        with np.errstate(invalid="ignore", over="ignore"):
            centred = windows.astype(np.float64, order="C")
            means = centred.mean(axis=2)
            centred -= means[:, :, None]
            centred *= self.scales[:, None]
            levels = (means - self.centres) * self.scales
            return centred.astype(np.float32), levels.astype(np.float32), np.isfinite(means).all(axis=1)


@inlined
def _at(values: Floats, index: int) -> np.float32:
    """An unsigned index spares numba's check for negative ones, which would stop the loop from vectorising."""
    value: np.float32 = values[np.uint64(index)]
    return value


@inlined
def mix_channels(z: Floats, levels: Floats, mix: Floats, view: int, signal: Floats) -> None:
    size = len(signal)
    level = np.float32(0)
    for t in range(size):
        signal[t] = 0
    for channel in range(len(mix)):
        weight = mix[channel]
        if weight != 0:
            level += weight * levels[channel]
            for t in range(size):
                signal[t] += weight * z[channel, t]
    if view == SLOPE:
        for t in range(size - 1):
            signal[t] = _at(signal, t + 1) - signal[t]
        signal[size - 1] = 0
    elif view == LEVEL:
        for t in range(size):
            signal[t] += level


@entry("f4[,,] f4[,] f4[,] i4[] i4[] i4[,,] f4[,,] f4[,]")
@compiled
def _count(
    z: Floats,
    levels: Floats,
    mixes: Floats,
    views: Ints,
    dilations: Ints,
    taps: Ints,
    thresholds: Floats,
    shares: Floats,
) -> None:
    size = z.shape[2]
    length = (size + _BLOCK - 1) // _BLOCK * _BLOCK
    edge = 0
    for dilation in dilations:
        edge = max(edge, TAPS // 2 * dilation)
    padded = np.zeros(length + 2 * edge, np.float32)
    signal = padded[edge : edge + size]
    base = np.empty(length, np.float32)
    for window in range(len(z)):
        feature = 0
        for group in range(len(mixes)):
            mix_channels(z[window], levels[window], mixes[group], views[group], signal)
            step = dilations[group]
            first = edge - TAPS // 2 * step
            for t in range(length):
                total = _at(padded, first + t)
                for tap in range(1, TAPS):
                    total += _at(padded, first + tap * step + t)
                # Past the window's end, the response is -inf and is never counted.
                base[t] = np.float32(1 / 3) * total if t < size else np.float32(np.inf)
            for kernel in range(taps.shape[1]):
                a = first + taps[group, kernel, 0] * step
                b = first + taps[group, kernel, 1] * step
                c = first + taps[group, kernel, 2] * step
                h0, h1 = thresholds[group, kernel, 0], thresholds[group, kernel, 1]
                h2, h3 = thresholds[group, kernel, 2], thresholds[group, kernel, 3]
                n0 = n1 = n2 = n3 = np.int32(0)
                for t in range(length):
                    response = _at(padded, a + t) + _at(padded, b + t) + _at(padded, c + t) - base[t]
                    # Without the casts, numba counts in 64 bits: half as many lanes.
                    n0 = np.int32(n0 + (response > h0))
                    n1 = np.int32(n1 + (response > h1))
                    n2 = np.int32(n2 + (response > h2))
                    n3 = np.int32(n3 + (response > h3))
                shares[window, feature] = n0
                shares[window, feature + 1] = n1
                shares[window, feature + 2] = n2
                shares[window, feature + 3] = n3
                feature += THRESHOLDS
        for feature in range(thresholds.size):
            shares[window, feature] /= np.float32(size)
