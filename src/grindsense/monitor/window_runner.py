"""Running a model on windows. Short files' windows are estimated together, as a call costs as much as 100 rows."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import cast

import numpy as np
import polars as pl

from grindsense.align.grid import Aligned
from grindsense.core.arrays import Ints
from grindsense.core.errors import GrindsenseError
from grindsense.core.shelf import Kept, Shelf, loaded
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.windows import WindowCutter, Windows
from grindsense.model.model import Model
from grindsense.model.predictor import Predictor
from grindsense.monitor.entries import Entry, Stretch, aligned_of, chains_of, nearest_rows
from grindsense.monitor.estimates import Job, Outcome, Piece, RecordingRunner, attempt
from grindsense.monitor.stream import WindowStream

_STEP_VALUES = 4_000_000
SAME_LOGGER = 0.02
"""The rates that are measured in one logger's short files differ by up to this share."""


@dataclass(eq=False)
class _Draft:
    """A piece whose estimates are still to come. It begins `offset_s` into its recording.

    It serves the index rows of its `stretches`, of which the first has the `number` in its entry. A timeline's model
    needs what lies around a stretch, so one draft of the whole recording serves them all, and each has its `lengths_s`.
    """

    number: int
    stretches: tuple[Stretch, ...]
    name: str
    lengths_s: tuple[float, ...] = ()
    seconds: float = 0.0
    offset_s: float = 0.0
    frames: dict[int, list[Kept]] = field(default_factory=dict)
    """The estimates so far, by the number of their stretch."""

    def index_rows(self, rows: FeatureRows) -> Ints:
        if len(self.stretches) == 1:
            return np.full(len(rows), self.stretches[0].row)
        return nearest_rows(self.stretches, (rows.start_s + rows.end_s) / 2)[0]

    def add(self, frame: pl.DataFrame, shelf: Shelf) -> None:
        spans = [(0, len(frame))]
        if self.lengths_s:
            middles = (frame["start_s"].to_numpy() + frame["end_s"].to_numpy()) / 2
            spans = np.searchsorted(middles, [(stretch.start_s, stretch.end_s) for stretch in self.stretches]).tolist()
        for number, (start, stop) in enumerate(spans, self.number):
            if stop > start or number not in self.frames:
                self.frames.setdefault(number, []).append(shelf.put(frame.slice(start, stop - start)))

    def pieces(self) -> list[Piece]:
        """The first piece of a stretch carries its length."""
        return [
            Piece(number, frame, 0.0 if place else seconds)
            for (number, frames), seconds in zip(self.frames.items(), self.lengths_s or [self.seconds], strict=True)
            for place, frame in enumerate(frames)
        ]


