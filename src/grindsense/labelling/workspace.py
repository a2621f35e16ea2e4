"""What one run of `label` works on: its recordings, its index, and perhaps a model."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.names import find_column
from grindsense.core.recording import Reading, Recording
from grindsense.labelling.labels import Labelling, Labels, Unstorable
from grindsense.labelling.proposals import proposals
from grindsense.labelling.spectrogram import usual_size
from grindsense.labelling.traces import Trace
from grindsense.monitor.monitor import Monitor
from grindsense.readers.read import read_all
from grindsense.recipe.study import reading_from


@dataclass(frozen=True, eq=False)
class Opened:
    """A recording in memory."""

    traces: list[Trace]
    findings: list[str]

    @property
    def duration_s(self) -> float:
        return max(float(trace.times[-1]) + 1 / trace.rate_hz for trace in self.traces)


class Workspace:
    """The page names a recording by its number, so it can reach no other file."""

    def __init__(
        self,
        recordings: Sequence[Path],
        labels: Labels,
        monitor: Monitor | None,
        *,
        classes: Sequence[str],
        cells: Mapping[str, str],
        reading: Mapping[str, Any],
    ) -> None:
        self.recordings, self.labels, self._monitor = list(recordings), labels, monitor
        self._classes, self._cells, self._flags = list(classes), dict(cells), dict(reading)
        now = labels.now()
        self._files = [{"file": path} for path in recordings]
        for files in self._files:
            if (index := now.text.index) and (rows := now.rows.get(files["file"])):
                named = {column: index.path(rows[0], column) for column in index.file_columns[1:]}
                files.update({column: path.resolve() for column, path in named.items() if path})
        self._readings, self._rate_overrides = {"file": reading_from(reading)}, True
        if monitor:
            trained = monitor.files(**reading)
            self._readings, self._rate_overrides = dict(trained.readings), trained.rate_overrides
        self._reading_lock = threading.Lock()
        self._opened = lru_cache(maxsize=2)(self._open)

    def summary(self) -> dict[str, Any]:
        now = self.labels.now()
        used = dict.fromkeys(label for _, _, label in now.marks if label)
        names = _short_names(self.recordings)
        return {
            "index": str(self.labels.path),
            "target": self.labels.target,
            "classes": list(dict.fromkeys([*self._classes, *used])),
            "has_model": self._monitor is not None,
            "recordings": [
                {"name": name, "stretches": len(now.marked(path))}
                for name, path in zip(names, self.recordings, strict=True)
            ],
        }

    def opened(self, number: int) -> Opened:
        stamps = [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, self._files[number].values())]
        with self._reading_lock:
            return self._opened(number, tuple(stamps))

    def description(self, number: int) -> dict[str, Any]:
        opened = self.opened(number)
        channels = [
            {
                "name": trace.name,
                "unit": trace.unit,
                "rate_hz": trace.rate_hz,
                "gap_s": trace.gap_s,
                "plausible": trace.plausible,
                "frame": usual_size(trace.rate_hz),
            }
            for trace in opened.traces
        ]
        return {"duration_s": opened.duration_s, "channels": channels, "findings": opened.findings}

    def labelling(self, number: int) -> dict[str, Any]:
        """With the columns that each stretch has a cell of, and `--set` in the cells that are empty."""
        labelling, columns = self.labels.of(self.recordings[number]), self.labels.now().columns
        for name, value in self._cells.items():
            column = find_column(name, list(columns)) or name
            labelling.cells[column] = labelling.cells.get(column) or value
        varying = [name for name, is_shared in columns.items() if not is_shared]
        return labelling.model_dump() | {"columns": varying}

    def save(self, number: int, labelling: Labelling) -> str:
        """`train` refuses a stretch with no samples, so no new one is saved."""
        recording, traces = self.recordings[number], self.opened(number).traces
        now = self.labels.now()
        present = {now.marks[row][:2] for row in now.marked(recording)}
        for start, end in {(stretch.start_s, stretch.end_s) for stretch in labelling.stretches} - present:
            span = np.array([-np.inf if start is None else start, np.inf if end is None else end])
            if not any(np.diff(np.searchsorted(trace.times, span - 1e-6))[0] > 0 for trace in traces):
                raise Unstorable(f"there are no samples from {max(span[0], 0):g} to {span[1]:g} s.")
        return self.labels.save(recording, labelling)

    def proposals(self, number: int) -> dict[str, Any]:
        if self._monitor is None:
            raise GrindsenseError("there is no model. Start label again with --model.")
        targets = list(self._monitor.model.targets)
        now, row = self.labels.now(), dict[str, object]()
        if (index := now.text.index) and (rows := now.rows.get(self.recordings[number])):
            cells = index.table.row(rows[0], named=True)
            row = {name: cells[name] for name in now.columns if cells[name] is not None}
        row |= {name: value for name, value in self._cells.items() if not find_column(name, list(row))}
        row |= {column: str(path) for column, path in self._files[number].items()}
        return proposals(self._monitor, row, find_column(self.labels.target, targets) or targets[0], self._flags)

    def _open(self, number: int, stamps: object) -> Opened:
        traces: list[Trace] = []
        findings: list[str] = []
        for column, path in self._files[number].items():
            recording = self._read(path, self._readings.get(column, Reading()))
            findings += [found.message for found in recording.findings]
            clocks: dict[object, Floats] = {}
            for channel in recording.channels:
                if channel.rate_hz is None:
                    raise GrindsenseError(f"{path.name} has no clock. Start label again with --rate HZ.")
                clock = id(channel.stamps), channel.rate_hz, len(channel.values)
                if clock not in clocks:
                    clocks[clock] = channel.times
                if len(channel.values):
                    traces.append(Trace(channel, clocks[clock], channel.rate_hz))
        if not traces:
            raise GrindsenseError(f"{self.recordings[number].name} has no samples.")
        return Opened(traces, findings)

    def _read(self, path: Path, reading: Reading) -> Recording:
        """As `predict` reads it: a rate that the model remembers may serve only channels with no clock."""
        recording, *others = read_all(path, reading if self._rate_overrides else reading.but(rate=None))
        if others:
            raise GrindsenseError(
                f"{path.name} holds {len(others) + 1} recordings, and an index cannot tell their stretches apart. "
                "Choose a sheet with --sheet, or save each part between the logger's restarts as a file."
            )
        rate_hz = reading.rate or self._readings["file"].rate
        return replace(
            recording, channels=tuple(replace(one, rate_hz=one.rate_hz or rate_hz) for one in recording.channels)
        )


def _short_names(paths: Sequence[Path]) -> list[str]:
    """Each path without the folders that all share."""
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [Path(*path.parts[shared:]).as_posix() for path in paths]
