import scipy.linalg  # noqa: F401  (loads the second BLAS)
from threadpoolctl import threadpool_info

from grindsense.parallel.blas_threads import one_blas_thread


def counts():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_the_limit_holds_inside_and_is_lifted_after():
    before = counts()
    with one_blas_thread():
        assert all(count == 1 for count in counts())
    assert counts() == before
