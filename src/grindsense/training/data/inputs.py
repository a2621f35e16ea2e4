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
from grindsense.training.data.outline import ChannelOutline, is_flat
from grindsense.training.data.source import Loaded
from grindsense.training.data.stillness import stuck_seconds, with_stillness
from grindsense.training.data.trials import Trial, each_loaded, usual_channels

_PLAUSIBLE_RANGES = 50


def choose_sensors(
    study: Study, index: Index, trials: Sequence[Trial]
) -> tuple[list[Sensor], list[Derived], list[Note]]:
    """The input sensors, the channels derived from them, and why any other channel is left out."""
    places = _places(trials)
    targets = trials[0].targets
    of_target = targets.sources if targets else ()
    recipes = [one for one in map(parse_derived, study.derive) if one.name not in of_target]
    made = [one.name for one in recipes]
    named = expand(study.inputs, [*places, *made], owner=trials[0].name, kind="channel") or list(places)
    derived = [one.resolved([*places, *made[:number]], trials[0].name) for number, one in enumerate(recipes)]
    needed = {name for one in derived for name in one.of}

    channels: dict[str, list[ChannelOutline]] = {}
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
        is_target = not targets and find_column(name, study.target) is not None
        if name not in needed and (is_target or find_column(name, labels) is not None):
            notes.append(Note("left out", "label", name, "it is a column of the index."))
            continue
        column, called = places[name]
        in_trials = [trial.outlines[column][called] for trial in trials]
        if name not in needed and (fault := _fault(in_trials, channels, study)):
            notes.append(Note("left out", fault[0], name, fault[1]))
        else:
            channels[name] = in_trials
    if not channels:
        why = "".join(f" {note}" for note in notes[:3])
        raise GrindsenseError(f"{trials[0].name} has no channel to learn from.{why} Name the sensors with --inputs.")
    for in_trials in channels.values():
        for trial, channel in zip(trials, in_trials, strict=True):
            check_clock(channel, trial.name)
    sensors = [_sensor(name, *places[name], trials) for name in channels]
    units = {sensor.name: sensor.unit for sensor in sensors}
    for one in derived:
        units[one.name] = one.unit(units)
    return sensors, derived, notes


def check_clock(channel: ChannelOutline, owner: str) -> None:
    clock_rate(Channel(channel.name, np.empty(0), channel.rate_hz), owner)


def _places(trials: Sequence[Trial]) -> dict[str, tuple[str, str]]:
    """Each channel that most trials have: its index column and its name there."""
    places: dict[str, tuple[str, str]] = {}
    for column in trials[0].outlines:
        for name in usual_channels(trials, column):
            places[f"{column.removeprefix('file_')}.{name}" if name in places else name] = column, name
    return places


def _rare_channels(trials: Sequence[Trial]) -> list[Note]:
    rare: dict[str, str] = {}
    for column in trials[0].outlines:
        usual = {name.casefold() for name in usual_channels(trials, column)}
        names = (name for trial in trials for name in trial.outlines[column].names)
        rare |= {name.casefold(): name for name in names if name.casefold() not in usual}
    return [Note("left out", "rare", name, "most files lack it.") for name in rare.values()]


def _fault(
    channels: list[ChannelOutline], kept: dict[str, list[ChannelOutline]], study: Study
) -> tuple[str, str] | None:
    if all(is_flat(channel.landmarks) for channel in channels):
        return "dead", "it is constant within every file."
    for name, other in kept.items():
        if all(a.digest == b.digest for a, b in zip(channels, other, strict=True)):
            return "duplicate", f'it repeats "{name}".'
    if channels[0].name in study.inputs:
        return None
    if all(channel.is_counter for channel in channels):
        return "counter", "it only counts the samples."
    for name in channels[0].copies:
        if all(name in channel.copies for channel in channels):
            return "label", f'it is the target "{name}" under another name.'
    return None


def _sensor(name: str, column: str, called: str, trials: Sequence[Trial]) -> Sensor:
    channels = [trial.outlines[column][called] for trial in trials]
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
    marks = np.reshape([trial.channel(sensor).landmarks for trial in trials], (-1, 5))
    marks = marks[~np.isnan(marks[:, 2])]
    marks = marks if len(marks) else np.zeros((1, 5))
    _, lows, middles, highs, _ = np.sort(marks, axis=0).T
    outer = -(-(len(lows) - 1) // 10)
    low, high = float(lows[outer]), float(highs[-1 - outer])
    width = max(high - low, float(np.sort(marks[:, -1] - marks[:, 0])[(len(lows) - 1) // 2]), abs(low), abs(high))
    reach = _PLAUSIBLE_RANGES * width if high > low else LARGEST
    sensor = sensor.but(low=max(low - reach, -LARGEST), high=min(high + reach, LARGEST), typical=np.median(middles))
    return with_stillness(sensor, [trial.channel(sensor).stillness for trial in trials], high - low)


def _usual_rate(rates: Sequence[float]) -> float:
    """The slowest rate that a fifth of the files have. Faster files are resampled to it, and slower ones refused."""
    ranked = np.sort(rates)
    slow = ranked[(len(ranked) - 1) // 5]
    alike = ranked[(ranked >= slow * (1 - SAME_RATE)) & (ranked <= slow * (1 + SAME_RATE))]
    return float(f"{min(np.median(alike), alike[0] / (1 - 0.99 * SAME_RATE)):.6g}")


def check_alike(sensors: Sequence[Sensor], others: Sequence[Sensor], trials: Sequence[Trial]) -> bool:
    """Whether two sets of bounds for the same sensors take the same samples for corrupt, and for stuck."""
    pairs = list(zip(sensors, others, strict=True))
    for one, two in pairs:
        runs = (trial.channel(one).stillness for trial in trials)
        if not all(np.array_equal(stuck_seconds(one, found), stuck_seconds(two, found)) for found in runs):
            return False
    in_doubt = [trial for trial in trials if any(_may_differ(trial.channel(one), one, two) for one, two in pairs)]
    return all(each_loaded(partial(_same_are_corrupt, pairs), in_doubt, "Checking"))


def _may_differ(channel: ChannelOutline, one: Sensor, two: Sensor) -> bool:
    """Whether the channel's values reach to where only one of the two takes them for corrupt."""
    least, greatest = channel.landmarks[[0, -1]]
    disputed = sorted([one.low, two.low]), sorted([one.high, two.high])
    return any(start < end and least <= end and start <= greatest for start, end in disputed)


def _same_are_corrupt(pairs: Sequence[tuple[Sensor, Sensor]], _: Trial, loaded: Loaded) -> bool:
    channels = ((loaded.recordings[one.file][one.called or one.name].values, one, two) for one, two in pairs)
    return all(np.array_equal(corrupt(values, one), corrupt(values, two)) for values, one, two in channels)


def corrupt(values: Floats, sensor: Sensor) -> Bools:
    outside: Bools = (values < sensor.low) | (values > sensor.high)
    return outside
