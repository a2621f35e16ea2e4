"""Rankings that cut each feature into bins of equal count."""

import numpy as np
import scipy  # Its parts are imported when first used, and only wear's report ranks features.

from grindsense.core.arrays import Floats, Ints
from grindsense.selection.sample import standard_sample

MOST_ROWS = 10_000
F_BINS = 10


def mutual_information(x: Floats, y: Floats, seed: int = 0) -> Floats:
    """Σ p(a, b) ln(p(a, b) / p(a) p(b)) in nats, over ∛n bins of the feature and of y.

    Less (rows - 1)(columns - 1) / 2n of the table of counts, which is what chance alone would give.
    """
    x, y = standard_sample(x, y, MOST_ROWS, seed)
    count = max(2, round(len(x) ** (1 / 3)))
    cells = equal_count_bins(x, count) * count + equal_count_bins(y[:, None], count)
    joint = _totals(cells, count**2).reshape(-1, count, count) / len(x)
    of_x, of_y = joint.sum(axis=2), joint.sum(axis=1)
    entropy = scipy.special.entr
    information = entropy(of_x).sum(axis=1) + entropy(of_y).sum(axis=1) - entropy(joint).sum(axis=(1, 2))
    chance = (np.count_nonzero(of_x, axis=1) - 1) * (np.count_nonzero(of_y, axis=1) - 1) / (2 * len(x))
    return np.asarray(information - chance)


def f_test(x: Floats, y: Floats, seed: int = 0) -> Floats:
    """-ln p of the one-way analysis of variance of y over ten bins of the feature. A constant feature scores 0."""
    x, y = standard_sample(x, y, MOST_ROWS, seed)
    bins = equal_count_bins(x, max(1, min(F_BINS, len(x) // 2)))
    counts, sums = _totals(bins, F_BINS), _totals(bins, F_BINS, y)
    unexplained = np.clip(1 - (sums**2 / np.maximum(counts, 1)).sum(axis=1) / len(x), 1e-15, 1)
    filled = np.count_nonzero(counts, axis=1)
    scores, varies = np.zeros(len(filled)), filled > 1
    scores[varies] = -_log_beta_share((len(x) - filled[varies]) / 2, (filled[varies] - 1) / 2, unexplained[varies])
    return scores


def equal_count_bins(x: Floats, count: int) -> Ints:
    """Each value's bin in its column, from 0. Equal values share a bin, so some bins may be empty."""
    edges = np.sort(x, axis=0)[(np.arange(1, count) * len(x) - 1) // count]
    # An edge at the maximum would part nothing, so it moves just below.
    edges = np.minimum(edges, np.nextafter(x.max(axis=0), -np.inf))
    bins = np.zeros(x.shape, np.int16)
    for edge in edges:
        bins += x > edge
    return bins


def _totals(bins: Ints, count: int, values: Floats | None = None) -> Floats:
    """[columns, count]: the number of rows in each bin, or the sum of their values."""
    return np.array([np.bincount(column, values, count) for column in np.ascontiguousarray(bins.T)], np.float64)


def _log_beta_share(a: Floats, b: Floats, x: Floats) -> Floats:
    """ln I_x(a, b). Where I underflows, from x^a (1 - x)^b / a B(a, b) · Σ_k (a + b)_k / (a + 1)_k · x^k."""
    share = scipy.special.betainc(a, b, x)
    tiny = share < 1e-250
    logs: Floats = np.log(np.where(tiny, 1.0, share))
    a, b, x = a[tiny], b[tiny], x[tiny]
    # Here x^a is tiny too, so with a under MOST_ROWS / 2 the terms have died out by the last.
    k = np.arange(400)[:, None]
    series = 1 + np.cumprod((a + b + k) / (a + 1 + k) * x, axis=0).sum(axis=0)
    logs[tiny] = a * np.log(x) + b * np.log1p(-x) - np.log(a) - scipy.special.betaln(a, b) + np.log(series)
    return logs
