"""Training's half of the windows: their labels, their copies and their checks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Self

import numpy as np

from grindsense.align.grid import Aligned, Samples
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
from grindsense.model.past import LONGEST_VIEW, as_in_training
from grindsense.monitor.entries import aligned_of
from grindsense.recipe.derived import triads
from grindsense.recipe.study import Study
from grindsense.tasks.preset import Preset
from grindsense.tasks.task import Task
from grindsense.training.data.dataset import Dataset
from grindsense.training.data.examples import Examples, Labels
from grindsense.training.data.inputs import bounded, check_alike, check_clock, choose_sensors
from grindsense.training.data.memory import AMPLE_BYTES, check_rows, most_windows
from grindsense.training.data.notes import Note
from grindsense.training.data.outline import Runs
from grindsense.training.data.source import Loaded
from grindsense.training.data.thinning import Blocks, Piece, Reach, thin
from grindsense.training.data.trainer import EXCERPT_ROWS, EXCERPT_VALUES, Trainer
from grindsense.training.data.trials import Trial, each_loaded
from grindsense.training.data.window_plan import window_features, window_front

_VALUES_AT_ONCE = 2_000_000
_START_WINDOWS = 16
"""Views measure from a recording's first few sound windows, which are among these."""

_WORTH_MORE_THAN_RAW = 5000
"""Raw windows are given up sooner than a study is thinned to fewer rows than this."""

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
        stretch = samples.part(start, start + count).whole().values.T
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


@dataclass(frozen=True, eq=False)
class _Plan:
    """The `blocks` are by trial's name and index row. Each is cut `copies` times, and `raw` says with its samples."""

    features: list[str]
    raw: bool
    copies: int
    blocks: dict[tuple[str, int], Blocks]


