"""A tool's wear history on disk, so that it survives a restart."""

import hashlib
import json
import os
import re
from contextlib import ExitStack
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from grindsense.core.atomic import atomic, write_text
from grindsense.core.errors import GrindsenseError
from grindsense.live.estimates import Row
from grindsense.live.locks import locked
from grindsense.monitor.handover import StateNames
from grindsense.monitor.monitor import Monitor
from grindsense.monitor.stream_lives import Lives

_FOLLOWS, _MOST_FOLLOWED = "follows.txt", 1000


def default_path(model_path: Path, tool: str) -> Path:
    """Beside the model, under a name that no other tool shares, unless a model that this one follows has one."""
    path = earlier = _beside(model_path, tool)
    for _ in range(_MOST_FOLLOWED):
        pointer = earlier.parent / _FOLLOWS
        if earlier.exists() or not pointer.is_file():
            break
        earlier = _beside(pointer.parent / pointer.read_text("utf-8", "replace").strip(), tool)
    return Path(os.path.normpath(earlier)) if earlier.exists() else path


def follow_histories(folder: Path, model_path: Path) -> None:
    """Let the model in `folder` go on with the histories that lie beside an earlier one."""
    old, new = model_path.resolve(), folder.resolve()
    if new not in (old, old.parent):
        write_text(
            folder / _FOLLOWS, f"{Path(os.path.relpath(old, new) if old.drive == new.drive else old).as_posix()}\n"
        )


def _beside(model_path: Path, tool: str) -> Path:
    folder, stem = (model_path, "model") if model_path.is_dir() else (model_path.parent, model_path.stem)
    plain = re.sub(r"\W+", "-", tool)[-40:].strip("-")
    suffix = "" if plain == tool else f"-{hashlib.sha256(tool.encode(errors='replace')).hexdigest()[:6]}"
    return folder / f"{stem}-{plain}{suffix}.state"


class HistoryFile:
    """One safetensors file, for one tool. No one else can open it until `close`.

    `files` and `stretches` tell what has been judged, `raised` which alarms are active, and `views` what the
    dashboard shows of each tool. A file at `marker` says that the tool has been dressed. It is removed only once
    that is saved, and its time is saved too, so that it counts once even if it stays.
    """

    def __init__(self, path: Path, monitor: Monitor, tool: str, lives: Lives | None) -> None:
        if path.exists() and not path.is_file():
            raise GrindsenseError(f"{path} is a folder or a device. Give --state the name of a file.")
        self.path, self.marker = path, path.with_name(f"{path.name}.dressed")
        self.files: dict[str, tuple[int, str]] = {}
        self.stretches: dict[str, float] = {}
        self.raised: dict[str, Row] = {}
        self.views: dict[str, str] = {}
        self._counted_marker_ns: int | None = None
        self._lives, self._owner = lives, {"format": "grindsense-state", "model": monitor.digest, "tool": tool}
        with ExitStack() as stack:
            stack.enter_context(locked(path, 0, "give this tool another file with --state"))
            self.was_restored = path.exists()
            if self.was_restored:
                self._load(monitor)
            self.save()
            self.close = stack.pop_all().close

    def has_new_marker(self) -> bool:
        """True once for each marker."""
        counted_ns, self._counted_marker_ns = self._counted_marker_ns, self._marker_ns()
        return self._counted_marker_ns not in (None, counted_ns)

    def remove_marker(self) -> None:
        """Only the one that has been counted, and only after a `save`."""
        if self._counted_marker_ns is not None and self._counted_marker_ns == self._marker_ns():
            self.marker.unlink(missing_ok=True)
            self._counted_marker_ns = None

    def save(self) -> None:
        state = self._lives.state if self._lives else {}
        done = {
            "files": self.files,
            "stretches": self.stretches,
            "raised": self.raised,
            "views": self.views,
            "marker_ns": self._counted_marker_ns,
            "order": list(state),
            "names": self._lives and self._lives.state_names.model_dump(),
        }
        with atomic(self.path.resolve()) as draft:
            draft.write_bytes(save(state, self._owner | {"done": json.dumps(done)}))

    def _marker_ns(self) -> int | None:
        try:
            return self.marker.stat().st_mtime_ns
        except FileNotFoundError:
            return None
        except OSError:
            # A drive that is away for a moment must not make the marker look new.
            return self._counted_marker_ns

    def _load(self, monitor: Monitor) -> None:
        remedy = "Choose another file with --state, or delete it to start the history again."
        try:
            with safe_open(self.path, "numpy") as file:
                header = file.metadata() or {}
                done = json.loads(header["done"])
                state = {key: file.get_tensor(key) for key in done["order"]}
            self.files |= {name: (int(length), digest) for name, (length, digest) in done["files"].items()}
            self.stretches |= done["stretches"]
            self.raised |= done.get("raised", {})
            self.views |= done.get("views", {})
            self._counted_marker_ns = done.get("marker_ns")
            model, tool = header["model"], header["tool"]
            if monitor.is_named_by(model) and self._lives:
                self._lives.restore(state)
            elif self._lives:
                self._lives.take_over(state, StateNames(**done["names"]) if done.get("names") else None)
        except (SafetensorError, OSError, AttributeError, KeyError, ValueError, TypeError) as error:
            raise GrindsenseError(f"{self.path} is damaged, or is not a tool's history. {remedy}") from error
        if not monitor.is_named_by(model) and not (state and self._lives):
            raise GrindsenseError(f"{self.path} was written with another model. {remedy}")
        if tool != self._owner["tool"]:
            raise GrindsenseError(f'{self.path} is the history of "{tool}". If that is this tool, name it with --tool.')
