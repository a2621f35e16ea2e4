"""The file behind a path: whether it is there, and what to say if it is damaged."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

import polars as pl

from grindsense.core.errors import GrindsenseError, suggestion

PACKED_SUFFIXES = (".gz", ".bz2", ".xz")


def is_path(source: object) -> bool:
    """As opposed to data in memory."""
    return isinstance(source, str | PathLike)


def existing(path: Path) -> Path:
    if is_file(path):
        return path
    beside = neighbours(path)
    if path.name in beside or not path.name:
        raise GrindsenseError(f"{path} is not a file. If it is a folder, name a file in it.")
    raise GrindsenseError(f"{path} does not exist.{suggestion(path.name, beside)}")


def is_file(path: Path) -> bool:
    with suppress(OSError, ValueError):
        return path.is_file()
    return False


def neighbours(path: Path) -> list[str]:
    with suppress(OSError, ValueError):
        return [other.name for other in path.parent.iterdir()]
    return []


@contextmanager
def refusing(path: Path) -> Iterator[None]:
    """Turn whatever a format's library raises on a damaged file into a plain refusal."""
    try:
        yield
    except GrindsenseError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0][:120] or type(error).__name__
        remedy = "Copy it again, or export it as CSV."
        raise GrindsenseError(f"{path} is damaged, or not what its suffix says ({cause}). {remedy}") from error
