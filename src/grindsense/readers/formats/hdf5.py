"""HDF5, through h5py. Links to other files are not followed."""

from dataclasses import replace
from typing import Any

import numpy as np

from grindsense.core.errors import listing, optional
from grindsense.core.recording import Finding
from grindsense.readers import limits
from grindsense.readers.columns import ColumnGroup, Request
from grindsense.readers.formats.tree import Leaf, Scope, is_numbers, tables_of

_APPLIED = ("scale_factor", "add_offset")
# These may have been applied already, or count in another order.
_UNSURE = ("scale", "scaling", "scalefactor", "scaling_factor", "gain", "slope", "offset", "intercept")


def read_hdf5(request: Request) -> list[ColumnGroup]:
    h5py = optional("h5py", extra="formats", purpose=f"Reading {request.path}")
    leaves: list[Leaf] = []
    settings: dict[Scope, float] = {}
    scaled: list[str] = []
    unscaled: dict[str, None] = {}

    def visit(name: str, node: Any) -> None:
        path = tuple(filter(None, name.split("/")))
        limits.check(request.path, "levels of nesting", len(path), limits.NESTING, "Save the channels higher up.")
        limits.check(request.path, "channels", len(leaves), limits.CHANNELS)
        attributes = {key.lower(): np.ravel(value) for key, value in node.attrs.items()}
        settings.update(
            {(*path, k): float(v[0]) for k, v in attributes.items() if v.size == 1 and v.dtype.kind in "iuf"}
        )
        unscaled.update({f"{name}/{key}": None for key in (*_APPLIED, *_UNSURE) if key in attributes})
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
            fill = _numbers(attributes, "_fillvalue") + _numbers(attributes, "missing_value")
            leaf = Leaf(path, node, units[0] if len(units) == 1 else "", names, fill=fill)
            given = {key: _numbers(attributes, key) for key in _APPLIED if key in attributes}
            if given and all(len(factors) in (1, leaf.width) for factors in given.values()):
                leaf = replace(leaf, scale=given.get("scale_factor", ()), offset=given.get("add_offset", ()))
                scaled.append(name)
                for key in given:
                    del unscaled[f"{name}/{key}"]
            leaves.append(leaf)
        elif node.size == 1 and node.dtype.kind in "iuf":
            settings[path] = float(np.ravel(node[()])[0])

    with h5py.File(request.path, "r") as file:
        visit("", file)
        file.visititems(visit)
        tables = tables_of(leaves, settings, request)
    notes = {
        "Values were scaled by their scale_factor and add_offset": scaled,
        "Attributes that may scale the values were not applied": list(unscaled),
    }
    findings = [Finding("scale", f"{what}: {listing(names)}.") for what, names in notes.items() if names]
    return [replace(table, findings=(*table.findings, *findings)) for table in tables]


def _numbers(attributes: dict[str, Any], key: str) -> list[float]:
    return list(map(float, attributes[key])) if key in attributes and attributes[key].dtype.kind in "iuf" else []


def _texts(attributes: dict[str, Any], *keys: str) -> list[str]:
    values: Any = next((attributes[key] for key in keys if key in attributes), [])
    return [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values]
