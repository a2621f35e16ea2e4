"""The two places where a timeline's rows wait for later ones: to be seen in their surroundings, and to be decoded."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.features.surroundings import Surroundings
from grindsense.frontends.rows import NOTHING, RECENT, FeatureRows
from grindsense.frontends.time_scale import MOST_HOPS, TimeScale
from grindsense.runtime.decoder import FREE_AFTER, Decoder

APART = 2 * MOST_HOPS + 1
"""Rows that lie this many hops apart have no bearing on each other."""


def hops_of(rows: FeatureRows) -> Ints:
    """Where each row lies, in hops. A gap takes its share, and another recording lies far off."""
    return np.cumsum(np.where(rows.fresh, APART, np.minimum(rows.missed + 1, APART)), dtype=np.int64)


class _Queue:
    """Holds each row until one has come that is `ahead` hops later, and keeps it for `back` hops more."""

    def __init__(self, back: int, ahead: int) -> None:
        self._back, self._ahead = back, ahead
        self._held: list[FeatureRows] = []
        self._released = 0

    def push(self, rows: FeatureRows, *, last: bool) -> tuple[FeatureRows, Ints, slice]:
        """The held rows and the new, their `hops_of`, and those among them whose wait is now over."""
        rows = FeatureRows.joined([*self._held, rows])
        hops = hops_of(rows)
        due = hops.max(initial=0) - self._ahead
        stop, kept = np.searchsorted(hops, [due + 1, due - self._back]).tolist()
        if last:
            stop = kept = len(rows)
        ready = slice(self._released, stop)
        self._held, self._released = [rows[np.arange(kept, len(rows))]], stop - kept
        return rows, hops, ready


class Surrounder:
    """From rows of `features` to rows of the `wanted` views of them, the scale's `ahead` hops later."""

    def __init__(self, scale: TimeScale, features: Sequence[str], wanted: Sequence[str]) -> None:
        self._scale, self._wanted = scale, tuple(wanted)
        self._surroundings = Surroundings(features, wanted, scale.ahead)
        self._queue = _Queue(scale.back, scale.ahead)

    def push(self, rows: FeatureRows, *, last: bool) -> FeatureRows:
        """With `last`, no row is held back. Of one with too few sound windows in reach, `NOTHING` is `known`."""
        rows, hops, ready = self._queue.push(rows, last=last)
        sound, scale = hops[~rows.bad], self._scale
        seen = np.searchsorted(sound, hops[ready] + scale.ahead + 1) - np.searchsorted(sound, hops[ready] - scale.back)
        x = self._surroundings(rows.x, hops, rows.bad, ready)
        return replace(rows[ready], names=self._wanted, x=x, known=np.where(seen < scale.fewest, NOTHING, RECENT))


class Decoding:
    """From class scores to decoded ones, `lag` hops later. The rows and their causes wait along with them."""

    def __init__(self, decoder: Decoder, lag: int, classes: int) -> None:
        self._decoder, self._lag = decoder, lag
        self._queue = _Queue(FREE_AFTER, lag)
        self._paths = np.zeros(classes)

    def push(
        self, rows: FeatureRows, scores: Floats, causes: tuple[Ints, Ints], *, last: bool
    ) -> tuple[FeatureRows, Floats, tuple[Ints, Ints]]:
        rows, hops, ready = self._queue.push(replace(rows, names=(), x=np.column_stack([scores, *causes])), last=last)
        decoded = self._decoder.decode(rows.x[:, :-2], hops, rows.bad, self._lag, ready, self._paths)
        cause, subject = rows.x[ready, -2:].T.astype(int)
        return rows[ready], decoded, (cause, subject)
