"""HDF5, through h5py. Links to other files are not followed."""

from typing import Any

import numpy as np

from grindsense.core.errors import optional
from grindsense.readers import limits
from grindsense.readers.table import Request, Table
from grindsense.readers.tree import Leaf, Scope, is_numbers, tables_of


def read_hdf5(request: Request) -> list[Table]:
    h5py = optional("h5py", extra="formats", purpose=f"Reading {request.path}")
    leaves: list[Leaf] = []
    settings: dict[Scope, float] = {}

    def visit(name: str, node: Any) -> None:
        path = tuple(filter(None, name.split("/")))
        limits.check(request.path, "levels of nesting", len(path), limits.NESTING, "Save the channels higher up.")
        limits.check(request.path, "channels", len(leaves), limits.CHANNELS)
        attributes = {key.lower(): np.ravel(value) for key, value in node.attrs.items()}
        settings.update(
            {(*path, k): float(v[0]) for k, v in attributes.items() if v.size == 1 and v.dtype.kind in "iuf"}
        )
        if not isinstance(node, h5py.Dataset) or node.external or node.is_virtual or not node.size:
            return
        if node.dtype.names:
            limits.check(request.path, "samples", node.size * len(node.dtype.names), limits.SAMPLES)
            records = node[()]
            leaves.extend(
                Leaf((*path, field), records[field]) for field in node.dtype.names if is_numbers(records[field])
            )
        elif is_numbers(node):
            units, names = _texts(attributes, "unit", "units"), _texts(attributes, "columns", "names", "channels")
            leaves.append(Leaf(path, node, units[0] if len(units) == 1 else "", names))
        elif node.size == 1 and node.dtype.kind in "iuf":
            settings[path] = float(np.ravel(node[()])[0])

    with h5py.File(request.path, "r") as file:
        visit("", file)
        file.visititems(visit)
        return tables_of(leaves, settings, request)


def _texts(attributes: dict[str, Any], *keys: str) -> list[str]:
    values: Any = next((attributes[key] for key in keys if key in attributes), [])
    return [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values]
