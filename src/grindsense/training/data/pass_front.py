"""How a study's passes are cleaned and cut, and which features describe them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from grindsense.align.grid import Samples
from grindsense.core.arrays import Floats
from grindsense.core.digests import digest
from grindsense.core.errors import GrindsenseError
from grindsense.core.names import expand
from grindsense.cut.passes import pass_levels
from grindsense.cut.phases import load_channel
from grindsense.features.catalogue import CHEAP_STATS, IN_NUMPY, WEAR_STATS
from grindsense.frontends.causes import Fault
from grindsense.frontends.conditioning import Signal
from grindsense.frontends.mending import Guard
from grindsense.frontends.passes import PHASES, WHOLE, Passes, PassFile, phase_feature, spread
from grindsense.frontends.sensors import LARGEST, Sensor
from grindsense.monitor.entries import samples_of
from grindsense.recipe.derived import Derived
from grindsense.recipe.study import Study
from grindsense.tasks.preset import Preset
from grindsense.training.data.stillness import many_of
from grindsense.training.data.trials import Trial

T = TypeVar("T")
_VOTERS = 15
_COLLAPSED = 0.01
_FEWEST_ALIKE = 3
_UNLOADED_S = 0.5


def voters_among(trials: Sequence[Trial]) -> list[Trial]:
    return [trials[round(at)] for at in np.linspace(0, len(trials) - 1, min(_VOTERS, len(trials)))]


def pass_files(
    study: Study,
    preset: Preset,
    sensors: Sequence[Sensor],
    derived: Sequence[Derived],
    voters: Sequence[Trial],
    trials: Sequence[Trial],
) -> tuple[PassFile, ...]:
    """What the study leaves open is settled by a vote of a few passes. No label has a say."""
    names = [*(sensor.name for sensor in sensors), *(own.name for own in derived)]
    loads = expand(study.phase_by, names, owner=voters[0].name, kind="input")
    positions = expand(filter(None, [study.position]), names, owner=voters[0].name, kind="input")
    files = []
    for column in dict.fromkeys(sensor.file for sensor in sensors):
        own = tuple(sensor for sensor in sensors if sensor.file == column)
        signal = Signal(sensors=own, rate_hz=max(sensor.rate_hz for sensor in own))
        for recipe in derived:
            if set(recipe.of) <= set(signal.channels):
                signal = signal.but(derived=(*signal.derived, recipe))
        file = _pass_file(study, preset, signal, voters, loads, positions)
        files.append(file.but(least_spread=_least_spread(signal.sensors, trials)))
    return tuple(files)


def pass_front(
    study: Study, preset: Preset, sensors: Sequence[Sensor], derived: Sequence[Derived], trials: Sequence[Trial]
) -> Passes:
    voters = voters_among(trials)
    files = pass_files(study, preset, sensors, derived, voters, trials)
    front = Passes(files=files, longest_s=np.inf)
    if mixed := [own.name for own in derived if own.name not in front.channels]:
        raise GrindsenseError(f'"{mixed[0]}" is derived from channels of different files. Use those of one file.')

    passes = (_mended(trial, files[0].signal.sensors) for trial in voters)
    levels = [found for one in passes if (found := pass_levels(front.load_of(one.values), one.rate_hz))]
    if 2 * len(levels) >= len(voters):
        idle, working = np.array(levels).T
        # The lightest passes have to be found too.
        rise = np.sort(working - idle)[:: 1 if np.median(working - idle) > 0 else -1][len(levels) // 4]
        front = front.but(levels=(float(np.median(idle)), float(np.median(idle) + rise)))
    elif study.split:
        raise GrindsenseError(
            f'"{files[0].load}" shows no idle level between passes. Name a channel that does with --phase-by.'
        )
    return front


def _least_spread(sensors: Sequence[Sensor], trials: Sequence[Trial]) -> tuple[float, ...]:
    """A channel has collapsed if it moves a hundredth as much as in most passes, unless it does so in many."""

    def spreads_of(trial: Trial) -> list[Floats]:
        whole = samples_of(trial.recordings, sensors)
        passes = (stretch.of(whole, trial.name).values for stretch in trial.stretches)
        return [spread(Guard(unbounded).push(values)[0]) for values in passes if values.size]

    unbounded = [sensor.but(low=-LARGEST, high=LARGEST) for sensor in sensors]
    key = "spreads", sensors[0].file
    spreads = np.sort([found for trial in trials for found in trial.summary(key, partial(spreads_of, trial))], axis=0)
    least = _COLLAPSED * spreads[(len(spreads) - 1) // 4]
    return tuple(np.where((spreads < least).sum(axis=0) >= max(many_of(len(spreads)), _FEWEST_ALIKE), 0, least))


def _mended(trial: Trial, sensors: Sequence[Sensor]) -> Samples:
    samples = trial.stretches[0].of(samples_of(trial.recordings, sensors), trial.name)
    return replace(samples, values=Guard(sensors).push(samples.values)[0])


def _pass_file(
    study: Study, preset: Preset, signal: Signal, voters: Sequence[Trial], loads: list[str], positions: list[str]
) -> PassFile:
    names = [sensor.name for sensor in signal.sensors]
    passes = [_mended(trial, signal.sensors) for trial in voters]
    keys = [digest([one.values]) for one in passes]

    def polled(question: str, answer: Callable[[Samples], T]) -> list[T]:
        asked = zip(voters, keys, passes, strict=True)
        return [trial.summary((question, key), partial(answer, one)) for trial, key, one in asked]

    forces = tuple(sensor.name for sensor in signal.sensors if sensor.unit in ("N", "kN"))
    travels = [name for name in names if re.match(r"(?i)(\w[ _.-]?)?pos(?!.*(err|dev|diff))", name)]
    position = next((name for name in positions or travels if name in signal.channels), None)
    load = next((name for name in loads if name in signal.channels), None)
    if load is None:
        choices = [name for name in names if name != position] or names
        rows = [names.index(name) for name in choices]
        votes = Counter(polled("load", lambda one: load_channel(one.values[rows], one.rate_hz)))
        load = choices[votes.most_common(1)[0][0]]
    file = PassFile(
        signal=signal,
        load=load,
        slope=study.phase_slope if load in loads[:1] or (not loads and signal.sensors[0].file == "file") else None,
        position=position,
        min_speed=study.min_speed,
        forces=forces,
        low_pass_hz=preset.low_pass_hz,
        least_spread=(0,) * len(names),
    )
    if preset.bank == "cheap":
        # Standstill and drift are found from a whole pass, which a microcontroller cannot hold.
        return file.but(position=None)
    # A line through the two ends is the drift only if the ends are unloaded.
    lenient = file.but(position=None)
    unloaded = polled(f"unloaded by {load}", partial(_ends_unloaded, lenient)) if forces else []
    return file.but(drifts=2 * sum(unloaded) > len(passes))


def _ends_unloaded(file: PassFile, samples: Samples) -> bool:
    one = file.clean(samples)
    if isinstance(one, Fault) or not one.phases.clear:
        return False
    return min(one.phases.entry[0], one.values.shape[1] - one.phases.exit[1]) > _UNLOADED_S * file.signal.rate_hz


def pass_features(front: Passes, preset: Preset) -> list[str]:
    phases, stats = ((WHOLE,), CHEAP_STATS) if preset.bank == "cheap" else (PHASES, WEAR_STATS)
    # A pass's length is not known until it ends, so running sums cannot give its quarters.
    usable = [stat for stat in stats if not stat.startswith("quarter")]
    if preset.bank == "cheap":
        usable = [stat for stat in usable if stat not in IN_NUMPY]
    return [phase_feature(channel, phase, stat) for channel in front.channels for phase in phases for stat in usable]
