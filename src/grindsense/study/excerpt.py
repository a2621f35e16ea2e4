"""Readying a model for export: steady splits, and a short stretch of training data for the self-test."""

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.monitor.head import Head, Member
from grindsense.monitor.layout import obstacle
from grindsense.monitor.model import Excerpt, Model
from grindsense.monitor.packing import is_packed, steadied
from grindsense.monitor.table import Table, table_feature
from grindsense.monitor.windows import Windows
from grindsense.runtime.trees import Trees
from grindsense.study.examples import Examples

_ROWS, _PASSES, _VALUES = 24, 3, 30_000


def ready_for_export(model: Model, examples: Examples) -> Model:
    """A model that C cannot hold stays as it is."""
    if obstacle(model):
        return model
    return model.but(
        heads=[_steady_head(head) for head in model.heads],
        router=model.router and _steady_head(model.router),
        idle=model.idle and _steady(model.idle),
        excerpt=_excerpt(examples),
    )


def _steady_head(head: Head) -> Head:
    return head.but(members=[_steady(member) for member in head.members])


def _steady(member: Member) -> Member:
    trees = member.model
    return member.but(model=steadied(trees)) if isinstance(trees, Trees) and not is_packed(trees) else member


def _excerpt(examples: Examples) -> Excerpt:
    """From the first row that shows work. Passes are thinned to a bounded number of samples."""
    front, rows, facts, signals = examples.front, examples.rows, examples.facts, examples.described.signals
    usable = np.flatnonzero(examples.own & ~rows.bad)
    first = usable[facts.idle[usable].argmin()]
    pieces: list[Floats] = []
    if isinstance(front, Table):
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
