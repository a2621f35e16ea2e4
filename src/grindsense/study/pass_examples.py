"""Examples for wear: a row for each pass."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from grindsense.align.grid import Samples
from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.names import expand
from grindsense.core.parallel import each
from grindsense.cut.passes import pass_levels
from grindsense.cut.phases import load_channel
from grindsense.features.catalogue import CHEAP_STATS, IN_NUMPY, WEAR_STATS
from grindsense.monitor.conditioning import Signal
from grindsense.monitor.passes import PHASES, WHOLE, Passes, PassFile, phase_feature, spread
from grindsense.monitor.rows import Rows
from grindsense.monitor.sensors import Guard, Sensor
from grindsense.monitor.takes import samples_of
from grindsense.recipe.derived import Derived
from grindsense.recipe.preset import Preset
from grindsense.recipe.study import Study
from grindsense.study.collect import Trial
from grindsense.study.examples import Described, Facts
from grindsense.study.notes import Note
from grindsense.study.reuse import cached_pass

_VOTERS = 15
_COLLAPSED = 0.01
_UNLOADED_S = 0.5


def pass_front(
    study: Study, preset: Preset, sensors: Sequence[Sensor], derived: Sequence[Derived], trials: Sequence[Trial]
) -> Passes:
    """What the study leaves open is settled by a vote of a few passes. No label has a say."""
    voters = [trials[round(at)] for at in np.linspace(0, len(trials) - 1, min(_VOTERS, len(trials)))]
    names = [*(sensor.name for sensor in sensors), *(own.name for own in derived)]
    loads = expand(study.phase_by, names, owner=trials[0].name, kind="input")
    positions = expand(filter(None, [study.position]), names, owner=trials[0].name, kind="input")
    files, passes = [], []
    for column in dict.fromkeys(sensor.file for sensor in sensors):
        own = tuple(sensor for sensor in sensors if sensor.file == column)
        signal = Signal(sensors=own, rate_hz=max(sensor.rate_hz for sensor in own))
        for recipe in derived:
            if set(recipe.of) <= set(signal.channels):
                signal = signal.but(derived=(*signal.derived, recipe))
        passes.append([_mended(trial, own) for trial in voters])
        files.append(_pass_file(study, preset, signal, passes[-1], loads, positions))
    front = Passes(files=tuple(files), longest_s=np.inf)
    if mixed := [own.name for own in derived if own.name not in front.channels]:
        raise GrindsenseError(f'"{mixed[0]}" is derived from channels of different files. Use those of one file.')

    levels = [found for one in passes[0] if (found := pass_levels(front.load_of(one.values), one.rate_hz))]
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


def _mended(trial: Trial, sensors: Sequence[Sensor]) -> Samples:
    samples = trial.stretches[0].of(samples_of(trial.recordings, sensors), trial.name)
    return replace(samples, values=Guard(sensors).push(samples.values)[0])


def _pass_file(
    study: Study, preset: Preset, signal: Signal, passes: list[Samples], loads: list[str], positions: list[str]
) -> PassFile:
    names = [sensor.name for sensor in signal.sensors]
    forces = tuple(sensor.name for sensor in signal.sensors if sensor.unit in ("N", "kN"))
    travels = [name for name in names if re.match(r"(?i)(\w[ _.-]?)?pos(?!.*(err|dev|diff))", name)]
    position = next((name for name in positions or travels if name in signal.channels), None)
    load = next((name for name in loads if name in signal.channels), None)
    if load is None:
        choices = [name for name in names if name != position] or names
        rows = [names.index(name) for name in choices]
        votes = Counter(load_channel(one.values[rows], one.rate_hz) for one in passes)
        load = choices[votes.most_common(1)[0][0]]
    spreads = np.sort([spread(one.values) for one in passes], axis=0)
    file = PassFile(
        signal=signal,
        load=load,
        slope=study.phase_slope if load in loads[:1] or (not loads and signal.sensors[0].file == "file") else None,
        position=position,
        min_speed=study.min_speed,
        forces=forces,
        low_pass_hz=preset.low_pass_hz,
        least_spread=tuple(_COLLAPSED * spreads[(len(passes) - 1) // 4]),
    )
    if preset.bank == "cheap":
        # Standstill and drift are found from a whole pass, which a microcontroller cannot hold.
        return file.but(position=None)
    # A line through the two ends is the drift only if the ends are unloaded.
    cleaned = [file.but(position=None).clean(one) for one in passes] if forces else []
    unloaded = [
        one.phases.clear
        and min(one.phases.entry[0], one.values.shape[1] - one.phases.exit[1]) > _UNLOADED_S * signal.rate_hz
        for one in cleaned
        if not isinstance(one, str)
    ]
    return file.but(drifts=2 * sum(unloaded) > len(passes))


def pass_features(front: Passes, preset: Preset) -> list[str]:
    phases, stats = ((WHOLE,), CHEAP_STATS) if preset.bank == "cheap" else (PHASES, WEAR_STATS)
    # A pass's length is not known until it ends, so running sums cannot give its quarters.
    usable = [stat for stat in stats if not stat.startswith("quarter")]
    if preset.bank == "cheap":
        usable = [stat for stat in usable if stat not in IN_NUMPY]
    return [phase_feature(channel, phase, stat) for channel in front.channels for phase in phases for stat in usable]


def describe_passes(study: Study, preset: Preset, front: Passes, trials: Sequence[Trial], y: Floats) -> Described:
    """Where a recording is split, its label belongs to its last pass."""
    done = each(partial(_describe, study, front, pass_features(front, preset), y), trials, "Describing")
    pieces = sorted((piece for own in done for piece in own), key=lambda piece: piece[1].origin[0])
    rows = Rows.joined([piece[0] for piece in pieces])
    if np.isinf(front.longest_s):
        front = front.but(longest_s=float(np.nanmax(rows.end_s - rows.start_s)))
    return Described(
        front,
        rows,
        Facts.joined([piece[1] for piece in pieces]),
        study.target,
        ("",) * len(study.target),
        [note for piece in pieces for note in piece[3]],
        {int(piece[1].origin[0]): piece[2] for piece in pieces},
    )


def _describe(
    study: Study, front: Passes, features: list[str], y: Floats, trial: Trial
) -> list[tuple[Rows, Facts, list[Samples], list[Note]]]:
    wholes = [samples_of(trial.recordings, file.signal.sensors) for file in front.files]
    pieces = []
    for stretch in trial.stretches:
        parts = [stretch.of(whole, trial.name) for whole in wholes]
        passes = front.split(parts) if study.split else [parts]
        for number, files in enumerate(passes, 1):
            row, fault, clear = cached_pass(front, files, features)
            subject = trial.name if len(passes) == 1 else f"pass {number} of {trial.name}"
            notes = []
            if fault:
                notes = [Note("left out", "bad-data", subject, f"{fault}.")]
            elif not clear:
                notes = [
                    Note("finding", "phases", subject, "It has no clear entry or exit, so a fixed share stands in.")
                ]
            label = y[[stretch.row]] if number == len(passes) else np.full((1, y.shape[1]), np.nan)
            pieces.append((row, Facts.of(np.array([stretch.row]), trial.name, label), files, notes))
    return pieces
