"""The training data that a model keeps: a replay sample for `adapt`, and an excerpt for the exported self-test."""

from collections.abc import Sequence

import numpy as np

from grindsense.core.arrays import rounded_to_bits
from grindsense.embedded.layout import obstacle
from grindsense.learners.problem import Problem
from grindsense.model.model import Excerpt, Model, ReplaySample
from grindsense.training.data.build import trainer_of
from grindsense.training.data.examples import Examples

_VALUES, _FEWEST_ROWS, _MOST_ROWS = 600_000, 200, 2000
_BITS = 10
"""A large sample keeps three digits of each value, which halves it in the file."""


def replay_sample(examples: Examples, problems: Sequence[Problem], *, with_windows: bool) -> ReplaySample:
    """Each class gets an even share. Raw windows are kept only for a model that reads nothing else."""
    rows, labels = problems[0].rows, examples.labels
    windows = rows.windows if with_windows else None
    width = len(rows.names) + (0 if windows is None else windows[0].size)
    usable = np.flatnonzero(np.any([np.isfinite(problem.y) for problem in problems], axis=0))
    shuffled = np.random.default_rng(examples.study.seed).permutation(usable)
    kinds = examples.kinds[shuffled]
    by_kind = np.argsort(kinds, kind="stable")
    rank = np.arange(len(kinds)) - np.searchsorted(kinds[by_kind], kinds[by_kind])
    count = min(max(_VALUES // width, _FEWEST_ROWS), _MOST_ROWS)
    kept = np.sort(shuffled[by_kind[np.argsort(rank, kind="stable")[:count]]])
    x = rows.x[kept]
    centre = np.nan_to_num(np.sort(x, axis=0)[len(x) // 4])
    relative = (x - centre).clip(-1e38, 1e38).astype(np.float32)
    return ReplaySample(
        columns=rows.names,
        centre=centre,
        x=rounded_to_bits(relative, _BITS) if x.size > _VALUES // 2 else relative,
        y=labels.y[kept],
        known=rows.known[kept],
        per=examples.per[kept],
        windows=None if windows is None else windows[kept],
    )


def merged(old: ReplaySample, new: ReplaySample) -> ReplaySample:
    """Up to a quarter of the sample is given over to the new rows."""
    most = max(len(old.y), _FEWEST_ROWS)
    added = np.unique(np.linspace(0, len(new.y) - 1, min(len(new.y), most // 4)).astype(int))
    kept = np.unique(np.linspace(0, len(old.y) - 1, min(len(old.y), most - len(added))).astype(int))
    order = [new.columns.index(name) for name in old.columns]
    new = new.but(x=(new.x[:, order] + (new.centre[order] - old.centre)).astype(np.float32))
    arrays = [name for name in ("x", "y", "known", "per", "windows") if getattr(old, name) is not None]
    return old.but(**{name: np.concatenate([getattr(old, name)[kept], getattr(new, name)[added]]) for name in arrays})


def ready_for_export(model: Model, examples: Examples) -> Model:
    """With an excerpt from the first row that shows work. A model that C cannot hold stays as it is."""
    if obstacle(model):
        return model
    usable = np.flatnonzero(examples.original & ~examples.rows.bad)
    first = int(usable[examples.labels.idle[usable].argmin()])
    pieces = trainer_of(examples.front).excerpt(examples, usable, first)
    settings = examples.rows[first : first + 1].columns(examples.context.setting_columns)[0]
    excerpt = Excerpt(pieces=tuple(np.array(piece, np.float64, order="C") for piece in pieces), settings=settings)
    return model.but(excerpt=excerpt)
