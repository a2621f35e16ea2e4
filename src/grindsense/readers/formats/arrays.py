"""Files of named arrays: MATLAB v5 and v7.3 through pymatreader, and NumPy's, without their pickles."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from grindsense.core.errors import GrindsenseError, listing, optional
from grindsense.readers import limits
from grindsense.readers.columns import ColumnGroup, Request, left_out
from grindsense.readers.formats.tree import Leaf, Scope, groups_of, is_numbers

_HANDLE = 0xDD000000
"""MATLAB stores an object as a few whole numbers that start with this one."""


def read_mat(request: Request) -> list[ColumnGroup]:
    library = optional("pymatreader", extra="formats", purpose=f"Reading {request.path}")
    warnings.filterwarnings("ignore", module=r"pymatreader\.|scipy\.io\.matlab\.")
    found = list(_walk(library.read_mat(str(request.path)), (), request))
    with request.path.open("rb") as file:
        # The library gives the variables of v7.3 in an order that differs from run to run.
        return _groups(sorted(found, key=lambda pair: pair[0]) if file.read(10) == b"MATLAB 7.3" else found, request)


def read_numpy(request: Request) -> list[ColumnGroup]:
    with request.path.open("rb") as file:
        data = np.load(file, allow_pickle=False)
        if not isinstance(data, np.ndarray):
            limits.check(
                request.path, "bytes after unpacking", sum(m.file_size for m in data.zip.filelist), 8 * limits.SAMPLES
            )
        elif data.ndim == 1 and data.dtype.names is None:
            data = {(request.reading.columns or ["column_1"])[0]: data}
        elif data.dtype.names is None:
            data = {"column": data}
        return _groups(list(_walk(data if isinstance(data, np.ndarray) else dict(data), (), request)), request)


def _groups(found: list[tuple[Scope, Any]], request: Request) -> list[ColumnGroup]:
    objects = [path for path, array in found if array.dtype == np.uint32 and array.size and array.flat[0] == _HANDLE]
    settings = {path: float(array.item()) for path, array in found if array.size == 1 and array.dtype.kind in "iuf"}
    leaves = [Leaf(path, array) for path, array in found if is_numbers(array) and path not in objects]
    what, names = (
        "MATLAB objects such as a timeseries or table",
        [path[0].replace("None", "unnamed") for path in objects],
    )
    if objects and not any(leaf.length > 64 for leaf in leaves):
        raise GrindsenseError(f"{request.path}: {what} cannot be read ({listing(names)}). Save their data as vectors.")
    return groups_of(leaves, settings, request, left_out(what, names))


def _walk(node: Any, path: Scope, request: Request) -> Iterator[tuple[Scope, Any]]:
    limits.check(request.path, "levels of nesting", len(path), limits.NESTING, "Save the channels at the top level.")
    if isinstance(node, np.ndarray) and node.dtype.names:
        node = {name: node[name] for name in node.dtype.names}
    if isinstance(node, dict):
        for name, child in node.items():
            if not name.startswith(("__", "#")):
                yield from _walk(child, (*path, name), request)
    elif isinstance(node, list):
        for number, child in enumerate(node, 1):
            # The library gives a struct array as a list for each field; the element's number belongs to the struct.
            yield from _walk(child, (*path[:-1], str(number), path[-1]), request)
    elif isinstance(node, np.ndarray | np.number | int | float):
        yield path, np.asarray(node)
