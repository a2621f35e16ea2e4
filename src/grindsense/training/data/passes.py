"""Training's half of the passes: how they are cleaned and cut, and which features describe them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Self, TypeVar

import numpy as np

from grindsense.align.grid import Aligned, Samples
from grindsense.core.arrays import Bools, Floats, Ints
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
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.sensors import LARGEST, Sensor
from grindsense.monitor.entries import aligned_of, aligned_passes
from grindsense.recipe.derived import Derived
from grindsense.recipe.study import Study
from grindsense.tasks.preset import Preset
from grindsense.training.data.dataset import Dataset
from grindsense.training.data.examples import Examples, Labels
from grindsense.training.data.inputs import bounded, check_alike, choose_sensors, corrupt
from grindsense.training.data.notes import Note
from grindsense.training.data.source import Loaded
from grindsense.training.data.stillness import many_of
from grindsense.training.data.trainer import EXCERPT_VALUES, Trainer
from grindsense.training.data.trials import Trial, each_loaded, summaries

T = TypeVar("T")
_VOTERS = 15
_COLLAPSED = 0.01
_FEWEST_ALIKE = 3
_UNLOADED_S = 0.5
_EXCERPT_PASSES = 3
_SPREADS_OF_PASSES = "spreads of passes"
"""Noted as a trial is described: for each of its passes and each of its files, the spread of each sensor."""


class PassTrainer(Trainer[Passes]):
    @classmethod
    def learned(cls, dataset: Dataset) -> tuple[Self, list[Note]]:
        sensors, derived, notes = choose_sensors(dataset.study, dataset.index, dataset.trials)
        return cls(_pass_front(dataset.study, dataset.preset, sensors, derived, dataset.trials)), notes

    def examples(self, dataset: Dataset) -> Examples:
        """Where a file holds several passes, its label belongs to the last."""
        front, features = self.front, pass_features(self.front, dataset.preset)
        describe = partial(_describe, dataset.study, front, features, dataset.y)
        done = each_loaded(describe, dataset.trials, "Describing")
        for trial, some in zip(dataset.trials, done, strict=True):
            trial.summaries.setdefault(_SPREADS_OF_PASSES, [piece[2] for piece in some])
        pieces = sorted(chain.from_iterable(done), key=lambda piece: piece[1].origin[0])
        rows, labels = FeatureRows.joined([piece[0] for piece in pieces]), Labels.joined([piece[1] for piece in pieces])
        if np.isinf(front.longest_s):
            front = front.but(longest_s=float(np.nanmax(rows.end_s - rows.start_s)))
        notes = [note for piece in pieces for note in piece[3]]
        return Examples.of(dataset, front, rows, labels, notes, partial(_last_passes, front, dataset.study.split))

    def relearned(self, dataset: Dataset, kept: Bools) -> Passes:
        front, study, trials = self.front, dataset.study, dataset.trials_of(kept)
        sensors = [bounded(sensor, trials) for sensor in front.sensors]
        # The same passes vote in each fold if enough of them are left, so that each is examined once.
        usual = {trial.name for trial in _voters_among(dataset.trials)}
        voters = [trial for trial in trials if trial.name in usual]
        voters = voters if 2 * len(voters) >= len(usual) else _voters_among(trials)
        derived = list(dict.fromkeys(one for signal in front.signals for one in signal.derived))
        first, *others = _pass_files(study, dataset.preset, sensors, derived, voters, trials)
        return front.but(files=(first.but(load=front.files[0].load) if study.split else first, *others))

    def gives_same_rows(self, dataset: Dataset, other: Passes) -> bool:
        if not check_alike(self.front.sensors, other.sensors, dataset.trials):
            return False
        by_pass = [spreads for trial in dataset.trials for spreads in trial.summaries[_SPREADS_OF_PASSES]]
        by_file = map(np.array, zip(*by_pass, strict=True))
        return all(
            one == two.but(signal=one.signal, least_spread=one.least_spread)
            and np.array_equal(spreads < one.least_spread, spreads < two.least_spread)
            for one, two, spreads in zip(self.front.files, other.files, by_file, strict=True)
        )

    def excerpt(self, examples: Examples, usable: Ints, first: int) -> list[Floats]:
        """A few passes, thinned to a bounded number of samples."""
        files = (
            file.whole()
            for row in usable[:_EXCERPT_PASSES]
            for file in examples.signals[int(examples.labels.origin[row])]
        )
        count = _EXCERPT_PASSES * len(self.front.sensors)
        return [file.values[:, :: len(file.times) * count // EXCERPT_VALUES + 1].T for file in files]


def _last_passes(front: Passes, split: bool, trial: Trial, loaded: Loaded) -> list[list[Aligned]]:
    return [passes[-1] for passes in aligned_passes(front, loaded.recordings, trial.stretches, trial.name, split=split)]


def _spread(file: PassFile, values: Floats) -> Floats:
    return spread(Guard(file.signal.sensors).push(values)[0]) if values.size else np.zeros(len(values))


def _voters_among(trials: Sequence[Trial]) -> list[Trial]:
    return [trials[round(at)] for at in np.linspace(0, len(trials) - 1, min(_VOTERS, len(trials)))]


def _pass_files(
    study: Study,
    preset: Preset,
    sensors: Sequence[Sensor],
    derived: Sequence[Derived],
    voters: Sequence[Trial],
    trials: Sequence[Trial],
) -> tuple[PassFile, ...]:
    """What the study leaves open is settled by a vote of a few passes. No label has a say."""
    names = [*(sensor.name for sensor in sensors), *(made.name for made in derived)]
    loads = expand(study.phase_by, names, owner=voters[0].name, kind="input")
    positions = expand(filter(None, [study.position]), names, owner=voters[0].name, kind="input")
    files = []
    for column in dict.fromkeys(sensor.file for sensor in sensors):
        in_file = tuple(sensor for sensor in sensors if sensor.file == column)
        signal = Signal(sensors=in_file, rate_hz=max(sensor.rate_hz for sensor in in_file))
        for recipe in derived:
            if set(recipe.of) <= set(signal.channels):
                signal = signal.but(derived=(*signal.derived, recipe))
        file = _pass_file(study, preset, signal, voters, loads, positions)
        files.append(file.but(least_spread=_least_spread(signal.sensors, trials)))
    return tuple(files)


def _pass_front(
    study: Study, preset: Preset, sensors: Sequence[Sensor], derived: Sequence[Derived], trials: Sequence[Trial]
) -> Passes:
    voters = _voters_among(trials)
    files = _pass_files(study, preset, sensors, derived, voters, trials)
    front = Passes(files=files, longest_s=np.inf)
    if mixed := [made.name for made in derived if made.name not in front.channels]:
        raise GrindsenseError(f'"{mixed[0]}" is derived from channels of different files. Use those of one file.')

    levels = [found for found in _polled("levels", partial(_levels, front), voters, files[0].signal.sensors) if found]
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
    by_trial = summaries(partial(_spreads, sensors), trials, [("spreads", sensors[0].file)] * len(trials))
    spreads = np.sort(list(chain.from_iterable(by_trial)), axis=0)
    least = _COLLAPSED * spreads[(len(spreads) - 1) // 4]
    return tuple(np.where((spreads < least).sum(axis=0) >= max(many_of(len(spreads)), _FEWEST_ALIKE), 0, least))


def _spreads(sensors: Sequence[Sensor], trial: Trial, loaded: Loaded) -> list[Floats]:
    unbounded = [sensor.but(low=-LARGEST, high=LARGEST) for sensor in sensors]
    whole = aligned_of(loaded.recordings, sensors)
    passes = (stretch.of(whole, trial.name).whole().values for stretch in trial.stretches)
    return [spread(Guard(unbounded).push(values)[0]) for values in passes if values.size]


def _polled(
    question: str, answer: Callable[[Samples], T], voters: Sequence[Trial], sensors: Sequence[Sensor]
) -> list[T]:
    """Each voter's answer from its first stretch, mended. It is asked again only if it would be mended otherwise."""

    def mending(trial: Trial, sensor: Sensor) -> Sensor | str:
        channel = trial.channel(sensor)
        return sensor if channel.has_missing or corrupt(channel.landmarks, sensor).any() else sensor.name

    keys = [(question, trial.stretches[0], digest(mending(trial, one) for one in sensors)) for trial in voters]
    return summaries(partial(_on_mended, answer, sensors), voters, keys)


