"""The names of the statistics, and the banks that the methods draw from. docs/features.md gives each formula."""

import math
from collections.abc import Collection, Iterable
from decimal import ROUND_CEILING, ROUND_HALF_EVEN, Context
from itertools import pairwise

from grindsense.core.errors import GrindsenseError, no_such

PERCENTILES = {"p5": 5, "p20": 20, "p25": 25, "median": 50, "p75": 75, "p80": 80, "p95": 95}

# fmt: off
FAMILIES = {
    "level": (
        "mean", "sum", "min", "max", "peak_to_peak", "sd", "variance", "sem", "rms", "energy", "root_sum_squares",
        "crest_factor",
    ),
    "magnitude": (
        "abs_sum", "abs_mean", "abs_root_mean", "shape_factor", "impulse_factor", "margin_factor", "zero_crossing_rate",
    ),
    "shape": (
        "skewness", "kurtosis", "sample_skewness", "sample_excess_kurtosis", "mean_abs_deviation", "mean_crossing_rate",
    ),
    "trend": ("slope", "quarter1", "quarter2", "quarter3", "quarter4", "mean_abs_diff", "autocorrelation"),
    "order": (*PERCENTILES, "iqr"),
    "frequency": ("mean_frequency", "median_frequency"),
    "spread": ("spectral_entropy",),
    "peaks": ("peak1_power", "peak1_hz", "peak2_power", "peak2_hz", "peak3_power", "peak3_hz"),
}
"""Statistics that are computed together. Bands and wavelet levels are named by `band_stat` and `wavelet_stat`."""

IN_NUMPY = {"mobility": "hjorth", "complexity": "hjorth"}
"""Statistics without a kernel, and the module of each. There it is a function of [windows, samples] and the rate."""

WEAR_STATS = (
    "mean", "median", "max", "min", "sd", "kurtosis", "skewness", "peak_to_peak", "rms", "variance", "energy",
    "crest_factor", "shape_factor", "impulse_factor", "margin_factor",
)

ACTIVITY_STATS = (
    "min", "max", "mean", "sample_excess_kurtosis", "sem", "sd", "variance", "sample_skewness", "mean_abs_deviation",
    "sum",
)

CHEAP_STATS = (
    "mean", "sd", "min", "max", "peak_to_peak", "rms", "slope", "quarter1", "quarter2", "quarter3", "quarter4",
    "mean_abs_diff", "zero_crossing_rate",
)
"""What running sums give, with no window buffer and no sort."""

_FORCE_STATS = (
    "min", "max", "sum", "abs_sum", "mean", "median", "sd", "rms", "iqr", "skewness", "p5", "p20", "p80", "p95",
    "peak_to_peak", "crest_factor", "margin_factor", "root_sum_squares", "abs_root_mean", "zero_crossing_rate",
    "mean_crossing_rate", *FAMILIES["frequency"],
)

_AUTO_STATS = (
    "mean", "sd", "min", "max", "peak_to_peak", "rms", "median", "p25", "p75", "iqr", "skewness", "kurtosis",
    "zero_crossing_rate", "mean_crossing_rate", *FAMILIES["trend"], *FAMILIES["frequency"], "spectral_entropy",
    "peak1_power", "peak1_hz",
)

_FORCE_EDGES_AT_1KHZ = (0, 20, 30, 40, 50, 60, 70, 80, 150, 160, 170, 190, 210, 230, 250, 270, 290, 310, 330, 350)
# fmt: on

WAVELET_TAPS = {"db1": 2, "db2": 4, "db4": 8}
MOST_LEVELS = 5
CORRELATION = "corr"


def feature_name(channel: str, stat: str) -> str:
    return f"{channel}:{stat}"


def pair_name(a: str, b: str) -> str:
    """The name of two channels' Pearson correlation."""
    return feature_name(f"{a}~{b}", CORRELATION)


