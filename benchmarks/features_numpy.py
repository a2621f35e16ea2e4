"""The features in whole-array NumPy, SciPy and PyWavelets: the benchmark's peer, and the tests' oracle.

It is written to be quick. Statistics share one centring, one sort, one FFT and one cascade for each wavelet, and only
what is asked for is computed.
"""

from functools import cached_property

import numpy as np
import pywt
import scipy.fft


def dot(a, b):
    return np.einsum("ij,ij->i", a, b)


def crossing_rate(x):
    below = x < 0
    return np.count_nonzero(below[:, 1:] != below[:, :-1], axis=1) / (x.shape[1] - 1)


def entropy(p):
    return -dot(p, np.log(np.maximum(p, 1e-300)))


class Windows:
    """The statistics of `x` [windows, samples], by name."""

    def __init__(self, x, rate_hz):
        self.x, self.n, self.rate_hz = x, x.shape[1], rate_hz
        self.known, self.cascades = {}, {}

    def __getitem__(self, name):
        if name not in self.known:
            self.known[name] = self.compute(name)
        return self.known[name]

    def compute(self, name):
        if name in FORMULAS:
            return FORMULAS[name](self)
        head, *rest = name.removesuffix("hz").split("_")
        if head == "band":
            low, high = map(float, rest)
            hz = self.hz * (1 + 1e-12)
            first, stop = np.searchsorted(hz, [low, np.inf if high >= self.rate_hz / 2 else high])
            return self.power[:, first:stop].sum(axis=1)
        if head.startswith("db"):
            part, measure = rest
            c = self.wavelet(head, int(part[1:]))["ad".index(part[0])]
            return dot(c, c) if measure == "energy" else entropy(c * c)
        if head.startswith("peak"):
            return self.peaks[int(head[4:]) - 1][rest != ["power"]]
        if head.startswith("quarter"):
            quarter = int(head[7:])
            return self["centred"][:, self.n * (quarter - 1) // 4 : self.n * quarter // 4].mean(axis=1)
        place = np.clip(self.n * int(name[1:]) / 100 - 0.5, 0, self.n - 1)
        below, above = self["sorted"][:, int(place)], self["sorted"][:, int(np.ceil(place))]
        return below + (above - below) * (place % 1)

    def wavelet(self, name, level):
        levels = self.cascades.setdefault(name, [(self.x, None)])
        while len(levels) <= level:
            levels.append(pywt.dwt(levels[-1][0], name, axis=1))
        return levels[level]

    @cached_property
    def hz(self):
        return scipy.fft.rfftfreq(self.n, 1 / self.rate_hz)[1:]

    @cached_property
    def power(self):
        spectrum = scipy.fft.rfft(self["centred"], workers=-1)[:, 1:]
        return (spectrum.real**2 + spectrum.imag**2) * (
            np.where(2 * np.arange(1, self.n // 2 + 1) < self.n, 2, 1) / self.n**2
        )

    @cached_property
    def peaks(self):
        padded = np.pad(self.power, ((0, 0), (1, 1)))
        heights = self.power * ((self.power > padded[:, :-2]) & (self.power >= padded[:, 2:]))
        rows, found = np.arange(len(heights)), []
        for _ in range(3):
            best = heights.argmax(axis=1)
            height = heights[rows, best]
            found.append((height, self.hz[best] * (height > 0)))
            heights[rows, best] = 0
        return found

    def median_frequency(self):
        running = self.power.cumsum(axis=1)
        rows, half = np.arange(len(running)), running[:, -1] / 2
        k = (running >= half[:, None]).argmax(axis=1)
        return (k + 1.5 - (running[rows, k] - half) / self.power[rows, k]) * self.hz[0]

    def slope(self):
        time = (np.arange(self.n) - (self.n - 1) / 2) / self.rate_hz
        return self["centred"] @ time / (time @ time)


FORMULAS = {
    "centred": lambda w: w.x - w["mean"][:, None],
    "squares": lambda w: w["centred"] ** 2,
    "absolute": lambda w: np.abs(w.x),
    "sorted": lambda w: np.sort(w.x),
    "m2": lambda w: dot(w["centred"], w["centred"]) / w.n,
    "largest": lambda w: np.maximum(w["max"], -w["min"]),
    "sum": lambda w: w.x.sum(axis=1),
    "mean": lambda w: w["sum"] / w.n,
    "min": lambda w: w["sorted"][:, 0],
    "max": lambda w: w["sorted"][:, -1],
    "peak_to_peak": lambda w: w["max"] - w["min"],
    "variance": lambda w: w["m2"] * w.n / (w.n - 1),
    "sd": lambda w: np.sqrt(w["variance"]),
    "sem": lambda w: w["sd"] / np.sqrt(w.n),
    "energy": lambda w: dot(w.x, w.x),
    "rms": lambda w: np.sqrt(w["energy"] / w.n),
    "root_sum_squares": lambda w: np.sqrt(w["energy"]),
    "abs_sum": lambda w: w["absolute"].sum(axis=1),
    "abs_mean": lambda w: w["abs_sum"] / w.n,
    "abs_root_mean": lambda w: np.sqrt(w["absolute"]).mean(axis=1) ** 2,
    "crest_factor": lambda w: w["largest"] / w["rms"],
    "shape_factor": lambda w: w["rms"] / w["abs_mean"],
    "impulse_factor": lambda w: w["largest"] / w["abs_mean"],
    "margin_factor": lambda w: w["largest"] / w["abs_root_mean"],
    "zero_crossing_rate": lambda w: crossing_rate(w.x),
    "mean_crossing_rate": lambda w: crossing_rate(w["centred"]),
    "skewness": lambda w: dot(w["squares"], w["centred"]) / w.n / w["m2"] ** 1.5,
    "kurtosis": lambda w: dot(w["squares"], w["squares"]) / w.n / w["m2"] ** 2,
    "mean_abs_deviation": lambda w: np.abs(w["centred"]).mean(axis=1),
    "slope": Windows.slope,
    "mean_abs_diff": lambda w: np.abs(np.diff(w.x)).mean(axis=1),
    "autocorrelation": lambda w: dot(w["centred"][:, 1:], w["centred"][:, :-1]) / (w["m2"] * w.n),
    "median": lambda w: w["p50"],
    "iqr": lambda w: w["p75"] - w["p25"],
    "mean_frequency": lambda w: w.power @ w.hz / w["m2"],
    "median_frequency": Windows.median_frequency,
    "spectral_entropy": lambda w: entropy(w.power / w["m2"][:, None]) / np.log(w.n // 2),
}


def whole_array(x, stats, rate_hz):
    """[windows, stats] from `x` [windows, samples]."""
    windows = Windows(x, rate_hz)
    return np.array([windows[stat] for stat in stats]).T
