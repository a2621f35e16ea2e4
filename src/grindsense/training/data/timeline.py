"""Training's half of a timeline: recordings are described whole, and each window has the label of its middle."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.core.names import find
from grindsense.features.surroundings import Surroundings
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.time_scale import MOST_HOPS, TimeScale
from grindsense.frontends.windows import WindowCutter, Windows
from grindsense.learners.views import common_views, surrounding_columns
from grindsense.model.context import Context
from grindsense.model.waiting import APART, hops_of
from grindsense.monitor.entries import aligned_of, nearest_rows
from grindsense.training.data.dataset import Dataset
from grindsense.training.data.examples import Examples, Labels
from grindsense.training.data.inputs import choose_sensors
from grindsense.training.data.memory import AMPLE_BYTES, check_rows, most_windows
from grindsense.training.data.notes import Note
from grindsense.training.data.outline import Runs
from grindsense.training.data.source import Loaded
from grindsense.training.data.stretches import Span, as_timeline, labelled, true_spans
from grindsense.training.data.thinning import Blocks, Piece, Reach, thin
from grindsense.training.data.time_scale import HOPS_PER_WINDOW, time_scale, window_for
from grindsense.training.data.trainer import EXCERPT_VALUES
from grindsense.training.data.trials import Trial, each_loaded
from grindsense.training.data.window_plan import window_features, window_front
from grindsense.training.data.windows import (
    WindowTrainer,
    cut_in_parts,
    runs_of,
    samples_at_once,
    stretches_of,
    turned,
    window_notes,
)

_BYTES_PER_CHANNEL = 1600
"""About what a window comes to with its views. Its copy takes as much again, which a timeline is allowed.

