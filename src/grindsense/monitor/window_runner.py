"""Running a model on windows. Short files' windows are estimated together, as a call costs as much as 100 rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import cast

import numpy as np
import polars as pl

from grindsense.align.grid import Samples
from grindsense.core.errors import GrindsenseError
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.windows import WindowCutter, Windows
from grindsense.model.model import Model
from grindsense.model.predictor import Predictor
from grindsense.monitor.entries import Entry, chains_of, samples_of
from grindsense.monitor.estimates import Job, Outcome, Piece, RecordingRunner, attempt
from grindsense.monitor.stream import WindowStream

_STEP_VALUES = 8_000_000
SAME_LOGGER = 0.02
"""The rates that are measured in one logger's short files differ by up to this share."""


@dataclass(eq=False)
class _Draft:
    """A piece whose estimates are still to come. It begins `offset_s` into its recording, in the index's `row`."""

    stretch: int
    row: int
    name: str
    seconds: float = 0.0
    offset_s: float = 0.0
    frames: list[pl.DataFrame] = field(default_factory=list)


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
        # The recording that is being cut, and those of its files in which a window may yet start.
        self._cutter: WindowCutter | None = None
        self._open: list[_Draft] = []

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
            else fault or [Piece(draft.stretch, pl.concat(draft.frames), draft.seconds) for draft in drafts]
            for drafts in drafted
        ]

    def unusable(self, name: str, row: int) -> pl.DataFrame:
        rows, draft = self._unusable_row(), _Draft(0, row, name)
        if self.job.model.reads_windows:
            rows = replace(rows, windows=np.zeros((1, len(self._front.channels), self._front.size), np.float32))
        self._add(rows, draft)
        self._flush()
        return draft.frames[0]

    def _drafts(self, entry: Entry, chain: Sequence[Entry]) -> list[_Draft]:
        parts, drafts, windows = entry.read(self.job.model), [], 0
        for name, recordings in parts:
            whole = samples_of(recordings, self._front.sensors)
            for number, stretch in enumerate(entry.stretches):
                drafts.append(_Draft(number, stretch.row, name))
                goes_on = entry is not chain[-1] and name == parts[-1][0]
                windows += self._cut(stretch.of(whole, entry.name), drafts[-1], goes_on=goes_on)
        if not windows and len(chain) == 1:
            raise GrindsenseError(
                f"{entry.name} has no gap-free stretch of {self._front.window_s:g} s, the model's window. "
                "Record for longer, or train with a shorter --window."
            )
        return drafts

    def _cut(self, samples: Samples, draft: _Draft, *, goes_on: bool) -> int:
        """Queue the samples' windows, a long recording's in several steps, and give their number."""
        model, front, times, count = self.job.model, self._front, samples.times, 0
        cutter = self._cutter_for(samples.rate_hz)
        draft.seconds = float(times[-1] - times[0]) + 1 / cutter.source_hz if len(times) else 0.0
        if self._open:
            draft.offset_s = self._open[-1].offset_s + self._open[-1].seconds
            times = times + draft.offset_s
        self._open.append(draft)
        values_per_hop = len(model.columns) + len(front.channels) * (front.size if model.reads_windows else front.hop)
        step = max(_STEP_VALUES // values_per_hop, 1) * front.hop
        for start in range(0, max(len(times), 1), step):
            cut = cutter.push if goes_on or start + step < len(times) else cutter.whole
            rows = cut(samples.values[:, start : start + step], times[start : start + step])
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
        self._waiting.append((rows, draft))
        raw_values = 0 if rows.windows is None else rows.windows.size
        self._waiting_values += len(rows) * len(self.job.model.columns) + raw_values
        if 2 * self._waiting_values > _STEP_VALUES:
            self._flush()

    def _flush(self) -> None:
        """Each recording starts with a fresh row, so none sees another's past."""
        if not self._waiting:
            return
        parts, drafts = zip(*self._waiting, strict=True)
        self._waiting, self._waiting_values = [], 0
        was_broken, self._is_broken = self._is_broken, True
        counts, model = np.array([len(rows) for rows in parts]), self.job.model
        settings = self.job.settings[np.repeat([draft.row for draft in drafts], counts)]
        frame = self._predictor.push(FeatureRows.joined(parts).with_columns(model.context.setting_columns, settings))
        counts *= len(model.targets)
        names = pl.Series("file", [draft.name for draft in drafts])
        frame.insert_column(0, names.gather(np.repeat(np.arange(len(drafts)), counts)))
        for draft, stop, count in zip(drafts, counts.cumsum().tolist(), counts.tolist(), strict=True):
            draft.frames.append(frame.slice(stop - count, count))
        self._is_broken = was_broken

    @cached_property
    def _predictor(self) -> Predictor:
        return self.job.predictor()
