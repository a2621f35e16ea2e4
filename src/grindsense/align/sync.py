"""Synchronising a logger with a reference measurement on another clock, from the two files alone."""

from dataclasses import dataclass

import numpy as np

from grindsense.align.cycles import settled
from grindsense.align.grid import Samples
from grindsense.align.refine import Line, refined
from grindsense.align.search import find_matches, surest
from grindsense.align.traces import Traces
from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError

_FINEST_S = 0.001
# Longer files are compared in longer bins, which bounds the work.
_MOST_BINS = 100_000
_STRETCH_BINS = 30_000
_FEWEST_SAMPLES = 200
# How far apart in time two channels may respond to one force.
_RESPONSE_S = 0.12


@dataclass(frozen=True)
class Alignment:
    """reference time = `offset_s` + (1 + `drift_ppm` / 10⁶) · logger time.

    `drift_ppm` is 0 unless the data supports a drift. `quality` is 1 less the ratio of the next best match to the best.
    """

    offset_s: float
    drift_ppm: float
    quality: float

    def to_reference(self, logger_times: Floats) -> Floats:
        return self.offset_s + (1 + self.drift_ppm * 1e-6) * logger_times

    def to_logger(self, reference_times: Floats) -> Floats:
        return (reference_times - self.offset_s) / (1 + self.drift_ppm * 1e-6)


def synchronise(logger: Samples, reference: Samples, *, owner: str) -> Alignment:
    """Match the fine detail that the files share, in any channel's level or vibration, with either sign.

    At least half of the shorter file has to overlap the other. A delay that every responding channel has cannot be
    told from an offset, and becomes part of it.
    """
    if min(len(logger.times), len(reference.times)) < _FEWEST_SAMPLES:
        raise GrindsenseError(
            f"{owner} cannot be synchronised: it and its reference need {_FEWEST_SAMPLES} samples each."
        )
    longest_s = max(float(np.ptp(logger.times)), float(np.ptp(reference.times)))
    sample_s = max(_FINEST_S, 1 / logger.rate_hz, 1 / reference.rate_hz)
    finest_s = max(sample_s, longest_s / _MOST_BINS)
    ours, theirs = Traces.of(logger, finest_s), Traces.of(reference, finest_s)
    if not len(ours.sums) or not len(theirs.sums):
        flat = "its reference" if len(ours.sums) else "it"
        raise GrindsenseError(f"{owner} cannot be synchronised: {flat} never changes. Check the sensors and channels.")

    matches = find_matches(ours, theirs, max(0.005, 2 * finest_s))
    unique = surest(matches)
    match = unique or settled(matches, ours, theirs)
    if match is None:
        raise _refusal(owner, repeats=any(found.repeats for found in matches))

    # The pair that matched finds the drift. Then every pair competes, in ever finer bins.
    rough, bin_s = Line(match.offset_s, 0.0, match.times_s[0]), match.bin_s
    pair = ours.only(match.rows[0]), theirs.only(match.rows[1])
    line = refined(rough, *pair, bin_s, reach_s=max(4 * bin_s, _RESPONSE_S), swing_s=np.inf) or rough
    line = _sharpened(line, ours, theirs, bin_s, finest_s, swings=True)
    if finest_s > 2 * sample_s:
        # A long file was compared in long bins, so its busiest stretch settles the offset at full detail.
        span_s = _busiest(line, ours, theirs, _STRETCH_BINS * sample_s)
        parts = _part(logger, span_s, sample_s), _part(reference, line(span_s), sample_s)
        if all(len(part.sums) for part in parts):
            line = _sharpened(line, *parts, finest_s, sample_s, swings=False)
    if not unique and abs(line(np.array(rough.pivot_s)) - match.times_s[1]) > bin_s / 2:
        # Sharpening slipped towards another cycle.
        line = rough
    return Alignment(float(line.offset_s), float(line.drift * 1e6), 1 - match.rival)


def _sharpened(line: Line, ours: Traces, theirs: Traces, bin_s: float, finest_s: float, *, swings: bool) -> Line:
    while True:
        doubt_s, bin_s = 2 * bin_s, max(bin_s / 3, finest_s)
        reach_s = max(doubt_s, 3 * bin_s, _RESPONSE_S)
        line = refined(line, ours, theirs, bin_s, reach_s=reach_s, swing_s=doubt_s * swings) or line
        if bin_s <= finest_s:
            return line


def _busiest(line: Line, ours: Traces, theirs: Traces, length_s: float) -> Floats:
    """The start and stop, on our clock, of the stretch of the overlap in which their levels vary most."""
    start_s, stop_s = line.overlap_s(ours, theirs)
    starts_s = np.arange(start_s, max(stop_s - length_s, start_s + length_s / 2), length_s / 2)
    edges_s = line(starts_s[:, None] + np.linspace(0, length_s, 101))
    variation = sum(np.abs(np.diff(np.interp(edges_s, theirs.times, sums), 2)).sum(axis=1) for sums in theirs.sums)
    return np.asarray(starts_s[np.argmax(variation)] + np.array([0, length_s]))


def _part(samples: Samples, span_s: Floats, finest_s: float) -> Traces:
    start, stop = np.searchsorted(samples.times, span_s)
    # At least one sample, should the stretch fall in a gap.
    keep = slice(max(0, start - 1), stop + 1)
    return Traces.of(Samples(samples.values[:, keep], samples.times[keep], samples.rate_hz), finest_s)


def _refusal(owner: str, *, repeats: bool) -> GrindsenseError:
    if repeats:
        return GrindsenseError(
            f"{owner} matches its reference at several offsets, since the signal repeats. "
            "Record both on one clock, or vary the load irregularly for a few seconds."
        )
    return GrindsenseError(
        f"{owner} does not match its reference at any offset. "
        "Check that both are of the same trial, that their rates are right, and that they overlap by at least half."
    )