The hop grows before a long study is thinned.
"""

_EXCERPT_STRETCHES, _EXCERPT_HOPS = 6, 12


class TimelineTrainer(WindowTrainer):
    @classmethod
    def learned(cls, dataset: Dataset) -> tuple[Self, list[Note]]:
        study, trials = dataset.study, dataset.trials
        sensors, derived, notes = choose_sensors(study, dataset.index, trials)
        clocks, rate_hz = [runs_of(trial, sensors[0]) for trial in trials], max(sensor.rate_hz for sensor in sensors)
        timelines = [true_spans(trial, dataset.y, clock.end_s) for trial, clock in zip(trials, clocks, strict=True)]
        chosen_s = window_for(timelines, clocks, rate_hz)
        window_s = study.window or chosen_s
        least_s = _labelled_s(dataset, clocks) * len(sensors) * _BYTES_PER_CHANNEL / AMPLE_BYTES
        hop_s = study.hop or study.window or min(max(window_s / HOPS_PER_WINDOW, least_s), window_s)
        front = window_front(study.but(window=window_s, hop=hop_s), dataset.preset, sensors, derived)
        return cls(front.but(scale=time_scale(chosen_s, front.window_s, front.hop_s, study.delay, clocks))), notes

    @property
    def _scale(self) -> TimeScale:
        assert self.front.scale is not None
        return self.front.scale

    def examples(self, dataset: Dataset) -> Examples:
        front, trials = self.front, dataset.trials
        features, clocks = window_features(front, dataset.preset), [runs_of(one, front.sensors[0]) for one in trials]
        blocks, notes = self._thinned(dataset, features, clocks)
        described = each_loaded(partial(_describe, dataset, front, features, blocks), trials, "Describing")
        for trial, one in zip(trials, described, strict=True):
            if one.has_labels:
                notes += window_notes(trial.name, one.rows[np.isfinite(one.labels.y[:, 0])], front)
        if not any(len(one.rows) for one in described):
            raise GrindsenseError(
                f"no labelled time lies in a gap-free stretch of {front.window_s:.3g} s at {front.signal.rate_hz:.4g} "
                "Hz. Use a shorter --window or, if that rate is wrong, --time-unit or --rate."
            )
        parts = [(one.rows, one.labels) for one in described]
        parts += _shuffled(dataset, described) if dataset.preset.copies > 1 else []
        rows, labels = FeatureRows.joined([part[0] for part in parts]), Labels.joined([part[1] for part in parts])
        del described, parts
        rest = _unlabelled_class(dataset)
        spans = {
            trial.name: _clipped(true_spans(trial, dataset.y, clock.end_s, rest), blocks[_key(trial)])
            for trial, clock in zip(trials, clocks, strict=True)
            if trial.stretches[0].row < len(dataset.groups)
        }
        examples = Examples.of(dataset, front, rows, labels, notes, partial(stretches_of, front))
        return replace(examples, timeline=as_timeline(spans, dataset.classes))

    def _thinned(
        self, dataset: Dataset, features: list[str], clocks: Sequence[Runs]
    ) -> tuple[dict[tuple[str, int], Blocks], list[Note]]:
        """Each recording's blocks by `_key`. Time far from any label takes no memory."""
        trials, hop_s, scale = dataset.trials, self.front.hop_s, self._scale
        row_bytes = 8 * (2 * len(features) + len(surrounding_columns(features, scale)))
        most, labelled_s = most_windows(row_bytes), max(_labelled_s(dataset, clocks), hop_s)
        check_rows(2 * min(int(labelled_s / hop_s), most), row_bytes, "windows", "Use fewer --inputs.")
        pieces = [
            Piece(_group_of(dataset, trial, trial.stretches[0].row), clock, -np.inf, np.inf)
            for trial, clock in zip(trials, clocks, strict=True)
        ]
        most = math.ceil(most * sum(piece.seconds for piece in pieces) / labelled_s)
        blocks, notes = thin(pieces, hop_s, Reach(2 * scale.back, scale.delay), most, dataset.study.seed)
        return dict(zip(map(_key, trials), blocks, strict=True)), notes

    def excerpt(self, examples: Examples, usable: Ints, first: int) -> list[Floats]:
        """The starts of a few stretches, joined, so that the self-test has changes to decode."""
        front, most = self.front, max(EXCERPT_VALUES // len(self.front.sensors), self.front.size)
        origins = np.unique(examples.labels.origin[usable])[:_EXCERPT_STRETCHES].tolist()
        starts = [examples.signals[row][0].part(0, _EXCERPT_HOPS * front.hop).whole() for row in origins]
        joined = np.hstack([samples.values for samples in starts]).T
        return [np.pad(joined[:most], ((0, max(front.size - len(joined), 0)), (0, 0)), "edge")]

    def resolved_keys(self) -> dict[str, object]:
        return super().resolved_keys() | {"delay": self.front.delay_s}

    def views(self, context: Context, features: Sequence[str]) -> dict[str, list[str]]:
        return common_views(context, surrounding_columns(features, self._scale))

    def viewed(self, rows: FeatureRows, columns: Sequence[str]) -> FeatureRows:
        names = (*rows.names, *columns)
        x = Surroundings(rows.names, names, self._scale.ahead)(rows.x, hops_of(rows), rows.bad)
        return replace(rows, names=names, x=x)

    def steadied(self, features: Sequence[str]) -> list[str]:
        return [f"{feature}|around{self._scale.reaches[0]}" for feature in features]


@dataclass(frozen=True, eq=False)
class _Described:
    """One recording's rows, and the same with its sensors turned."""

    rows: FeatureRows
    turned: FeatureRows
    labels: Labels
    has_labels: bool


def _describe(
    dataset: Dataset,
    front: Windows,
    features: list[str],
    thinned: dict[tuple[str, int], Blocks],
    trial: Trial,
    loaded: Loaded,
) -> _Described:
    """Unlabelled rows stay as the surroundings of labelled ones, unless they are far from any."""
    whole, preset, rest = aligned_of(loaded.recordings, front.sensors), dataset.preset, _unlabelled_class(dataset)
    cutter, stretches = WindowCutter(front, features, whole.rate_hz), labelled(trial, dataset.y)
    blocks, step = thinned[_key(trial)], samples_at_once(front, features)
    rows = blocks.taken_from(cut_in_parts(cutter, whole.blocks(step)))
    origin, is_inside = nearest_rows(stretches or trial.stretches, (rows.start_s + rows.end_s) / 2)
    y = np.where(is_inside & bool(stretches), dataset.y[origin, 0], np.nan if rest is None else rest)
    hops = hops_of(rows)
    known = hops[np.isfinite(y)]
    kept = np.flatnonzero(np.searchsorted(known, hops - MOST_HOPS) < np.searchsorted(known, hops + MOST_HOPS + 1))

    # Each fold is estimated without the other groups' rows, so a group's rows must not lean on another's.
    group = np.unique([_group_of(dataset, trial, row) for row in origin[kept].tolist()], return_inverse=True)[1]
    is_cut_off = (np.diff(kept, prepend=-1) > 1) | (np.diff(group, prepend=-1) != 0)
    originals = replace(rows[kept], fresh=rows.fresh[kept] | (np.arange(len(kept)) == 0))
    originals = replace(originals, missed=np.where(is_cut_off & ~originals.fresh, APART, originals.missed))

    copy = originals
    if preset.turn_deg:
        rng = np.random.default_rng([dataset.study.seed, len(whole.times)])
        remounted = turned(whole.blocks(step), front, preset.turn_deg, rng)
        other = blocks.taken_from(cut_in_parts(cutter, remounted))[kept]
        copy = replace(originals, x=np.where(other.bad[:, None], originals.x, other.x))
    for stretch in trial.stretches:
        stretch.of(whole, trial.name)
    labels = Labels.of(origin[kept], trial.name, y[kept, None]).within(blocks.holds(originals))
    return _Described(originals, copy, labels, bool(stretches) and bool(len(blocks.spans_s)))


def _key(trial: Trial) -> tuple[str, int]:
    return trial.name, trial.stretches[0].row


def _clipped(spans: Sequence[Span], blocks: Blocks) -> list[Span]:
    """What lies within the blocks. Those that touch count as one."""
    edges, counts = np.unique(blocks.spans_s, return_counts=True)
    return [
        (max(start_s, from_s), min(end_s, to_s), label)
        for from_s, to_s in edges[counts == 1].reshape(-1, 2).tolist()
        for start_s, end_s, label in spans
        if start_s < to_s and from_s < end_s
    ]


def _shuffled(dataset: Dataset, described: Sequence[_Described]) -> list[tuple[FeatureRows, Labels]]:
    """A copy of each group's rows with its stretches in a random order, so that no script's order is learned."""
    by_group: dict[str, list[tuple[FeatureRows, Labels]]] = {}
    for trial, one in zip(dataset.trials, described, strict=True):
        rows, labels = one.turned, replace(one.labels, copy=np.ones(len(one.rows), bool))
        starts = (np.diff(np.nan_to_num(labels.y[:, 0], nan=-1), prepend=-2) != 0) | (rows.missed > 0)
        for piece in np.split(np.arange(len(rows)), np.flatnonzero(starts))[1:]:
            group = _group_of(dataset, trial, int(labels.origin[piece[0]]))
            by_group.setdefault(group, []).append((rows[piece], labels[piece]))
    copies = []
    for pieces in by_group.values():
        order = np.random.default_rng([dataset.study.seed, len(pieces)]).permutation(len(pieces)).tolist()
        rows = FeatureRows.joined([pieces[at][0] for at in order])
        copies.append((replace(rows, fresh=np.arange(len(rows)) == 0), Labels.joined([pieces[at][1] for at in order])))
    return copies


def _group_of(dataset: Dataset, trial: Trial, row: int) -> str:
    return dataset.groups[row] if row < len(dataset.groups) else f"pre-training on {trial.name}"


def _unlabelled_class(dataset: Dataset) -> int | None:
    name = dataset.study.unlabelled and find(dataset.study.unlabelled, dataset.classes)
    return dataset.classes.index(name) if name else None


def _labelled_s(dataset: Dataset, clocks: Sequence[Runs]) -> float:
    """The recorded time that has a class."""
    total = 0.0
    for trial, clock in zip(dataset.trials, clocks, strict=True):
        spans = np.reshape(true_spans(trial, dataset.y, clock.end_s, _unlabelled_class(dataset)), (-1, 3))
        total += float(np.diff(clock.recorded_s(spans[:, :2])).sum())
    return total
