"""Drawing random convolutions for a set of windows, and a ridge model on their features."""

import itertools

import numpy as np

from grindsense.algorithms.ridge import fit_ridge
from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.parallel.compiling import compiled, entry
from grindsense.runtime.convolutions import LEVEL, SHAPE, SLOPE, TAPS, THRESHOLDS, Convolutions, mix_channels
from grindsense.runtime.linear import Linear
from grindsense.runtime.tiles import row_tiles

FEATURES = 10_000
LONE_FEATURES = 4000
"""The defaults for several channels, and for a lone one, which has no mixes of channels to cover."""

MOST_ROWS = 6000

_KERNELS = np.array(list(itertools.combinations(range(TAPS), 3)), np.int32)
_GROUP = 7
"""Kernels that share a signal and a dilation."""

_VIEWS = np.array([LEVEL, SLOPE, LEVEL, SLOPE, LEVEL, SLOPE, SHAPE], np.int32)
_FEWEST_GROUPS = 5
_BESIDE_SHARE, _VARIANCE_ROWS = 0.25, 200
"""The columns beside the kernels' features get this share of their variance, as judged on so many rows."""

_MOST_MIXED = 9
_PROBES = 48
_MOST_PROBED_WINDOWS, _MOST_PROBED_SAMPLES = 1000, 1 << 22
_GOLDEN = (5**0.5 - 1) / 2


