import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grindsense.algorithms.cholesky import Cholesky
from grindsense.core.errors import GrindsenseError


@given(st.integers(1, 150), st.sampled_from("CF"))
def test_every_operation_matches_numpy(size, order):
    rng = np.random.default_rng(size)
    root, b = rng.normal(size=(size, size)), np.array(rng.normal(size=(size, 3)), order=order)
    matrix = np.array(root @ root.T, order=order)
    factor, full = Cholesky(matrix, 1.0), matrix + np.eye(size)
    np.testing.assert_allclose(factor.lower, np.linalg.cholesky(full), atol=1e-10)
    np.testing.assert_allclose(factor.inverse_lower() @ factor.lower, np.eye(size), atol=1e-10)
    np.testing.assert_allclose(factor.inverse(), np.linalg.inv(full), atol=1e-10)
    np.testing.assert_allclose(factor.solve(b), np.linalg.solve(full, b), atol=1e-10)
    assert factor.log_determinant == pytest.approx(np.linalg.slogdet(full)[1])


def test_single_precision_solves_to_its_own_accuracy():
    rng = np.random.default_rng(0)
    root, b = rng.normal(size=(200, 400)), rng.normal(size=(200, 3))
    solution = Cholesky(root @ root.T, 1.0, np.float32).solve(b)
    assert solution.dtype == np.float32
    np.testing.assert_allclose(solution, np.linalg.solve(root @ root.T + np.eye(200), b), atol=1e-7)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-4)])
def test_a_singular_matrix_gets_a_tiny_ridge(dtype, tolerance):
    lower = Cholesky(np.ones((5, 5)), 0.0, dtype).lower
    np.testing.assert_allclose(lower @ lower.T, 1, atol=tolerance)


def test_missing_values_are_refused():
    with pytest.raises(GrindsenseError, match="missing"):
        Cholesky(np.full((2, 2), np.nan), 1.0)
