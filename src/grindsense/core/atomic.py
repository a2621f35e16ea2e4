"""Outputs appear whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from grindsense.core.errors import GrindsenseError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft's path beside `path`, and move the draft into place if the block succeeds."""
    draft = path.parent / f".{uuid.uuid4().hex[:8]}.{path.name}"
    try:
        # The move would put a plain file in the place of a device or a pipe.
        if path.exists() and not path.is_file():
            raise GrindsenseError(f"cannot write {path}: it is a folder or a device. Give the name of a file.")
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        # Machines are switched off at the wall. Unsynced, the new name could reach the disk before the contents.
        with draft.open("rb+" if os.name == "nt" else "rb") as file:
            os.fsync(file.fileno())
        draft.replace(path)
        _sync_folder(path.parent)
    except OSError as error:
        # Windows replaces no file that a program has open, such as a table in a spreadsheet.
        may_be_open = isinstance(error, PermissionError) and os.path.exists(path)  # noqa: PTH110
        remedy = "Close it in other programs, or choose another place." if may_be_open else "Choose another place."
        raise GrindsenseError(f"cannot write {path}: {error.strerror or error}. {remedy}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _sync_folder(folder: Path) -> None:
    """Make a renaming last. Windows and some network drives cannot, and need not."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def check_table_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise GrindsenseError(f'-o takes the name of a .csv or .parquet file, not "{path}".')
