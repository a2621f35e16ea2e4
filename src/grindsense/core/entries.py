"""Files of named arrays that prove what they were computed from, and that they are whole."""

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from grindsense.core.atomic import atomic
from grindsense.core.digests import digest

Arrays: TypeAlias = dict[str, NDArray[Any]]


def write_entry(path: Path, key: str, arrays: Arrays) -> None:
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    with atomic(path) as draft:
        try:
            save_file(arrays, draft, {"seal": _seal(key, arrays)})
        except SafetensorError as error:
            raise OSError(str(error)) from error


def read_entry(path: Path, key: str) -> Arrays | None:
    """None if the file is absent, damaged, or was written under another key."""
    try:
        with safe_open(path, "numpy") as file:
            seal, arrays = (file.metadata() or {}).get("seal"), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError, ValueError, TypeError):
        return None
    return arrays if seal == _seal(key, arrays) else None


def _seal(key: str, arrays: Arrays) -> str:
    return digest([key, *(part for name in sorted(arrays) for part in (name, arrays[name]))])
