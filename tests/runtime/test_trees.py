import numpy as np
import pytest
from pydantic import ValidationError

from grindsense.runtime.trees import TILE_ROWS, Trees


@pytest.fixture
def trees():
    """Two trees: one that reads columns 3 and 1, and a lone leaf."""
    return Trees(
        columns=np.int32([1, 3]),
        centres=np.array([1e9, 0.0]),
        roots=np.int32([0, -4]),
        features=np.int32([1, 0]),
        thresholds=np.float32([0.5, 0.25]),
        children=np.int32([[-1, 1], [-2, -3]]),
        leaves=np.float32([[1, -1], [2, -2], [3, -3], [10, 0]]),
        bias=np.array([100.0, 0.0]),
    )


@pytest.fixture
def x():
    rng = np.random.default_rng(0)
    x = rng.random((TILE_ROWS + 700, 4)) + np.array([0, 1e9, 0, 0])
    return np.where(rng.random(x.shape) < 0.1, np.nan, x)


def test_estimates_are_the_bias_plus_the_leaves_and_nan_goes_left(trees, x):
    leaf = np.where(x[:, 3] > 0.5, np.where(x[:, 1] > 1e9 + 0.25, 3, 2), 1)
    np.testing.assert_array_equal(trees.predict(x), np.column_stack([110 + leaf, -leaf]))
    np.testing.assert_array_equal(trees.predict(x[:1]), trees.predict(x)[:1])
    assert trees.predict(x[:0]).shape == (0, 2)


def test_a_narrowed_model_reads_only_its_columns(trees, x):
    assert trees.used().tolist() == [1, 3]
    for columns in (trees.used(), np.array([3, 0, 1])):
        np.testing.assert_array_equal(trees.narrowed(columns).predict(x[:, columns]), trees.predict(x))
    with pytest.raises(ValidationError, match="out of range"):
        trees.narrowed(np.array([1]))


def test_too_few_columns_are_refused(trees, x):
    with pytest.raises(ValueError, match="read 4 columns"):
        trees.predict(x[:, :3])


def test_it_survives_saving(trees, x):
    tensors = {}
    loaded = Trees.model_validate_json(trees.model_dump_json(context=tensors), context=tensors)
    np.testing.assert_array_equal(loaded.predict(x), trees.predict(x))


@pytest.mark.parametrize(
    "damage",
    [
        {"children": np.int32([[-1, 1], [0, -3]])},
        {"children": np.int32([[-1, 1], [1, -3]])},
        {"children": np.int32([[-1, 2], [-2, -3]])},
        {"children": np.int32([[-5, 1], [-2, -3]])},
        {"children": np.int32([[-1, 1]])},
        {"roots": np.int32([2])},
        {"roots": np.int32([-5])},
        {"features": np.int32([2, 0])},
        {"features": np.int32([-1, 0])},
        {"features": np.float32([1, 0])},
        {"columns": np.int32([-1, 3])},
        {"centres": np.zeros(1)},
        {"thresholds": np.float32([np.nan, 0])},
        {"bias": np.zeros(1)},
    ],
)
def test_damaged_arrays_are_refused(trees, damage):
    with pytest.raises(ValidationError):
        trees.but(**damage)
