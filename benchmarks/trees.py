"""The tree learners against scikit-learn's, both on every core, with held-out errors. The tables are simulated.

Run: python benchmarks/trees.py [--quick]
"""

import sys
from functools import partial

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor
from timing import best_of, header, row

from grindsense.algorithms.trees.boosting import fit_boosting
from grindsense.algorithms.trees.forests import MOST_ROWS, fit_extra_trees, fit_forest, fit_tree

HELD_OUT = 5000


def simulated(rows, columns):
    """Noisy mixtures of eight causes, and a nonlinear function of the causes."""
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(rows, 8))
    mixing = rng.normal(size=(8, columns)) * (rng.random((8, columns)) < 0.2)
    y = 2 * np.sin(causes[:, 0]) + causes[:, 1] * causes[:, 2] + causes[:, 3] + 0.3 * rng.normal(size=rows)
    return causes @ mixing + 0.3 * rng.normal(size=(rows, columns)), y


def pairs(rows):
    """Where our trees see a bounded number of rows, so do the peer's."""
    bound = {"bootstrap": True, "max_samples": MOST_ROWS} if rows > MOST_ROWS else {}
    forest = {"max_features": 0.3, "n_jobs": -1, "random_state": 0} | bound
    boosted = HistGradientBoostingRegressor(
        max_depth=4, min_samples_leaf=5, max_features=0.3, early_stopping=False, random_state=0
    )
    return [
        ("100 extra trees", fit_extra_trees, ExtraTreesRegressor(100, **forest)),
        ("Forest of 30", partial(fit_forest, trees=30), RandomForestRegressor(30, **forest)),
        ("One tree", partial(fit_tree, leaf=4), DecisionTreeRegressor(min_samples_leaf=4, random_state=0)),
        ("100 boosted trees", fit_boosting, boosted),
        ("100 boosted trees, random splits", partial(fit_boosting, random_splits=True), boosted),
    ]


def main(quick):
    header()
    fit_tree(*simulated(10, 2))[0].predict(np.zeros((1, 2)))  # Loads the compiled kernels.
    for rows, columns in [(400, 30)] if quick else [(150, 1500), (3000, 1000), (20_000, 300), (200_000, 100)]:
        x, y = simulated(rows + HELD_OUT, columns)
        for job, fit, peer in pairs(rows):
            ours_s, (model, _) = best_of(partial(fit, x[:rows], y[:rows]), 2)
            peer_s, _ = best_of(partial(peer.fit, x[:rows], y[:rows]), 1)
            ours, theirs = (np.sqrt(np.mean((m.predict(x[rows:]).ravel() - y[rows:]) ** 2)) for m in (model, peer))
            note = f"RMSE {ours:.3f} against {theirs:.3f}"
            row(f"{job}, {rows:,} x {columns:,}", ours_s, type(peer).__name__, peer_s, note)
            assert ours < 1.15 * theirs, f"{job}: too inaccurate for its speed to count"
            if fit is fit_extra_trees:
                for count in (1, HELD_OUT):
                    ours_s, peer_s = (best_of(partial(m.predict, x[-count:]))[0] for m in (model, peer))
                    row(f"Their estimates, {count:,} x {columns:,}", ours_s, type(peer).__name__, peer_s)


if __name__ == "__main__":
    main("--quick" in sys.argv)
