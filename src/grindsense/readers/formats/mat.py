"""MATLAB files, v5 and v7.3, through pymatreader."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from grindsense.core.errors import GrindsenseError, optional
from grindsense.readers import limits
from grindsense.readers.columns import ColumnGroup, Request
from grindsense.readers.formats.tree import Leaf, Scope, is_numbers, tables_of


def read_mat(request: Request) -> list[ColumnGroup]:
    library = optional("pymatreader", extra="formats", purpose=f"Reading {request.path}")
    found = list(_walk(library.read_mat(str(request.path)), (), request))
    settings = {path: float(array.item()) for path, array in found if array.size == 1 and array.dtype.kind in "iuf"}
    leaves = [Leaf(path, array) for path, array in found if is_numbers(array)]
    if not leaves:
        raise GrindsenseError(
            f"{request.path} holds no plain arrays of numbers. Save a table or timetable as vectors, or as CSV."
        )
    return tables_of(leaves, settings, request)


def _walk(node: Any, path: Scope, request: Request) -> Iterator[tuple[Scope, Any]]:
    limits.check(request.path, "levels of nesting", len(path), limits.NESTING, "Save the channels at the top level.")
    if isinstance(node, dict):
        for name, child in node.items():
            if not name.startswith("__"):
                yield from _walk(child, (*path, name), request)
    elif isinstance(node, list):
        for number, child in enumerate(node, 1):
            # The library gives a struct array as a list for each field; the element's number belongs to the struct.
            yield from _walk(child, (*path[:-1], str(number), path[-1]), request)
    elif isinstance(node, np.ndarray | np.number | int | float):
        yield path, np.asarray(node)
