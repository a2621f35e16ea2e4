"""The stretches of each recording, as rows of an index that others may be changing too."""

import os
import shutil
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, FiniteFloat, StringConstraints

from grindsense.core.atomic import atomic
from grindsense.core.digests import digest
from grindsense.core.errors import GrindsenseError
from grindsense.core.names import folded
from grindsense.core.tables import as_text
from grindsense.labelling.index_text import Cell, IndexText
from grindsense.live.locks import locked
from grindsense.live.recording.index_row import relative_name
from grindsense.readers.index.files import FILE_COLUMN

MOST_STRETCHES = 100_000
EDGES = ("start_s", "end_s")

_LOCK_WAIT_S = 5.0

Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]


class Stretch(BaseModel):
    """An edge of None is the recording's. `source` names the row that it comes from, whose spelling it keeps."""

    start_s: FiniteFloat | None
    end_s: FiniteFloat | None
    label: Text
    cells: dict[Name, Text] = {}
    source: str | None = None


class Labelling(BaseModel):
    """One recording's stretches, and the `cells` that all its rows share. `version` tells what they were based on."""

    version: str
    stretches: Annotated[list[Stretch], Field(max_length=MOST_STRETCHES)]
    cells: dict[Name, Text] = {}


class ChangedElsewhere(GrindsenseError):
    """Saving would undo another program's change."""


class Unstorable(GrindsenseError):
    """Trying again will not help: an index cannot hold this."""


@dataclass(frozen=True)
class Snapshot:
    """What the index says at one moment."""

    text: IndexText
    target: str

    @cached_property
    def rows(self) -> dict[Path, list[int]]:
        """By recording."""
        rows: dict[Path, list[int]] = {}
        if index := self.text.index:
            resolved = cache(lambda name: (index.folder / name).resolve())
            for row, name in enumerate(index.table["file"]):
                rows.setdefault(resolved(name), []).append(row)
        return rows

    @cached_property
    def marks(self) -> list[tuple[float | None, float | None, str]]:
        """Each row's start, end and label."""
        if not (index := self.text.index):
            return []
        count, known = len(index.table), self.text.places
        edges = [index.numbers(name) if name in known else np.full(count, np.nan) for name in EDGES]
        starts, ends = ([float(time) if np.isfinite(time) else None for time in times] for times in edges)
        labels = index.labels(self.target) if self.target in known else [None] * count
        return [(start, end, label or "") for start, end, label in zip(starts, ends, labels, strict=True)]

    @cached_property
    def columns(self) -> dict[str, bool]:
        """The further columns, and whether each has one value for a recording, as a person or a tool has."""
        texts = [[self.text.texts(row) for row in rows] for rows in self.rows.values()]
        names = [name for name in self.text.places if not is_fixed(name, self.target)]
        return {name: all(len({row[name] for row in rows}) == 1 for rows in texts) for name in names}

    def marked(self, recording: Path) -> list[int]:
        """The rows that are stretches. A row with no label and no times only lists the recording."""
        return [row for row in self.rows.get(recording, []) if self.marks[row] != (None, None, "")]

    def version(self, recording: Path) -> str:
        rows = [self.text.texts(row) for row in self.rows.get(recording, [])]
        return digest([self.text.separator, [sorted(pair for pair in row.items() if pair[1]) for row in rows]])