def _plan(dataset: Dataset, front: Windows) -> tuple[_Plan, list[Note]]:
    """As much of the study as memory has room for."""
    preset, features, notes = dataset.preset, window_features(front, dataset.preset), []
    pieces = {
        (trial.name, one.row): Piece(dataset.stratum(one.row), runs_of(trial, front.sensors[0]), one.start_s, one.end_s)
        for trial in dataset.trials
        for one in trial.stretches
    }
    count = int(sum(piece.seconds for piece in pieces.values()) / front.hop_s) + 1
    views = window_views(dataset.context, features)
    past = {name for learner in preset.learners for name in views.get(learner.view, ()) if split_view(name)[1]}
    row_bytes = 8 * (len(features) + (len(features) + len(past) if past else 0))
    raw_bytes, least = 4 * len(front.channels) * front.size, 2 if preset.turn_deg else 1
    raw = preset.reads_windows
    if raw and min(least * count, _WORTH_MORE_THAN_RAW) * (row_bytes + raw_bytes) > AMPLE_BYTES:
        raw = _needs_raw(dataset)
        message = "The windows have too many samples to keep, so no learner of raw windows is tried."
        notes += [] if raw or dataset.model else [Note("finding", "memory", "", message)]
    row_bytes += raw * raw_bytes
    # Each fit and each estimate takes a copy of the raw windows that it reads.
    most = most_windows(row_bytes + raw * raw_bytes)
    check_rows(min(least * count, most), row_bytes, "windows", "Use a shorter --window, or fewer --inputs.")
    copies = min(max(min(preset.enough_rows, AMPLE_BYTES // row_bytes) // count, least), preset.copies, front.hop)
    reach = Reach(LONGEST_VIEW, first=_START_WINDOWS) if past or dataset.study.per else Reach(preset.smooth - 1)
    blocks, thinned = thin(list(pieces.values()), front.hop_s, reach, most // copies, dataset.study.seed)
    return _Plan(features, raw, copies, dict(zip(pieces, blocks, strict=True))), notes + thinned


def _needs_raw(dataset: Dataset) -> bool:
    if dataset.model:
        return any(member.channels for head in dataset.model.all_heads for member in head.members)
    return dataset.preset.search != "portfolio" or all(one.view == "windows" for one in dataset.preset.learners)


def _examples(dataset: Dataset, front: Windows) -> Examples:
    plan, notes = _plan(dataset, front)
    trials = [
        trial
        for trial in dataset.trials
        if any(len(plan.blocks[trial.name, stretch.row].spans_s) for stretch in trial.stretches)
    ]
    describe = partial(_describe, dataset.study, dataset.task, dataset.preset, front, plan, dataset.y)
    pieces = sorted(chain.from_iterable(each_loaded(describe, trials, "Describing")), key=lambda piece: piece.row)
    notes += [note for piece in pieces for note in piece.notes]
    if not any(len(piece.rows) for piece in pieces):
        longest_s = max(piece.recorded_s for piece in pieces)
        raise GrindsenseError(
            f"no recording has a gap-free stretch of {front.size / front.signal.rate_hz:.3g} s; the longest lasts "
            f"{longest_s:.3g} s at {front.signal.rate_hz:.4g} Hz. Use a shorter --window or, if that rate is wrong, "
            "--time-unit or --rate."
        )
    spanned = sum(piece.spanned_s for piece in pieces)
    covered = sum(piece.covered_s for piece in pieces)
    if covered < _LEAST_COVERED * spanned:
        message = (
            f"The recordings have gaps, so over {1 - covered / spanned:.0%} of their time has "
            "no estimate. A shorter --window loses less."
        )
        notes.append(Note("caution", "gaps", "", message))
    rows, labels = FeatureRows.joined([one.rows for one in pieces]), Labels.joined([one.labels for one in pieces])
    del pieces
    return Examples.of(dataset, front, rows, labels, notes, partial(stretches_of, front))


def stretches_of(front: Windows, trial: Trial, loaded: Loaded) -> list[list[Aligned]]:
    whole = aligned_of(loaded.recordings, front.sensors)
    return [[stretch.of(whole, trial.name)] for stretch in trial.stretches]


def window_notes(name: str, rows: FeatureRows, front: Windows) -> list[Note]:
    """What is left out of one recording's rows."""
    if not len(rows):
        return [Note("left out", "short", name, "it has no gap-free stretch as long as a window.")]
    message = f"in {rows.bad.sum()} of its windows, {rows.commonest_reason(front.channels)}."
    return [Note("left out", "bad-data", f"part of {name}", message)] if rows.bad.any() else []


def runs_of(trial: Trial, sensor: Sensor) -> Runs:
    """One sensor's clock. A recording with none is refused."""
    check_clock(channel := trial.channel(sensor), trial.outlines[sensor.file].name)
    return channel.runs


def cut_in_parts(cutter: WindowCutter, parts: Iterable[Samples]) -> Iterator[FeatureRows]:
    """`cutter.whole`, for samples that arrive in parts."""
    for part in parts:
        yield cutter.push(part.values, part.times)
    yield cutter.finish()


def samples_at_once(front: Windows, features: Sequence[str], *, raw: bool = False) -> int:
    """So many that neither they nor their rows take much memory."""
    channels = len(front.channels)
    return front.hop * max(_VALUES_AT_ONCE // max(channels * front.hop, len(features) + raw * channels * front.size), 1)


@dataclass(frozen=True, eq=False)
class _Described:
    """The stretch of one `row` of the index, whose windows cover `covered_s` of the `spanned_s` in its blocks."""

    row: int
    rows: FeatureRows
    labels: Labels
    notes: list[Note]
    recorded_s: float
    spanned_s: float
    covered_s: float


def _describe(
    study: Study, task: Task, preset: Preset, front: Windows, plan: _Plan, y: Floats, trial: Trial, loaded: Loaded
) -> list[_Described]:
    whole = aligned_of(loaded.recordings, front.sensors)
    cutter = WindowCutter(front, plan.features, whole.rate_hz, raw=plan.raw)
    hop, step = front.hop * whole.rate_hz / front.signal.rate_hz, samples_at_once(front, plan.features, raw=plan.raw)
    pieces = []
    for stretch in trial.stretches:
        samples, blocks = stretch.of(whole, trial.name), plan.blocks[trial.name, stretch.row]
        if not len(blocks.spans_s):
            continue
        cuts = []
        for copy in range(plan.copies):
            parts = samples.part(round(copy * hop / plan.copies), len(samples.times)).blocks(step)
            if copy and preset.turn_deg:
                rng = np.random.default_rng([study.seed, len(samples.times), copy])
                parts = turned(_mended(front, parts), front, preset.turn_deg, rng)
            cuts.append(blocks.taken_from(cut_in_parts(cutter, parts)))
        rows, truth = FeatureRows.joined(cuts), loaded.truth
        known = truth.medians(rows.start_s, front.window_s) if truth else y[np.full(len(rows), stretch.row)]
        labels = Labels.of(np.full(len(rows), stretch.row), trial.name, known).within(blocks.holds(rows))
        labels = replace(labels, copy=np.arange(len(rows)) >= len(cuts[0]))
        if truth:
            contact_s, near = truth.contact_s, CONTACT_MARGIN_S
            labels = replace(labels, idle=_share(rows, contact_s, 0) < 0.5, kept=_share(rows, contact_s, near) >= 0.5)
        elif task.working_spans and len(rows):
            working = task.working_spans(
                (part.values for part in _mended(front, samples.blocks(step))), samples.rate_hz
            )
            share = _share(rows, samples.times[working - np.arange(2)] + [0, 1 / samples.rate_hz], 0)
            labels = replace(labels, idle=share < 0.5, kept=share > 0.9)
        in_blocks = replace(cuts[0], windows=None)[blocks.holds(cuts[0])]
        spanned_s = float(np.diff(blocks.spans_s.clip(*samples.times[[0, -1]])).sum()) if len(rows) else 0.0
        covered_s = (in_blocks.cause != Cause.LOST).sum() * front.hop_s + 2 * front.window_s * len(blocks.spans_s)
        notes, recorded_s = window_notes(trial.name, in_blocks, front), len(samples.times) / samples.rate_hz
        pieces.append(_Described(stretch.row, rows, labels, notes, recorded_s, spanned_s, covered_s))
    return pieces


def _mended(front: Windows, parts: Iterable[Samples]) -> Iterator[Samples]:
    guard = Guard(front.sensors)
    return (replace(part, values=guard.push(part.values)[0]) for part in parts)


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


def turned(parts: Iterable[Samples], front: Windows, degrees: float, rng: np.random.Generator) -> Iterator[Samples]:
    """As if the sensors were mounted at another angle: one random rotation of all three-axis sensors."""
    x, y, z = np.tan(np.radians(rng.normal(0, degrees, 3)) / 2)
    skew = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    rotation = np.linalg.solve(np.eye(3) - skew, np.eye(3) + skew)
    names = [sensor.name for sensor in front.sensors]
    for part in parts:
        rotated = part.values.copy()
        for triad in triads(names).values():
            axes = [names.index(name) for name in triad]
            rotated[axes] = rotation @ part.values[axes]
        yield replace(part, values=rotated)
