"""What a model learns from its training rows so that it can tell, in use, when a row is not `ok`."""

from dataclasses import replace

import numpy as np

from grindsense.core.arrays import Bools, Ints
from grindsense.features.history import reads_past
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.windows import Windows
from grindsense.model.familiar import Bounds, Novelty
from grindsense.model.model import Model
from grindsense.model.past import START_WINDOWS, windows_since_start
from grindsense.model.reliance import reliance_on
from grindsense.runtime.rows import evenly
from grindsense.training.data.build import trainer_of
from grindsense.training.data.examples import Examples
from grindsense.training.fit.gain import degrees_of, fit_gain_check
from grindsense.training.fit.novelty import Measure, fit_novelty, measures_for, with_centres

NO_BOUNDS = Bounds(columns=(), low=np.empty(0), high=np.empty(0))

_FAMILIAR_MARGIN = 0.5
_QUIETEST, _LOUDEST_START, _START_DRIFT = 0.1, 3, 0.05
_ROUGHNESS = "mean_abs_diff"
_LEAST_BUDGET_FOR_NOVELTY = 32 << 10


def with_status_checks(model: Model, examples: Examples, viewed: FeatureRows, rows: Ints) -> Model:
    """`viewed` are the examples' rows with their views, and `rows` the sound ones that the model was trained on."""
    front, context = examples.front, examples.context
    is_table = front.has_empty_cells
    levels = model.features if is_table else trainer_of(front).levels(examples.rows.names)
    model = model.but(familiar=_familiar_range(examples, viewed, rows, [*levels, *context.setting_columns]))
    if front.hop_s and any(map(reads_past, model.columns)):
        model = model.but(start=_start_range(examples, rows, levels))

    working = rows[~model.is_idle(viewed)[rows] & (examples.kinds[rows] >= 0 if examples.classes else True)]
    working = evenly(working, examples.preset.most_rows)
    # Among all features, the chance extremes of a few would hide a sensor that is turned or has lost its gain.
    roughness = [name for name in examples.rows.names if name.endswith(_ROUGHNESS) and not is_table]
    basics = levels + [name for name in roughness if not examples.study.is_compact or name in model.features]
    found = (
        _novelty(measure, examples, viewed, working, model.features if measure.by_direction else basics)
        for measure in novelty_measures(examples)
    )
    novelty = tuple(filter(None, [*found, _gain_check(model, examples, working)]))
    reliance = reliance_on(model.features, model.all_heads, viewed[rows]) if is_table else None
    return model.but(novelty=novelty, reliance=reliance)


def _gain_check(model: Model, examples: Examples, rows: Ints) -> Novelty | None:
    """A number's sensors show a wrong gain by disagreeing. A class may rest on their strength alone."""
    if not (examples.classes and isinstance(examples.front, Windows)) or examples.study.budget is not None:
        return None
    degrees, plain = degrees_of(examples.front, model.features), _only(examples.rows, model.features, rows)
    return fit_gain_check(plain, degrees, examples.group[rows], examples.original[rows], examples.study.seed)


def _only(rows: FeatureRows, columns: list[str], which: Ints) -> FeatureRows:
    x = rows.x[np.ix_(which, np.array([rows.position[name] for name in columns], int))]
    return replace(replace(rows, x=rows.x[:, :0], windows=None)[which], names=tuple(columns), x=x)


def _novelty(
    measure: Measure, examples: Examples, viewed: FeatureRows, rows: Ints, features: list[str]
) -> Novelty | None:
    plain = _only(viewed, trainer_of(examples.front).steadied(features), rows)
    labels = examples.kinds[rows] if examples.classes else np.zeros(len(rows), int)
    return fit_novelty(measure, plain, labels, examples.group[rows], examples.original[rows], examples.study.seed)


def novelty_measures(examples: Examples) -> list[Measure]:
    study = examples.study
    if study.budget is not None and study.budget < _LEAST_BUDGET_FOR_NOVELTY:
        return []
    return measures_for(classifies=bool(examples.classes), is_compact=study.budget is not None)


def widened_checks(old: Model, adapted: Model, examples: Examples, viewed: FeatureRows) -> Model:
    """The `adapted` model, to which the rows that it was adapted to are familiar too."""
    rows = np.flatnonzero(~examples.rows.bad)
    new, is_compact = replace(viewed, windows=None)[rows], old.study.budget is not None
    familiar = old.familiar.widened(_familiar_range(examples, viewed, rows, list(old.familiar.columns)))
    # New recordings that start in mid-cut must not make that a start to measure from, so `start` stays.
    novelty = [with_centres(measure, new, is_compact=is_compact) for measure in old.novelty]
    adapted = adapted.but(familiar=familiar, novelty=novelty, reliance=None)
    return adapted.but(reliance=adapted.leans_on) if examples.front.has_empty_cells else adapted


def _familiar_range(examples: Examples, viewed: FeatureRows, rows: Ints, columns: list[str]) -> Bounds:
    """The training range, widened by half. A channel may also not be far quieter than it ever was."""
    x = viewed.columns(columns)[rows]
    low, high = np.fmin.reduce(x), np.fmax.reduce(x)
    rounding = 1e-5 if examples.study.is_compact else 1e-9
    margin = _FAMILIAR_MARGIN * (high - low) + rounding * np.abs(high)
    low = np.where(_are_spreads(examples, columns), np.maximum(_QUIETEST * low, low - margin), low - margin)
    tolerated = len(columns) // 20 if examples.front.has_empty_cells else 0
    return Bounds(columns=tuple(columns), low=low, high=high + margin, tolerated=tolerated)


def _start_range(examples: Examples, rows: Ints, levels: list[str]) -> Bounds:
    """A start is about as calm as those in training. Its levels may be off by as much again as theirs differ."""
    sensors = {sensor.name for sensor in examples.front.sensors}
    columns = [name for name in levels if examples.front.channel_of(name) in sensors]
    x = examples.rows.columns(columns)[rows]
    first = x[windows_since_start(examples.rows)[rows] < START_WINDOWS]
    low, high = first.min(axis=0), first.max(axis=0)
    margin = np.maximum(high - low, _START_DRIFT * np.ptp(x, axis=0)) + 1e-5 * np.abs(high)
    is_spread = _are_spreads(examples, columns)
    loudest = np.maximum(_LOUDEST_START * high, 1e-3 * x.max(axis=0))
    return Bounds(
        columns=tuple(columns),
        low=np.where(is_spread, -1, low - margin),
        high=np.where(is_spread, loudest, high + margin),
    )


def _are_spreads(examples: Examples, columns: list[str]) -> Bools:
    return np.array([examples.front.is_spread(name) for name in columns], bool)
