"""Each fold's model on the groups that it never saw, and the two figures that stand beside its score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np
import polars as pl

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.frontends.rows import FeatureRows
from grindsense.learners.problem import Problem
from grindsense.model.model import Model
from grindsense.model.predictor import Predictor
from grindsense.parallel.threads import each
from grindsense.training.data.examples import Examples, Labels
from grindsense.training.evaluate.experiment import Run, carry_out, pooled
from grindsense.training.fit.calibration import smoothed
from grindsense.training.fit.choice import Choice
from grindsense.training.fit.models import Fit

_RANDOM_PARTS = 5


@dataclass(frozen=True, eq=False)
class HeldRows:
    """The rows that are `held` out of a fold, as its checks gave them."""

    held: Bools
    rows: FeatureRows
    labels: Labels

    def among(self, examples: Examples) -> Examples:
        """In place of the shared ones."""
        place = np.where(self.held, len(self.held) + np.cumsum(self.held) - 1, np.arange(len(self.held)))
        rows, labels = FeatureRows.joined([examples.rows, self.rows]), Labels.joined([examples.labels, self.labels])
        return replace(examples, rows=rows[place], labels=labels[place])


Apart: TypeAlias = HeldRows | pl.DataFrame
"""A fold's held-out rows, if only they differ from the shared ones. Else its finished estimates."""


def held_out_estimates(examples: Examples, fits: Sequence[Fit], apart: Mapping[int, Apart]) -> pl.DataFrame:
    """`predict`'s columns and `truth`, along each recording or life.

    The other columns serve the scores: `row` of the examples, `group`, `scored`, and each class's probability or a
    number's no-sensor `baseline`.
    """
    shared = [fit for number, fit in enumerate(fits) if number not in apart]
    frames = each(partial(fold_estimates, examples), shared, "Validating")
    frames += [
        fold_estimates(other.among(examples), fits[number]) if isinstance(other, HeldRows) else other
        for number, other in apart.items()
    ]
    rows = pl.concat(sorted(frames, key=lambda frame: -frame.width), how="diagonal").sort("row", maintain_order=True)
    return in_blocks(examples, rows)


def in_blocks(examples: Examples, estimates: pl.DataFrame) -> pl.DataFrame:
    """Without the rows that a thinned study keeps only for the views of others."""
    return estimates.filter(~examples.labels.only_seen[estimates["row"].to_numpy()])


def refused_rows(examples: Examples, held_out: pl.DataFrame) -> Bools:
    """The rows that were bad data to their fold's model."""
    refused = np.zeros(len(examples.rows), bool)
    refused[held_out.filter(status="bad-data")["row"].to_numpy()] = True
    return refused


def fold_estimates(examples: Examples, fit: Fit) -> pl.DataFrame:
    held = np.flatnonzero(examples.original & ~fit.available)
    model = fit.model
    # A fold that saw no tool of a known age cannot tell the life that is left.
    if not all(head.curve for head in model.heads):
        model = model.but(study=model.study.but(limit=None))
    frame, targets = estimates_with_truth(examples, model, held), range(len(examples.targets))
    if not examples.classes:
        baseline = np.column_stack([_baseline(examples, fit, target)[held] for target in targets]).ravel()
        frame = frame.with_columns(pl.Series("baseline", baseline, nan_to_null=True))
    return frame.with_columns(
        group=pl.Series(examples.groups).gather(examples.group[frame["row"].to_numpy()]),
        scored=np.column_stack([examples.scored(target)[held] for target in targets]).ravel(),
    )


def estimates_with_truth(examples: Examples, model: Model, rows: Ints) -> pl.DataFrame:
    """`predict`'s columns with each class's probability, `truth`, and the `row` of the examples."""
    frame = Predictor(model, probabilities=True).push(examples.rows[rows])
    row = np.repeat(rows, len(examples.targets))
    truth = pl.Series("truth", examples.labels.y[rows].ravel(), nan_to_null=True)
    if examples.classes:
        truth = pl.Series("truth", examples.classes).gather(truth.cast(int))
    files = pl.Series("file", examples.labels.file[row].tolist(), dtype=pl.String)
    return frame.with_columns(truth, row=row).insert_column(0, files)


def _baseline(examples: Examples, fit: Fit, target: int) -> Floats:
    """The estimate from the tool's age and settings alone, or else the task's constant guess."""
    y = examples.labels.y[fit.available & examples.scored(target), target]
    head, guess = fit.model.heads[target], float(examples.task.baseline(y))
    if head.curve is None:
        return np.full(len(examples.rows), guess)
    clock = fit.model.but(
        heads=(head.but(members=(head.curve,), blends=(head.blends[-1].but(weights=(1.0,), tracking=None),)),)
    )
    estimates = Predictor(clock).push(examples.rows)["estimate"].fill_null(guess)
    return estimates.to_numpy()


def random_split_estimates(problem: Problem, choice: Choice, parts: int) -> Floats:
    """The usual, flattering way: rows are dealt out at random, so a test row's neighbours are trained on.

    It gives numbers or class numbers for `parts` fifths of the rows, from the learners that were chosen on them all.
    """
    part = np.random.default_rng(problem.seed).permutation(len(problem.y)) % _RANDOM_PARTS
    tests = [problem.judged & (part == number) for number in range(parts)]
    runs = [Run(problem, choice, problem.original & ~test, test) for test in tests if test.any()]
    scores, judged = pooled(problem, each(carry_out, runs, "Splitting at random"))
    return np.where(judged, smoothed(problem, scores).argmax(axis=1) if problem.classes else scores[:, 0], np.nan)
