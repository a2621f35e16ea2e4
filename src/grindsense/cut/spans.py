"""From a verdict on each block of samples to spans of samples."""

import numpy as np

from grindsense.core.arrays import Bools, Spans, true_spans


def whole(n: int) -> Spans:
    """One span over all `n` samples, or none if there are none."""
    return np.array([[0, n]] if n else [], dtype=np.int64).reshape(-1, 2)


def block_spans(active: Bools, size: int, n: int) -> Spans:
    """The runs of active blocks of `size` samples. The last block takes the samples that are left over."""
    spans = true_spans(active)
    return np.where(spans == len(active), n, spans * size)


def joined(spans: Spans, within: int) -> Spans:
    """The spans, with neighbours that are at most `within` samples apart made one."""
    if not len(spans):
        return spans
    apart = spans[1:, 0] - spans[:-1, 1] > within
    return np.column_stack([spans[np.r_[True, apart], 0], spans[np.r_[apart, True], 1]])
