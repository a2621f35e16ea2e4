from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from grindsense.training.fit.folds import fold_of_rows, halves, inner_splits, outer_trainings


@given(st.lists(st.integers(1, 5), min_size=2, max_size=12), st.integers(2, 6), st.integers(0, 3))
def test_groups_stay_whole_and_each_row_is_held_out_once(sizes, most, pretraining):
    group = np.r_[np.repeat(np.arange(len(sizes)), sizes), np.full(pretraining, -1)]
    fold = fold_of_rows(group, np.zeros(len(group), int), most)
    trainings = outer_trainings(fold)
    assert len(trainings) == min(most, len(sizes))
    assert all(not set(group[training]) & set(group[~training]) for training in trainings)
    np.testing.assert_array_equal(np.sum(trainings, axis=0), np.where(group < 0, 0, len(trainings) - 1))
    assert np.ptp([len(set(group[fold == number])) for number in range(len(trainings))]) <= 1


def test_groups_of_one_class_are_spread_over_the_folds():
    group = np.arange(9)
    fold = fold_of_rows(group, group % 3, 3)
    assert all(set(group[fold == number] % 3) == {0, 1, 2} for number in range(3))


def test_inner_splits_hold_out_whole_groups_of_the_available_rows(make_problem):
    problem = make_problem()
    available = problem.group != 2
    splits = inner_splits(problem, available, problem.group)
    assert [set(problem.group[test]) for _, test in splits] == [{0}, {1}, {3}]
    assert all((training ^ test == available).all() for training, test in splits)


def test_inner_splits_go_by_time_where_a_group_is_a_class(make_problem):
    problem = make_problem(tuple("abcd"))
    starts = np.arange(120) % 30 == 0
    problem = replace(problem, y=problem.group.astype(float), rows=replace(problem.rows, fresh=starts))
    splits = inner_splits(problem, np.ones(120, bool), problem.group)
    assert [set(np.flatnonzero(test) % 30 // 10) for _, test in splits] == [{0}, {1}, {2}]


def test_the_halves_of_a_recording_share_no_sample(make_problem):
    problem = make_problem(rows=20)
    rows = replace(problem.rows, end_s=problem.rows.start_s + 4)
    early, late = halves(replace(problem, rows=rows), np.zeros(20, int))
    assert early.sum() == late.sum() == 8
    assert rows.end_s[early].max() <= rows.start_s[late].min()
