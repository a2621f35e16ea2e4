"""Arrays kept between runs, under a digest of their inputs and of the code that computed them.

`GRINDSENSE_CACHE` names another folder for them, or is `off`. Whatever goes wrong here is only a miss.
"""

import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from grindsense.core.digests import code_digest, digest
from grindsense.core.entries import Arrays, read_entry, write_entry
from grindsense.core.errors import GrindsenseError

MOST_BYTES = 2 << 30
LEAST_ENTRY_BYTES = 1 << 17
"""A smaller entry counts as this, which bounds the number of files too."""

_SUFFIX = ".grindcache"
# Taken as the code is loaded: by the first use, the files may hold a newer version than the one that runs.
_CODE = code_digest()
_lock = threading.Lock()
_room_bytes: dict[Path, int] = {}


def cached(inputs: Iterable[object], compute: Callable[[], Arrays]) -> Arrays:
    """What `compute` gives, which must follow from the `inputs` alone."""
    folder = _folder()
    if folder is None:
        return compute()
    key = digest([_CODE, *inputs])
    path = folder / f"{key}{_SUFFIX}"
    if (arrays := read_entry(path, key)) is not None:
        with suppress(OSError):
            os.utime(path)
        return arrays
    arrays = compute()
    size = max(sum(array.nbytes for array in arrays.values()), LEAST_ENTRY_BYTES)
    if size <= MOST_BYTES // 4:
        with suppress(OSError, GrindsenseError):
            _make_room(folder, size)
            write_entry(path, key, arrays)
    return arrays


def _folder() -> Path | None:
    setting = os.environ.get("GRINDSENSE_CACHE", "")
    if setting.lower() in ("off", "0", "false", "no"):
        return None
    try:
        folder = (Path(setting).expanduser() if setting else user_cache_path("grindsense")) / "features"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # This fails on another user's folder, whose entries are not to be trusted.
        folder.chmod(0o700)
    except (OSError, RuntimeError):
        return None
    return folder


def _make_room(folder: Path, size: int) -> None:
    """Listing the folder is slow, so each listing drops the least recently used entries until much will fit."""
    with _lock:
        if _room_bytes.get(folder, 0) < size:
            room = max(size, MOST_BYTES // 8)
            _trim(folder, MOST_BYTES - room)
            _room_bytes[folder] = room
        _room_bytes[folder] -= size


def _trim(folder: Path, most_bytes: int) -> None:
    entries = []
    for path in folder.glob(f"*{_SUFFIX}"):
        with suppress(OSError):
            entries.append((path.stat(), path))
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total += max(status.st_size, LEAST_ENTRY_BYTES)
        if total > most_bytes:
            with suppress(OSError):
                path.unlink()
