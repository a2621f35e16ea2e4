"""The front end as each fold would have learned it: what is plausible, and how a pass is cleaned and cut.

Folds share one set of described rows, which is sound only while their own front end would have given the same rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.errors import GrindsenseError, listing
from grindsense.frontends.mending import Guard
from grindsense.frontends.passes import Passes, PassFile, spread
from grindsense.frontends.sensors import Sensor
from grindsense.frontends.table import FeatureTable
from grindsense.model.model import FrontEnd
from grindsense.monitor.entries import passes_of
from grindsense.tasks.preset import Preset
from grindsense.training.data.dataset import Material, gather
from grindsense.training.data.examples import Examples
from grindsense.training.data.inputs import bounded, landmarks, stillness, values_of
from grindsense.training.data.notes import Note
from grindsense.training.data.pass_front import pass_files, voters_among
from grindsense.training.data.stillness import stuck_seconds
from grindsense.training.data.table_examples import column_sensor
from grindsense.training.evaluate.held_out import Apart, fold_estimates
from grindsense.training.fit.budget import allot
from grindsense.training.fit.models import fit_models
from grindsense.training.fit.problems import problems_of


def folds_apart(
    material: Material, examples: Examples, preset: Preset, trainings: Sequence[Bools], fold: Ints
) -> tuple[dict[int, Apart], list[Note]]:
    """The folds whose own front end gives other rows. One whose training rows differ too gets a model of its own."""
    data, apart, notes = _Data(material, examples.front), dict[int, Apart](), []
    by_target = [examples.scored(target) for target in range(len(examples.targets))]
    refused = np.zeros(len(fold), bool)
    for number, training in enumerate(trainings):
        held = ~training & (fold >= 0)
        try:
            front = data.front_without(examples.facts.origin[held], preset)
            if not data.is_described_alike(front):
                own = gather(material, preset, front=front, context=examples.context)
                if _are_alike(examples, own, ~held):
                    apart[number] = replace(own, described=examples.described)
                else:
                    apart[number] = _estimates(own, preset, training, fold)
                refused |= held & own.rows.bad & np.any(by_target, axis=0)
        except GrindsenseError as fault:
            message = f"The score for {_groups(examples, held)} relies on checks of all files. Without them, {fault}"
            notes.append(Note("caution", "groups", "", message))
    if refused.any():
        message = f"With group {_groups(examples, refused)} held out, {refused.sum():,} examples count as bad data"
        if any(not (scored & ~refused).any() for scored in by_target):
            apart, message = {}, f"{message}, which leaves none, so the score relies on checks of all files."
        else:
            message += ", so they are not in the score."
        notes.append(Note("caution", "bad-data", "", f"{message} Check their units and their sensors."))
    return apart, notes


def _groups(examples: Examples, rows: Bools) -> str:
    return listing(examples.groups[group] for group in np.unique(examples.group[rows]))


def _are_alike(one: Examples, other: Examples, rows: Bools) -> bool:
    def learned_from(own: Examples) -> list[NDArray[Any]]:
        windows = [] if own.rows.windows is None else [own.rows.windows]
        return [own.rows.bad, own.facts.idle, own.facts.kept, own.rows.x, *windows]

    pairs = zip(learned_from(one), learned_from(other), strict=True)
    return all(np.array_equal(a[rows], b[rows], equal_nan=True) for a, b in pairs)


def _estimates(examples: Examples, preset: Preset, training: Bools, fold: Ints) -> pl.DataFrame:
    problems = problems_of(examples, preset)
    if examples.study.is_compact:
        preset, problems = allot(examples, preset, problems)
    return fold_estimates(examples, fit_models(examples, preset, problems, [training], fold)[0])


class _Data:
    """The material, and the `front` that was learned from all of it."""

    def __init__(self, material: Material, front: FrontEnd) -> None:
        self._material, self._front = material, front

    def front_without(self, held: Ints, preset: Preset) -> FrontEnd:
        """`held` are rows of the index. What says which examples there are stays: inputs, rates and splits."""
        front, kept = self._front, np.isin(np.arange(len(self._material.y)), held, invert=True)
        if isinstance(front, FeatureTable):
            return FeatureTable(
                sensors=tuple(column_sensor(name, values[kept]) for name, values in self._columns.items())
            )
        trials = [
            replace(trial, stretches=stretches)
            for trial in self._material.trials
            if (stretches := tuple(stretch for stretch in trial.stretches if kept[stretch.row]))
        ]
        sensors = [bounded(sensor, trials) for sensor in front.sensors]
        if not isinstance(front, Passes):
            return front.but(signal=front.signal.but(sensors=sensors))
        # The same passes vote in each fold if enough of them are left, so that each is examined once.
        study, usual = self._material.study, {trial.name for trial in voters_among(self._material.trials)}
        voters = [trial for trial in trials if trial.name in usual]
        voters = voters if 2 * len(voters) >= len(usual) else voters_among(trials)
        derived = list(dict.fromkeys(own for file in front.files for own in file.signal.derived))
        first, *others = pass_files(study, preset, sensors, derived, voters, trials)
        return front.but(files=(first.but(load=front.files[0].load) if study.split else first, *others))

    def is_described_alike(self, other: FrontEnd) -> bool:
        """Whether its bounds, though they differ a little, pass and refuse the same samples and passes."""
        for one, two in zip(self._front.sensors, other.sensors, strict=True):
            if any((_corrupt(own, one) != _corrupt(own, two)).any() for own in self._suspect(one, two)):
                return False
            runs = (stillness(one, trial) for trial in self._material.trials)
            if not all(np.array_equal(stuck_seconds(one, found), stuck_seconds(two, found)) for found in runs):
                return False
        if not isinstance(self._front, Passes) or not isinstance(other, Passes):
            return True
        return all(
            one == two.but(signal=one.signal, least_spread=one.least_spread)
            and np.array_equal(spreads < one.least_spread, spreads < two.least_spread)
            for one, two, spreads in zip(self._front.files, other.files, self._spreads, strict=True)
        )

    def _suspect(self, one: Sensor, two: Sensor) -> list[Floats]:
        """The sensor's values in each file where they may be out of either's bounds."""
        if isinstance(self._front, FeatureTable):
            return [self._columns[one.name]]
        trials = self._material.trials
        extremes = landmarks(one, trials)[:, [0, -1]]
        outside = (_corrupt(extremes, one) | _corrupt(extremes, two)).any(axis=1)
        return [values_of(one, trials[number]) for number in np.flatnonzero(outside)]

    @cached_property
    def _columns(self) -> dict[str, Floats]:
        return {name: self._material.index.numbers(name) for name in self._front.channels}

    @cached_property
    def _spreads(self) -> list[Floats]:
        """[passes, sensors] for each of a pass's files."""
        assert isinstance(self._front, Passes)
        return [np.array(own) for own in zip(*self._spreads_of_passes(self._front), strict=True)]

    def _spreads_of_passes(self, front: Passes) -> Iterator[list[Floats]]:
        for trial in self._material.trials:
            found = passes_of(front, trial.recordings, trial.stretches, trial.name, split=self._material.study.split)
            for own in chain.from_iterable(found):
                yield [_spread(file, part.values) for file, part in zip(front.files, own, strict=True)]


def _spread(file: PassFile, values: Floats) -> Floats:
    return spread(Guard(file.signal.sensors).push(values)[0]) if values.size else np.zeros(len(values))


def _corrupt(values: Floats, sensor: Sensor) -> Bools:
    corrupt: Bools = (values < sensor.low) | (values > sensor.high)
    return corrupt
