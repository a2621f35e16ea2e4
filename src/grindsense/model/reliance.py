"""How much a model leans on each column of a feature table, so that a row which lacks too much can be refused."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.features.history import split_view
from grindsense.frontends.rows import FeatureRows
from grindsense.model.head import Head

_OFTEN_EMPTY = 0.05
"""A model has learned to do without a column that this share of its training rows lack."""

_MOST_SHIFT = 0.3
"""How far empty cells may move a number, in half-widths of its interval, or class scores, in their own sd."""

_ROWS, _BLOCKS = 48, 48


def reliance_on(features: Sequence[str], heads: Sequence[Head], rows: FeatureRows) -> Floats:
    """For each feature, the share of the tolerated shift that emptying it causes in these training rows.

    The shares of a row's empty cells add up. In a wide table, neighbouring columns are emptied together.
    """
    blocks = np.array_split(np.arange(len(features)), min(max(len(features), 1), _BLOCKS))
    block_of = {features[at]: number for number, block in enumerate(blocks) for at in block}
    emptied = np.equal.outer(np.arange(-1, len(blocks)), [block_of.get(split_view(n)[0], -2) for n in rows.names])
    shifts = np.zeros(len(blocks))
    for head in heads:
        for blend in head.blends:
            usable = np.flatnonzero(rows.known >= blend.needs)
            if not len(usable):
                continue
            sample = usable[:: len(usable) // _ROWS + 1]
            tried = rows[np.tile(sample, len(emptied))]
            tried = replace(tried, x=np.where(np.repeat(emptied, len(sample), axis=0), np.nan, tried.x))
            scores = head.scores(blend, tried).reshape(len(emptied), len(sample), -1)
            if blend.band is None:
                scores -= scores.mean(axis=2, keepdims=True)
            scale = (
                scores[0].std() if blend.band is None else head.half_width(blend, rows[sample], scores[0, :, 0]).mean()
            )
            moved = np.sqrt(np.square(scores[1:] - scores[0]).mean(axis=(1, 2)))
            shifts = np.fmax(shifts, moved / (_MOST_SHIFT * scale + 1e-300))
    sizes = [len(block) for block in blocks]
    shares = np.minimum(np.repeat(shifts / np.maximum(sizes, 1), sizes), 2)
    return np.where(np.isnan(rows.columns(features)).mean(axis=0) >= _OFTEN_EMPTY, 0, shares).astype(np.float32)
