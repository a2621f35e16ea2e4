"""Which channels a model is trained on, and what is plausible for each."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from grindsense.align.grid import clock_rate
from grindsense.core.arrays import Bools, Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import expand, find, find_column
from grindsense.core.recording import SAME_RATE, Channel
from grindsense.frontends.sensors import LARGEST, Sensor
from grindsense.recipe.derived import Derived, parse_derived
from grindsense.recipe.study import Study
from grindsense.training.data.notes import Note
from grindsense.training.data.stillness import Stillness, stillness_of, stuck_seconds, with_stillness
from grindsense.training.data.trials import Trial, usual_channels

_PLAUSIBLE_RANGES = 50
_SAMPLE = 4000


def choose_sensors(
    study: Study, index: Index, trials: Sequence[Trial]
) -> tuple[list[Sensor], list[Derived], list[Note]]:
    """The input sensors, the channels derived from them, and why any other channel is left out."""
    places = _places(trials)
    truth = trials[0].truth
    of_target = truth.sources if truth else ()
    recipes = [one for one in map(parse_derived, study.derive) if one.name not in of_target]
    made = [one.name for one in recipes]
    named = expand(study.inputs, [*places, *made], owner=trials[0].name, kind="channel") or list(places)
    derived = [one.resolved([*places, *made[:number]], trials[0].name) for number, one in enumerate(recipes)]
    needed = {name for one in derived for name in one.of}

    channels: dict[str, list[Channel]] = {}
    notes = [] if study.inputs else _rare_channels(trials)
    for name in dict.fromkeys([*named, *(name for name in places if name in needed)]):
        if name in made:
            continue
        if "reference" not in index.table.columns and find(name, of_target) is not None:
            if name in needed:
                raise GrindsenseError(f'"{name}" is part of the target, so no input can be derived from it.')
            continue
        # A channel that is asked for by name may share that name with a column of the index, but not with the target.
        labels = () if name in study.inputs else index.table.columns
        is_target = not truth and find_column(name, study.target) is not None
        if name not in needed and (is_target or find_column(name, labels) is not None):
            notes.append(Note("left out", "label", name, "it is a column of the index."))
            continue
        column, called = places[name]
        in_trials = [trial.recordings[column][called] for trial in trials]
        if name not in needed and (fault := _fault(in_trials, channels, trials, study)):
            notes.append(Note("left out", fault[0], name, fault[1]))
        else:
            channels[name] = in_trials
    if not channels:
        why = "".join(f" {note}" for note in notes[:3])
        raise GrindsenseError(f"{trials[0].name} has no channel to learn from.{why} Name the sensors with --inputs.")
    for in_trials in channels.values():
        for trial, channel in zip(trials, in_trials, strict=True):
            clock_rate(channel, trial.name)
    sensors = [_sensor(name, *places[name], trials) for name in channels]
    units = {sensor.name: sensor.unit for sensor in sensors}
    for one in derived:
        units[one.name] = one.unit(units)
    return sensors, derived, notes


def _places(trials: Sequence[Trial]) -> dict[str, tuple[str, str]]:
    """Each channel that most trials have: its index column and its name there."""
    places: dict[str, tuple[str, str]] = {}
    for column in trials[0].recordings:
        for name in usual_channels(trials, column):
            places[f"{column.removeprefix('file_')}.{name}" if name in places else name] = column, name
    return places


def _rare_channels(trials: Sequence[Trial]) -> list[Note]:
    rare: dict[str, str] = {}
    for column in trials[0].recordings:
        usual = {name.casefold() for name in usual_channels(trials, column)}
        names = (name for trial in trials for name in trial.recordings[column].names)
        rare |= {name.casefold(): name for name in names if name.casefold() not in usual}
    return [Note("left out", "rare", name, "most files lack it.") for name in rare.values()]


def _fault(
    channels: list[Channel], kept: dict[str, list[Channel]], trials: Sequence[Trial], study: Study
) -> tuple[str, str] | None:
    if all(is_flat(channel.values) for channel in channels):
        return "dead", "it is constant within every file."
    for name, other in kept.items():
        if all(np.array_equal(a.values, b.values, equal_nan=True) for a, b in zip(channels, other, strict=True)):
            return "duplicate", f'it repeats "{name}".'
    if channels[0].name in study.inputs:
        return None
    if all(is_flat(np.diff(channel.values)) for channel in channels):
        return "counter", "it only counts the samples."
    for number, name in enumerate(trials[0].truth.names if trials[0].truth else ()):
        truths = (trial.truth.values[number] for trial in trials if trial.truth)
        if all(is_copy(channel.values, values, 1e-8) for channel, values in zip(channels, truths, strict=True)):
            return "label", f'it is the target "{name}" under another name.'
    return None


def is_flat(values: Floats) -> bool:
    return not len(values) or not np.fmax.reduce(values) > np.fmin.reduce(values)


def is_copy(one: Floats, other: Floats, tolerance: float) -> bool:
    """Whether one is the other but for offset and scale."""
    if len(one) != len(other):
        return False
    both = (np.abs(one) < LARGEST) & (np.abs(other) < LARGEST)
    if both.sum() < 8 or is_flat(one[both]) or is_flat(other[both]):
        return False
    return bool(1 - abs(np.corrcoef(one[both], other[both])[0, 1]) < tolerance)


def _sensor(name: str, column: str, called: str, trials: Sequence[Trial]) -> Sensor:
    channels = [trial.recordings[column][called] for trial in trials]
    unbounded = Sensor(
        name=name,
        unit=next((channel.unit for channel in channels if channel.unit), ""),
        rate_hz=_usual_rate([channel.rate_hz or 0.0 for channel in channels]),
        low=-LARGEST,
        high=LARGEST,
        typical=0,
        file=column,
        called=None if called == name else called,
    )
    return bounded(unbounded, trials)


def bounded(sensor: Sensor, trials: Sequence[Trial]) -> Sensor:
    """Plausible values lie within 50 usual ranges. The usual range is one that a few corrupt files cannot stretch."""
    marks = landmarks(sensor, trials)
    marks = marks[~np.isnan(marks[:, 2])]
    marks = marks if len(marks) else np.zeros((1, 5))
    _, lows, middles, highs, _ = np.sort(marks, axis=0).T
    outer = -(-(len(lows) - 1) // 10)
    low, high = float(lows[outer]), float(highs[-1 - outer])
    width = max(high - low, float(np.sort(marks[:, -1] - marks[:, 0])[(len(lows) - 1) // 2]), abs(low), abs(high))
    reach = _PLAUSIBLE_RANGES * width if high > low else LARGEST
    sensor = sensor.but(low=max(low - reach, -LARGEST), high=min(high + reach, LARGEST), typical=np.median(middles))
    return with_stillness(sensor, [stillness(sensor, trial) for trial in trials], high - low)


def stillness(sensor: Sensor, trial: Trial) -> Stillness:
    channel = trial.recordings[sensor.file][sensor.called or sensor.name]
    rate_hz = channel.rate_hz or sensor.rate_hz
    return trial.summary(("stillness", sensor.name), partial(stillness_of, channel.values, rate_hz))


def landmarks(sensor: Sensor, trials: Sequence[Trial]) -> Floats:
    """[trials, 5]: the least value, the quantiles 0.005, 0.5 and 0.995, and the greatest. NaN where there is none."""

    def of(trial: Trial) -> list[float]:
        values = values_of(sensor, trial)
        sample = values[:: len(values) // _SAMPLE + 1]
        ranked = np.sort(sample[np.abs(sample) < LARGEST])
        core = ranked[[len(ranked) // 200, len(ranked) // 2, -1 - len(ranked) // 200]] if len(ranked) else [np.nan] * 3
        return [np.fmin.reduce(values, initial=np.nan), *core, np.fmax.reduce(values, initial=np.nan)]

    return np.array([trial.summary(("landmarks", sensor.name), partial(of, trial)) for trial in trials]).reshape(-1, 5)


def values_of(sensor: Sensor, trial: Trial) -> Floats:
    return trial.recordings[sensor.file][sensor.called or sensor.name].values


def _usual_rate(rates: Sequence[float]) -> float:
    """The slowest rate that a fifth of the files have. Faster files are resampled to it, and slower ones refused."""
    ranked = np.sort(rates)
    slow = ranked[(len(ranked) - 1) // 5]
    alike = ranked[(ranked >= slow * (1 - SAME_RATE)) & (ranked <= slow * (1 + SAME_RATE))]
    return float(f"{min(np.median(alike), alike[0] / (1 - 0.99 * SAME_RATE)):.6g}")


def check_alike(sensors: Sequence[Sensor], others: Sequence[Sensor], trials: Sequence[Trial]) -> bool:
    """Whether two sets of bounds for the same sensors take the same samples for corrupt, and for stuck."""
    for one, two in zip(sensors, others, strict=True):
        extremes = landmarks(one, trials)[:, [0, -1]]
        for number in np.flatnonzero((corrupt(extremes, one) | corrupt(extremes, two)).any(axis=1)).tolist():
            values = values_of(one, trials[number])
            if (corrupt(values, one) != corrupt(values, two)).any():
                return False
        runs = (stillness(one, trial) for trial in trials)
        if not all(np.array_equal(stuck_seconds(one, found), stuck_seconds(two, found)) for found in runs):
            return False
    return True


def corrupt(values: Floats, sensor: Sensor) -> Bools:
    outside: Bools = (values < sensor.low) | (values > sensor.high)
    return outside
