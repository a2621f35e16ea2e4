"""Cross-validation: the one place where a dataset becomes examples, folds, models and held-out estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from grindsense.core.arrays import Bools, Ints
from grindsense.core.errors import GrindsenseError, listing
from grindsense.learners.problem import Problem
from grindsense.parallel.heap import hand_back
from grindsense.training.data.build import build_examples
from grindsense.training.data.dataset import Dataset
from grindsense.training.data.examples import Examples
from grindsense.training.data.memory import room_for_fitting
from grindsense.training.data.notes import Note
from grindsense.training.evaluate.fold_checks import folds_apart
from grindsense.training.evaluate.held_out import held_out_estimates
from grindsense.training.evaluate.sensor_sets import sensor_sets
from grindsense.training.fit.folds import fold_of_rows, learnable_share, outer_trainings
from grindsense.training.fit.models import FEWEST_EXAMPLES, Fit, fit
from grindsense.training.fit.problems import problems_of


@dataclass(frozen=True, eq=False)
class Validation:
    """`folds` has the model without each fold, and `held_out` their estimates. Without a score, there are neither.

    `fold` gives each row's fold, and `sets` the sets of sensors that are to be compared.
    """

    examples: Examples
    problems: list[Problem]
    fold: Ints
    folds: list[Fit]
    final: Fit | None
    held_out: pl.DataFrame | None
    sets: dict[str, tuple[str, ...]]
    notes: list[Note]

    @property
    def fold_of_groups(self) -> dict[str, int]:
        pairs = set(zip(self.examples.group.tolist(), self.fold.tolist(), strict=True))
        return {self.examples.groups[group]: fold for group, fold in pairs if group >= 0}


def cross_validate(dataset: Dataset, fold_of_groups: Mapping[str, int] | None = None) -> Validation:
    """Fit a model without each fold, and a `final` one on all rows.

    `fold_of_groups` repeats another run's folds to compare with it, and then there is no final model.
    """
    examples = build_examples(dataset)
    hand_back()
    _check_examples(examples)
    sets = sensor_sets(examples)
    if fold_of_groups is None:
        fold = fold_of_rows(examples.group, examples.kinds, examples.preset.folds)
    else:
        fold = np.array([*(fold_of_groups.get(name, 0) for name in examples.groups), -1])[examples.group]
    trainings, notes = outer_trainings(fold) if examples.study.validated else [], []
    if trainings and (obstacle := _obstacle(problems_of(examples), trainings, fold)):
        trainings, notes = [], [Note("caution", "groups", "", obstacle)]
    has_final = fold_of_groups is None or not trainings
    with room_for_fitting(examples.bytes):
        apart, found = folds_apart(dataset, examples, trainings, fold)
        fits, problems = fit(examples, [*trainings, fold >= 0] if has_final else trainings, fold)
        final = fits.pop() if has_final else None
        held_out = held_out_estimates(examples, fits, apart) if fits else None
    return Validation(examples, problems, fold, fits, final, held_out, sets, notes + found)


def _check_examples(examples: Examples) -> None:
    for number, target in enumerate(examples.targets):
        values = np.unique(examples.labels.y[examples.scored(number), number])
        if len(values) < 2:
            lost = [note for note in examples.notes if note.kind in ("short", "bad-data", "alignment")]
            left_out = "".join(f" {note}" for note in lost[:2])
            found = listing(examples.classes[int(at)] if examples.classes else at for at in values) or "empty cells"
            raise GrindsenseError(f'the usable examples have only {found} for "{target}". Label some others.{left_out}')


def _obstacle(problems: Sequence[Problem], trainings: Sequence[Bools], fold: Ints) -> str | None:
    """Why groups cannot be held out, if they cannot."""
    for problem in problems:
        splits = [(training, (fold >= 0) & ~training) for training in trainings]
        if min(np.isfinite(problem.y[training]).sum() for training in trainings) < FEWEST_EXAMPLES:
            where = f' for "{problem.when}"' if problem.when else ""
            return f"Holding out a group leaves too little to learn from{where}, so there is no score. Add groups."
        if learnable_share(problem, splits) < 0.5:
            return "Holding out a group takes its class away too, so there is no score. Record each class again."
    return None
