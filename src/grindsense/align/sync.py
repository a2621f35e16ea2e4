"""Synchronising a logger with a reference measurement on another clock, from the two files alone."""

from dataclasses import dataclass

import numpy as np

from grindsense.align.grid import Samples
from grindsense.align.refine import Line, refined
from grindsense.align.search import find_matches
from grindsense.align.traces import Traces
from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError

_FINEST_S = 0.001
# Longer files are compared in longer bins, which bounds the work.
_MOST_BINS = 300_000
_FEWEST_SAMPLES = 200
_SLOWEST_RESPONSE_S = 0.04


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
    finest_s = max(_FINEST_S, 1 / logger.rate_hz, 1 / reference.rate_hz, longest_s / _MOST_BINS)
    ours, theirs = Traces.of(logger, finest_s), Traces.of(reference, finest_s)
    if not len(ours.sums) or not len(theirs.sums):
        flat = "its reference" if len(ours.sums) else "it"
        raise GrindsenseError(f"{owner} cannot be synchronised: {flat} never changes. Check the sensors and channels.")

    matches = find_matches(ours, theirs, max(0.005, 2 * finest_s))
    sure = [match for match in matches if match.is_sure]
    if not sure:
        raise _refusal(owner, repeats=any(match.repeats for match in matches))
    match = max(sure, key=lambda match: match.z)

    # The pair that matched finds the drift. Then every pair competes, in ever finer bins.
    line, bin_s = Line(match.times_s[1] - match.times_s[0], 0.0, match.times_s[0]), match.bin_s
    pair = ours.only(match.rows[0]), theirs.only(match.rows[1])
    line = refined(line, *pair, max(bin_s, longest_s / 100_000), reach_s=4 * bin_s, swing_s=np.inf) or line
    doubt_s = max(1.5 * bin_s, _SLOWEST_RESPONSE_S)
    while bin_s > finest_s:
        bin_s = max(bin_s / 3, finest_s)
        if better := refined(line, ours, theirs, bin_s, reach_s=doubt_s, swing_s=doubt_s):
            line, doubt_s = better, 2 * bin_s
        elif doubt_s > 20 * bin_s:
            break
    return Alignment(float(line.offset_s), float(line.drift * 1e6), 1 - match.rival)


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
