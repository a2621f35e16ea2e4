import numpy as np
import pytest
from numba.core.errors import TypingError

from grindsense.parallel.compiling import compiled
from grindsense.parallel.simd import LANES, LANES_32, get, get_flat, greater, lanes, lesser, put, ratio, where


@compiled
def operations(x, out):
    a, b = get(x, 0), get(x, 1)
    put(out, 0, (a + 2) / b - 1.5)
    put(out, 1, where(a > b, a, 7))
    put(out, 2, lesser(a, b))
    put(out, 3, greater(abs(a), b))
    put(out, 4, ratio(a, b))
    put(out, 5, get_flat(x, 3))


@pytest.mark.parametrize(("dtype", "count"), [(np.float64, LANES), (np.float32, LANES_32)])
def test_each_lane_gives_what_numpy_gives(dtype, count):
    x, out = np.random.default_rng(0).normal(size=(2, count)).astype(dtype), np.empty((6, count), dtype)
    a, b = x
    a[1] = np.nan
    operations(x, out)
    expected = [(a + 2) / b - 1.5, np.where(a > b, a, 7), np.fmin(a, b), np.fmax(abs(a), b), np.where(b > 0, a / b, 0)]
    np.testing.assert_array_equal(out, [*expected, x.ravel()[3 : 3 + count]])


def test_precisions_do_not_mix():
    @compiled
    def mixed(out):
        put(out, 0, lanes(1))

    with pytest.raises(TypingError):
        mixed.uncached(np.empty((1, LANES_32), np.float32))
