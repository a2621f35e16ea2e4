"""The force paper's feature selection: three rankings, compared by 5-fold cross-validation."""

from collections.abc import Callable

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.runtime.rows import fold_numbers, sample_rows
from grindsense.selection.rank import lasso, mutual_information, rrelieff

FOLDS = 5
MOST_ROWS = 1000
RANKINGS = {"mutual_information": mutual_information, "lasso": lasso, "rrelieff": rrelieff}


def choose_ranking(
    x: Floats,
    y: Floats,
    groups: Ints | None,
    evaluate: Callable[[Floats, Floats, Floats], Floats],
    keep: int = 50,
    seed: int = 0,
) -> tuple[str, Ints]:
    """The ranking with the least held-out absolute error, and its best columns on all the rows, best first.

    `evaluate(x_train, y_train, x_test)` fits a model and returns its estimates. The comparison uses at most 1,000
    rows in folds of whole groups, and ranks again inside each fold.
    """

    def best_columns(name: str, rows: Ints | slice) -> Ints:
        return np.argsort(-RANKINGS[name](x[rows], y[rows], seed), kind="stable")[:keep]

    sample = np.sort(sample_rows(len(x), MOST_ROWS, seed))
    folds = fold_numbers(len(sample), None if groups is None else groups[sample], FOLDS)

    def error(name: str) -> float:
        total = 0.0
        for fold in range(folds.max() + 1):
            train, test = sample[folds != fold], sample[folds == fold]
            columns = best_columns(name, train)
            estimates = evaluate(x[np.ix_(train, columns)], y[train], x[np.ix_(test, columns)])
            total += float(np.abs(np.ravel(estimates) - y[test]).sum())
        return total

    # When every column is kept, or no row can be held out, there is nothing to compare.
    name = min(RANKINGS, key=error) if x.shape[1] > keep and len(x) > 1 else next(iter(RANKINGS))
    return name, best_columns(name, slice(None))
