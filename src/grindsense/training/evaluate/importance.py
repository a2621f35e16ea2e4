"""Which sensors matter: how much the held-out error grows when one's values are shuffled among the rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from grindsense.learners.problem import Problem
from grindsense.model.head import softmax
from grindsense.parallel.threads import each
from grindsense.training.data.examples import Examples
from grindsense.training.evaluate.sensor_sets import sensors_of_channels, sensors_of_columns
from grindsense.training.fit.calibration import LOSSES
from grindsense.training.fit.models import Fit

_MOST_ROWS, _MOST_SENSORS = 200, 24


def importance(examples: Examples, problem: Problem, number: int, fits: Sequence[Fit]) -> dict[str, float]:
    """By sensor, the rise in the mean absolute error or in the probability given to wrong classes.

    A sensor's derived channels are shuffled with it. Of a wide table, only the most used columns are tried.
    """
    sources = sensors_of_columns(examples.front, problem.rows.names)
    names = [sensor.name for sensor in examples.front.sensors]
    if not examples.signals and len(names) > _MOST_SENSORS:
        names = sorted(names, key=lambda name: -abs(_correlation(problem, sources, name)))[:_MOST_SENSORS]
    channels = sensors_of_channels(examples.front)
    rises = each(partial(_rises, problem, number, names, sources, channels), fits[:5], "Weighing sensors")
    mean = np.mean([found for found in rises if found] or [[0.0] * len(names)], axis=0)
    return dict(sorted(zip(names, mean.tolist(), strict=True), key=lambda pair: -pair[1]))


def _correlation(problem: Problem, sources: list[set[str]], name: str) -> float:
    rows = np.flatnonzero(problem.judged)
    x, y = np.nan_to_num(problem.rows.x[rows, sources.index({name})]), problem.outputs(rows)
    return float(np.abs((x - x.mean()) @ (y - y.mean(axis=0))).sum() / (x.std() or 1))


def _rises(
    problem: Problem, number: int, names: list[str], sources: list[set[str]], channels: list[set[str]], fit: Fit
) -> list[float]:
    head, rng = fit.choices[number].head, np.random.default_rng(problem.seed)
    held = rng.permutation(
        np.flatnonzero(problem.judged & ~fit.available & (problem.rows.known >= head.blends[0].needs))
    )
    rows, y = problem.rows[held[:_MOST_ROWS]], problem.y[held[:_MOST_ROWS]]
    if not len(rows):
        return []

    def error(name: str | None) -> float:
        affected = np.array([name in source for source in sources])
        shuffled = replace(rows, x=np.where(affected, np.roll(rows.x, 1, axis=0), rows.x))
        if rows.windows is not None:
            raw = np.array([name in source for source in channels])[:, None]
            shuffled = replace(shuffled, windows=np.where(raw, np.roll(rows.windows, 1, axis=0), rows.windows))
        scores = head.scores(head.blends[0], shuffled)
        if problem.classes:
            return 1 - float(softmax(scores)[np.arange(len(y)), y.astype(int)].mean())
        return float(LOSSES["absolute"](scores, y).mean())

    intact = error(None)
    return [error(name) - intact for name in names]
