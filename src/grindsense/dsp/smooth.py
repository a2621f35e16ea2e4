"""Small whole-array steps that look both ways in time. NumPy only, so they cost nothing to import."""

import numpy as np

from grindsense.core.arrays import Floats


def filled(values: Floats) -> Floats:
    """The rows with straight lines across what is not finite. A row with no number at all becomes zeros."""
    known = np.isfinite(values)
    if known.all():
        return values
    out = np.zeros(values.shape)
    index = np.arange(values.shape[-1])
    for row in np.ndindex(values.shape[:-1]):
        if (good := known[row]).any():
            out[row] = np.interp(index, index[good], values[row][good])
    return out


def centred_mean(values: Floats, half: int) -> Floats:
    """The mean of the samples within `half` of each one, along the last axis. Near an end there are fewer."""
    n = values.shape[-1]
    half = min(half, n)
    width = 2 * half + 1
    # The running sums stand still beyond both ends.
    sums = np.zeros((*values.shape[:-1], n + width))
    np.cumsum(values - values[..., :1], axis=-1, out=sums[..., half + 1 : half + 1 + n])
    sums[..., half + 1 + n :] = sums[..., half + n, None]
    counts = np.full(n, float(width))
    counts[:half] -= np.arange(half, 0, -1)
    counts[n - half :] -= np.arange(1, half + 1)
    return np.asarray(values[..., :1] + (sums[..., width:] - sums[..., :n]) / counts)


def blocks(values: Floats, size: int) -> Floats:
    """The last axis as [whole blocks, size]. Samples that are left over are dropped."""
    count = values.shape[-1] // size
    return values[..., : count * size].reshape(*values.shape[:-1], count, size)
