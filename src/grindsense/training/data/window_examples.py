"""Examples for force, state and activity: a row for each window."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from grindsense.align.grid import Samples
from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.frontends.causes import Cause
from grindsense.frontends.mending import Guard
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.windows import WindowCutter, Windows
from grindsense.monitor.entries import samples_of
from grindsense.parallel.threads import each
from grindsense.recipe.derived import triads
from grindsense.recipe.study import Study
from grindsense.tasks.preset import Preset
from grindsense.tasks.registry import task_of
from grindsense.training.data.examples import Described, Facts
from grindsense.training.data.notes import Note
from grindsense.training.data.trials import Trial
from grindsense.training.data.window_front import window_features

_MOST_VALUES = 1_000_000_000
_CONTACT_MARGIN_S = 1.0
_LEAST_COVERED = 0.85


def describe_windows(study: Study, preset: Preset, front: Windows, trials: Sequence[Trial], y: Floats) -> Described:
    """`y` holds each index row's class. Force takes its truth from the trials."""
    features = window_features(front, preset)
    lengths = [len(samples.times) / samples.rate_hz for trial in trials for samples in _durations(trial, front)]
    count = int(sum(lengths) * front.signal.rate_hz / front.hop) + 1
    if count * (len(features) + preset.reads_windows * len(front.channels) * front.size // 2) > _MOST_VALUES:
        raise GrindsenseError(f"{count:,} windows would take over 8 GB. Use a longer --hop, or fewer --inputs.")
    copies = min(max(preset.enough_rows // count, 2 if preset.turn_deg else 1), preset.copies, front.hop)
    done = each(partial(_describe, study, preset, front, features, copies, y), trials, "Describing")
    pieces = sorted((piece for own in done for piece in own), key=lambda piece: piece[0])
    notes = []
    for _, name, _, rows, facts in pieces:
        if not len(rows):
            notes.append(Note("left out", "short", name, "it has no gap-free stretch as long as a window."))
        elif bad := int(rows.bad[~facts.copy].sum()):
            message = f"in {bad} of its windows, {rows.commonest_reason(front.channels)}."
            notes.append(Note("left out", "bad-data", f"part of {name}", message))
    if not any(len(piece[3]) for piece in pieces):
        raise GrindsenseError(
            f"no recording has a gap-free stretch of {front.size / front.signal.rate_hz:.3g} s; the longest lasts "
            f"{max(lengths):.3g} s at {front.signal.rate_hz:.4g} Hz. Use a shorter --window or, if that rate is wrong, "
            "--time-unit or --rate."
        )
    spanned = sum(samples.times[-1] - samples.times[0] for _, _, samples, rows, _ in pieces if len(rows))
    windows = sum(int((~facts.copy & (rows.cause != Cause.LOST)).sum()) for *_, rows, facts in pieces)
    covered = (windows * front.hop + 2 * front.size * len(pieces)) / front.signal.rate_hz
    if covered < _LEAST_COVERED * spanned:
        message = (
            f"The recordings have gaps, so over {1 - covered / spanned:.0%} of their time has "
            "no estimate. A shorter --window loses less."
        )
        notes.append(Note("caution", "gaps", "", message))
    truth = trials[0].truth
    return Described(
        front,
        FeatureRows.joined([piece[3] for piece in pieces]),
        Facts.joined([piece[4] for piece in pieces]),
        truth.names if truth else study.target,
        truth.units if truth else ("",),
        notes,
        {row: [samples] for row, _, samples, _, _ in pieces},
        {trial.name: trial.truth.alignment for trial in trials if trial.truth and trial.truth.alignment},
    )


def _durations(trial: Trial, front: Windows) -> list[Samples]:
    first = front.sensors[0]
    channel = trial.recordings[first.file][first.called or first.name]
    if channel.rate_hz is None:
        samples_of(trial.recordings, [first])
    clock = Samples(channel.values[None], channel.times, channel.rate_hz or 1.0)
    return [stretch.of(clock, trial.name) for stretch in trial.stretches]


def _describe(
    study: Study, preset: Preset, front: Windows, features: list[str], copies: int, y: Floats, trial: Trial
) -> list[tuple[int, str, Samples, FeatureRows, Facts]]:
    whole = samples_of(trial.recordings, front.sensors)
    cutter = WindowCutter(front, features, whole.rate_hz, raw=preset.reads_windows)
    window_s, hop = front.size / front.signal.rate_hz, front.hop * whole.rate_hz / front.signal.rate_hz
    pieces = []
    for stretch in trial.stretches:
        samples, cuts = stretch.of(whole, trial.name), []
        sound = Guard(front.sensors).push(samples.values)[0] if len(samples.times) else samples.values
        for copy in range(copies):
            values, first = samples.values, round(copy * hop / copies)
            if copy and preset.turn_deg:
                values = _turned(sound, front, preset.turn_deg, np.random.default_rng([study.seed, len(sound.T), copy]))
            cuts.append(cutter.whole(values[:, first:], samples.times[first:]))
        rows = FeatureRows.joined(cuts)
        labels = trial.truth.medians(rows.start_s, window_s) if trial.truth else y[np.full(len(rows), stretch.row)]
        facts = replace(
            Facts.of(np.full(len(rows), stretch.row), trial.name, labels), copy=np.arange(len(rows)) >= len(cuts[0])
        )
        if trial.truth:
            contact_s, near = trial.truth.contact_s, _CONTACT_MARGIN_S
            facts = replace(facts, idle=_share(rows, contact_s, 0) < 0.5, kept=_share(rows, contact_s, near) >= 0.5)
        elif (working_spans := task_of(study).working_spans) and len(rows):
            working_s = samples.times[working_spans(sound, samples.rate_hz) - np.arange(2)] + [0, 1 / samples.rate_hz]
            share = _share(rows, working_s, 0)
            facts = replace(facts, idle=share < 0.5, kept=share > 0.9)
        pieces.append((stretch.row, trial.name, samples, rows, facts))
    return pieces


def _share(rows: FeatureRows, spans_s: Floats, margin_s: float) -> Floats:
    """The share of each window that lies in the spans, each widened by the margin."""
    if not len(spans_s):
        return np.zeros(len(rows))
    starts, ends = spans_s[:, 0] - margin_s, spans_s[:, 1] + margin_s
    starts[1:] = np.maximum(starts[1:], ends[:-1])
    covered = np.cumsum(np.column_stack([np.zeros(len(starts)), ends - starts]))
    edges = np.column_stack([starts, ends]).ravel()
    share: Floats = np.interp(rows.end_s, edges, covered) - np.interp(rows.start_s, edges, covered)
    return share / (rows.end_s - rows.start_s)


def _turned(values: Floats, front: Windows, degrees: float, rng: np.random.Generator) -> Floats:
    """As if the sensors were mounted at another angle: one random rotation of all three-axis sensors."""
    x, y, z = np.tan(np.radians(rng.normal(0, degrees, 3)) / 2)
    skew = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    rotation = np.linalg.solve(np.eye(3) - skew, np.eye(3) + skew)
    names, turned = [sensor.name for sensor in front.sensors], values.copy()
    for triad in triads(names).values():
        axes = [names.index(name) for name in triad]
        turned[axes] = rotation @ values[axes]
    return turned
