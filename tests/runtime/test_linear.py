import numpy as np
import pytest
from pydantic import ValidationError

from grindsense.runtime.linear import Linear


@pytest.mark.parametrize("rows", [0, 1, 700])
def test_any_number_of_rows_gets_float64_estimates(rows):
    rng = np.random.default_rng(0)
    x, weights, bias = rng.normal(size=(rows, 900)).astype(np.float32), rng.normal(size=(900, 2)), np.array([1.0, 2.0])
    estimates = Linear(weights=weights, bias=bias).predict(x)
    assert estimates.dtype == np.float64
    np.testing.assert_allclose(estimates, x @ weights + bias)


def test_a_bias_of_the_wrong_size_is_refused():
    with pytest.raises(ValidationError):
        Linear(weights=np.ones((3, 2)), bias=np.ones(3))
