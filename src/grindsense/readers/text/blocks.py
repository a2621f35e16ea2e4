"""A text file, packed or not, as blocks of whole UTF-8 lines."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import IO, Any, AnyStr

from grindsense.core.errors import GrindsenseError
from grindsense.readers import limits

BLOCK_BYTES = 4 << 20

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]  # Strictest first: any bytes pass for Latin-1.
_UNPACKERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open}
_CONTROLS = bytes([*range(1, 9), *range(14, 26), *range(28, 32)])
_SIGNATURES = {
    b"|CF,": "a binary imc file",
    b"PK\x03\x04": "a workbook or an archive",
    b"\x89HDF": "a binary HDF5 file",
    b"\x93NUMPY": "a binary NumPy file",
    b"MATLAB 5.0 MAT": "a binary MATLAB file",
    b"TDSm": "a binary TDMS file",
    b"%PDF": "a PDF",
}


def encoding_of(sample: bytes) -> str:
    if sample.isascii():
        return "utf_8"
    # Imported here because most logs are ASCII, and loading it costs more than reading one of them.
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10)
    possible = {name for match in matches for name in match.could_be_from_charset}
    return next((name for name in _ENCODINGS if name in possible), "utf_8")


def whole_text(path: Path) -> bytes:
    data = bytearray()
    with closing(blocks(path, limits.WHOLE_BYTES)) as stream:
        for block in stream:
            data += block
            limits.check(path, "bytes of text held whole", len(data), limits.WHOLE_BYTES, "Save it as Parquet.")
    return bytes(data)


def blocks(path: Path, line_bytes: int = limits.LINE_BYTES) -> Generator[bytes, None, None]:
    """Every block ends with a line end, except a last one whose file does not."""
    try:
        with path.open("rb") as file:
            unpack = _UNPACKERS.get(file.peek(3)[:3])
            size, packed_size = 0, path.stat().st_size if unpack else 0
            with closing(_recoded(unpack(file) if unpack else file, path, line_bytes)) as stream:
                for block in stream:
                    size += len(block)
                    limits.check(path, "bytes after unpacking", size, limits.UNPACKED_BYTES)
                    if unpack and size > 64 << 20:
                        remedy = "If it is a recording, unpack it first."
                        limits.check(path, "times its packed size", size / packed_size, limits.PACKING_RATIO, remedy)
                    yield block
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, UnicodeError) as error:
        raise GrindsenseError(f"{path} is damaged or cut off ({error}). Copy it again.") from error
    except OSError as error:
        raise GrindsenseError(f"cannot read {path}: {error.strerror or error}.") from error


def _recoded(file: IO[bytes], path: Path, line_bytes: int) -> Generator[bytes, None, None]:
    sample = start = file.read(1 << 16)
    if len(start) < 1 << 16:
        # That was the whole file, so the disk is not asked again.
        file = io.BytesIO(start)
    else:
        file.seek(0)
        # An even length suits UTF-16, and a line's end never splits a UTF-8 character.
        sample = start[: (start.rfind(b"\n") + 1) & ~1] or start
    encoding = encoding_of(sample)
    # Bytes that only steer a terminal are rare in a log, even a garbled one. A file may be padded with zeros.
    written = sample[:8192].replace(b"\0", b"")
    is_dense = (
        encoding != "utf_16" and 25 * (len(written) - len(written.translate(None, _CONTROLS))) > len(written) + 200
    )
    if (kind := next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), None)) or is_dense:
        raise GrindsenseError(
            f"{path} is no text, but {kind or 'a binary file'}. If its format is one that is read, give it that "
            "format's suffix. Otherwise export it as CSV with the program that wrote it."
        )
    stream: IO[Any] = file
    if encoding != "utf_8" or b"\n" not in start:
        stream = io.TextIOWrapper(file, encoding, errors="replace")
    with stream:
        while block := _block(stream, path, line_bytes):
            yield (block.encode() if isinstance(block, str) else block).removeprefix(b"\xef\xbb\xbf")


def _block(stream: IO[AnyStr], path: Path, line_bytes: int) -> AnyStr:
    if not isinstance(stream, io.BufferedReader):
        return stream.read(BLOCK_BYTES) + _rest_of_line(stream, path, line_bytes)
    # Where seeking is cheap, finding the line's end first saves a copy of the block.
    start, end = stream.tell(), stream.seek(0, io.SEEK_END)
    stop = stream.seek(min(start + BLOCK_BYTES, end)) + len(_rest_of_line(stream, path, line_bytes))
    stream.seek(start)
    return stream.read(stop - start)


def _rest_of_line(stream: IO[AnyStr], path: Path, line_bytes: int) -> AnyStr:
    rest = stream.readline(line_bytes + 1)
    limits.check(path, "bytes in a line", len(rest), line_bytes, "Is it a text table?")
    return rest
