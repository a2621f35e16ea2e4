from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grindsense.runtime.decoder import FREE_AFTER, Decoder


@given(st.integers(0, 99), st.integers(0, 7), st.sampled_from([0, 0.5, 3]))
def test_a_class_is_worth_the_best_of_all_paths_through_it(seed, lag, cost):
    rng = np.random.default_rng(seed)
    scores, skip = rng.normal(size=(5, 3)), rng.random(5) < 0.2
    hops = np.cumsum(rng.choice([1, 1, FREE_AFTER, FREE_AFTER + 1], 5))
    decoded = Decoder(cost=cost, gain=2).decode(scores, hops, skip, lag, slice(None), np.zeros(3))

    def worth(path):
        changes = sum(
            a != b and apart <= FREE_AFTER for (a, b), apart in zip(pairwise(path), np.diff(hops), strict=False)
        )
        return sum(scores[row, label] for row, label in enumerate(path) if not skip[row]) - cost * changes

    for row in range(5):
        paths = list(product(range(3), repeat=np.count_nonzero(hops <= hops[row] + lag)))
        best = np.array([max(worth(path) for path in paths if path[row] == label) for label in range(3)])
        assert decoded[row] - decoded[row].max() == pytest.approx(2 * (best - best.max()))