def channels_of(feature: str, channels: Collection[str]) -> tuple[str, ...]:
    """The channel, or the two, that a feature is computed from."""
    subject, _, stat = feature.rpartition(":")
    if stat != CORRELATION and subject in channels:
        return (subject,)
    # A channel's own name may hold a tilde.
    for at, letter in enumerate(subject):
        if letter == "~" and subject[:at] in channels and subject[at + 1 :] in channels:
            return subject[:at], subject[at + 1 :]
    kind = "pair of channels" if stat == CORRELATION else "channel"
    raise no_such(f'The input of feature "{feature}"', kind, subject, channels)


def check_window(size: int, rate_hz: float) -> None:
    if size < 1 or not 0 < rate_hz < math.inf:
        raise GrindsenseError(f"Windows of {size} samples at {rate_hz} Hz have no features. Both must be positive.")


def band_stat(low_hz: float, high_hz: float) -> str:
    """The name of a band, with edges of three digits."""
    return f"band_{_three_digits(low_hz)}_{_three_digits(high_hz)}hz"


def band_bins(low_hz: float, high_hz: float, size: int, rate_hz: float) -> range:
    """The periodogram's bins in [low, high), without 0 Hz. A band that reaches the Nyquist frequency includes it."""
    first, stop = (math.ceil(edge * size / rate_hz - 1e-9) for edge in (low_hz, min(high_hz, rate_hz)))
    return range(max(first, 1), size // 2 + 1 if high_hz >= rate_hz / 2 else stop)


def wavelet_stat(wavelet: str, part: str, level: int, measure: str) -> str:
    """`part` is `d` (detail) or `a` (approximation), and `measure` is `energy` or `entropy`."""
    return f"{wavelet}_{part}{level}_{measure}"


def wavelet_levels(wavelet: str, size: int) -> int:
    """The deepest level at which some coefficient is free of the window's edges, up to `MOST_LEVELS`."""
    return min(max((int(size) // (WAVELET_TAPS[wavelet] - 1)).bit_length() - 1, 0), MOST_LEVELS)


def force_bank(size: int, rate_hz: float) -> list[str]:
    """The force paper's bank: 81 statistics at 100 samples. The bands scale with the rate."""
    most_peaks = (size // 2 + 1) // 2
    stats = [*_FORCE_STATS, *FAMILIES["peaks"][: 2 * most_peaks]]
    stats += _bands((edge * rate_hz / 1000 for edge in _FORCE_EDGES_AT_1KHZ), size, rate_hz)
    for wavelet in WAVELET_TAPS:
        if depth := wavelet_levels(wavelet, size):
            parts = [*(("d", level) for level in range(1, depth + 1)), ("a", depth)]
            stats += [wavelet_stat(wavelet, *part, measure) for part in parts for measure in ("energy", "entropy")]
    return stats


def auto_bank(size: int, rate_hz: float) -> list[str]:
    """A lean bank, in which no statistic is a multiple or a power of another."""
    # Up to ten samples, these percentiles are the extremes.
    tails = ["p5", "p95"] if size > 10 else []
    first_bins = {round((size // 2 + 1) ** (band / 10)) for band in range(10)}
    # Edges lie between bins, so that rounding them moves no low bin into another band.
    bands = _bands(((first - 0.5) * rate_hz / size for first in sorted(first_bins)), size, rate_hz)
    details = [wavelet_stat("db2", "d", level + 1, "energy") for level in range(min(wavelet_levels("db2", size), 4))]
    return [*_AUTO_STATS, *tails, *bands, *details]


def _bands(lower_edges_hz: Iterable[float], size: int, rate_hz: float) -> list[str]:
    """The bands from each edge to the next, and on to the Nyquist frequency, that hold a bin."""
    nyquist = rate_hz / 2
    edges = [edge for edge in (float(_three_digits(edge)) for edge in lower_edges_hz) if edge < nyquist]
    edges.append(float(_three_digits(nyquist, ROUND_CEILING)))
    return [band_stat(low, high) for low, high in pairwise(edges) if band_bins(low, high, size, rate_hz)]


def _three_digits(number: float, rounding: str = ROUND_HALF_EVEN) -> str:
    return f"{Context(3, rounding).create_decimal(str(number)).normalize():f}"
