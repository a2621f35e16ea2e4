"""From feature names to the arrays that tell the kernels what to compute and where to write it."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import chain, product
from typing import Any, NamedTuple, cast

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import GrindsenseError, suggestion
from grindsense.features import catalogue

SHORT = 256
"""Up to this many samples, a sorting network beats buckets, and the DFT's definition beats calling NumPy."""

_MOST_FFT_SAMPLES, _MOST_RADICES = 1 << 14, 130
"""Longer blocks leave the cache, and a length whose prime factors add up to more is better left to NumPy."""

Slot = cast(Any, IntEnum)("Slot", list(chain(*catalogue.FAMILIES.values())), start=0)
"""The row of each plain statistic in a block's table of results. Wavelet statistics follow, and then bands."""

_WAVELET_PARTS = list(product(catalogue.WAVELET_TAPS, range(1, catalogue.MOST_LEVELS + 1), "da", ("energy", "entropy")))
FIRST_WAVELET = len(Slot)
FIRST_BAND = FIRST_WAVELET + len(_WAVELET_PARTS)

LEVEL, MAGNITUDE, SHAPE, TREND, ORDER, FREQUENCY, SPREAD, PEAKS, BANDS = (1 << bit for bit in range(9))
SPECTRUM = FREQUENCY | SPREAD | PEAKS | BANDS

_FAMILY_BITS = {stat: 1 << bit for bit, stats in enumerate(catalogue.FAMILIES.values()) for stat in stats}
_WAVELET_BITS = {
    catalogue.wavelet_stat(wavelet, part, level, measure): (bit, wavelet, level)
    for bit, (wavelet, level, part, measure) in enumerate(_WAVELET_PARTS)
}
_BAND = re.compile(r"band_(\d+(?:\.\d+)?)_(\d+(?:\.\d+)?)hz")


class Plan(NamedTuple):
    jobs: Ints
    """A row for each channel in use: its number, family bits, wavelet bits, and its span of `outputs`."""
    size: int
    rate_hz: float
    outputs: Ints
    """The slot and the output column of each feature."""
    bands: Ints
    """The span of bins of each band."""
    ranks: Ints
    """For each percentile, the two sorted samples that it lies between."""
    fractions: Floats
    """How far it lies from the first to the second."""
    radices: Ints
    """The factors of half an even size, if the FFT is ours."""
    twiddles: Floats
    """Cosines and sines [1, sample, 2] for that FFT, or [bin, sample, 2] for a short odd size. Else none."""


def make_plan(channels: tuple[str, ...], features: tuple[str, ...], size: int, rate_hz: float) -> tuple[Plan, Ints]:
    """The plan for single channels, and a row (channel, channel, output column) for each correlation."""
    # Every pass has another length, but only bands and wavelets depend on it.
    sizes = (size, rate_hz) if _depends_on_size(features) else (0, 0.0)
    used, (jobs, outputs, bands), pairs = _tables(channels, features, *sizes)
    transform = _transform(size if used & SPECTRUM else 1)
    return Plan(jobs, size, rate_hz, outputs, bands, *_hazen_ranks(size), *transform), pairs.copy()


@lru_cache(maxsize=64)
def _depends_on_size(features: tuple[str, ...]) -> bool:
    return any(feature.rpartition(":")[2] not in _FAMILY_BITS for feature in features)


@lru_cache(maxsize=64)
def _tables(
    channels: tuple[str, ...], features: tuple[str, ...], size: int, rate_hz: float
) -> tuple[int, tuple[Ints, Ints, Ints], Ints]:
    number = {channel: at for at, channel in enumerate(channels)}
    bands: list[tuple[int, int]] = []
    located: dict[str, tuple[int, int, int]] = {}
    asked: dict[int, list[tuple[int, int, int, int]]] = {}
    pairs = []
    for column, feature in enumerate(features):
        first, *second = catalogue.channels_of(feature, number)
        stat = feature.rpartition(":")[2]
        if second and stat != catalogue.CORRELATION:
            raise GrindsenseError(f'"{feature}" is no feature. Two channels have only "{catalogue.CORRELATION}".')
        if second:
            pairs.append((number[first], number[second[0]], column))
            continue
        if stat not in located:
            located[stat] = _locate(stat, size, rate_hz, bands)
        asked.setdefault(number[first], []).append((*located[stat], column))

    jobs = []
    outputs: list[tuple[int, int]] = []
    used = 0
    for channel, wishes in asked.items():
        families = wavelets = 0
        for family, wavelet, slot, column in wishes:
            families |= family
            wavelets |= wavelet
            outputs.append((slot, column))
        jobs.append((channel, families, wavelets, len(outputs) - len(wishes), len(outputs)))
        used |= families

    return used, (_table(jobs, 5), _table(outputs, 2), _table(bands, 2)), _table(pairs, 3)


def _locate(stat: str, size: int, rate_hz: float, bands: list[tuple[int, int]]) -> tuple[int, int, int]:
    """A statistic's family bit, wavelet bit and slot. A band is added to `bands`."""
    if stat in _FAMILY_BITS:
        return _FAMILY_BITS[stat], 0, Slot[stat].value
    if stat in catalogue.IN_NUMPY:
        # The mean holds its place, and tells whether the samples are finite.
        return LEVEL, 0, Slot.mean.value
    if stat in _WAVELET_BITS:
        bit, wavelet, level = _WAVELET_BITS[stat]
        if level > catalogue.wavelet_levels(wavelet, size):
            raise GrindsenseError(f'A window of {size} samples is too short for "{stat}". Use a longer window.')
        return 0, 1 << bit, FIRST_WAVELET + bit
    if edges := _BAND.fullmatch(stat):
        bins = catalogue.band_bins(float(edges[1]), float(edges[2]), size, rate_hz)
        if not bins:
            raise GrindsenseError(f'"{stat}" holds no frequency of {size} samples at {rate_hz:g} Hz. Widen the band.')
        bands.append((bins.start, bins.stop))
        return BANDS, 0, FIRST_BAND + len(bands) - 1
    hint = suggestion(stat, [*_FAMILY_BITS, *catalogue.IN_NUMPY, *_WAVELET_BITS])
    raise GrindsenseError(f'There is no statistic "{stat}". docs/features.md lists them.{hint}')


def _table(rows: Sequence[tuple[int, ...]], width: int) -> Ints:
    return np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, width)


def _hazen_ranks(size: int) -> tuple[Ints, Floats]:
    places = [min(max(size * percent / 100 - 0.5, 0.0), size - 1.0) for percent in catalogue.PERCENTILES.values()]
    return _table([(int(at), min(int(at) + 1, size - 1)) for at in places], 2).ravel(), np.array(places) % 1


@lru_cache(maxsize=32)
def _transform(size: int) -> tuple[Ints, Floats]:
    radices = _radices(size)
    if radices is not None:
        steps = np.arange(size)[None]
    elif size % 2 and size <= SHORT:
        steps = np.outer(*[np.arange(size // 2 + 2)] * 2) % size
    else:
        steps = np.empty((0, 0), int)
    turns = steps * (2 * np.pi / size)
    return np.array(radices or [], np.int64), np.stack([np.cos(turns), np.sin(turns)], axis=2)


def _radices(size: int) -> list[int] | None:
    """The factors of half the size, or None where our FFT does not serve."""
    if size % 2 or size > _MOST_FFT_SAMPLES:
        return None
    radices, rest = [], size // 2
    for radix in (4, 2, *range(3, _MOST_RADICES, 2)):
        while rest % radix == 0:
            radices.append(radix)
            rest //= radix
    return radices if rest == 1 and sum(radices) <= _MOST_RADICES else None