def _on_mended(answer: Callable[[Samples], T], sensors: Sequence[Sensor], trial: Trial, loaded: Loaded) -> T:
    samples = trial.stretches[0].of(aligned_of(loaded.recordings, sensors), trial.name).whole()
    return answer(replace(samples, values=Guard(sensors).push(samples.values)[0]))


def _levels(front: Passes, samples: Samples) -> tuple[float, float] | None:
    return pass_levels(front.load_follower(samples.rate_hz)(samples.values), samples.rate_hz)


def _load_among(rows: list[int], samples: Samples) -> int:
    return load_channel(samples.values[rows], samples.rate_hz)


def _pass_file(
    study: Study, preset: Preset, signal: Signal, voters: Sequence[Trial], loads: list[str], positions: list[str]
) -> PassFile:
    names = [sensor.name for sensor in signal.sensors]
    forces = tuple(sensor.name for sensor in signal.sensors if sensor.unit in ("N", "kN"))
    travels = [name for name in names if re.match(r"(?i)(\w[ _.-]?)?pos(?!.*(err|dev|diff))", name)]
    position = next((name for name in positions or travels if name in signal.channels), None)
    load = next((name for name in loads if name in signal.channels), None)
    if load is None:
        choices = [name for name in names if name != position] or names
        rows = [names.index(name) for name in choices]
        votes = Counter(_polled("load", partial(_load_among, rows), voters, signal.sensors))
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
    ask = partial(_ends_unloaded, lenient)
    unloaded = _polled(f"unloaded by {load}", ask, voters, signal.sensors) if forces else []
    return file.but(drifts=2 * sum(unloaded) > len(voters))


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


def _describe(
    study: Study, front: Passes, features: list[str], y: Floats, trial: Trial, loaded: Loaded
) -> list[tuple[FeatureRows, Labels, list[Floats], list[Note]]]:
    pieces, found = [], aligned_passes(front, loaded.recordings, trial.stretches, trial.name, split=study.split)
    for stretch, passes in zip(trial.stretches, found, strict=True):
        for number, parts in enumerate(passes, 1):
            files = [part.whole() for part in parts]
            row, cleaned = front.describe(files, features)
            subject = trial.name if len(passes) == 1 else f"pass {number} of {trial.name}"
            notes = []
            if row.bad[0]:
                notes = [Note("left out", "bad-data", subject, f"{row.commonest_reason(front.channels)}.")]
            elif not all(one.phases.clear for one in cleaned):
                notes = [
                    Note("finding", "phases", subject, "It has no clear entry or exit, so a fixed share stands in.")
                ]
            is_last = trial.is_last and number == len(passes)
            label = y[[stretch.row]] if is_last else np.full((1, y.shape[1]), np.nan)
            spreads = [_spread(file, part.values) for file, part in zip(front.files, files, strict=True)]
            pieces.append((row, Labels.of(np.array([stretch.row]), trial.name, label), spreads, notes))
    return pieces
