"""`model.grind`: one safetensors file, whose header holds the model as versioned JSON."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from grindsense.core.atomic import atomic
from grindsense.core.errors import GrindsenseError
from grindsense.model.model import Model

FORMAT_VERSION = 1


def save_model(model: Model, path: Path) -> None:
    tensors: dict[str, NDArray[Any]] = {}
    text = model.model_dump_json(context=tensors)
    header = {"format": "grindsense", "version": str(FORMAT_VERSION), "model": text, "sha256": _digest(text, tensors)}
    with atomic(path) as draft:
        draft.write_bytes(save(tensors, header))


def load_model(path: Path) -> Model:
    """A run's folder stands for the model in it."""
    path = path / "model.grind" if path.is_dir() else path
    if not path.is_file():
        raise GrindsenseError(f"{path} does not exist. Give the model.grind that `grindsense train` wrote.")
    damaged = GrindsenseError(f"{path} is not a grindsense model, or is damaged. Give the model.grind of a run.")
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            tensors = {key: file.get_tensor(key) for key in list(file.keys())}
        version, text, digest = int(header["version"]), header["model"], header["sha256"]
    except (SafetensorError, OSError, KeyError, ValueError, TypeError) as error:
        raise damaged from error
    if version > FORMAT_VERSION:
        raise GrindsenseError(
            f"{path} has format version {version}, and this grindsense reads up to {FORMAT_VERSION}. Update grindsense."
        )
    if digest != _digest(text, tensors):
        raise damaged
    try:
        return Model.model_validate_json(text, context=tensors)
    except ValueError as error:
        raise damaged from error


def fingerprint(model: Model) -> str:
    """A digest that differs whenever two models do."""
    tensors: dict[str, NDArray[Any]] = {}
    return _digest(model.model_dump_json(context=tensors), tensors)


def _digest(text: str, tensors: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(text.encode())
    for key in sorted(tensors):
        digest.update(f"{key}{tensors[key].dtype}{tensors[key].shape}".encode())
        digest.update(np.ascontiguousarray(tensors[key]).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
