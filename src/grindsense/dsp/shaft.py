"""A virtual tachometer: the shaft's speed from the spectrum of accelerations.

The strongest line is often not the shaft, since harmonics, the motor and the gear mesh all fold into the band. So
each line f is scored as the base of a family, with the harmonics looked up where aliasing puts them:

    score(f) = Σₕ wₕ ln⁺(P(fold(h f)) / noise floor)

A line inherits part of the score of the last frame's line nearby, which favours the shaft over folded lines, since
those move many times faster. Lines in an angle grinder's range win close contests.
"""

import numpy as np

from grindsense.core.arrays import Floats

FRAME_S = 0.256
HOP_S = 0.1
SLOWEST_HZ = 15.0
USUAL_HZ = (70.0, 210.0)

_WEIGHTS = np.array([1.0, 0.9, 0.7, 0.5])
_HARMONICS = np.arange(1, len(_WEIGHTS) + 1)
_EARLIER = np.tri(len(_WEIGHTS), k=-1, dtype=bool)
_USUAL_BONUS = 4.0
_LEAST_HEIGHT = 1.0
_MEMORY, _NEARBY = 0.75, 0.04
_FLOOR_BINS = 32
_BESIDE = np.array([-5, -4, -3, 3, 4, 5])


class ShaftSpeed:
    """Estimates every `HOP_S` from the last `FRAME_S`, and holds the estimate in between.

    It reads 0 until the first frame is full, while no line stands over the noise, and for a frame with a NaN.
    """

    def __init__(self, rate_hz: float) -> None:
        self._frame = 2 * _FLOOR_BINS * max(1, round(FRAME_S * rate_hz / (2 * _FLOOR_BINS)))
        self._hop = max(1, round(HOP_S * rate_hz))
        self._bin_hz = rate_hz / self._frame
        self._slowest = max(2, round(min(SLOWEST_HZ, rate_hz / 10) / self._bin_hz))
        self._window = np.hanning(self._frame + 1)[:-1]
        self._held: Floats = np.empty((0, 0))
        self._due = self._frame
        self._hz = 0.0
        self._lines: Floats = np.empty(0)
        self._scores: Floats = np.empty(0)

    def push(self, accelerations: Floats) -> Floats:
        """The speed in rpm [n] at each sample of `accelerations` [axes, n], from that sample and earlier ones."""
        n = accelerations.shape[1]
        both = np.concatenate([self._held, accelerations], axis=1) if self._held.size else accelerations
        held = both.shape[1] - n
        rpm, done = np.empty(n), 0
        # One frame at a time: a batched FFT need not give the same bits.
        while self._due <= n:
            rpm[done : self._due - 1] = 60 * self._hz
            self._hz = self._estimate(np.ascontiguousarray(both[:, held + self._due - self._frame : held + self._due]))
            done = self._due - 1
            self._due += self._hop
        rpm[done:] = 60 * self._hz
        self._due -= n
        self._held = both[:, -self._frame :].copy()
        return rpm

    def _estimate(self, frame: Floats) -> float:
        hz, scores = self._scored_lines(frame)
        nearby = np.abs(hz[:, None] - self._lines) < _NEARBY * hz[:, None]
        scores = scores + _MEMORY * (nearby * self._scores).max(axis=1, initial=0)
        self._lines, self._scores = hz, scores
        return float(hz[scores.argmax()]) if len(hz) else 0.0

    def _scored_lines(self, frame: Floats) -> tuple[Floats, Floats]:
        nothing = np.empty(0), np.empty(0)
        if not np.abs(frame).max() < 1e100:
            return nothing
        frame = frame - frame[:, :1]
        lines = np.fft.rfft((frame - frame.mean(axis=1, keepdims=True)) * self._window)
        power = (lines.real**2 + lines.imag**2).sum(axis=0)
        # Lines 50 dB under the strongest are leakage or rounding.
        least = 1e-5 * power[self._slowest :].max()
        if least <= 0:
            return nothing
        bands = np.sort(power[1:].reshape(-1, _FLOOR_BINS))[:, _FLOOR_BINS // 3]
        floor = np.interp(np.arange(len(power)), (np.arange(len(bands)) + 0.5) * _FLOOR_BINS, bands)
        level = np.log(np.maximum(power, 1e-3 * least))
        height = level - np.log(np.maximum(floor, least))

        at = np.arange(self._slowest, len(power) - 1)
        at = at[(height[at] > _LEAST_HEIGHT) & (level[at] > level[at - 1]) & (level[at] >= level[at + 1])]
        # Starting takes a line that noise cannot make (with fewer axes, it makes taller ones). Going on takes less.
        needed = (2 + 18 / len(frame)) * (1 if self._hz else 3)
        if not (height[at] > np.log(needed)).any():
            return nothing
        left, top, right = level[at - 1], level[at], level[at + 1]
        bins = at + 0.5 * (left - right) / (left - 2 * top + right)

        folded = np.abs((bins[:, None] * _HARMONICS + self._frame / 2) % self._frame - self._frame / 2)
        # A harmonic that folds onto a lower one, or onto the hand's slow motion, is no new evidence.
        repeats = ((np.abs(folded[:, :, None] - folded[:, None, :]) < 2) & _EARLIER).any(axis=2)
        counts = ~repeats & (folded > self._slowest - 1)
        tops = np.rint(folded).astype(np.intp)
        # A bump in a band of noise stands over the wide floor, but hardly over the bins beside it.
        sharpness = level[tops] - level.take(tops[:, :, None] + _BESIDE, mode="clip").mean(axis=2)
        score = (np.maximum(np.minimum(height[tops], sharpness) - 0.5, 0) * counts * _WEIGHTS).sum(axis=1)
        hz = bins * self._bin_hz
        score += ((hz > USUAL_HZ[0]) & (hz < USUAL_HZ[1])) * np.minimum(1.5 * height[at], _USUAL_BONUS)
        return hz, score
