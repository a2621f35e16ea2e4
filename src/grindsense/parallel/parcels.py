"""The jobs of `each` as bytes for a cluster's workers, and how a worker runs one.

Dask's own messages are pickles, and so are these. None is ever written to a file by grindsense.
"""

import io
import pickle
import platform
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from pathlib import Path
from typing import Any

from grindsense.core.digests import package_digest
from grindsense.core.errors import GrindsenseError
from grindsense.parallel.blas_threads import one_blas_thread
from grindsense.parallel.threads import become_worker

SAME_CODE = "Install the same grindsense everywhere, and restart the cluster."


class Common:
    """What all jobs share. It travels as bytes, and each worker unpacks it once."""

    def __init__(self, data: bytes, code: str) -> None:
        self._data, self._code = data, code
        self._lock = threading.Lock()
        self._unpacked: tuple[Callable[[Any], Any], list[object]] | None = None

    def __reduce__(self) -> tuple[type, tuple[bytes, str]]:
        return Common, (self._data, self._code)

    def unpacked(self) -> tuple[Callable[[Any], Any], list[object]]:
        # A worker may have joined after the cluster was checked.
        if self._code != package_digest():
            raise GrindsenseError(f"the worker on {platform.node()} has another grindsense. {SAME_CODE}")
        with self._lock:
            self._unpacked = self._unpacked or pickle.loads(self._data)
            return self._unpacked


@dataclass(frozen=True)
class Parcel:
    """One job's item, and the sizes of the files that it names."""

    data: bytes
    file_bytes: Mapping[str, int]


class Shipment:
    """The client's side of one `each`. The function's arguments are shared, and so is a part of several items."""

    def __init__(self, function: Callable[[Any], Any], items: Sequence[object]) -> None:
        parts = [part for item in items for part in _parts(item) if is_dataclass(part)]
        uses = Counter(map(id, parts))
        shared = [*(function.args if isinstance(function, partial) else ()), *(p for p in parts if uses[id(p)] > 1)]
        self._shared = list({id(part): part for part in shared if is_dataclass(part)}.values())
        self._places = {id(part): place for place, part in enumerate(self._shared)}
        self.common = Common(_Packer({}).packed((function, self._shared)).data, package_digest())

    def parcel(self, item: object) -> Parcel:
        return _Packer(self._places).packed(item)


def run_parcel(common: Common, parcel: Parcel) -> bytes:
    """The job's result, pickled."""
    function, shared = common.unpacked()
    for name, size in parcel.file_bytes.items():
        # A log may have grown since, but a shorter one is another copy.
        if _size(Path(name)) < size:
            raise GrindsenseError(
                f"the worker on {platform.node()} cannot see {name} as this machine does. "
                "Put the recordings on a shared drive, under the same path on every machine."
            )
    become_worker()
    with one_blas_thread():
        result = function(_Unpacker(parcel.data, shared).load())
    return pickle.dumps(result, pickle.HIGHEST_PROTOCOL)


class _Packer(pickle.Pickler):
    """Shared objects become their numbers. Paths become absolute, since a worker has its own working folder."""

    def __init__(self, places: Mapping[int, int]) -> None:
        self._buffer, self._places = io.BytesIO(), places
        self._file_bytes: dict[str, int] = {}
        super().__init__(self._buffer, pickle.HIGHEST_PROTOCOL)

    def packed(self, value: object) -> Parcel:
        self.dump(value)
        return Parcel(self._buffer.getvalue(), self._file_bytes)

    def persistent_id(self, value: object) -> int | None:
        return self._places.get(id(value))

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, Path):
            return NotImplemented
        self._file_bytes[str(value.absolute())] = _size(value)
        return Path, (str(value.absolute()),)


class _Unpacker(pickle.Unpickler):
    def __init__(self, data: bytes, shared: Sequence[object]) -> None:
        super().__init__(io.BytesIO(data))
        self._shared = shared

    def persistent_load(self, place: int) -> object:
        return self._shared[place]


def _parts(item: object) -> Sequence[object]:
    if is_dataclass(item):
        return [getattr(item, field.name) for field in fields(item)]
    return item if isinstance(item, tuple) else ()


def _size(path: Path) -> int:
    """-1 for what is not a file."""
    try:
        return path.stat().st_size if path.is_file() else -1
    except (OSError, ValueError):
        return -1