class WindowRunner(RecordingRunner):
    gives_estimates = True

    @staticmethod
    def stream(
        model: Model, values: Mapping[str, object], *, rate_hz: float | None, limit: float | None, detect: bool | None
    ) -> WindowStream:
        return WindowStream(model, values, rate_hz, limit)

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._front = cast(Windows, job.model.front)
        self._waiting: list[tuple[FeatureRows, _Draft]] = []
        self._waiting_values, self._is_broken = 0, False
        # Whose rows the predictor still holds back, and how many.
        self._owed: deque[tuple[_Draft, int]] = deque()
        # The recording that is being cut, and those of its files in which a window may yet start.
        self._cutter: WindowCutter | None = None
        self._open: list[_Draft] = []
        self._shelf = Shelf()

    def outcomes(self, entries: Sequence[Entry]) -> list[Outcome]:
        chains, drafted = chains_of(entries), []
        for chain in chains:
            self._open = []
            for entry in chain:
                drafted.append(attempt(entry, partial(self._drafts, entry, chain)))
                if isinstance(drafted[-1], GrindsenseError):
                    self._open = []
        fault = None if self._is_broken else attempt(entries[-1], self._flush)
        if self._is_broken and len(chains) > 1:
            # A fault struck while several recordings' rows were being estimated, so each is tried alone.
            return [outcome for chain in chains for outcome in WindowRunner(self.job).outcomes(chain)]
        if self._is_broken:
            fault = fault or [found for found in drafted if isinstance(found, GrindsenseError)][-1]
        return [
            drafts
            if isinstance(drafts, GrindsenseError)
            else fault or [piece for draft in drafts for piece in draft.pieces()]
            for drafts in drafted
        ]

    def unusable(self, name: str, row: int) -> pl.DataFrame:
        rows, draft = self._unusable_row(), _Draft(0, (Stretch(row),), name)
        if self.job.model.reads_windows:
            rows = replace(rows, windows=np.zeros((1, len(self._front.channels), self._front.size), np.float32))
        self._add(rows, draft)
        self._flush()
        return loaded(draft.frames[0][0])

    def _drafts(self, entry: Entry, chain: Sequence[Entry]) -> list[_Draft]:
        parts, drafts, windows = entry.read(self.job.model), [], 0
        for name, recordings in parts:
            whole = aligned_of(recordings, self._front.sensors)
            cuts = [stretch.of(whole, entry.name) for stretch in entry.stretches]
            if self._front.scale:
                lengths_s = tuple(_length_s(cut, whole.rate_hz) for cut in cuts)
                todo = [(whole, _Draft(0, entry.stretches, name, lengths_s))]
            else:
                todo = [(cut, _Draft(at, entry.stretches[at : at + 1], name)) for at, cut in enumerate(cuts)]
            for samples, draft in todo:
                drafts.append(draft)
                windows += self._cut(samples, draft, goes_on=entry is not chain[-1] and name == parts[-1][0])
        if not windows and len(chain) == 1:
            raise GrindsenseError(
                f"{entry.name} has no gap-free stretch of {self._front.window_s:g} s, the model's window. "
                "Record for longer, or train with a shorter --window."
            )
        return drafts

    def _cut(self, samples: Aligned, draft: _Draft, *, goes_on: bool) -> int:
        """Queue the samples' windows, a long recording's in several steps, and give their number."""
        model, front, times, count = self.job.model, self._front, samples.times, 0
        cutter = self._cutter_for(samples.rate_hz)
        draft.seconds = _length_s(samples, cutter.source_hz)
        if self._open:
            draft.offset_s = self._open[-1].offset_s + self._open[-1].seconds
        self._open.append(draft)
        values_per_hop = len(model.columns) + len(front.channels) * (front.size if model.reads_windows else front.hop)
        step = max(_STEP_VALUES // values_per_hop, 1) * front.hop
        for number, block in enumerate(samples.blocks(step), 1):
            cut = cutter.push if goes_on or number * step < len(times) else cutter.whole
            rows = cut(block.values, block.times + draft.offset_s)
            self._hand_out(rows)
            count += len(rows)
        self._open = self._open if goes_on else []
        return count

    def _cutter_for(self, rate_hz: float) -> WindowCutter:
        if self._open and self._cutter and abs(rate_hz / self._cutter.source_hz - 1) <= SAME_LOGGER:
            return self._cutter
        model, self._open = self.job.model, []
        self._cutter = WindowCutter(self._front, model.features, rate_hz, raw=model.reads_windows)
        return self._cutter

    def _hand_out(self, rows: FeatureRows) -> None:
        """A window belongs to the file that it starts in, and its times count from that file's first sample."""
        if len(self._open) == 1 and not self._open[0].offset_s:
            self._add(rows, self._open[0])
            return
        owner = np.searchsorted([draft.offset_s - 1e-7 for draft in self._open], rows.start_s) - 1
        for number, draft in enumerate(self._open):
            part = rows[owner == number]
            start_s = np.maximum(part.start_s - draft.offset_s, 0)
            self._add(replace(part, start_s=start_s, end_s=start_s + self._front.window_s), draft)
        del self._open[: owner.max(initial=0)]

    def _add(self, rows: FeatureRows, draft: _Draft) -> None:
        if 2 * self._waiting_values > _STEP_VALUES:
            self._flush(last=False)
        self._waiting.append((rows, draft))
        raw_values = 0 if rows.windows is None else rows.windows.size
        self._waiting_values += len(rows) * len(self.job.model.columns) + raw_values

    def _flush(self, *, last: bool = True) -> None:
        """Each recording starts with a fresh row, so none sees another's past."""
        if not self._waiting:
            return
        parts, drafts = zip(*self._waiting, strict=True)
        self._waiting, self._waiting_values = [], 0
        was_broken, self._is_broken = self._is_broken, True
        model, index_rows = self.job.model, np.concatenate(list(map(_Draft.index_rows, drafts, parts)))
        rows = FeatureRows.joined(parts).with_columns(model.context.setting_columns, self.job.settings[index_rows])
        self._owed += zip(drafts, (len(part) * len(model.targets) for part in parts), strict=True)
        self._deliver(self._predictor.push(rows, last=last))
        self._is_broken = was_broken

    def _deliver(self, frame: pl.DataFrame) -> None:
        """Share the estimates out to the drafts that are owed them, in turn."""
        paid, left = [], len(frame)
        while self._owed:
            draft, count = self._owed.popleft()
            paid.append((draft, min(count, left)))
            if (left := left - count) < 0:
                self._owed.appendleft((draft, -left))
                break
        drafts, counts = zip(*paid, strict=True)
        names = pl.Series("file", [draft.name for draft in drafts])
        frame.insert_column(0, names.gather(np.repeat(np.arange(len(drafts)), counts)))
        for draft, stop, count in zip(drafts, np.cumsum(counts).tolist(), counts, strict=True):
            draft.add(frame.slice(stop - count, count), self._shelf)

    @cached_property
    def _predictor(self) -> Predictor:
        return self.job.predictor()


def _length_s(samples: Aligned, rate_hz: float) -> float:
    return float(samples.times[-1] - samples.times[0]) + 1 / rate_hz if len(samples.times) else 0.0
