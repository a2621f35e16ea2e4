"""The recordings that an index names, read once each however many stretches are labelled in them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from grindsense.align.files import aligned_files
from grindsense.align.grid import Aligned, Samples, aligned
from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.errors import GrindsenseError, no_such
from grindsense.core.index import Index
from grindsense.core.names import find
from grindsense.core.recording import Reading, Recording
from grindsense.frontends.passes import Passes, S, between
from grindsense.frontends.sensors import Sensor
from grindsense.model.model import Model
from grindsense.monitor.restarts import RESTARTED, across_restarts
from grindsense.readers.read import channel_names, read_all

_IN_STEP_S = 0.5


@dataclass(frozen=True)
class Stretch:
    row: int
    start_s: float = -np.inf
    end_s: float = np.inf

    def of(self, samples: S, owner: str) -> S:
        part = between(samples, self.start_s, self.end_s)
        if len(samples.times) and not len(part.times):
            raise GrindsenseError(
                f"{owner} has no samples from {self.start_s:g} to {self.end_s:g} s: it lasts {samples.times[-1]:g} s. "
                "Correct start_s and end_s, which count from the recording's first sample."
            )
        return part


def nearest_rows(stretches: Sequence[Stretch], times: Floats) -> tuple[Ints, Bools]:
    """For each of these rising times, the index row of the stretch that is nearest, and whether it lies in that."""
    ordered = sorted(stretches, key=lambda stretch: stretch.start_s)
    rows, starts = np.array([one.row for one in ordered]), np.array([one.start_s for one in ordered])
    ends = np.array([one.end_s for one in ordered])
    # Of the stretches that have begun, the one that ends last.
    longest = np.maximum.accumulate(np.where(ends == np.maximum.accumulate(ends), np.arange(len(ends)), 0))
    begun = np.searchsorted(starts, times, "right")
    before, after = longest[np.maximum(begun - 1, 0)], np.minimum(begun, len(rows) - 1)
    past_s = np.where(begun > 0, times - ends[before], np.inf)
    is_next_nearer = (begun < len(rows)) & (starts[after] - times < past_s)
    return rows[np.where(is_next_nearer, after, before)], past_s < 0


@dataclass(frozen=True)
class Entry:
    """One recording's files, by index column, and the index rows that refer to it. `name` is the index's spelling."""

    name: str
    paths: Mapping[str, Path]
    stretches: tuple[Stretch, ...]
    continues: bool = field(default=False, kw_only=True)
    """Whether its first sample follows the last of the entry before it."""

    def part_name(self, part: int, parts: int) -> str:
        """A file may hold several recordings: its sheets or groups, or those of a logger that restarted."""
        return self.name if parts == 1 else f"{self.name}#{part + 1}"

    def read(self, model: Model, also: Sequence[str] = ()) -> list[tuple[str, dict[str, Recording]]]:
        """The name of each recording in it, and the model's channels by index column. `also` names more of `file`."""
        parts = read_entry(self, model, also)
        return [(self.part_name(number, len(parts)), part) for number, part in enumerate(parts)]


@dataclass(frozen=True)
class MemoryEntry(Entry):
    """A recording that is already in memory."""

    recording: Recording

    def read(self, model: Model, also: Sequence[str] = ()) -> list[tuple[str, dict[str, Recording]]]:
        return [(self.name, {"file": self.recording})]


