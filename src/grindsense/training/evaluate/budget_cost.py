"""What a budget costs: the model's size, and its error beside that of a model without a budget."""

import numpy as np

from grindsense.core.arrays import Ints
from grindsense.core.index import Index
from grindsense.embedded.footprint import flash_bytes, ram_bytes
from grindsense.model.model import Model
from grindsense.tasks.registry import task_of
from grindsense.training.data.dataset import gather, read_material
from grindsense.training.data.examples import Examples
from grindsense.training.evaluate.fold_checks import folds_apart
from grindsense.training.evaluate.held_out import held_out_estimates
from grindsense.training.evaluate.metrics import (
    BudgetCost,
    Metrics,
)
from grindsense.training.evaluate.scores import errors_of
from grindsense.training.fit.folds import outer_trainings
from grindsense.training.fit.models import fit_models
from grindsense.training.fit.problems import problems_of


def budget_cost(
    model: Model, metrics: Metrics, examples: Examples, fold: Ints, index: Index, borrowed: Index | None
) -> BudgetCost:
    """A paper's model that fits is the same as without a budget."""
    assert model.study.budget is not None
    errors = {name: target.score.error for name, target in metrics.targets.items() if target.score}
    return BudgetCost(
        limit_bytes=model.study.budget,
        flash_bytes=flash_bytes(model),
        ram_bytes=ram_bytes(model),
        error=errors,
        unconstrained_error=_unconstrained(examples, fold, index, borrowed)
        if errors and model.study.is_compact
        else errors,
    )


def _unconstrained(compact: Examples, fold: Ints, index: Index, borrowed: Index | None) -> dict[str, float]:
    study = compact.study.but(budget=None)
    preset = task_of(study).preset(study)
    material = read_material(study, index, borrowed)
    examples = gather(material, preset)
    fold_of = {compact.groups[group]: own for group, own in zip(compact.group, fold, strict=True) if group >= 0}
    fold = np.array([*(fold_of.get(name, 0) for name in examples.groups), -1])[examples.group]
    trainings = outer_trainings(fold)
    apart, _ = folds_apart(material, examples, preset, trainings, fold)
    fits = fit_models(examples, preset, problems_of(examples, preset), trainings, fold)
    scored = held_out_estimates(examples, fits, apart).filter("scored").drop_nulls("estimate")
    errors = {}
    for target in examples.targets:
        estimates, truth = (own.to_numpy() for own in scored.filter(target=target).select("estimate", "truth"))
        errors[target] = errors_of(estimates, truth, examples.task.measure).error
    return errors
