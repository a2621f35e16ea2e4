"""Judging a wear study whose target is the tool's age in another form, such as the volume ground."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats
from grindsense.frontends.rows import NOTHING
from grindsense.model.predictor import Predictor
from grindsense.training.data.examples import Examples
from grindsense.training.evaluate.metrics import WithoutAge
from grindsense.training.fit.models import Fit

_EXACT = 0.02
"""The clock knows the answer if its error is under this share of the target's standard deviation."""


def without_age(examples: Examples, folds: Sequence[Fit], target: int, held_out: pl.DataFrame) -> WithoutAge | None:
    """What each fold tells from single passes, if the clock knows the answer. `held_out` has the target's rows."""
    truth, clock = held_out.filter("scored").drop_nulls("estimate").select("truth", "baseline").to_numpy().T
    if examples.context.clock is None or not len(truth) or _rms(clock - truth) >= _EXACT * truth.std():
        return None
    steps = np.abs(np.diff(held_out["baseline"].to_numpy()))
    steps = steps[np.isfinite(steps) & (steps > 0) & ~examples.rows.fresh[held_out["row"].to_numpy()][1:]]
    if not len(steps):
        return None
    estimates, guesses, y = *np.full((2, len(examples.rows)), np.nan), examples.labels.y[:, target]
    for fit in folds:
        held = examples.scored(target) & ~fit.available
        rows = examples.rows[held]
        alone = replace(rows, known=np.full(len(rows), NOTHING), fresh=np.ones(len(rows), bool))
        model = fit.model.but(study=fit.model.study.but(limit=None))
        estimates[held] = Predictor(model).push(alone).filter(target=examples.targets[target])["estimate"].to_numpy()
        guesses[held] = y[examples.scored(target) & fit.available].mean()
    judged, per_pass = np.isfinite(estimates), float(np.median(steps))
    return WithoutAge(_rms((estimates - y)[judged]) / per_pass, _rms((guesses - y)[judged]) / per_pass)


def _rms(misses: Floats) -> float:
    return float(np.sqrt(np.mean(misses**2)))
