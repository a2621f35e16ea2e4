"""A tool's wear history on disk, so that it survives a restart."""

import hashlib
import json
import os
import re
from contextlib import ExitStack
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from grindsense.core.atomic import atomic
from grindsense.core.errors import GrindsenseError
from grindsense.live.locks import locked
from grindsense.monitor.model import Model
from grindsense.monitor.store import fingerprint
from grindsense.monitor.stream_lives import Lives


def default_path(model_path: Path, tool: str) -> Path:
    """Beside the model, under a name that no other tool shares."""
    folder, stem = (model_path, "model") if model_path.is_dir() else (model_path.parent, model_path.stem)
    plain = re.sub(r"\W+", "-", tool)[-40:].strip("-")
    suffix = "" if plain == tool else f"-{hashlib.sha256(tool.encode(errors='replace')).hexdigest()[:6]}"
    return folder / f"{stem}-{plain}{suffix}.state"


class HistoryFile:
    """One safetensors file, for one model and one tool. `files` and `stretches` tell what has been judged.

    A file at `marker` says that the tool has been dressed. No one else can open it until `close`.
    """

    def __init__(self, path: Path, model: Model, tool: str, lives: Lives | None) -> None:
        if path.exists() and not path.is_file():
            raise GrindsenseError(f"{path} is a folder or a device. Give --state the name of a file.")
        self.path, self.marker = path, path.with_name(f"{path.name}.dressed")
        self.files: dict[str, tuple[int, str]] = {}
        self.stretches: dict[str, float] = {}
        self._lives, self._owner = lives, {"format": "grindsense-state", "model": fingerprint(model), "tool": tool}
        with ExitStack() as stack:
            stack.enter_context(locked(path, 0, "give this tool another file with --state"))
            self.was_restored = path.exists()
            if self.was_restored:
                self._load()
            self.save()
            self.close = stack.pop_all().close

    def save(self) -> None:
        state = self._lives.state if self._lives else {}
        done = json.dumps({"files": self.files, "stretches": self.stretches, "order": list(state)})
        with atomic(self.path.resolve()) as draft, draft.open("wb") as file:
            file.write(save(state, self._owner | {"done": done}))
            file.flush()
            # Machines are switched off at the wall.
            os.fsync(file.fileno())

    def _load(self) -> None:
        remedy = "Choose another file with --state, or delete it to start the history again."
        try:
            with safe_open(self.path, "numpy") as file:
                header = file.metadata() or {}
                done = json.loads(header["done"])
                state = {key: file.get_tensor(key) for key in done["order"]}
            self.files |= {name: (int(length), digest) for name, (length, digest) in done["files"].items()}
            self.stretches |= done["stretches"]
            model, tool = header["model"], header["tool"]
            if model == self._owner["model"] and self._lives:
                self._lives.restore(state)
        except (SafetensorError, OSError, AttributeError, KeyError, ValueError, TypeError) as error:
            raise GrindsenseError(f"{self.path} is damaged, or is not a tool's history. {remedy}") from error
        if model != self._owner["model"]:
            raise GrindsenseError(f"{self.path} was written with another model. {remedy}")
        if tool != self._owner["tool"]:
            raise GrindsenseError(f'{self.path} is the history of "{tool}". If that is this tool, name it with --tool.')
