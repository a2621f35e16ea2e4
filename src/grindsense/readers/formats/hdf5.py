"""HDF5, through h5py. Links to other files are not followed."""

from dataclasses import replace
from typing import Any

import numpy as np

from grindsense.core.errors import listing, optional
from grindsense.core.recording import Finding
from grindsense.readers import limits
from grindsense.readers.columns import ColumnGroup, Request, left_out
from grindsense.readers.formats.tree import Leaf, Scope, groups_of, is_numbers

_APPLIED = ("scale_factor", "add_offset")
# These may have been applied already, or count in another order.
_UNSURE = ("scale", "scaling", "scalefactor", "scaling_factor", "gain", "slope", "offset", "intercept")


def read_hdf5(request: Request) -> list[ColumnGroup]:
    h5py = optional("h5py", extra="formats", purpose=f"Reading {request.path}")
    leaves: list[Leaf] = []
    settings: dict[Scope, float] = {}
    scaled: list[str] = []
    elsewhere: list[str] = []
    unscaled: dict[str, None] = {}

    def visit(name: str, node: Any) -> None:
        path = tuple(filter(None, name.split("/")))
        limits.check(request.path, "levels of nesting", len(path), limits.NESTING, "Save the channels higher up.")
        limits.check(request.path, "channels", len(leaves), limits.CHANNELS)
        attributes = {key.lower(): np.ravel(value) for key, value in node.attrs.items()}
        for key, value in attributes.items():
            if value.size == 1 and value.dtype.kind in "iuf":
                settings[
                    *path,
                    " ".join([key, *_texts(attributes, f"{key}_unit", f"{key}_units", "time_unit", "time_units")]),
                ] = float(value[0])
        unscaled.update({f"{name}/{key}": None for key in (*_APPLIED, *_UNSURE) if key in attributes})
        units = _texts(attributes, "unit", "units")
        if isinstance(node, h5py.Group):
            elsewhere.extend(
                f"{name}/{key}" for key in node if not isinstance(node.get(key, getlink=True), h5py.HardLink)
            )
        if not isinstance(node, h5py.Dataset) or not node.size:
            return
        if node.external or node.is_virtual:
            elsewhere.append(name)
        elif fields := node.dtype.names:
            limits.check(request.path, "samples", node.size * len(fields), limits.SAMPLES)
            records, of_field = node[()], dict(zip(fields, units, strict=False)) if len(units) == len(fields) else {}
            leaves.extend(Leaf((*path, f), records[f], [of_field.get(f, "")]) for f in fields if is_numbers(records[f]))
        elif is_numbers(node):
            names = _texts(attributes, "columns", "names", "channels")
            fill = _numbers(attributes, "_fillvalue") + _numbers(attributes, "missing_value")
            # Unless one is set, a data set's fill value is 0, which is a value like any other.
            fill += [node.fillvalue] if node.fillvalue else []
            leaf = Leaf(path, node, units, names, fill=fill)
            given = {key: _numbers(attributes, key) for key in _APPLIED if key in attributes}
            if given and all(len(factors) in (1, leaf.width) for factors in given.values()):
                leaf = replace(leaf, scale=given.get("scale_factor", ()), offset=given.get("add_offset", ()))
                scaled.append(name)
                for key in given:
                    del unscaled[f"{name}/{key}"]
            leaves.append(leaf)
        elif node.size == 1 and node.dtype.kind in "iuf":
            settings[*path[:-1], " ".join([path[-1], *units[:1]])] = float(np.ravel(node[()])[0])

    with h5py.File(request.path, "r") as file:
        visit("", file)
        file.visititems(visit)
        groups = groups_of(leaves, settings, request, left_out("Links and data in other files", elsewhere))
    notes = {
        "Values were scaled by their scale_factor and add_offset": scaled,
        "Attributes that may scale the values were not applied": list(unscaled),
    }
    findings = [Finding("scale", f"{what}: {listing(names)}.") for what, names in notes.items() if names]
    return [replace(group, findings=(*group.findings, *findings)) for group in groups]


def _numbers(attributes: dict[str, Any], key: str) -> list[float]:
    return list(map(float, attributes[key])) if key in attributes and attributes[key].dtype.kind in "iuf" else []


def _texts(attributes: dict[str, Any], *keys: str) -> list[str]:
    values: Any = next((attributes[key] for key in keys if key in attributes), [])
    return [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values]