def fit_random_kernels(
    windows: Floats,
    y: Floats,
    *,
    features: int | None = None,
    beside: Floats | None = None,
    weights: Floats | None = None,
    groups: Ints | None = None,
    penalty_share: float | None = None,
    seed: int = 0,
) -> tuple[Convolutions, Linear]:
    """Ridge regression of y [n, k] on the kernels' features. Estimate with `linear.predict(kernels.transform(x))`.

    The features are all shares of a window, and are not standardised: one that hardly moves should count little.
    Standardised columns `beside` them are fitted in the same regression, and their weights come last.

    Of more than `MOST_ROWS` windows, the ridge sees a sample that favours the heavier ones. Without a `penalty_share`,
    its penalty is chosen on held-out `groups` when there are five or more, and otherwise on held-out rows.
    """
    convolutions = fit_convolutions(windows, features=features, seed=seed)
    beside = np.empty((len(windows), 0)) if beside is None else beside
    if len(windows) > MOST_ROWS:
        rows, weights = priority_sample(np.ones(len(windows)) if weights is None else weights, seed)
        windows, beside, y, groups = windows[rows], beside[rows], y[rows], None if groups is None else groups[rows]
    x = np.empty((len(windows), convolutions.features + beside.shape[1]), np.float32)
    shares, scales = convolutions.transform(windows, x), np.ones(x.shape[1])
    if beside.size:
        variance = float(shares[:: len(x) // _VARIANCE_ROWS + 1].var(axis=0).sum()) or 1.0
        scales[convolutions.features :] = scale = np.sqrt(_BESIDE_SHARE * variance / beside.shape[1])
        x[:, convolutions.features :] = scale * beside
    # Judged on a few groups, one odd group drives the penalty up until the model estimates a constant.
    groups = groups if groups is not None and len(np.unique(groups)) >= _FEWEST_GROUPS else None
    ridge = fit_ridge(x, y, groups=groups, weights=weights, overwrite=True, penalty_share=penalty_share)
    return convolutions, ridge.but(weights=ridge.weights * scales[:, None])


def priority_sample(weights: Floats, seed: int) -> tuple[Ints, Floats]:
    """Rows, and weights for them that leave every weighted sum unbiased (Duffield, Lund and Thorup's method)."""
    priority = weights / (1 - np.random.default_rng(seed).random(len(weights)))
    order = np.argsort(-priority)
    rows = np.sort(order[:MOST_ROWS])
    return rows, np.maximum(weights[rows], priority[order[MOST_ROWS]])


def fit_convolutions(windows: Floats, *, features: int | None = None, seed: int = 0) -> Convolutions:
    """Convolutions for windows [n, channels, size], with `features` rounded up to whole groups of kernels.

    Dilations are mostly small, and rise until a kernel spans the window. A group adds up a few channels, each scaled
    by its mean standard deviation within a window. A kernel's thresholds are quantiles of its response to one of the
    windows. They follow the arcsine law, so they crowd into the tails, where bursts show.
    """
    if windows.ndim != 3 or not windows.size:
        raise GrindsenseError(f"random kernels need windows [n, channels, samples], not {list(windows.shape)}.")
    _, channels, size = windows.shape
    if features is None:
        features = FEATURES if channels > 1 else LONE_FEATURES
    if features < 1:
        raise GrindsenseError(f"random kernels need at least one feature, not {features}.")
    means, scales = _means_and_scales(windows)
    random = np.random.default_rng(seed)
    groups = -(-features // (_GROUP * THRESHOLDS))
    widest = max(1, (size - 1) // (TAPS - 1))
    mixed = np.floor((min(channels, _MOST_MIXED) + 1) ** random.random((groups, 1)))
    chosen = random.random((groups, channels)).argsort(axis=1) < mixed
    decks = [random.permutation(_KERNELS) for _ in range(0, groups * _GROUP, len(_KERNELS))]
    draft = Convolutions(
        size=size,
        centres=means.mean(axis=0),
        scales=scales,
        mixes=chosen.astype(np.float32),
        views=np.resize(_VIEWS, groups),
        dilations=((widest + 1) ** np.square(np.arange(groups) / groups)).astype(np.int32),
        taps=np.concatenate(decks)[: groups * _GROUP].reshape(groups, _GROUP, 3),
        thresholds=np.zeros((groups, _GROUP, THRESHOLDS), np.float32),
    )
    responses = np.sort(_probe(draft, windows, random))
    evenly = np.arange(1, draft.features + 1).reshape(draft.thresholds.shape) * _GOLDEN % 1
    ranks = np.rint(np.sin(np.pi / 2 * evenly) ** 2 * (_PROBES - 1)).astype(int)
    # An ADC's few levels make responses tie. Just above a tie, rounding cannot decide on which side they fall.
    nudge = 1e-4 * (responses[..., -1:] - responses[..., :1]) + 1e-6
    return draft.but(thresholds=(np.take_along_axis(responses, ranks, axis=2) + nudge).astype(np.float32))


def _means_and_scales(windows: Floats) -> tuple[Floats, Floats]:
    means = windows.mean(axis=2, dtype=np.float64)
    if not np.isfinite(means).all():
        window, channel = np.argwhere(~np.isfinite(means))[0]
        raise GrindsenseError(f"window {window}, channel {channel} has a missing or infinite sample. Drop or fill it.")
    tiles = row_tiles(len(windows), windows[0].size)
    within = sum(windows[rows].std(axis=2, dtype=np.float64).sum(axis=0) for rows in tiles) / len(windows)
    # A channel that is flat within windows may still differ between them. What is below `rounding` is not a signal.
    rounding, between = 1e-14 * np.abs(means).max(axis=0), means.std(axis=0)
    return means, 1 / np.where(within > rounding, within, np.where(between > rounding, between, 1))


def _probe(draft: Convolutions, windows: Floats, random: np.random.Generator) -> Floats:
    """The responses [groups, kernels, probes], each kernel's at random places of its own random window."""
    count = max(min(_MOST_PROBED_SAMPLES // windows[0].size, _MOST_PROBED_WINDOWS), 1)
    z, levels, _ = draft.centred(windows[np.sort(random.permutation(len(windows))[:count])])
    picks = random.integers(len(z), size=draft.taps.shape[:2])
    places = random.integers(draft.size, size=(*picks.shape, _PROBES))
    return _respond(z, levels, draft.mixes, draft.views, draft.dilations, draft.taps, picks, places)


@entry("f4[,,] f4[,] f4[,] i4[] i4[] i4[,,] i8[,] i8[,,]")
@compiled
def _respond(
    z: Floats, levels: Floats, mixes: Floats, views: Ints, dilations: Ints, taps: Ints, picks: Ints, places: Ints
) -> Floats:
    responses, signal, values = np.empty(places.shape), np.empty(z.shape[2], np.float32), np.empty(TAPS)
    for group in range(len(picks)):
        for kernel in range(picks.shape[1]):
            mix_channels(z[picks[group, kernel]], levels[picks[group, kernel]], mixes[group], views[group], signal)
            for probe in range(places.shape[2]):
                response = 0.0
                for tap in range(TAPS):
                    at = places[group, kernel, probe] + (tap - TAPS // 2) * dilations[group]
                    values[tap] = signal[at] if 0 <= at < len(signal) else 0.0
                    response -= values[tap] / 3
                for heavy in range(3):
                    response += values[taps[group, kernel, heavy]]
                responses[group, kernel, probe] = response
    return responses
