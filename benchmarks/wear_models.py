"""The wear paper's model comparison by 5-fold cross-validation, against the same models in plain scikit-learn.

The tables are simulated. Run: python benchmarks/wear_models.py [--quick]
"""

import sys
import warnings
from functools import partial

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, RationalQuadratic, WhiteKernel
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from timing import best_of, header, row

from grindsense.algorithms.comparison import SIZES, compare
from grindsense.selection.binned import f_test
from grindsense.selection.scale import standardise


def simulated(rows, columns):
    """Noisy features that mix wear with four nuisances, and the wear."""
    rng = np.random.default_rng(0)
    wear = rng.uniform(0, 1, rows)
    causes = np.column_stack([3 * wear, 3 * wear**2, np.sin(5 * wear), rng.normal(size=(rows, 4))])
    mixing = rng.normal(size=(7, columns)) * (rng.random((7, columns)) < 0.4)
    return causes @ mixing + 0.5 * rng.normal(size=(rows, columns)), wear


def prepare(x, y):
    return standardise(x), np.argsort(-f_test(x, y), kind="stable")


def peers(y, columns):
    c = np.subtract(*np.percentile(y, [75, 25], method="hazen")) / 1.349
    svm = partial(SVR, C=c, epsilon=c / 10, gamma=1 / columns, coef0=1)
    length = np.sqrt(columns)

    def gp(shape):
        return GaussianProcessRegressor(ConstantKernel() * shape + WhiteKernel(0.1, (1e-4, 1e3)), normalize_y=True)

    return {
        "LR": LinearRegression(),
        "RT-F": DecisionTreeRegressor(min_samples_leaf=4, random_state=0),
        "RT-M": DecisionTreeRegressor(min_samples_leaf=12, random_state=0),
        "RT-C": DecisionTreeRegressor(min_samples_leaf=36, random_state=0),
        "SVM-L": svm(kernel="poly", degree=1),
        "SVM-Q": svm(kernel="poly", degree=2),
        "SVM-C": svm(kernel="poly", degree=3),
        "SVM-FG": svm(gamma=16 / columns),
        "SVM-MG": svm(),
        "SVM-CG": svm(gamma=1 / (16 * columns)),
        "RT-BAG": RandomForestRegressor(30, min_samples_leaf=8, random_state=0),
        "RT-BOOST": GradientBoostingRegressor(n_estimators=30, max_depth=4, min_samples_leaf=8, random_state=0),
        "GPR-SE": gp(RBF(length)),
        "GPR-M": gp(Matern(length, nu=2.5)),
        "GPR-E": gp(Matern(length, nu=0.5)),
        "GPR-RQ": gp(RationalQuadratic(length)),
    }


def plain(x, y, folds):
    estimates = {}
    for train, test in folds:
        scaling, order = prepare(x[train], y[train])
        for size in (None, *(size for size in SIZES if size < x.shape[1])):
            z = scaling.apply(x)[:, order[:size]]
            for name, model in peers(y[train], z.shape[1]).items():
                held_out = estimates.setdefault(f"{name}-{size or 'all'}", np.empty(len(y)))
                held_out[test] = model.fit(z[train], y[train]).predict(z[test])
    return estimates


def main(quick):
    warnings.simplefilter("ignore", ConvergenceWarning)
    header()
    for rows, columns in [(100, 24)] if quick else [(320, 360), (2000, 40)]:
        x, y = simulated(rows, columns)
        folds = list(KFold(5, shuffle=True, random_state=0).split(x))
        ours_s, ours = best_of(partial(compare, x, y, folds, prepare), 2)
        peer_s, theirs = best_of(partial(plain, x, y, folds), 1)
        ratios = {name: np.linalg.norm(ours[name] - y) / np.linalg.norm(theirs[name] - y) for name in theirs}
        assert ours.keys() == theirs.keys()
        assert max(ratios.values()) < 1.2, ratios
        note = f"RMSE is {min(ratios.values()):.2f} to {max(ratios.values()):.2f} times the peer's"
        row(f"{len(ours)} models, {rows:,} x {columns}", ours_s, "scikit-learn", peer_s, note)


if __name__ == "__main__":
    main("--quick" in sys.argv)
