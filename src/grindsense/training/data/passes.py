"""Training's half of the passes: how they are cleaned and cut, and which features describe them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Self, TypeVar

import numpy as np

from grindsense.align.grid import Samples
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
from grindsense.monitor.entries import passes_of, samples_of
from grindsense.parallel.threads import each
from grindsense.recipe.derived import Derived
from grindsense.recipe.study import Study
from grindsense.tasks.preset import Preset
from grindsense.training.data.dataset import Dataset
from grindsense.training.data.examples import Examples, Labels
from grindsense.training.data.inputs import bounded, check_alike, choose_sensors
from grindsense.training.data.notes import Note
from grindsense.training.data.stillness import many_of
from grindsense.training.data.trainer import EXCERPT_VALUES, Trainer
from grindsense.training.data.trials import Trial

T = TypeVar("T")
_VOTERS = 15
_COLLAPSED = 0.01
_FEWEST_ALIKE = 3
_UNLOADED_S = 0.5
_EXCERPT_PASSES = 3


class PassTrainer(Trainer[Passes]):
    @classmethod
    def learned(cls, dataset: Dataset) -> tuple[Self, list[Note]]:
        sensors, derived, notes = choose_sensors(dataset.study, dataset.index, dataset.trials)
        return cls(_pass_front(dataset.study, dataset.preset, sensors, derived, dataset.trials)), notes

    def examples(self, dataset: Dataset) -> Examples:
        """Where a file holds several passes, its label belongs to the last."""
        front, features = self.front, pass_features(self.front, dataset.preset)
        done = each(partial(_describe, dataset.study, front, features, dataset.y), dataset.trials, "Describing")
        pieces = sorted(chain.from_iterable(done), key=lambda piece: piece[1].origin[0])
        rows, labels = FeatureRows.joined([piece[0] for piece in pieces]), Labels.joined([piece[1] for piece in pieces])
        if np.isinf(front.longest_s):
            front = front.but(longest_s=float(np.nanmax(rows.end_s - rows.start_s)))
        notes = [note for piece in pieces for note in piece[3]]
        return Examples.of(dataset, front, rows, labels, notes, {int(piece[1].origin[0]): piece[2] for piece in pieces})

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
        by_pass = [
            spreads
            for trial in dataset.trials
            for spreads in trial.summary("spreads of passes", partial(self._spreads, trial, dataset.study.split))
        ]
        by_file = map(np.array, zip(*by_pass, strict=True))
        return all(
            one == two.but(signal=one.signal, least_spread=one.least_spread)
            and np.array_equal(spreads < one.least_spread, spreads < two.least_spread)
            for one, two, spreads in zip(self.front.files, other.files, by_file, strict=True)
        )

    def _spreads(self, trial: Trial, split: bool) -> list[list[Floats]]:
        """For each of the trial's passes and each of its files, the spread of each sensor."""
        passes = chain.from_iterable(passes_of(self.front, trial.recordings, trial.stretches, trial.name, split=split))
        return [
            [_spread(file, part.values) for file, part in zip(self.front.files, parts, strict=True)] for parts in passes
        ]

    def excerpt(self, examples: Examples, usable: Ints, first: int) -> list[Floats]:
        """A few passes, thinned to a bounded number of samples."""
        files = (
            file for row in usable[:_EXCERPT_PASSES] for file in examples.signals[int(examples.labels.origin[row])]
        )
        count = _EXCERPT_PASSES * len(self.front.sensors)
        return [file.values[:, :: len(file.times) * count // EXCERPT_VALUES + 1].T for file in files]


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

    passes = (_mended(trial, files[0].signal.sensors) for trial in voters)
    levels = [
        found for one in passes if (found := pass_levels(front.load_follower(one.rate_hz)(one.values), one.rate_hz))
    ]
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


def _describe(
    study: Study, front: Passes, features: list[str], y: Floats, trial: Trial
) -> list[tuple[FeatureRows, Labels, list[Samples], list[Note]]]:
    pieces, found = [], passes_of(front, trial.recordings, trial.stretches, trial.name, split=study.split)
    for stretch, passes in zip(trial.stretches, found, strict=True):
        for number, files in enumerate(passes, 1):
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
            pieces.append((row, Labels.of(np.array([stretch.row]), trial.name, label), files, notes))
    return pieces
