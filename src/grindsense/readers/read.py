"""One way in for every format."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading, Recording
from grindsense.readers.assemble import assemble, only
from grindsense.readers.source import PACKED_SUFFIXES, existing, refusing
from grindsense.readers.table import Request
from grindsense.readers.text import read_text

FORMATS = {
    ".parquet .pq": "parquet:read_parquet",
    ".xlsx .xlsm": "excel:read_excel",
    ".lvm": "lvm:read_lvm",
    ".sco": "tncscope:read_tncscope",
    ".mat": "mat:read_mat",
    ".h5 .hdf5 .hdf": "hdf5:read_hdf5",
    ".tdms": "tdms:read_tdms",
    ".mf4 .mdf": "mdf:read_mdf",
    ".uff .unv .uff58": "uff:read_uff",
    ".wav .flac": "sound:read_sound",
}
"""For each group of suffixes, the function in this package that turns a `Request` into `Table`s. The rest is text."""

_EXPORT_FIRST = {
    ".dxd .d7d .dxz .d7z": "a DEWESoft file. In DewesoftX, export it as CSV, MAT, TDMS or UFF",
    ".dwd": "a DynoWare file. In DynoWare, export it as CSV or text",
    ".xls .xlsb .ods": "a kind of workbook that is not read. Save it as xlsx or CSV",
    ".zip .7z .rar .tar .tgz": "an archive. Unpack it first",
}
_AS_IT_IS = Reading()


def read(path: Path, reading: Reading = _AS_IT_IS, channels: Sequence[str] | None = None) -> Recording:
    """The one recording in a file."""
    return only(read_all(path, reading, channels), path)


def read_all(path: Path, reading: Reading = _AS_IT_IS, channels: Sequence[str] | None = None) -> list[Recording]:
    """Every recording in a file: several after a reboot or a clock reset, or with several sheets or groups.

    Only the `channels` (names or patterns) are loaded. Those that the file lacks are absent.
    """
    return _recordings(Request(Path(path), reading, channels))


def channel_names(path: Path, reading: Reading = _AS_IT_IS) -> list[str]:
    recordings = _recordings(Request(Path(path), reading, preview=True))
    return list(dict.fromkeys(name for recording in recordings for name in recording.names))


def _recordings(request: Request) -> list[Recording]:
    path = existing(request.path)
    suffix = (path.with_suffix("") if path.suffix.lower() in PACKED_SUFFIXES else path).suffix.lower()
    if advice := _entry(_EXPORT_FIRST, suffix):
        raise GrindsenseError(f"{path} cannot be read as it is: it is {advice}.")
    if name := _entry(FORMATS, suffix):
        reader = resolve_name(f"{__package__}.{name}")
        with refusing(path):
            tables = reader(request)
    else:
        tables = read_text(request)
    return assemble(tables, request, str(path))


def _entry(table: dict[str, str], suffix: str) -> str | None:
    return next((entry for suffixes, entry in table.items() if suffix in suffixes.split()), None)
