"""How the words in a column take turns, and what the stamps and values beside them do when the word changes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.readers import limits
from grindsense.readers.cells import seconds

FEWEST_ROWS = 3
"""A word on fewer rows than this is a message."""

Excerpt = Callable[[int], list[str]]
"""The cells of some rows as text, by column."""


@dataclass(frozen=True, eq=False)
class Turns:
    """The `rows` of an excerpt that have one of the `tags`, and which of them each has."""

    excerpt: Excerpt
    rows: Ints
    tags: list[str]
    codes: Ints

    @cached_property
    def starts(self) -> Ints:
        """The rows at which a turn starts."""
        return np.flatnonzero(np.diff(self.codes, prepend=-1))

    @cached_property
    def _before(self) -> Ints:
        """Each row's last row with the same tag. A tag's first row has itself."""
        order = np.argsort(self.codes, kind="stable")
        before = np.empty_like(order)
        before[order] = np.where(np.diff(self.codes[order], prepend=-1), order, np.roll(order, 1))
        return before

    @cached_property
    def _brief(self) -> list[tuple[Ints, float]]:
        """The starts and the usual length of the turns of each tag that has many, of a row or two."""
        lengths = np.diff(self.starts, append=len(self.codes))
        whose = (self.codes[self.starts] == code for code in range(len(self.tags)))
        turns = [(self.starts[own], float(np.median(lengths[own]))) for own in whose if np.count_nonzero(own) >= 8]
        return [(starts, length) for starts, length in turns if length <= 2]

    @cached_property
    def is_steady(self) -> bool:
        """Whether tags come singly at an even pace, as no label or state does. Among many words, one may by chance."""
        steady = [_are_regular(starts, len(self.codes)) for starts, length in self._brief if length == 1]
        return any(steady) and 4 * sum(steady) >= len(self.tags) - 4

    @property
    def is_brisk(self) -> bool:
        """Whether the word changes on every other row or so, unlike a mark that is set now and then."""
        return 5 * len(self.starts) >= 2 * len(self.codes)

    @property
    def flickers(self) -> bool:
        """Many words, each on a few rows, are checksums or free text."""
        are_few = len(self.tags) <= min(limits.TAGS, len(self.codes) / 8)
        return are_few and bool(self._brief) and 10 * len(self.starts) >= len(self.codes)

    def values(self, place: int) -> Floats:
        cells = pl.Series(self.excerpt(place), dtype=pl.String)[self.rows]
        plain = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        values = (seconds(cells) if plain.null_count() == len(plain) else plain).cast(pl.Float64).to_numpy()
        # Corrupt cells would overflow.
        return np.where(np.abs(values) < 1e100, values, np.nan)

    def overlap_in(self, times: Floats) -> bool:
        """Whether a third of some tag's rows come no later than a row above them."""
        times = self._rising(times)
        behind = np.r_[False, times[1:] <= np.fmax.accumulate(times)[:-1]]
        return self.moves_in(times) and bool((3 * np.bincount(self.codes, behind) > np.bincount(self.codes)).any())

    def clash_in(self, times: Floats) -> bool:
        """Whether stamps often repeat or step back where the tag changes, and next to never within a tag."""
        times = self._rising(times)
        steps, own = np.diff(times), self._own_steps(times)
        # Coarse stamps repeat within a tag too, so steps back are also counted alone.
        faults = [((steps < 0).sum(), (own < 0).sum())]
        # They do not where the words are many or come in a cycle, so then a new stamp must start a new round.
        if (len(self.tags) <= 8 and not self.is_steady) or self._decides(steps <= 0):
            faults.append(((steps <= 0).sum(), (own <= 0).sum()))
        least = max(FEWEST_ROWS, len(self.starts) / 8)
        return any(across >= least and 50 * within <= across for across, within in faults) and self.overlap_in(times)

    def keep_time_in(self, times: Floats) -> bool:
        """Whether the tags' own stamps are mostly even, and far more so than those of all rows together."""
        steps, own = np.diff(times), self._own_steps(times)
        # Any cycle evens out jitter, so there the tag must decide how long a step is.
        if self.is_steady and not self._decides(steps > _size(steps)):
            return False
        even = sum(np.count_nonzero(_is_usual(own[self.codes == code])) for code in range(len(self.tags)))
        return bool(even > max(np.count_nonzero(_is_usual(steps)) + 0.2 * len(times), 0.7 * len(times)))

    def moves_in(self, values: Floats) -> bool:
        return _size(self._own_steps(values)) > 0

    def contrast_in(self, values: Floats) -> float:
        """How many times closer a turn's first value lies to its own tag's last than to the row above.

        It is taken for all tags and for each, less four standard errors: that of its log is 1 / sqrt(turns).
        """
        across, own = np.diff(values)[self.starts[1:] - 1], self._own_steps(values)[self.starts[1:]]
        known, whose = ~np.isnan(across + own), self.codes[self.starts[1:]]
        counts, far, near = (
            np.r_[sums.sum(), sums]
            for weights in (np.ones(len(own)), across, own)
            for sums in [np.bincount(whose[known], np.abs(weights[known]))]
        )
        # One of many tags may lie at the edge of a common range, and a few coarse values may repeat.
        fit = (near > 0) & (counts >= max(8, counts[0] / 16))
        return float((far[fit] / near[fit] * np.exp(-4 / np.sqrt(counts[fit]))).max(initial=0.0))

    def run_on_in(self, values: Floats) -> bool:
        """Whether the values take no notice of a change of tag: they count on, or move by little."""
        return 4 * _size(np.diff(values)[self.starts[1:] - 1]) <= _size(values - np.nanmean(values))

    def _decides(self, steps: Bools) -> bool:
        """Whether a row's tag explains a quarter of the variance of the step to it, beyond chance."""
        whose = self.codes[1:]
        expected = (np.bincount(whose, steps) / np.maximum(np.bincount(whose), 1))[whose]
        return bool(expected.var() > (0.25 + len(self.tags) / len(steps)) * steps.var())

    def _own_steps(self, values: Floats) -> Floats:
        return np.where(self._before == np.arange(len(values)), np.nan, values - values[self._before])

    def _rising(self, times: Floats) -> Floats:
        own = self._own_steps(times)
        return -times if np.count_nonzero(own < 0) > np.count_nonzero(own > 0) else times


def _are_regular(starts: Ints, count: int) -> bool:
    """Rates that are no multiple of each other give waits of two lengths, and jitter a few others."""
    waits = np.diff(starts)
    usual = np.median(waits)
    is_unbroken = max(starts[0], waits.max(), count - starts[-1]) <= 1.5 * usual + 1
    return bool(is_unbroken and np.mean(np.abs(waits - waits.mean()) < max(1, usual / 8)) >= 0.85)


def _size(steps: Floats) -> float:
    known = steps[~np.isnan(steps)]
    return float(np.abs(known).mean()) if len(known) else 0.0


def _is_usual(steps: Floats) -> Bools:
    known = np.abs(steps[~np.isnan(steps)])
    usual = np.median(known) if len(known) else 0.0
    return np.asarray(np.abs(known - usual) < usual / 4)
