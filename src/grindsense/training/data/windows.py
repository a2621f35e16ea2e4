"""Training's half of the windows: their labels, their copies and their checks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from grindsense.align.grid import Samples
from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.embedded.layout import PART_OF_STAT, part_of
from grindsense.features.history import split_view
from grindsense.frontends.causes import Cause
from grindsense.frontends.mending import Guard
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.sensors import Sensor
from grindsense.frontends.windows import WindowCutter, Windows
from grindsense.learners.views import window_views
from grindsense.model.context import Context
from grindsense.model.past import as_in_training
from grindsense.monitor.entries import samples_of
from grindsense.parallel.threads import each
from grindsense.recipe.derived import triads
from grindsense.recipe.study import Study
from grindsense.tasks.preset import Preset
from grindsense.tasks.task import Task
from grindsense.training.data.dataset import Dataset
from grindsense.training.data.examples import Examples, Labels
from grindsense.training.data.inputs import bounded, check_alike, choose_sensors
from grindsense.training.data.notes import Note
from grindsense.training.data.trainer import EXCERPT_ROWS, EXCERPT_VALUES, Trainer
from grindsense.training.data.trials import Trial
from grindsense.training.data.window_plan import window_features, window_front

_MOST_VALUES = 1_000_000_000
CONTACT_MARGIN_S = 1.0
_LEAST_COVERED = 0.85


_FRAGILE = ("mean_crossing_rate", "peak1_hz", "peak2_hz", "peak3_hz")
"""On a quantised signal these turn on ties, which single precision settles otherwise."""

_MOST_SPECTRAL_TERMS_PER_S = 1e6


class WindowTrainer(Trainer[Windows]):
    @classmethod
    def learned(cls, dataset: Dataset) -> tuple[Self, list[Note]]:
        sensors, derived, notes = choose_sensors(dataset.study, dataset.index, dataset.trials)
        return cls(window_front(dataset.study, dataset.preset, sensors, derived)), notes

    def examples(self, dataset: Dataset) -> Examples:
        return _examples(dataset, self.front)

    def relearned(self, dataset: Dataset, kept: Bools) -> Windows:
        front, trials = self.front, dataset.trials_of(kept)
        return front.but(signal=front.signal.but(sensors=[bounded(sensor, trials) for sensor in front.sensors]))

    def gives_same_rows(self, dataset: Dataset, other: Windows) -> bool:
        return check_alike(self.front.sensors, other.sensors, dataset.trials)

    def excerpt(self, examples: Examples, usable: Ints, first: int) -> list[Floats]:
        front, samples = self.front, examples.signals[int(examples.labels.origin[first])][0]
        count = min(front.size + (EXCERPT_ROWS - 1) * front.hop, max(EXCERPT_VALUES // len(front.sensors), front.size))
        start = int(np.searchsorted(samples.times, examples.rows.start_s[first]))
        start = max(min(start, len(samples.times) - count), 0)
        # A recording that is a little slower than the model may be just short of a window.
        stretch = samples.values[:, start : start + count].T
        return [np.pad(stretch, ((0, max(front.size - len(stretch), 0)), (0, 0)), "edge")]

    def resolved_keys(self) -> dict[str, object]:
        rate_hz = self.front.signal.rate_hz
        return super().resolved_keys() | {"window": self.front.size / rate_hz, "hop": self.front.hop / rate_hz}

    def views(self, context: Context, features: Sequence[str]) -> dict[str, list[str]]:
        return window_views(context, features)

    def viewed(self, rows: FeatureRows, columns: Sequence[str]) -> FeatureRows:
        return super().viewed(as_in_training(rows), columns) if columns else rows

    def optional_parts(self) -> set[str]:
        """The spectrum's cost grows with the square of the window, so long windows do without it."""
        front = self.front
        terms_per_s = front.size**2 / 4 * len(front.channels) * front.signal.rate_hz / front.hop
        return set(PART_OF_STAT.values()) - ({"spectrum"} if terms_per_s > _MOST_SPECTRAL_TERMS_PER_S else set())

    def is_afforded(self, column: str, parts: set[str]) -> bool:
        feature = split_view(column)[0]
        return feature.startswith("setting:") or (
            part_of(feature) in {"level", *parts} and not feature.endswith(_FRAGILE)
        )


