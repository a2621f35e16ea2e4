"""How windows are cut, and which features describe them. `grindsense features` uses this without loading training."""

import re
from collections.abc import Sequence
from itertools import combinations

from grindsense.core.errors import GrindsenseError
from grindsense.features import catalogue
from grindsense.features.catalogue import feature_name, pair_name
from grindsense.frontends.conditioning import Signal
from grindsense.frontends.sensors import Sensor
from grindsense.frontends.windows import MOST_WINDOW_SAMPLES, Windows
from grindsense.recipe.derived import Derived, triads
from grindsense.recipe.study import Study
from grindsense.tasks.preset import Preset

_LEVEL_STATS = ("mean", "sd")
_MOST_PAIRED_CHANNELS = 8
_LEAST_SHAFT_RATE_HZ = 500


def window_front(study: Study, preset: Preset, sensors: Sequence[Sensor], derived: Sequence[Derived]) -> Windows:
    rate_hz = max(sensor.rate_hz for sensor in sensors)
    window_s = study.window or preset.window_s
    size = round(window_s * rate_hz)
    if not 4 <= size <= MOST_WINDOW_SAMPLES:
        raise GrindsenseError(
            f"a window of {window_s:g} s has {size:,} samples at {rate_hz:.4g} Hz, and needs from 4 to "
            f"{MOST_WINDOW_SAMPLES:,}. Change --window, or correct the clock with --rate or --time-unit."
        )
    signal = Signal(
        sensors=tuple(sensors),
        rate_hz=rate_hz,
        derived=(*derived, *_implied(preset, sensors, derived, rate_hz)),
        clip_outliers=preset.clip_outliers,
        rolling_mean=max(round(preset.rolling_mean_s * rate_hz), 1),
    )
    return Windows(signal=signal, size=size, hop=max(round((study.hop or window_s * preset.hop_share) * rate_hz), 1))


def _implied(preset: Preset, sensors: Sequence[Sensor], derived: Sequence[Derived], rate_hz: float) -> list[Derived]:
    """The magnitude of each three-axis sensor, and the shaft speed from an accelerometer, as the preset has them."""
    units = {sensor.name: sensor.unit for sensor in sensors}
    found = triads(list(units))
    implied = [Derived(name=f"{name} magnitude", kind="magnitude", of=of) for name, of in found.items()]
    implied = implied if preset.across_axes else []
    if preset.shaft_speed and rate_hz >= _LEAST_SHAFT_RATE_HZ and all(one.kind != "shaft_speed" for one in derived):
        shaking = [
            of
            for name, of in found.items()
            if re.match(r"(?i)a$|.*(acc|beschl|vib)", name) or re.match(r"g$|m/s(\^?2|²)", units[of[0]])
        ]
        implied += [Derived(name="shaft speed", kind="shaft_speed", of=of) for of in shaking[:1]]
    return [one for one in implied if one.name not in {*units, *(given.name for given in derived)}]


def window_features(front: Windows, preset: Preset) -> list[str]:
    size, rate_hz = front.size, front.signal.rate_hz
    banks = {"activity": catalogue.ACTIVITY_STATS, "level": _LEVEL_STATS, "cheap": catalogue.CHEAP_STATS}
    sized = catalogue.force_bank if preset.bank == "force" else catalogue.auto_bank
    stats = banks.get(preset.bank) or sized(size, rate_hz)
    features = [feature_name(channel, stat) for channel in front.channels for stat in stats]
    if preset.across_axes:
        names = [sensor.name for sensor in front.sensors]
        sets = [names] if len(names) <= _MOST_PAIRED_CHANNELS else triads(names).values()
        features += [pair_name(*pair) for channels in sets for pair in combinations(channels, 2)]
    return features
