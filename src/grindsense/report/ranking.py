"""The features that follow the wear most closely, by the F-test."""

import numpy as np

from grindsense.report.bars import bars
from grindsense.report.blocks import Block, chart
from grindsense.report.plots import spread_out
from grindsense.report.target import Target
from grindsense.selection.binned import f_test

_SHOWN, _MOST_ROWS = 15, 1000


def ranking(target: Target) -> list[Block]:
    examples = target.examples
    rows = np.flatnonzero(examples.scored(target.column))
    rows = rows[spread_out(len(rows), _MOST_ROWS)]
    y = examples.labels.y[rows, target.column]
    if examples.task.labels != "number" or len(np.unique(y)) < 3:
        return []
    given = set(examples.context.columns)
    names = [name for name in examples.rows.names if name not in given]
    x = examples.rows[rows].columns(names)
    known = np.isfinite(x)
    means = np.where(known, x, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    scores = f_test(np.where(known, x, means), y)
    best = {names[at]: float(scores[at]) for at in np.argsort(-scores, kind="stable")[:_SHOWN]}
    reading = (
        f"Of {len(names):,} features, {next(iter(best))} follows {target.name} most closely. "
        "This describes all the data, and has no part in the score."
    )
    return [chart(target.title("Feature ranking"), reading, bars(best, "F-test score (−ln p)"))]
