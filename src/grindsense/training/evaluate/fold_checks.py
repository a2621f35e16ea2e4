"""The front end as each fold would have learned it: what is plausible, and how a pass is cleaned and cut.

Folds share one set of described rows, which is sound only while each one's front end would have given the same rows.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from grindsense.core.arrays import Bools, Ints
from grindsense.core.errors import GrindsenseError, listing
from grindsense.training.data.build import build_examples, trainer_of
from grindsense.training.data.dataset import Dataset
from grindsense.training.data.examples import Examples
from grindsense.training.data.notes import Note
from grindsense.training.evaluate.held_out import Apart, HeldRows, fold_estimates
from grindsense.training.fit.models import fit


def folds_apart(
    dataset: Dataset, examples: Examples, trainings: Sequence[Bools], fold: Ints
) -> tuple[dict[int, Apart], list[Note]]:
    """The folds whose front end gives other rows. One whose training rows differ too is fitted separately."""
    trainer, apart, notes = trainer_of(examples.front), dict[int, Apart](), []
    by_target = [examples.scored(target) for target in range(len(examples.targets))]
    refused = np.zeros(len(fold), bool)
    for number, training in enumerate(trainings):
        held = ~training & (fold >= 0)
        try:
            front = trainer.relearned(
                dataset, np.isin(np.arange(len(dataset.y)), examples.labels.origin[held], invert=True)
            )
            if not trainer.gives_same_rows(dataset, front):
                rebuilt = build_examples(dataset, front)
                if _are_alike(examples, rebuilt, ~held):
                    apart[number] = HeldRows(held, rebuilt.rows[held], rebuilt.labels[held])
                else:
                    apart[number] = _estimates(rebuilt, training, fold)
                refused |= held & rebuilt.rows.bad & np.any(by_target, axis=0)
                del rebuilt
        except GrindsenseError as fault:
            message = (
                f"The score for {_groups(examples, held)} may be too good, as the checks for bad data were learned "
                f"from all files. Without that group, {fault}"
            )
            notes.append(Note("caution", "groups", "", message))
    if refused.any():
        message = f"With group {_groups(examples, refused)} held out, {refused.sum():,} examples count as bad data"
        if any(not (scored & ~refused).any() for scored in by_target):
            apart = {}
            message += ", which leaves none to score. So the checks for bad data were learned from all files."
        else:
            message += ", so they are not in the score."
        notes.append(Note("caution", "bad-data", "", f"{message} Check their units and their sensors."))
    return apart, notes


def _groups(examples: Examples, rows: Bools) -> str:
    return listing(examples.groups[group] for group in np.unique(examples.group[rows]))


def _are_alike(one: Examples, other: Examples, rows: Bools) -> bool:
    def learned_from(examples: Examples) -> list[NDArray[Any]]:
        windows = [] if examples.rows.windows is None else [examples.rows.windows]
        return [examples.rows.bad, examples.labels.idle, examples.labels.kept, examples.rows.x, *windows]

    pairs = zip(learned_from(one), learned_from(other), strict=True)
    return all(np.array_equal(a[rows], b[rows], equal_nan=True) for a, b in pairs)


def _estimates(examples: Examples, training: Bools, fold: Ints) -> pl.DataFrame:
    (fitted,), _ = fit(examples, [training], fold)
    return fold_estimates(examples, fitted)
