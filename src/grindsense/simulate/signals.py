"""The pieces that every simulator is built from: coloured noise, lags and sensors."""

import math

import numpy as np
from scipy.signal import butter, lfilter

from grindsense.core.arrays import Floats

GRAVITY_M_S2 = 9.81


def spread(rng: np.random.Generator, share: float) -> float:
    """A log-normal factor near 1."""
    return math.exp(share * rng.standard_normal())


def ramp(time_s: Floats, start_s: float, length_s: float) -> Floats:
    """A smooth step from 0 to 1: 3u² - 2u³."""
    u = np.clip((time_s - start_s) / length_s, 0, 1)
    return np.asarray(u * u * (3 - 2 * u))


def lag(values: Floats, tau_s: float, rate_hz: float) -> Floats:
    """y in τ y' + y = x, from rest, along the last axis."""
    keep = math.exp(-1 / (tau_s * rate_hz))
    return np.asarray(lfilter([1 - keep], [1, -keep], values))


def wander(rng: np.random.Generator, time_s: Floats, top_hz: float) -> Floats:
    """A smooth random curve with unit variance and nothing above `top_hz`: a sum of twelve sines."""
    turns = rng.uniform(0.05 * top_hz, top_hz, (12, 1)) * time_s + rng.random((12, 1))
    return np.asarray(np.sin((2 * np.pi * (turns - np.floor(turns))).astype(np.float32)).sum(axis=0) / np.sqrt(6))


def band(rng: np.random.Generator, samples: int, low_hz: float, high_hz: float, rate_hz: float) -> Floats:
    """Noise with unit variance between two frequencies: a structure's mode, struck by many grains."""
    noise = lfilter(*butter(2, [low_hz, high_hz], "bandpass", fs=rate_hz), rng.standard_normal(samples))
    return np.asarray(noise / noise.std())


def angle(speed_rad_s: Floats, rate_hz: float) -> Floats:
    """How far a shaft has turned. Sines of it alias by themselves, as they do in a logger with no filter."""
    return np.cumsum(speed_rad_s) / rate_hz


def digitise(rng: np.random.Generator, values: Floats, *, noise: float, step: float, limit: float = np.inf) -> Floats:
    """What a sensor reports: white noise added, rounded to its step, and clipped at ± its limit."""
    noisy = values + noise * rng.standard_normal(values.shape, dtype=np.float32)
    return np.clip(np.rint(noisy / step) * step, -limit, limit) + 0.0  # Adding zero turns -0 into 0.
