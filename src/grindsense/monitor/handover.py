"""Handing a tool's history from one model to the next, after `adapt` or training again."""

from collections.abc import Mapping

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.frozen import Frozen
from grindsense.frontends.rows import AGE, NOTHING
from grindsense.model.life import ToolLife
from grindsense.model.model import Model
from grindsense.model.predictor import Predictor
from grindsense.runtime.correction import LATEST, OFFSET, VARIANCE, WAITING


class StateNames(Frozen):
    """What the rows of a tool's saved arrays stand for, and the order and the step in which its age is counted."""

    features: tuple[str, ...]
    targets: tuple[str, ...]
    order: str | None
    step: float | None

    @classmethod
    def of(cls, model: Model, predictor: Predictor) -> "StateNames":
        clock, targets = model.context.clock, tuple(head.target for head in model.heads)
        step = clock.step if clock else None
        return cls(features=predictor.remembered, targets=targets, order=model.context.order, step=step)


def hand_over(
    parts: Mapping[str, Floats], old: StateNames | None, model: Model, life: ToolLife, predictor: Predictor
) -> None:
    """Give the `predictor` what still holds of the `parts` that another model saved. The `life` is already restored.

    A history of format 1 has no names, so only the tool's age is kept. Where the model reads the past of a feature
    that the other did not keep, it goes by the age until the next dressing.
    """
    new, state = StateNames.of(model, predictor), predictor.state
    if old and old.step and new.step and old.order != new.order:
        life.first_age, life.first_order = life.first_age * new.step / old.step, np.nan
    if new.step and np.isnan(life.first_age):
        life.known = NOTHING
    kept = dict(zip(old.features, parts["history"], strict=True)) if old else {}
    for name, past in zip(new.features, state["history"], strict=True):
        if name in kept:
            past[:] = kept[name]
        elif name not in model.context.columns:
            life.known = min(life.known, AGE)
    # An offset is the old model's error. What carries over is the wear that it led to, as if that had been measured.
    corrections = dict(zip(old.targets, parts["corrections"], strict=True)) if old else {}
    for target, correction in zip(new.targets, state["corrections"], strict=True):
        if (was := corrections.get(target)) is not None:
            is_corrected = np.isfinite(was[VARIANCE]) and np.isnan(was[WAITING])
            correction[WAITING] = was[LATEST] + was[OFFSET] if is_corrected else was[WAITING]
