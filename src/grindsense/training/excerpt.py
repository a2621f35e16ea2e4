"""Readying a model for export: a short stretch of training data for the self-test."""

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.embedded.layout import obstacle
from grindsense.frontends.table import FeatureTable, table_feature
from grindsense.frontends.windows import Windows
from grindsense.model.model import Excerpt, Model
from grindsense.training.data.examples import Examples

_ROWS, _PASSES, _VALUES = 24, 3, 30_000


def ready_for_export(model: Model, examples: Examples) -> Model:
    """A model that C cannot hold stays as it is."""
    return model if obstacle(model) else model.but(excerpt=_excerpt(examples))


def _excerpt(examples: Examples) -> Excerpt:
    """From the first row that shows work. Passes are thinned to a bounded number of samples."""
    front, rows, facts, signals = examples.front, examples.rows, examples.facts, examples.described.signals
    usable = np.flatnonzero(examples.own & ~rows.bad)
    first = usable[facts.idle[usable].argmin()]
    pieces: list[Floats] = []
    if isinstance(front, FeatureTable):
        pieces = [rows[usable[:_ROWS]].columns([table_feature(name) for name in front.channels])]
    elif isinstance(front, Windows):
        samples = signals[int(facts.origin[first])][0]
        count = min(front.size + (_ROWS - 1) * front.hop, max(_VALUES // len(front.sensors), front.size))
        start = max(min(int(np.searchsorted(samples.times, rows.start_s[first])), len(samples.times) - count), 0)
        # A recording that is a little slower than the model may be just short of a window.
        stretch = samples.values[:, start : start + count].T
        pieces = [np.pad(stretch, ((0, max(front.size - len(stretch), 0)), (0, 0)), "edge")]
    else:
        for samples in (file for row in usable[:_PASSES] for file in signals[int(facts.origin[row])]):
            pieces.append(samples.values[:, :: len(samples.times) * _PASSES * len(front.sensors) // _VALUES + 1].T)
    settings = rows[first : first + 1].columns(examples.context.setting_columns)[0]
    return Excerpt(pieces=tuple(np.array(piece, np.float64, order="C") for piece in pieces), settings=settings)
