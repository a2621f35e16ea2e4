"""One recording on its way through the model and the vibration meter. It may span several files."""

from collections.abc import Iterable, Mapping
from itertools import chain

import numpy as np

from grindsense.align.grid import Samples
from grindsense.monitor.stream import WindowStream
from grindsense.monitor.window_runner import SAME_LOGGER
from grindsense.usage.clipping import Clipping
from grindsense.usage.plan import Plan
from grindsense.usage.recordings import Piece
from grindsense.usage.tally import Follower, Tally
from grindsense.usage.vibration import AXES, MOST_M_S2, VibrationMeter


class Playback:
    """`first` gives the rates, and `values` the model's settings. The stream of a `finished` one is used again."""

    def __init__(
        self, plan: Plan, first: Piece, values: Mapping[str, object], tally: Tally, finished: "Playback | None"
    ) -> None:
        self._plan, self._values, self._rates = plan, values, np.array([part.rate_hz for part in first.parts])
        self._follower, self._end_s = Follower(plan, tally), 0.0
        self._meter = VibrationMeter(first.axes.rate_hz) if first.axes else None
        self._stream: WindowStream | None = finished._stream if finished and finished._values == values else None
        if self._stream and first.sensors:
            self._stream.restart(first.sensors.rate_hz)
        elif plan.model and first.sensors:
            self._stream = WindowStream(plan.model, values, first.sensors.rate_hz, None, marks_idle=True)

    def can_go_on(self, first: Piece, values: Mapping[str, object]) -> bool:
        rates = [part.rate_hz for part in first.parts]
        return values == self._values and bool((abs(rates / self._rates - 1) <= SAME_LOGGER).all())

    def play(self, first: Piece, others: Iterable[Piece], tally: Tally) -> None:
        """One file's pieces, which start where the last file ended."""
        if tally is not self._follower.tally:
            self._follower.finish()
            self._follower = Follower(self._plan, tally)
        start_s, rate_hz = self._end_s, first.parts[0].rate_hz
        shift_s = start_s - min((part.times[0] for part in first.parts if len(part.times)), default=0)
        clipping, sound = Clipping(AXES), 0
        for piece in chain([first], others):
            self._end_s = max(
                [self._end_s, *(shift_s + p.times[-1] + 1 / p.rate_hz for p in piece.parts if len(p.times))]
            )
            samples = _sound(piece.axes, MOST_M_S2) if piece.axes else _sound(piece.parts[0], np.inf)
            sound += len(samples.times)
            if self._meter:
                clipping.push(samples.values)
                self._follower.exposure.push(self._meter.push(samples.values, samples.times + shift_s))
            if self._stream and piece.sensors:
                self._follower.push(self._stream.push(piece.sensors.values.T, piece.sensors.times + shift_s))
        tally.recorded_s += self._end_s - start_s
        tally.lost_s += max(round((self._end_s - start_s) * rate_hz) - sound, 0) / rate_hz
        if self._meter:
            tally.exposure.clipped_s += clipping.samples / rate_hz
            tally.exposure.slowest_hz = min(tally.exposure.slowest_hz, rate_hz)

    def finish(self) -> None:
        if self._meter:
            self._follower.exposure.push(self._meter.finish())
        if self._stream:
            self._follower.push(self._stream.finish())
        self._follower.finish()


def _sound(samples: Samples, most: float) -> Samples:
    """Without the moments at which a channel is missing or corrupt."""
    is_sound = (np.abs(samples.values) < most).all(axis=0)
    return samples if is_sound.all() else Samples(samples.values[:, is_sound], samples.times[is_sound], samples.rate_hz)
