import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from grindsense.selection.choose import choose_ranking

X = np.random.default_rng(0).normal(size=(400, 8))
GROUPS = np.arange(400) // 40


def neighbours(x, y, new):
    return KNeighborsRegressor().fit(x, y).predict(new)


def test_only_rrelieff_sees_a_pure_interaction():
    name, columns = choose_ranking(X, np.sign(X[:, 2] * X[:, 5]), GROUPS, neighbours, keep=2)
    assert (name, set(columns)) == ("rrelieff", {2, 5})


def test_only_lasso_passes_over_copies():
    x = np.column_stack([X, X[:, 0], X[:, 0]])
    assert choose_ranking(x, 2 * X[:, 0] + X[:, 1], GROUPS, neighbours, keep=2)[0] == "lasso"


def test_each_ranking_is_tried_on_five_folds_of_whole_groups():
    trained_on = []

    def spy(x, y, new):
        trained_on.append(np.bincount(y.astype(int), minlength=10))
        return np.zeros((len(new), 1))

    choose_ranking(X, GROUPS.astype(float), GROUPS, spy, keep=3)
    assert len(trained_on) == 15
    assert all(sorted(counts) == [0] * 2 + [40] * 8 for counts in trained_on)


def test_a_narrow_table_keeps_every_column_best_first():
    columns = choose_ranking(X, X[:, 4], None, neighbours)[1]
    assert (columns[0], sorted(columns)) == (4, list(range(8)))
