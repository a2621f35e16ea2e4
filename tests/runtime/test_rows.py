import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from grindsense.runtime.rows import fold_numbers


@given(st.lists(st.integers(-3, 9), min_size=2).filter(lambda groups: len(set(groups)) > 1), st.integers(2, 6))
def test_folds_hold_whole_groups_and_none_is_empty(groups, count):
    folds = fold_numbers(len(groups), np.array(groups), count)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(count, len(set(groups)))))


def test_one_group_is_cut_into_runs():
    assert fold_numbers(6, np.zeros(6, int), 3).tolist() == [0, 0, 1, 1, 2, 2]
    assert fold_numbers(2, None, 5).tolist() == [0, 1]
