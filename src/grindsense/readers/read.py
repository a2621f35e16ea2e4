"""One way in for every format."""

from collections.abc import Callable, Sequence
from pathlib import Path

from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading, Recording
from grindsense.readers.assemble import assemble, only
from grindsense.readers.excel import read_excel
from grindsense.readers.hdf5 import read_hdf5
from grindsense.readers.lvm import read_lvm
from grindsense.readers.mat import read_mat
from grindsense.readers.mdf import read_mdf
from grindsense.readers.parquet import read_parquet
from grindsense.readers.sound import read_sound
from grindsense.readers.source import PACKED_SUFFIXES, existing, refusing
from grindsense.readers.table import Request, Table
from grindsense.readers.tdms import read_tdms
from grindsense.readers.text import read_text
from grindsense.readers.tncscope import read_tncscope
from grindsense.readers.uff import read_uff

FORMATS: dict[str, Callable[[Request], list[Table]]] = {
    ".parquet .pq": read_parquet,
    ".xlsx .xlsm": read_excel,
    ".lvm": read_lvm,
    ".sco": read_tncscope,
    ".mat": read_mat,
    ".h5 .hdf5 .hdf": read_hdf5,
    ".tdms": read_tdms,
    ".mf4 .mdf": read_mdf,
    ".uff .unv .uff58": read_uff,
    ".wav .flac": read_sound,
}
"""The reader for each group of suffixes. Any other file is read as text."""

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
    for suffixes, advice in _EXPORT_FIRST.items():
        if suffix in suffixes.split():
            raise GrindsenseError(f"{path} cannot be read as it is: it is {advice}.")
    reader = next((reader for suffixes, reader in FORMATS.items() if suffix in suffixes.split()), None)
    if reader is None:
        return assemble(read_text(request), request, str(path))
    with refusing(path):
        tables = reader(request)
    return assemble(tables, request, str(path))
