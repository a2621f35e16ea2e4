"""Choosing the time that a long study is trained and scored on: blocks of windows, spread over groups and time.

Every view of a window's past or surroundings has to be what `predict` would compute. So a block is unbroken, and
comes with the windows that its views reach. Those are neither trained on nor scored.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from grindsense.core.arrays import Bools, Floats
from grindsense.frontends.rows import FeatureRows
from grindsense.training.data.notes import Note
from grindsense.training.data.outline import Runs

_FEWEST_IN_A_BLOCK, _BLOCK_OVER_REACH = 8, 4
_FOR_SMALL_STRATA = 0.25
"""The share of the windows that is set aside for strata which would otherwise get few."""


@dataclass(frozen=True)
class Reach:
    """The windows that views need: those `before` and `after` a window, and the `first` of its recording."""

    before: int = 0
    after: int = 0
    first: int = 0

    @property
    def windows(self) -> int:
        return self.before + self.after + self.first


@dataclass(frozen=True, eq=False)
class Piece:
    """A part of a recording. Each `stratum`, such as one class in one group, is thinned by itself."""

    stratum: Hashable
    runs: Runs
    start_s: float
    end_s: float

    @property
    def recorded_s(self) -> Floats:
        """Its start and its end on the clock that skips the gaps."""
        return self.runs.recorded_s(np.array([self.start_s, self.end_s]))

    @property
    def seconds(self) -> float:
        return float(np.ptp(self.recorded_s))

    def edges(self, block_s: float) -> Floats:
        """Those of equal blocks of about this length, on that clock."""
        start_s, end_s = map(float, self.recorded_s)
        return np.linspace(start_s, end_s, max(round((end_s - start_s) / block_s), 1) + 1)


@dataclass(frozen=True, eq=False)
class Blocks:
    """The `spans_s` [blocks, 2] in which a piece's windows have their middles, and what those windows need."""

    spans_s: Floats
    reach: Reach
    hop_s: float

    def holds(self, rows: FeatureRows, before: int = 0, after: int = 0) -> Bools:
        """Whether each row is in a block, or within so many hops of one."""
        middle_s, (starts, ends) = (rows.start_s + rows.end_s) / 2, self.spans_s.T
        begun = np.searchsorted(starts - before * self.hop_s, middle_s, "right")
        return begun > np.searchsorted(ends + after * self.hop_s, middle_s, "right")

    def taken_from(self, parts: Iterable[FeatureRows]) -> FeatureRows:
        """The needed rows of a piece that arrives in parts. Those left out count as `missed`, like a gap's."""
        kept, numbers, seen = [], [], 0
        for rows in parts:
            number = seen + np.arange(len(rows))
            needed = self.holds(rows, self.reach.before, self.reach.after) | (number < self.reach.first)
            kept.append(rows if needed.all() else rows[needed])
            numbers.append(number[needed])
            seen += len(rows)
        rows, skipped = FeatureRows.joined(kept), np.diff(np.concatenate(numbers), prepend=-1) - 1
        is_first = np.arange(len(rows)) == 0
        return replace(rows, fresh=rows.fresh | is_first, missed=rows.missed + np.where(is_first, 0, skipped))


def thin(pieces: Sequence[Piece], hop_s: float, reach: Reach, most: int, seed: int) -> tuple[list[Blocks], list[Note]]:
    """Each piece's blocks, with about `most` windows in all at most. A study that has no more is kept whole.

    All strata give the same share of their time, so that a score weighs them as the whole study does. Only one that
    would then be left with next to nothing gives more.
    """
    if (total_s := sum(piece.seconds for piece in pieces)) <= most * hop_s:
        return [Blocks(np.array([[-np.inf, np.inf]]), reach, hop_s)] * len(pieces), []
    block_s = max(_BLOCK_OVER_REACH * (reach.before + reach.after), _FEWEST_IN_A_BLOCK) * hop_s
    edges = [piece.edges(block_s) for piece in pieces]
    windows = np.array([piece.seconds for piece in pieces]) / hop_s
    costs = np.minimum(windows / [len(cuts) - 1 for cuts in edges] + reach.windows, windows)
    strata: dict[Hashable, list[tuple[int, int]]] = {}
    for at, piece in enumerate(pieces):
        strata.setdefault(piece.stratum, []).extend((at, block) for block in range(len(edges[at]) - 1))
    sizes = np.array([max(sum(costs[at] for at, _ in blocks), 1) for blocks in strata.values()])
    shares = np.maximum((1 - _FOR_SMALL_STRATA) / sizes.sum(), _FOR_SMALL_STRATA / len(sizes) / sizes) * most
    shares *= most / (np.minimum(shares, 1) @ sizes)
    wanted = np.minimum(shares, 1) * [len(blocks) for blocks in strata.values()]
    counts = np.diff(np.floor(np.cumsum(wanted) + 0.5), prepend=0).astype(int)

    # Each block is drawn from its part of the stratum, as even steps might fall in step with the work.
    rng, chosen = np.random.default_rng(seed), [list[Floats]() for _ in pieces]
    for blocks, count in zip(strata.values(), counts.tolist(), strict=True):
        parts = np.arange(count + 1) * len(blocks) // max(count, 1)
        for at, block in (blocks[drawn] for drawn in rng.integers(parts[:-1], parts[1:]).tolist()):
            chosen[at].append(edges[at][block : block + 2])
    spans = [np.reshape(some, (-1, 2)) for some in chosen]
    kept_s = sum(float(np.diff(some).sum()) for some in spans)
    message = (
        f"The study is long, so {kept_s / total_s:.1%} of its {total_s / hop_s:,.0f} windows are used, in "
        f"{counts.sum():,} blocks that are spread over its groups and its time. Every score and listed estimate is of "
        "those."
    )
    blocks_of = [Blocks(piece.runs.time_of(some), reach, hop_s) for piece, some in zip(pieces, spans, strict=True)]
    return blocks_of, [Note("caution", "thinned", "", message)]
