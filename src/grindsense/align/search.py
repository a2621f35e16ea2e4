"""Finding one moment that two files share, among all the offsets at which half of the shorter overlaps.

Each trace of one file is cross-correlated with each trace of the other, in bins of several sizes. A peak is measured
in standard deviations of that correlation over all offsets (z), and has to stand alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy  # Its parts are imported when first used, and most studies align nothing.

from grindsense.align.traces import Traces
from grindsense.core.arrays import Floats

LEAST_Z = 5.5
"""Chance alone reaches about 5 among a million offsets and pairs."""

SURE_Z = 7.5
"""Two machines' like tones reach about 6."""

_WITNESS_Z = 4.5
_LEAST_SPREAD_Z = 4.0
_MOST_RIVAL = 0.65
_FEWEST_BINS = 60
# Over this many bins, a drift of 1,000 ppm moves the ends by one bin.
_PIECE_BINS = 2000


@dataclass(frozen=True)
class Match:
    """Trace `rows[0]` of the first file at `times_s[0]` is like trace `rows[1]` of the second at `times_s[1]`."""

    times_s: tuple[float, float]
    rows: tuple[int, int]
    bin_s: float
    z: float
    rival: float
    """The next best peak, as a share of this one."""
    spread_z: float
    """z without the two strongest moments, such as the start and end of contact. 0 under `LEAST_Z`."""
    correlation: float

    @property
    def offset_s(self) -> float:
        return self.times_s[1] - self.times_s[0]

    @property
    def stands_out(self) -> bool:
        return self.z >= LEAST_Z and self.spread_z >= _LEAST_SPREAD_Z and self.rival <= _MOST_RIVAL

    @property
    def repeats(self) -> bool:
        return self.correlation > 0.75 and self.rival > 0.85


def find_matches(first: Traces, second: Traces, bin_s: float) -> list[Match]:
    """The best match of each pair of traces, in bins of `bin_s` and larger."""
    if first.length_s > second.length_s:
        swapped = find_matches(second, first, bin_s)
        return [replace(match, times_s=match.times_s[::-1], rows=match.rows[::-1]) for match in swapped]
    matches: list[Match] = []
    while first.length_s / bin_s >= _FEWEST_BINS:
        matches += _matches(first, second, bin_s)
        bin_s *= 2
    return matches


def surest(matches: list[Match]) -> Match | None:
    """The strongest match that can be believed.

    Two shafts at a like speed give chance peaks a little over `LEAST_Z`. So a modest match needs a witness: the same
    offset, found in bins so much longer or shorter that they see another band.
    """
    witnesses = [match for match in matches if match.z >= _WITNESS_Z]
    for match in sorted((match for match in witnesses if match.stands_out), key=lambda match: -match.z):
        if match.z >= SURE_Z or any(
            not 1 / 3 < other.bin_s / match.bin_s < 3
            and abs(other.offset_s - match.offset_s) <= 2 * max(other.bin_s, match.bin_s)
            for other in witnesses
        ):
            return match
    return None


def _matches(short: Traces, long: Traces, bin_s: float) -> Iterator[Match]:
    # The middle of the shorter file is in every overlap of half or more.
    middle_s = short.start_s + short.length_s / 2
    m, n = min(int(short.length_s / bin_s), _PIECE_BINS) - 1, int(long.length_s / bin_s) - 1
    pieces = short.detail(middle_s + (np.arange(m + 2) - (m + 1) / 2) * bin_s)
    wholes = long.detail(long.start_s + np.arange(n + 2) * bin_s)
    lags = np.arange(-(m // 2) - 2, n - m // 2 + 3)
    overlap = np.minimum(lags + m, n) - np.maximum(lags, 0)
    weight = np.sqrt(m / overlap).astype(np.float32)
    size = scipy.fft.next_fast_len(n + m, real=True)
    spectra = scipy.fft.rfft(wholes, size)
    near = max(4, round(min(0.25 / bin_s, m / 20)))
    each = np.arange(len(wholes))
    our_powers, their_powers = (np.cumsum(np.pad(rows, ((0, 0), (1, 0))) ** 2, 1, float) for rows in (pieces, wholes))

    for i, piece in enumerate(pieces):
        sums = scipy.fft.irfft(spectra * scipy.fft.rfft(piece, size).conj(), size)
        rows = np.abs(np.roll(sums, -lags[0], axis=1)[:, : len(lags)]) * weight
        at = rows.argmax(axis=1)
        peaks, lag = rows[each, at], lags[at]
        rows[each[:, None], (at[:, None] + np.arange(-near, near + 1)).clip(0, len(lags) - 1)] = 0
        noises = np.sqrt(np.einsum("ij,ij->i", rows, rows) / np.maximum(np.count_nonzero(rows, axis=1), 1))
        start, stop = np.maximum(lag, 0), np.minimum(lag + m, n)
        powers = our_powers[i, stop - lag] - our_powers[i, start - lag]
        powers *= their_powers[each, stop] - their_powers[each, start]
        correlations = peaks / weight[at] / np.sqrt(powers + 1e-9)
        columns = lag, peaks, noises, rows.max(axis=1), correlations
        for j, (shift, peak, noise, rival, correlation) in enumerate(zip(*(c.tolist() for c in columns), strict=True)):
            if not noise:
                continue
            z, spread = peak / noise, 0.0
            if z >= LEAST_Z:
                products = piece[max(0, -shift) : n - shift] * wholes[j, max(0, shift) : shift + m]
                spread = _spread(products * np.sign(products.sum()), bin_s)
            times_s = middle_s, long.start_s + (shift + (m + 1) / 2) * bin_s
            yield Match(times_s, (i, j), bin_s, z, rival / peak, z * spread, correlation)


def _spread(products: Floats, bin_s: float) -> float:
    """The share of the sum that is left without its two strongest stretches."""
    size = max(3, round(min(0.5 / bin_s, len(products) / 16)))
    stretches = np.sort(np.add.reduceat(products, np.arange(0, len(products), size)))
    return float(stretches[:-2].sum() / max(stretches.sum(), 1e-9))
