"""Each kind of front end as the C runtime has it. Their C is in c/gs_fronts.c."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
import polars as pl

from grindsense.align.grid import Samples
from grindsense.core.arrays import Floats
from grindsense.core.index import Index
from grindsense.cut.phases import FEWEST
from grindsense.dsp import shaft
from grindsense.dsp.filters import OutlierClip
from grindsense.features import catalogue
from grindsense.frontends.passes import MOST_CORRUPT, WHOLE, Passes
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.sensors import Sensor
from grindsense.frontends.table import FeatureTable
from grindsense.frontends.windows import WindowCutter, Windows
from grindsense.model import past
from grindsense.model.model import FrontEnd

F = TypeVar("F", bound=FrontEnd, covariant=True)
_PASS_STATS = {*catalogue.FAMILIES["level"], "slope", "mean_abs_diff", "zero_crossing_rate"}


class Feature(NamedTuple):
    """A band has the bins from a up to b, a wavelet has a taps and the level b, and a correlation is with channel a."""

    channel: int
    stat: str
    a: int = 0
    b: int = 0


def shaft_frame(rate_hz: float) -> int:
    return 64 * max(1, round(shaft.FRAME_S * rate_hz / 64))


@dataclass(frozen=True)
class FrontInC(ABC, Generic[F]):
    part: ClassVar[str]
    """The part of the runtime that it compiles in."""

    front: F

    @abstractmethod
    def feature(self, name: str) -> Feature: ...

    @abstractmethod
    def described(self, pieces: Sequence[Floats], features: Sequence[str]) -> FeatureRows:
        """What Python makes of the pieces of an `Excerpt`."""

    def obstacle(self, features: Sequence[str]) -> str | None:
        """Why C cannot compute these features, if it cannot."""
        return None

    def defines(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Its constants in gs_config.h: those for the caller, and those for the runtime."""
        return {}, {}

    def least_spread(self, sensor: Sensor) -> float:
        return 0

    def circles(self, parts: Collection[str]) -> dict[str, int]:
        """The tables of sines that these parts need, each with its number of angles."""
        return {}

    def buffer_bytes(self, real_bytes: int) -> int:
        """The RAM for the samples that it holds."""
        return 0

    def _files(self, pieces: Sequence[Floats]) -> list[Samples]:
        signals = self.front.signals
        rates = [signals[at % len(signals)].rate_hz for at in range(len(pieces))]
        return [
            Samples(piece.T.copy(), np.arange(len(piece)) / hz, hz) for piece, hz in zip(pieces, rates, strict=True)
        ]


class WindowsInC(FrontInC[Windows]):
    part = "windows"

    def feature(self, name: str) -> Feature:
        front, stat = self.front, name.rpartition(":")[2]
        first, *second = map(front.channels.index, catalogue.channels_of(name, front.channels))
        if edges := re.fullmatch(r"band_(.+)_(.+)hz", stat):
            bins = catalogue.band_bins(float(edges[1]), float(edges[2]), front.size, front.signal.rate_hz)
            return Feature(first, "band", bins.start, bins.stop)
        if level := re.fullmatch(r"(db\d)_([da])(\d)_(\w+)", stat):
            return Feature(first, f"{level[2]}_{level[4]}", catalogue.WAVELET_TAPS[level[1]], int(level[3]))
        return Feature(first, stat, *second)

    def described(self, pieces: Sequence[Floats], features: Sequence[str]) -> FeatureRows:
        samples = self._files(pieces)[0]
        return WindowCutter(self.front, features, samples.rate_hz).whole(samples.values, samples.times)

    def defines(self) -> tuple[dict[str, Any], dict[str, Any]]:
        front, signal, rate_hz = self.front, self.front.signal, self.front.signal.rate_hz
        sizes: dict[str, Any] = {"size": front.size, "hop": front.hop, "longest_bridge": front.longest_bridge(rate_hz)}
        for name in ("START_WINDOWS", "LONGEST_VIEW", "LONGEST_CHANGE", "HARMLESS_MISSES"):
            sizes[name] = getattr(past, name)
        if signal.clip_outliers:
            sizes |= {"clip": OutlierClip.WINDOW, "clip_trim": OutlierClip.TRIM, "clip_fence": OutlierClip.FENCE}
        if signal.rolling_mean > 1:
            sizes["rolling"] = signal.rolling_mean
        for derived in signal.derived:
            if derived.kind == "shaft_speed":
                frame = shaft_frame(rate_hz)
                sizes |= {
                    "shaft": frame,
                    "shaft_axes": len(derived.of),
                    "shaft_hop": max(1, round(shaft.HOP_S * rate_hz)),
                    "shaft_slowest": max(2, round(min(shaft.SLOWEST_HZ, rate_hz / 10) / (rate_hz / frame))),
                    "shaft_low_hz": shaft.USUAL_HZ[0],
                    "shaft_high_hz": shaft.USUAL_HZ[1],
                }
        return {"rate_hz": rate_hz, "delay_s": front.delay_s}, sizes

    def circles(self, parts: Collection[str]) -> dict[str, int]:
        sizes = {"spectrum": self.front.size, "shaft": shaft_frame(self.front.signal.rate_hz)}
        return {part: size for part, size in sizes.items() if part in parts}

    def buffer_bytes(self, real_bytes: int) -> int:
        size = self.front.size
        return size + real_bytes * (len(self.front.channels) * size + 7 * size // 2 + 20)


class PassesInC(FrontInC[Passes]):
    part = "passes"

    def feature(self, name: str) -> Feature:
        channel = self.front.channels.index(self.front.channel_of(name))
        return Feature(channel, name.rpartition(":")[2].removeprefix(f"{WHOLE}."))

    def described(self, pieces: Sequence[Floats], features: Sequence[str]) -> FeatureRows:
        files, count = self._files(pieces), len(self.front.files)
        passes = (files[at : at + count] for at in range(0, len(files), count))
        return FeatureRows.joined([self.front.describe(one, features)[0] for one in passes])

    def obstacle(self, features: Sequence[str]) -> str | None:
        if phased := [name for name in features if self.feature(name).stat not in _PASS_STATS]:
            return f'"{phased[0]}" is of one of a pass\'s phases, and finding those takes the whole pass.'
        if any(file.position or file.drifts or (file.forces and file.low_pass_hz) for file in self.front.files):
            return "removing drift and standstill takes the whole pass."
        return None

    def defines(self) -> tuple[dict[str, Any], dict[str, Any]]:
        rates = {f"rate{at}_hz": signal.rate_hz for at, signal in enumerate(self.front.signals)}
        return rates, {"most_corrupt": MOST_CORRUPT, "fewest_samples": 3 * FEWEST + 1}

    def least_spread(self, sensor: Sensor) -> float:
        spreads = [least for file in self.front.files for least in file.least_spread]
        return spreads[self.front.sensors.index(sensor)]


class TableInC(FrontInC[FeatureTable]):
    part = "rows"

    def feature(self, name: str) -> Feature:
        return Feature(self.front.channels.index(self.front.channel_of(name)), "mean")

    def described(self, pieces: Sequence[Floats], features: Sequence[str]) -> FeatureRows:
        table = pl.DataFrame(pieces[0], self.front.channels, orient="row", nan_to_null=True)
        return self.front.describe(Index("the excerpt", Path(), table), features)


_FRONTS: dict[str, type[FrontInC[Any]]] = {"windows": WindowsInC, "passes": PassesInC, "table": TableInC}


def in_c(front: FrontEnd) -> FrontInC[FrontEnd]:
    return _FRONTS[front.kind](front)