def chains_of(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Each entry with those that continue it."""
    chains: list[list[Entry]] = []
    for entry in entries:
        if not (entry.continues and chains):
            chains.append([])
        chains[-1].append(entry)
    return chains


def one_recording(index: Index) -> Index:
    """The index with each file continuing the one before it."""
    name = find("continues", index.table.columns) or "continues"
    return replace(index, table=index.table.with_columns(pl.lit(True).alias(name)))


def check_continuous(model: Model) -> None:
    if not model.front.hop_s:
        raise GrindsenseError("--continuous is for a model that cuts recordings into windows. Leave it out.")


def continued(entries: Sequence[Entry], index: Index) -> list[Entry]:
    """The entries with what the index's column `continues` says of them."""
    if find("continues", index.table.columns) is None:
        return list(entries)
    continues = index.flags("continues")
    joined = continues | np.append(continues[1:], False)
    for stretch, *others in (entry.stretches for entry in entries):
        rows = [row for row in (stretch.row, *(other.row for other in others)) if joined[row]]
        if rows and (others or stretch != Stretch(stretch.row)):
            raise GrindsenseError(
                f'{index.name}, line {index.line(rows[0])}: files that "continues" joins are taken whole. '
                "List each of them once, with no start_s or end_s."
            )
    return [replace(entry, continues=bool(continues[entry.stretches[0].row])) for entry in entries]


def entries_of(index: Index, columns: Sequence[str]) -> list[Entry]:
    edges = [
        np.nan_to_num(index.numbers(name), nan=open_end)
        if name in index.table.columns
        else [open_end] * len(index.table)
        for name, open_end in (("start_s", -np.inf), ("end_s", np.inf))
    ]
    names = index.table["file"].cast(str).to_list()
    found: dict[tuple[Path | None, ...], list[Stretch]] = {}
    for row, (start_s, end_s) in enumerate(zip(*edges, strict=True)):
        paths = tuple(index.path(row, column) for column in columns)
        if None in paths:
            raise GrindsenseError(f'{index.name}, line {index.line(row)}: fill in "{columns[paths.index(None)]}".')
        if start_s >= end_s:
            raise GrindsenseError(f"{index.name}, line {index.line(row)}: end_s must be after start_s.")
        found.setdefault(paths, []).append(Stretch(row, start_s, end_s))
    return [
        Entry(
            names[rows[0].row], {column: path for column, path in zip(columns, paths, strict=True) if path}, tuple(rows)
        )
        for paths, rows in found.items()
    ]


def read_entry(entry: Entry, model: Model, also: Sequence[str] = ()) -> list[dict[str, Recording]]:
    """The model's channels, by index column. An entry with one file is searched for all of them."""
    files, sensors, by_column = model.files, model.front.sensors, {}
    aligns = model.study.align_files and len(entry.paths) > 1
    for column, path in entry.paths.items():
        wanted = [s.called or s.name for s in sensors if s.file == column or s.file not in entry.paths]
        reading = files.readings.get(column, Reading())
        # As in training, files are aligned by all their channels.
        loaded = None if aligns else [*wanted, *(also if column == "file" else ())]
        recordings = _read(path, reading, loaded, rate_overrides=files.rate_overrides)
        by_column[column] = across_restarts(recordings) if model.front.joins_restarts else recordings
        first = by_column[column][0]
        for name in wanted:
            if find(name, first.names) is None:
                skipped = "".join(f" {found.message}" for found in first.findings if found.kind == "empty")
                raise GrindsenseError(f"{no_such(path, 'channel', name, channel_names(path, reading))}{skipped}")
    return [aligned_files(part)[0] if aligns else part for part in paired(by_column)]


def paired(by_column: Mapping[str, list[Recording]]) -> list[dict[str, Recording]]:
    if len({len(recordings) for recordings in by_column.values()}) > 1:
        counts = "; ".join(f"{recordings[0].name} holds {len(recordings)}" for recordings in by_column.values())
        raise GrindsenseError(f"these files do not hold equally many recordings: {counts}. Save each on its own.")
    return [dict(zip(by_column, parts, strict=True)) for parts in zip(*by_column.values(), strict=True)]


def _read(path: Path, reading: Reading, wanted: Sequence[str] | None, *, rate_overrides: bool) -> list[Recording]:
    """Without `wanted`, all channels come into memory, as aligning needs them."""
    on_disk = wanted is not None
    if reading.rate is None or rate_overrides:
        return read_all(path, reading, wanted, on_disk=on_disk)
    return [
        with_clock(recording, reading.rate)
        for recording in read_all(path, reading.but(rate=None), wanted, on_disk=on_disk)
    ]


def with_clock(recording: Recording, rate_hz: float | None) -> Recording:
    """Give this rate to the channels that have no clock of their own."""
    channels = tuple(
        replace(channel, rate_hz=rate_hz) if channel.rate_hz is None else channel for channel in recording.channels
    )
    return replace(recording, channels=channels)


def samples_of(recordings: Mapping[str, Recording], sensors: Sequence[Sensor]) -> Samples:
    return aligned_of(recordings, sensors).whole()


def aligned_of(recordings: Mapping[str, Recording], sensors: Sequence[Sensor]) -> Aligned:
    """The sensors on one clock, if their units and rates are those that the model knows."""
    channels = []
    for sensor in sensors:
        recording = recordings.get(sensor.file, recordings["file"])
        channels.append(recording[sensor.called or sensor.name])
        sensor.check(recording.name, channels[-1].unit, channels[-1].rate_hz)
    return aligned(channels, owner=recording.name)


def passes_of(
    front: Passes, recordings: Mapping[str, Recording], stretches: Sequence[Stretch], owner: str, *, split: bool | None
) -> Iterator[list[list[Samples]]]:
    """`aligned_passes`, with all of a stretch's passes in memory at once."""
    for passes in aligned_passes(front, recordings, stretches, owner, split=split):
        yield [[file.whole() for file in files] for files in passes]


def aligned_passes(
    front: Passes, recordings: Mapping[str, Recording], stretches: Sequence[Stretch], owner: str, *, split: bool | None
) -> Iterator[list[list[Aligned]]]:
    """For each stretch, its passes, file by file. Where `split` is None, a long stretch is split."""
    wholes = [aligned_of(recordings, file.signal.sensors) for file in front.files]
    for stretch in stretches:
        if stretch.start_s > 0 or np.isfinite(stretch.end_s):
            _check_in_step(recordings, wholes, owner)
        parts = [stretch.of(whole, owner) for whole in wholes]
        is_long = len(parts[0].times) / parts[0].rate_hz > 2 * front.longest_s
        passes = front.split(parts) if (is_long if split is None else split) else [parts]
        if len(passes) > 1:
            _check_in_step(recordings, wholes, owner)
        yield passes


def _check_in_step(recordings: Mapping[str, Recording], wholes: Sequence[Aligned], owner: str) -> None:
    """Files are cut at the same times. Time that a restart took from only one would pair it with another pass."""
    restarted = [recording.name for recording in recordings.values() if RESTARTED in recording.findings]
    apart_s = np.ptp([whole.times[-1:].max(initial=0) + 1 / whole.rate_hz for whole in wholes]) if restarted else 0
    if apart_s > _IN_STEP_S:
        raise GrindsenseError(
            f"{owner}: the logger of {restarted[0]} restarted, and the files differ by {apart_s:.1f} s in length, so "
            "their passes cannot be paired. Save what came before and after the restart apart, or each pass on its own."
        )
