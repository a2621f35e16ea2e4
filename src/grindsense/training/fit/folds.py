"""Splits that keep each group whole."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.learners.problem import Problem
from grindsense.model.life import sequences

_BLOCKS = 3


def fold_of_rows(group: Ints, kind: Ints, most: int) -> Ints:
    """Deal the groups out in turn, and give -1 to pre-training rows.

    Where each group has one `kind` (a class or a disc; -1 if unknown), each kind is spread over the folds.
    """
    count = int(group.max()) + 1
    known = (group >= 0) & (kind >= 0)
    lowest, highest = np.full(count, kind.max()), np.full(count, -1)
    np.minimum.at(lowest, group[known], kind[known])
    np.maximum.at(highest, group[known], kind[known])
    turn = np.argsort(highest, kind="stable") if (lowest >= highest).all() and count > most else np.arange(count)
    fold = np.empty(count, int)
    fold[turn] = np.arange(count) % min(count, most)
    return np.where(group < 0, -1, fold[group])


def outer_trainings(fold: Ints) -> list[Bools]:
    """For each fold, the rows of all the others."""
    return [(fold >= 0) & (fold != held) for held in range(fold.max() + 1)]


def inner_splits(problem: Problem, available: Bools, fold: Ints) -> list[tuple[Bools, Bools]]:
    """Training and test rows within the available ones: by fold where that can work, and else by time."""
    labelled = available & np.isfinite(problem.y)
    present = np.unique(fold[labelled])
    splits = [(available & (fold != held), available & (fold == held)) for held in present]
    if len(present) > 1 and learnable_share(problem, splits) >= 0.5:
        return splits
    block = time_blocks(problem, available, _BLOCKS)
    return [(available & (block != held), available & (block == held)) for held in np.unique(block[labelled])]


def learnable(problem: Problem, training: Bools) -> Bools:
    """The rows whose class is among the training rows."""
    if not problem.classes:
        return np.ones(len(training), bool)
    return np.isin(problem.y, np.unique(problem.y[training])) | np.isnan(problem.y)


def learnable_share(problem: Problem, splits: list[tuple[Bools, Bools]]) -> float:
    judged = [learnable(problem, training)[test & problem.judged] for training, test in splits]
    return float(np.concatenate(judged).mean()) if any(len(rows) for rows in judged) else 0.0


def time_blocks(problem: Problem, available: Bools, count: int) -> Ints:
    """Consecutive parts of each recording's labelled rows, or of each class's rows where they stand alone."""
    block = np.full(len(available), -1)
    rows, labelled = problem.rows, available & np.isfinite(problem.y)
    if problem.time_scale:
        # A part of the recording may hold all of a class. By time, a shuffled copy falls in its original's block.
        by_time = np.flatnonzero(labelled)[np.lexsort((rows.start_s[labelled], problem.group[labelled]))]
        runs = [by_time[problem.y[by_time] == kind] for kind in np.unique(problem.y[labelled])]
    elif rows.fresh[available].mean() > 0.5:
        kinds = np.unique(problem.y[labelled]) if problem.classes else [None]
        runs = [np.flatnonzero(labelled & ((problem.y == kind) | (kind is None))) for kind in kinds]
    else:
        runs = [start + np.flatnonzero(labelled[start:stop]) for start, stop in sequences(rows.fresh)]
    for run in runs:
        block[run] = np.arange(len(run)) * count // max(len(run), 1)
    return block


def progress_through(problem: Problem, origin: Ints) -> Floats:
    """How far through its stretch each row's middle is, from 0 to 1. Rows that stand alone count within their group
    and class.
    """
    _, middle, _, length = _places(problem, origin)
    return middle / length


def halves(problem: Problem, origin: Ints) -> tuple[Bools, Bools]:
    """The early and the late rows of each stretch. They share no sample, unless a stretch is too short for that."""
    run, middle, width, length = _places(problem, origin)
    slack = np.where(length >= 1.99 * width, 0.5 * width - 0.01 * width, 0)
    early, late = middle + slack <= length / 2, middle - slack > length / 2
    # Windows are a hop apart, so the last may start just before the middle and leave the late half empty.
    empty = np.bincount(run, late) == 0
    return early & ~(empty[run] & (middle > length / 2)), late | (empty[run] & (middle > length / 2))


def apart_by_run(problem: Problem, origin: Ints, files: NDArray[Any]) -> tuple[Bools, Bools]:
    """Each group's rows in two parts: by whole recordings where it repeats what it does, and elsewhere in `halves`."""
    early, late = halves(problem, origin)
    if len(np.unique(origin)) == len(origin) or problem.context.clock is not None:
        return early, late
    labelled = np.isfinite(problem.y)
    kinds = np.where(labelled, problem.y, 0).astype(int) * bool(problem.classes)
    for group in np.unique(problem.group[problem.group >= 0]):
        in_group = np.flatnonzero(problem.group == group)
        runs = [in_group[files[in_group] == file] for file in dict.fromkeys(files[in_group])]
        # A run is tested on if most of its classes have had more runs for training than for testing.
        counts, trained = np.zeros((2, kinds.max() + 1)), []
        for run in (run for run in runs if labelled[run].any()):
            doing = kinds[run[labelled[run]]]
            is_test = (counts[0] > counts[1])[doing].mean() > 0.5
            counts[int(is_test), np.unique(doing)] += 1
            if is_test:
                early[run], late[run] = False, True
            else:
                trained.append((run, doing))
        for run, doing in trained:
            if (counts[1, doing] > 0).mean() > 0.5:
                early[run], late[run] = True, False
    return early, late


def _places(problem: Problem, origin: Ints) -> tuple[Ints, Floats, Floats, Floats]:
    """Each row's run, its middle and its width along that run, and the run's length."""
    rows = problem.rows
    if len(np.unique(origin)) < len(origin) and problem.context.clock is None:
        run, start, end = np.unique(origin, return_inverse=True)[1], rows.start_s, rows.end_s
    else:
        kind = np.nan_to_num(problem.y, nan=-1) if problem.classes else np.zeros(len(origin))
        run = np.unique(np.column_stack([problem.group, kind]), axis=0, return_inverse=True)[1].ravel()
        start = np.argsort(np.argsort(run, kind="stable")).astype(float)
        end = start + 1
    first, last = np.full(run.max() + 1, np.inf), np.full(run.max() + 1, -np.inf)
    np.minimum.at(first, run, start)
    np.maximum.at(last, run, end)
    return run, (start + end) / 2 - first[run], end - start, (last - first)[run]