def _examples(dataset: Dataset, front: Windows) -> Examples:
    study, preset, trials = dataset.study, dataset.preset, dataset.trials
    features = window_features(front, preset)
    lengths = [len(samples.times) / samples.rate_hz for trial in trials for samples in _durations(trial, front)]
    count = int(sum(lengths) * front.signal.rate_hz / front.hop) + 1
    check_size(count, len(features) + preset.reads_windows * len(front.channels) * front.size // 2)
    copies = min(max(preset.enough_rows // count, 2 if preset.turn_deg else 1), preset.copies, front.hop)
    done = each(
        partial(_describe, study, dataset.task, preset, front, features, copies, dataset.y), trials, "Describing"
    )
    pieces = sorted((piece for some in done for piece in some), key=lambda piece: piece[0])
    notes = [note for _, name, _, rows, labels in pieces for note in window_notes(name, rows[~labels.copy], front)]
    if not any(len(piece[3]) for piece in pieces):
        raise GrindsenseError(
            f"no recording has a gap-free stretch of {front.size / front.signal.rate_hz:.3g} s; the longest lasts "
            f"{max(lengths):.3g} s at {front.signal.rate_hz:.4g} Hz. Use a shorter --window or, if that rate is wrong, "
            "--time-unit or --rate."
        )
    spanned = sum(samples.times[-1] - samples.times[0] for _, _, samples, rows, _ in pieces if len(rows))
    windows = sum(int((~labels.copy & (rows.cause != Cause.LOST)).sum()) for *_, rows, labels in pieces)
    covered = (windows * front.hop + 2 * front.size * len(pieces)) / front.signal.rate_hz
    if covered < _LEAST_COVERED * spanned:
        message = (
            f"The recordings have gaps, so over {1 - covered / spanned:.0%} of their time has "
            "no estimate. A shorter --window loses less."
        )
        notes.append(Note("caution", "gaps", "", message))
    rows, labels = FeatureRows.joined([piece[3] for piece in pieces]), Labels.joined([piece[4] for piece in pieces])
    return Examples.of(dataset, front, rows, labels, notes, {row: [samples] for row, _, samples, _, _ in pieces})


def check_size(windows: int, values_each: int) -> None:
    if windows * values_each > _MOST_VALUES:
        raise GrindsenseError(f"{windows:,} windows would take over 8 GB. Use a longer --hop, or fewer --inputs.")


def window_notes(name: str, rows: FeatureRows, front: Windows) -> list[Note]:
    """What is left out of one recording's rows."""
    if not len(rows):
        return [Note("left out", "short", name, "it has no gap-free stretch as long as a window.")]
    message = f"in {rows.bad.sum()} of its windows, {rows.commonest_reason(front.channels)}."
    return [Note("left out", "bad-data", f"part of {name}", message)] if rows.bad.any() else []


def clock_of(trial: Trial, sensor: Sensor) -> Samples:
    """One sensor's samples, for their times. A recording with no clock is refused."""
    channel = trial.recordings[sensor.file][sensor.called or sensor.name]
    if channel.rate_hz is None:
        samples_of(trial.recordings, [sensor])
    return Samples(channel.values[None], channel.times, channel.rate_hz or 1.0)


def _durations(trial: Trial, front: Windows) -> list[Samples]:
    clock = clock_of(trial, front.sensors[0])
    return [stretch.of(clock, trial.name) for stretch in trial.stretches]


def _describe(
    study: Study, task: Task, preset: Preset, front: Windows, features: list[str], copies: int, y: Floats, trial: Trial
) -> list[tuple[int, str, Samples, FeatureRows, Labels]]:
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
                values = turned(sound, front, preset.turn_deg, np.random.default_rng([study.seed, len(sound.T), copy]))
            cuts.append(cutter.whole(values[:, first:], samples.times[first:]))
        rows = FeatureRows.joined(cuts)
        truth = trial.truth.medians(rows.start_s, window_s) if trial.truth else y[np.full(len(rows), stretch.row)]
        labels = replace(
            Labels.of(np.full(len(rows), stretch.row), trial.name, truth), copy=np.arange(len(rows)) >= len(cuts[0])
        )
        if trial.truth:
            contact_s, near = trial.truth.contact_s, CONTACT_MARGIN_S
            labels = replace(labels, idle=_share(rows, contact_s, 0) < 0.5, kept=_share(rows, contact_s, near) >= 0.5)
        elif task.working_spans and len(rows):
            working_s = samples.times[task.working_spans(sound, samples.rate_hz) - np.arange(2)] + [
                0,
                1 / samples.rate_hz,
            ]
            share = _share(rows, working_s, 0)
            labels = replace(labels, idle=share < 0.5, kept=share > 0.9)
        pieces.append((stretch.row, trial.name, samples, rows, labels))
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


def turned(values: Floats, front: Windows, degrees: float, rng: np.random.Generator) -> Floats:
    """As if the sensors were mounted at another angle: one random rotation of all three-axis sensors."""
    x, y, z = np.tan(np.radians(rng.normal(0, degrees, 3)) / 2)
    skew = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    rotation = np.linalg.solve(np.eye(3) - skew, np.eye(3) + skew)
    names, rotated = [sensor.name for sensor in front.sensors], values.copy()
    for triad in triads(names).values():
        axes = [names.index(name) for name in triad]
        rotated[axes] = rotation @ values[axes]
    return rotated
