"""One way in for every format."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading, Recording
from grindsense.readers.assemble import assemble, only
from grindsense.readers.columns import ColumnGroup, Request
from grindsense.readers.memory import columns_of
from grindsense.readers.source import PACKED_SUFFIXES, existing, refusing
from grindsense.readers.text.read import read_text

_BUILT_IN = {
    ".parquet .pq": "frames:read_parquet",
    ".xlsx .xlsm": "excel:read_excel",
    ".lvm": "lvm:read_lvm",
    ".mat": "arrays:read_mat",
    ".npy .npz": "arrays:read_numpy",
    ".json .jsonl .ndjson": "json:read_json",
    ".xml": "sinumerik:read_sinumerik",
    ".dxd .d7d .dxz .d7z": "dewesoft:read_dewesoft",
    ".h5 .hdf5 .hdf": "hdf5:read_hdf5",
    ".tdms": "tdms:read_tdms",
    ".mf4 .mdf": "mdf:read_mdf",
    ".uff .unv .uff58": "uff:read_uff",
    ".wav .flac": "sound:read_sound",
}
"""For each group of suffixes, the function in `formats/` that reads them. Any other suffix is text."""

FORMATS: dict[str, Callable[[Request], list[ColumnGroup]]] = {
    suffix: lambda request, name=name: resolve_name(f"{__package__}.formats.{name}")(request)  # type: ignore[misc]
    for suffixes, name in _BUILT_IN.items()
    for suffix in suffixes.split()
}
"""The reader of each suffix, with those that users have registered."""

_EXPORT_FIRST = {
    ".dwd": "a DynoWare file. In DynoWare, export it as CSV or text",
    ".xls .xlsb .ods": "a kind of workbook that is not read. Save it as xlsx or CSV",
    ".zip .7z .rar .tar .tgz": "an archive. Unpack it first",
}
_AS_IT_IS = Reading()


def register_format(suffix: str, reader: Callable[[Path], Any]) -> None:
    """Read files that end in `suffix` with `reader`, wherever this process takes a recording's path.

    `reader` is given the path and returns a table: a Polars or pandas frame, a dict of arrays, or an array of
    samples x channels. For channels on several clocks it returns a list of tables. Headings such as `time [s]` and
    `Fz [N]`, the reading flags and the findings work as for any file. A built-in format may be replaced.

    >>> grindsense.register_format(".feather", polars.read_ipc)
    """
    if not re.fullmatch(r"\.?\w+", suffix) or not callable(reader):
        raise GrindsenseError('Give register_format a suffix such as ".abc", and a function from a path to a table.')

    def groups(request: Request) -> list[ColumnGroup]:
        tables = reader(request.path)
        return [columns_of(table, request) for table in (tables if isinstance(tables, list) else [tables])]

    FORMATS[f".{suffix.lstrip('.').lower()}"] = groups


def suffix_of(path: Path) -> str:
    """The suffix that tells the format, under any of packing."""
    return (path.with_suffix("") if path.suffix.lower() in PACKED_SUFFIXES else path).suffix.lower()


def known_suffixes() -> set[str]:
    """Those by which a file is taken for a recording. Beside recordings, JSON and XML are more often settings."""
    return {".csv", ".tsv", ".txt", ".dat", ".log", ".asc", ".sco", *FORMATS} - {".json", ".xml"}


def read(path: Path, reading: Reading = _AS_IT_IS, channels: Sequence[str] | None = None) -> Recording:
    """The one recording in a file."""
    return only(read_all(path, reading, channels), path)


def read_all(
    path: Path, reading: Reading = _AS_IT_IS, channels: Sequence[str] | None = None, *, on_disk: bool = False
) -> list[Recording]:
    """Every recording in a file: several after a reboot or a clock reset, or with several sheets or groups.

    Only the `channels` (names or patterns) are loaded. Those that the file lacks are absent. With `on_disk`, a
    long file's arrays lie in temporary files, and `align.grid.aligned` gives their samples block by block.
    """
    return _recordings(Request(Path(path), reading, channels, on_disk=on_disk))


def channel_names(path: Path, reading: Reading = _AS_IT_IS) -> list[str]:
    recordings = _recordings(Request(Path(path), reading, preview=not reading.tag_columns))
    return list(dict.fromkeys(name for recording in recordings for name in recording.names))


def _recordings(request: Request) -> list[Recording]:
    path = existing(request.path)
    if (suffix := suffix_of(path)) in FORMATS:
        with refusing(path):
            groups = FORMATS[suffix](request)
    elif advice := next((advice for suffixes, advice in _EXPORT_FIRST.items() if suffix in suffixes.split()), None):
        raise GrindsenseError(f"{path} cannot be read as it is: it is {advice}.")
    else:
        groups = read_text(request)
    return assemble(groups, request, str(path))
