import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from grindsense.algorithms.space import Kernel


def test_the_kernel_among_rows_matches_scikit_learn_across_tiles():
    z = np.random.default_rng(0).normal(size=(1100, 4))
    kernel = Kernel("squared_exponential", np.zeros(4), np.ones(4))
    np.testing.assert_allclose(kernel.among(z), rbf_kernel(z, gamma=0.5), atol=1e-12)
