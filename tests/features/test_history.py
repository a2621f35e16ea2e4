import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grindsense.features.history import History, split_view

X = np.random.default_rng(0).normal(1e6, 1, (300, 1))
NO = np.zeros(len(X), bool)
ORACLES = {
    "change4": lambda x: x - x.shift(4).fillna(x[0]),
    "mean16": lambda x: x.rolling(16, min_periods=1).mean(),
    "min64": lambda x: x.rolling(64, min_periods=1).min(),
    "over_max4": lambda x: x - x.rolling(4, min_periods=1).max(),
    "tare3": lambda x: x - x[:3].expanding().median().reindex(x.index).ffill(),
    "first3": lambda x: x[:3].expanding().median().reindex(x.index).ffill(),
    "so_far": lambda x: x.expanding().mean(),
}
WANTED = [f"a|{view}" for view in ORACLES]


@pytest.mark.parametrize("view", ORACLES)
def test_a_view_matches_pandas(view):
    ours = History(["a"], [f"a|{view}"]).push(X, NO, NO)[:, 0]
    np.testing.assert_allclose(ours, ORACLES[view](pd.Series(X[:, 0])), rtol=0, atol=1e-7)


@given(st.lists(st.integers(0, len(X)), max_size=6))
def test_pieces_give_the_same_bits_as_the_whole(cuts):
    history = History(["a"], WANTED)
    pieces = [history.push(X[rows], NO[rows], NO[rows]) for rows in np.split(np.arange(len(X)), sorted(cuts))]
    np.testing.assert_array_equal(np.vstack(pieces), History(["a"], WANTED).push(X, NO, NO))


def test_a_fresh_row_forgets_the_past():
    fresh = np.arange(len(X)) == 200
    whole = History(["a"], WANTED).push(X, fresh, NO)
    np.testing.assert_array_equal(whole[200:], History(["a"], WANTED).push(X[200:], NO[200:], NO[200:]))


def test_a_skipped_row_leaves_no_trace():
    skip = np.arange(len(X)) == 1
    spoiled = np.where(skip[:, None], 1e30, X)
    without = History(["a"], WANTED).push(X[~skip], NO[1:], NO[1:])
    np.testing.assert_array_equal(History(["a"], WANTED).push(spoiled, NO, skip)[~skip], without)


def test_a_bar_in_a_channel_name_is_not_a_view():
    assert split_view("|a|:mean") == ("|a|:mean", "", 0)
    assert split_view("|a|:mean|over_min16") == ("|a|:mean", "over_min", 16)
