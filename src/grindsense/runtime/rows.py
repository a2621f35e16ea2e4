"""Dividing rows into samples and folds."""

import numpy as np

from grindsense.core.arrays import Ints


def sample_rows(rows: int, most: int, seed: int) -> Ints:
    """At most `most` different rows, in random order."""
    return np.random.default_rng(seed).choice(rows, min(rows, most), replace=False)


def fold_numbers(rows: int, groups: Ints | None, folds: int) -> Ints:
    """Each row's fold, from 0: at most `folds` folds of whole groups, near in size.

    Without two groups, the folds are runs of consecutive rows, since neighbours in time are alike.
    """
    _, members, sizes = np.unique(np.zeros(rows) if groups is None else groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return np.arange(rows) * min(folds, rows) // rows
    fold_of_group, loads = np.empty(len(sizes), np.intp), np.zeros(folds)
    for group in np.argsort(-sizes, kind="stable"):
        fold_of_group[group] = loads.argmin()
        loads[fold_of_group[group]] += sizes[group]
    return np.asarray(fold_of_group[members])


def evenly(rows: Ints, most: int | None) -> Ints:
    """At most so many of the rows, evenly spaced."""
    return rows if most is None or len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]
