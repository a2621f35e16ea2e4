"""The finished pieces of a long run, moved to disk: memory stays flat, and a run that is cut off can go on."""

import io
import json
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from grindsense.core.atomic import atomic
from grindsense.core.digests import digest
from grindsense.core.shelf import loaded
from grindsense.monitor.estimates import Piece

MOST_HELD_S = 5.0
MOST_HELD_BYTES = 32 << 20
"""Pieces wait in memory until either is reached, so a short run writes no checkpoint at all."""

_SUFFIX = ".part"


@dataclass(frozen=True)
class StoredPiece:
    """A `Piece` whose frame is some rows of a checkpoint."""

    stretch: int
    seconds: float
    path: Path
    start: int
    stop: int


class Checkpoints:
    """Pieces by their entry's key. Of the files in `folder`, only those of a run with the same `recipe` are taken up.

    Each is a Parquet file that lists its pieces in its metadata. It is named by a digest of its recipe and bytes.
    A long recording's pieces fill several files, and count only if all of those are there.
    """

    def __init__(self, folder: Path, recipe: Callable[[], str]) -> None:
        self._folder, self._make_recipe = folder, recipe
        self._stored: dict[str, list[StoredPiece]] = {}
        self._found: dict[tuple[str, str], dict[int, StoredPiece]] = {}
        self._held: dict[str, list[Piece]] = {}
        self._held_bytes, self._saved_at = 0.0, time.monotonic()
        for path in folder.glob(f"*{_SUFFIX}"):
            with suppress(OSError):
                if self._path_of(path.read_bytes()) == path:
                    self._take_up(path)

    def __contains__(self, key: str) -> bool:
        return key in self._held or key in self._stored

    def __getitem__(self, key: str) -> list[Piece | StoredPiece]:
        return [*(self._held.get(key) or self._stored[key])]

    def add(self, key: str, pieces: list[Piece]) -> None:
        self._held[key] = pieces
        self._held_bytes += sum(piece.frame.estimated_size() for piece in pieces)

    def save_if_due(self) -> None:
        if self._held_bytes > MOST_HELD_BYTES or time.monotonic() > self._saved_at + MOST_HELD_S:
            self.save()

    def save(self) -> None:
        if not self._held:
            return
        save, size = uuid.uuid4().hex, 0.0
        batch: list[tuple[list[object], Piece]] = []
        for key, pieces in self._held.items():
            for number, piece in enumerate(pieces):
                if size > MOST_HELD_BYTES:
                    self._write(batch)
                    batch, size = [], 0
                batch.append(([key, save, number, len(pieces)], piece))
                size += piece.frame.estimated_size()
        self._write(batch)
        self._held, self._held_bytes, self._saved_at = {}, 0, time.monotonic()

    def _write(self, batch: list[tuple[list[object], Piece]]) -> None:
        listed = [(*place, piece.stretch, piece.seconds, len(piece.frame)) for place, piece in batch]
        buffer, table = io.BytesIO(), pl.concat(loaded(piece.frame) for _, piece in batch)
        table.write_parquet(buffer, compression="lz4", statistics=False, metadata={"pieces": json.dumps(listed)})
        path = self._path_of(buffer.getvalue())
        with atomic(path) as draft:
            draft.write_bytes(buffer.getvalue())
        self._take_up(path)

    def remove(self) -> None:
        with suppress(OSError):
            for path in list(self._folder.glob(f"*{_SUFFIX}")):
                path.unlink()
            self._folder.rmdir()

    @cached_property
    def _recipe(self) -> str:
        return self._make_recipe()

    def _path_of(self, data: bytes) -> Path:
        return self._folder / (digest([self._recipe, np.frombuffer(data, np.uint8)]) + _SUFFIX)

    def _take_up(self, path: Path) -> None:
        start = 0
        with path.open("rb") as file:
            listed = json.loads(pl.read_parquet_metadata(file)["pieces"])
        for key, save, number, count, stretch, seconds, length in listed:
            found = self._found.setdefault((key, save), {})
            found[number] = StoredPiece(stretch, seconds, path, start, start + length)
            start += length
            if len(found) == count:
                self._stored[key] = [found[place] for place in range(count)]
                del self._found[key, save]
