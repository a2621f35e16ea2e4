"""The two compiled entry points: statistics of single channels, and correlations between two."""

from collections.abc import Callable
from math import sqrt

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.features import fourier, moments, order, spectra, wavelets
from grindsense.features.moments import LARGEST
from grindsense.features.plan import (
    BANDS,
    FIRST_BAND,
    FREQUENCY,
    MAGNITUDE,
    ORDER,
    PEAKS,
    SHAPE,
    SHORT,
    SPECTRUM,
    SPREAD,
    TREND,
    Plan,
)
from grindsense.features.wavelets import MARGIN
from grindsense.parallel.compiling import branch, compiled, entry, expect, prepare, vectorised
from grindsense.parallel.simd import LANES, put


def expect_any_size() -> None:
    """Windows of many lengths will be described."""
    expect(describe, order.by_network, order.by_buckets)


def prepare_for(plan: Plan, *, correlations: bool) -> None:
    """Have ready the kernels that this plan calls, and the branches that it takes."""
    families, levels = np.bitwise_or.reduce(plan.jobs[:, 1:3]).tolist()
    by_order = order.by_network if plan.size <= SHORT else order.by_buckets
    by_spectrum = _into_lanes if not len(plan.twiddles) else fourier.of_odd if plan.size % 2 else fourier.of_even
    needs: dict[Callable[..., object], int] = {
        describe: len(plan.jobs),
        correlate: correlations,
        by_order: families & ORDER,
        by_spectrum: families & SPECTRUM,
        wavelets.cascades: levels,
    }
    prepare(*(kernel for kernel, is_needed in needs.items() if is_needed))


@branch("f8[,,] i8[,] i8 f8[,]")
def _into_lanes(given: Floats, jobs: Ints, first: int, block: Floats) -> None:
    """Copy from `given` [job, window, value], which holds only the jobs that need a spectrum."""
    windows = given.shape[1]
    for lane in range(LANES):
        job, window = divmod(min(first + lane, len(jobs) * windows - 1), windows)
        # A lane that needs none takes a neighbour's values, and its results are not used.
        at = -1
        for earlier in range(job + 1):
            at += jobs[earlier, 1] & SPECTRUM > 0
        for i in range(given.shape[2]):
            block[i, lane] = given[at, window, i]


@entry("f8[,]! i8[]! i8[,] f8[,,] f8[,] i8 f8 i8[,] i8[,] i8[] f8[] i8[] f8[,,]")
@compiled
def describe(
    values: Floats,
    starts: Ints,
    jobs: Ints,
    spectrum: Floats,
    out: Floats,
    n: int,
    rate_hz: float,
    outputs: Ints,
    bands: Ints,
    ranks: Ints,
    fractions: Floats,
    radices: Ints,
    twiddles: Floats,
) -> None:
    """Fill `out` for each job's channel in each window, eight at a time. The arguments from `n` on are a `Plan`'s.

    The lanes run over windows and then over channels, so one window of many channels fills them too. Where the plan
    has no twiddles, `spectrum` holds the DFT as real and imaginary parts.
    """
    x = np.empty((n + 4, LANES))
    padded = np.empty((n + 2 * MARGIN, LANES))
    centred = padded[MARGIN:]
    power = np.empty((n // 2 + 2, LANES))
    work = np.empty((3, (n if len(radices) else n // 2) + 3 * MARGIN, LANES))
    picked = np.empty((len(ranks), LANES))
    table = np.empty((FIRST_BAND + len(bands), LANES))
    poison = np.empty((1, LANES))
    total = len(jobs) * len(starts)
    for first in range(0, total, LANES):
        families = levels = 0
        for lane in range(LANES):
            job, window = divmod(min(first + lane, total - 1), len(starts))
            families |= jobs[job, 1]
            levels |= jobs[job, 2]
            samples = values[jobs[job, 0], starts[window] :]
            for i in range(n):
                x[i, lane] = samples[i]

        put(poison, 0, moments.level(x, n, centred, table))
        if families & MAGNITUDE:
            moments.magnitude(x, n, table)
        if families & SHAPE:
            moments.shape(centred, n, table)
        if families & TREND:
            moments.trend(centred, n, rate_hz, table)
        if families & ORDER:
            if n <= SHORT:
                order.by_network(x, n, ranks, picked)
            elif not order.by_buckets(x, n, ranks, table, total - first, picked):
                raise MemoryError
            order.percentiles(picked, fractions, table)
        if families & SPECTRUM:
            if not len(twiddles):
                _into_lanes(spectrum, jobs, first, x)
                fourier.of_parts(x, n, power)
            elif n % 2:
                fourier.of_odd(centred, n, twiddles, x, power)
            else:
                fourier.of_even(centred, n, radices, twiddles[0], work, power)
            spectra.scale(power, n)
        if families & FREQUENCY:
            spectra.frequencies(power, n, rate_hz, table)
        if families & SPREAD:
            spectra.entropy(power, n, x, table)
        if families & PEAKS:
            spectra.peaks(power, n, rate_hz, table)
        if families & BANDS:
            spectra.band_powers(power, bands, table)
        if levels:
            wavelets.cascades(padded, n, levels, work, table)

        for lane in range(min(LANES, total - first)):
            job, window = divmod(first + lane, len(starts))
            missing = poison[0, lane]
            for output in range(np.uint64(jobs[job, 3]), np.uint64(jobs[job, 4])):
                slot, column = np.uint64(outputs[output, 0]), np.uint64(outputs[output, 1])
                out[window, column] = table[slot, lane] + missing


@entry("f8[,]! i8[]! i8 i8[] i8[,] f8[,]")
@vectorised
def correlate(values: Floats, starts: Ints, n: int, channels: Ints, pairs: Ints, out: Floats) -> None:
    """Pearson's r for each row (a, b, output column) of `pairs`, where a and b count along `channels`."""
    centred = np.empty((len(channels), n))
    norms = np.empty(len(channels))
    for window in range(len(starts)):
        for at in range(len(channels)):
            samples, row = values[channels[at], starts[window] :], centred[at]
            # Loops either store or sum, so the order of a sum never depends on where the arrays lie.
            origin = min(max(samples[0], -LARGEST), LARGEST)
            for i in range(n):
                row[i] = min(max(samples[i], -LARGEST), LARGEST) - origin
            total = squares = 0.0
            for i in range(n):
                total += row[i] + samples[i] * 0.0
            for i in range(n):
                row[i] -= total / n
            for i in range(n):
                squares += row[i] * row[i]
            norms[at] = sqrt(squares)
        for pair in range(len(pairs)):
            a, b = pairs[pair, 0], pairs[pair, 1]
            product, norm = 0.0, norms[a] * norms[b]
            for i in range(n):
                product += centred[a, i] * centred[b, i]
            r = 0.0 if norm == 0.0 else product / norm
            out[window, pairs[pair, 2]] = 1.0 if r > 1.0 else -1.0 if r < -1.0 else r
