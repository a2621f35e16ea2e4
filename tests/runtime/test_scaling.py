import numpy as np
import pytest
from pydantic import ValidationError

from grindsense.runtime.scaling import Scaling

SCALING = Scaling(
    centre=np.array([1.0, 10.0]),
    scale=np.array([2.0, 5.0]),
    low=np.array([-1.0, -np.inf]),
    high=np.array([3.0, np.inf]),
)


def test_values_are_clipped_and_missing_ones_stand_for_the_centre():
    x = np.array([[9.0, 110.0], [np.nan, 5.0], [-np.inf, np.nan]], np.float32)
    before = x.copy()
    np.testing.assert_array_equal(SCALING.apply(x), [[1, 20], [0, -1], [-1, 0]])
    np.testing.assert_array_equal(x, before)


@pytest.mark.parametrize("change", [{"scale": np.ones(3)}, {"scale": np.zeros(2)}, {"low": np.full(2, 4.0)}])
def test_an_inconsistent_scaling_is_refused(change):
    with pytest.raises(ValidationError):
        SCALING.but(**change)
