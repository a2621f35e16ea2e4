"""`model.grind`: one safetensors file, whose header holds the model as versioned JSON."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from grindsense.core.atomic import atomic
from grindsense.core.errors import GrindsenseError
from grindsense.model.model import Files, Model
from grindsense.model.packing import MOST_BYTES, SMALLEST_BYTES, Packing, pack, unpack
from grindsense.parallel.threads import thread_map

FORMAT_VERSION = 2
"""Version 2 packs large tensors, and adds fields. Their defaults and `_from_version_1` keep old models as they were."""


@dataclass(frozen=True, eq=False)
class ModelFile:
    """What a file holds. Its `digest` names the model for good, however later releases would write it."""

    text: str
    tensors: dict[str, NDArray[Any]]

    @classmethod
    def of(cls, model: Model) -> Self:
        tensors: dict[str, NDArray[Any]] = {}
        return cls(model.model_dump_json(context=tensors), tensors)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(self.text.encode())
        for key, tensor in sorted(self.tensors.items()):
            digest.update(f"{key}{tensor.dtype}{tensor.shape}".encode())
            digest.update(np.ascontiguousarray(tensor).reshape(-1).view(np.uint8).data)
        return digest.hexdigest()

    def digest_with(self, files: Files) -> str:
        """The digest by which a history of format 1 names this model, if `watch` was given reading flags."""
        flags = {"rate", "time", "time_unit", "columns", "sheet"}
        given = files.model_dump_json(include={"readings": {"__all__": flags}, "rate_overrides": True})
        start, stop = self.text.index(',"files":{"readings":'), self.text.index(',"front":{"kind":')
        return replace(self, text=f'{self.text[:start]},"files":{given}{self.text[stop:]}').digest

    def write(self, path: Path) -> None:
        header = {"format": "grindsense", "version": str(FORMAT_VERSION), "model": self.text, "sha256": self.digest}
        tensors, packings = dict(self.tensors), {}
        large = {key: tensor for key, tensor in tensors.items() if SMALLEST_BYTES <= tensor.nbytes <= MOST_BYTES}
        for key, packed in zip(large, thread_map(pack, large.values()), strict=True):
            tensors[key], packings[key] = packed
        with atomic(path) as draft:
            draft.write_bytes(save(tensors, header | {"packed": json.dumps(packings, separators=(",", ":"))}))


def load_model(path: Path) -> tuple[Model, ModelFile]:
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
    try:
        packings = dict(json.loads(header.get("packed", "{}")))
        tensors |= thread_map(lambda key: (key, unpack(tensors[key], Packing(*packings[key]))), packings)
    except (KeyError, ValueError, TypeError) as error:
        raise damaged from error
    stored = ModelFile(text, tensors)
    if digest != stored.digest:
        raise damaged
    try:
        model = Model.model_validate_json(text, context=tensors)
    except ValueError as error:
        raise damaged from error
    return _from_version_1(model) if version == 1 else model, stored


def _from_version_1(model: Model) -> Model:
    """Its task's name stood for the course."""
    courses = {"wear": "wear", "state": "stages", "activity": "sequence"}
    return model.but(course=courses.get(model.study.task, "varies"))
