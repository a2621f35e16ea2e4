import numpy as np

from grindsense.selection.clean import fill_by_spline, usable_columns


def test_columns_go_only_past_five_percent_missing_or_thirty_percent_zeros():
    x = np.ones((100, 5))
    x[:5, 0], x[:6, 1], x[:30, 2], x[:31, 3], x[:6, 4] = np.nan, np.nan, 0, 0, np.inf
    assert usable_columns(x).tolist() == [True, False, True, False, False]


def test_a_cubic_is_restored_from_its_own_sequence():
    t = np.arange(10.0)
    whole = np.concatenate([t**3 - 4 * t, 1e3 - t**2])[:, None]
    x = whole.copy()
    x[[3, 4, 8, 11]] = np.nan
    np.testing.assert_allclose(fill_by_spline(x, np.repeat([5, 2], 10)), whole)
    assert np.isnan(x).sum() == 4


def test_ends_take_the_nearest_value_and_an_empty_sequence_the_mean():
    x = np.array([np.nan, 1, 2, np.inf, np.nan, 6, np.nan])[:, None]
    assert fill_by_spline(x, np.array([0, 0, 0, 0, 1, 1, 2]))[:, 0].tolist() == [1, 1, 2, 2, 6, 6, 3]
