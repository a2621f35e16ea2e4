import numpy as np

from grindsense.core.digests import digest
from grindsense.core.recording import Reading


def test_a_digest_follows_content_and_not_layout():
    x = np.arange(24.0).reshape(4, 6)
    assert digest([x[:, 1:]]) == digest([x[:, 1:].copy()]) == digest([np.asfortranarray(x[:, 1:])])
    others = [[x], [x.reshape(6, 4)], [x.view(np.int64)], [x + (x == 23)], ["a", "b"], ["ab"], [Reading()]]
    assert len({digest(parts) for parts in [*others, [Reading(rate=1)]]}) == len(others) + 1