class Labels:
    """Reads and saves stretches. Each call looks at the file anew, so changes to other recordings' rows are kept."""

    def __init__(self, path: Path, target: str) -> None:
        self.path, self.target = path, target
        self._lock = threading.RLock()
        self._snapshot: Snapshot | None = None
        self._sources: dict[str, dict[str, Cell]] = {}
        self._first_rows: dict[Path, dict[str, Cell]] = {}

    def now(self) -> Snapshot:
        with self._lock:
            data = self._read()
            if self._snapshot is None or data != self._snapshot.text.data:
                text = IndexText(self.path, data)
                if self._read() != data:
                    raise GrindsenseError(f"another program is writing {self.path}. Try again.")
                self._snapshot = Snapshot(text, self.target)
            return self._snapshot

    def of(self, recording: Path) -> Labelling:
        now, stretches = self.now(), []
        for row in now.marked(recording):
            cells = now.text.cells(row)
            self._sources[source := digest([recording, cells])] = cells
            start_s, end_s, label = now.marks[row]
            varying = {name: cells[name].text for name, is_shared in now.columns.items() if not is_shared}
            stretches.append(
                Stretch.model_construct(start_s=start_s, end_s=end_s, label=label, cells=varying, source=source)
            )
        first = now.text.cells(now.rows[recording][0]) if recording in now.rows else {}
        self._first_rows[recording] = first
        shared = {name: first.get(name, Cell()).text for name, is_shared in now.columns.items() if is_shared}
        return Labelling.model_construct(version=now.version(recording), stretches=stretches, cells=shared)

    def save(self, recording: Path, labelling: Labelling) -> str:
        """Replace the recording's rows, and give their new version."""
        with self._lock, locked(self.path, _LOCK_WAIT_S, "name another index with -o"):
            check_writable(self.path)
            now = self.now()
            if now.version(recording) != labelling.version:
                raise ChangedElsewhere(f"another program or page changed this recording's rows in {self.path.name}.")
            stretches = sorted(labelling.stretches, key=lambda one: -np.inf if one.start_s is None else one.start_s)
            if not stretches and (self._first_rows.get(recording) or any(labelling.cells.values())):
                # The recording stays listed, with its cells.
                stretches = [Stretch(start_s=None, end_s=None, label="")]
            rows = [self._row(now, recording, stretch, labelling.cells) for stretch in stretches]
            # A link stays a link.
            with atomic(self.path.resolve()) as draft:
                saved = self._read_back(now, recording, rows, stretches)
                draft.write_bytes(saved.text.data)
                if self.path.exists():
                    shutil.copymode(self.path, draft)
                if self._read() != now.text.data:
                    raise GrindsenseError(f"another program is writing {self.path}. Try again.")
            self._snapshot = saved
            return saved.version(recording)

    def _row(self, now: Snapshot, recording: Path, stretch: Stretch, shared: Mapping[str, str]) -> dict[str, Cell]:
        text, given = now.text, {**shared, **stretch.cells}
        if wrong := [name for name in given if not name or is_fixed(name, self.target) or _as_text(name) != name]:
            raise Unstorable(f'a further column cannot be named "{wrong[0]}".')
        listed = text.cells(now.rows[recording][0]) if recording in now.rows else {}
        files = {name: cell for name, cell in listed.items() if FILE_COLUMN.fullmatch(name)}
        files = files or {"file": text.cell("file", relative_name(recording, self.path.parent))}
        row = dict(self._sources.get(stretch.source or "") or self._first_rows.get(recording) or files)
        if stretch.source not in self._sources:
            row = {name: cell for name, cell in row.items() if now.columns.get(name) or name in files}
        for name, value in {self.target: stretch.label, **given}.items():
            if value != row.get(name, Cell()).text:
                row[name] = text.cell(name, _as_text(value))
        for name, time in zip(EDGES, (stretch.start_s, stretch.end_s), strict=True):
            if time != _number(row.get(name, Cell()).text):
                row[name] = text.cell(name, "" if time is None else text.seconds(time))
        # Columns that the index lacks are added in this order.
        return {name: row.get(name, Cell()) for name in (*given, self.target, *EDGES)} | row

    def _read_back(
        self, now: Snapshot, recording: Path, rows: Sequence[Mapping[str, Cell]], stretches: Sequence[Stretch]
    ) -> Snapshot:
        """The index as `train` would read it, which must say what was meant."""
        old = now.rows.get(recording, [])
        trial = self.path.with_name(f".{os.getpid()}.{self.path.name}")
        try:
            trial.write_bytes(data := now.text.replaced(old, rows))
            saved = Snapshot(IndexText(trial, data), self.target)
            found = [saved.marks[row] for row in saved.rows.get(recording, [])]
        except GrindsenseError as error:
            # If the index cannot be read as it stands either, the change is not at fault, and can be tried again.
            IndexText(self.path, now.text.data)
            raise Unstorable(str(error).replace(trial.name, self.path.name)) from error
        finally:
            trial.unlink(missing_ok=True)
        read = {_key(*mark) for mark in found}
        for stretch in stretches:
            if _key(stretch.start_s, stretch.end_s, stretch.label) not in read:
                raise Unstorable(
                    f'"{stretch.label}" would be read from the index as something else. Choose another name.'
                )
        if len(saved.marks) != len(now.marks) - len(old) + len(rows):
            raise Unstorable(f"this change would alter how the other rows of {self.path} are read.")
        return saved

    def _read(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""


def is_fixed(column: str, target: str) -> bool:
    """Whether the column names files or holds the stretches."""
    return bool(FILE_COLUMN.fullmatch(folded(column))) or folded(column) in (*EDGES, folded(target))


def check_writable(index: Path) -> None:
    """Replacing a file asks only its folder, and would pass over the file's being read-only."""
    nearest = next(path for path in (index.resolve(), *index.resolve().parents) if path.exists())
    if not os.access(nearest, os.W_OK):
        raise GrindsenseError(f"{nearest} is read-only. Allow writing, or start label with -o and another index.")


@cache
def _as_text(cell: str) -> str:
    return str(pl.select(as_text(pl.lit(cell))).item())


def _number(text: str) -> float | str | None:
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        return text


def _key(start_s: float | None, end_s: float | None, label: str) -> tuple[object, ...]:
    return *(None if time is None else round(time, 9) for time in (start_s, end_s)), folded(label)
