"""Alarms with hysteresis and a hold time, on the source's own clock."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from grindsense.core.errors import GrindsenseError
from grindsense.core.names import expand
from grindsense.frontends.windows import Windows
from grindsense.model.model import Model

HOLD_S = 0.5
CLEARS_UNDER = 0.9
"""An alarm over a limit clears under this share of it."""
SURE = 0.6
"""A class raises or clears an alarm from this confidence on."""
_STATUS_HOLD_S = 2.0

Row = Mapping[str, Any]


def tool_of(row: Row) -> str:
    return row.get("tool") or ""


@dataclass
class Alarm:
    """`judge` tells whether a row speaks for the alarm, against it, or neither. It must do so for `hold_s`.

    `limit` and `classes` are what it watches for, to be drawn. `raised` holds the tools that it is raised for;
    where rows name none, the tool is "".
    """

    kind: str
    message: str
    target: str
    hold_s: float
    judge: Callable[[Row], bool | None]
    limit: float | None = None
    classes: Sequence[str] = ()
    raised: frozenset[str] = frozenset()
    _since_s: float | None = None
    _last_s: float = -math.inf

    def toggle(self, tool: str = "") -> None:
        self.raised ^= {tool}

    def message_for(self, tool: str) -> str:
        return f"{self.message} ({tool})" if tool else self.message

    def changes(self, row: Row) -> bool:
        if row["target"] != self.target:
            return False
        now_s = row["end_s"] or 0.0
        length_s = now_s - (row["start_s"] or 0.0)
        # After a gap, nothing shows that the condition held in between.
        if not 0 <= now_s - self._last_s <= max(2 * length_s, self.hold_s):
            self._since_s = None
        self._last_s = now_s
        if self.judge(row) in (None, tool_of(row) in self.raised):
            self._since_s = None
            return False
        self._since_s = now_s if self._since_s is None else self._since_s
        if now_s - self._since_s < self.hold_s - 1e-9:
            return False
        self._since_s = None
        self.toggle(tool_of(row))
        return True


def alarms_for(model: Model, over: Iterable[str] = (), worn: Sequence[str] = (), hold_s: float = HOLD_S) -> list[Alarm]:
    """`over` holds limits, as VALUE or TARGET=VALUE, and `worn` classes. A pass or table row needs no hold time."""
    head, is_windowed = model.heads[0], isinstance(model.front, Windows)
    hold_s, status_s = (hold_s, max(hold_s, _STATUS_HOLD_S)) if is_windowed else (0, 0)
    alarms = [alarm for word in over for alarm in _limits(model, word, hold_s)]
    if worn and not model.study.classifies:
        raise GrindsenseError("--worn needs a model that estimates classes. For a number, use --over.")
    if worn or (model.study.task == "state" and model.study.classes):
        classes = expand(worn, head.classes, owner="the model", kind="class") if worn else [head.classes[-1]]
        message = f"{head.target}: {' or '.join(classes)}"
        alarms.append(Alarm("worn", message, head.target, hold_s, partial(_worn, classes), classes=classes))
    if model.study.task == "wear":
        for target in model.targets:
            message = "Dress now" if len(model.targets) == 1 else f"Dress now: {target}"
            alarms.append(Alarm("dress", message, target, 0, _dress))
    return [
        *alarms,
        Alarm("unfamiliar", "Unlike the training data", head.target, status_s, _unfamiliar),
        Alarm("bad-data", "Bad sensor data", head.target, status_s, lambda row: row["status"] == "bad-data"),
    ]


def _limits(model: Model, word: str, hold_s: float) -> list[Alarm]:
    if model.study.classifies:
        raise GrindsenseError("--over needs a model that estimates a number. For classes, use --worn.")
    name, _, number = word.rpartition("=")
    try:
        limit = float(number)
    except ValueError:
        limit = math.nan
    if not 0 < limit < math.inf:
        raise GrindsenseError(f'--over takes a positive VALUE or TARGET=VALUE, not "{word}".')
    units = {head.target: head.unit for head in model.heads}
    return [
        Alarm("over", f"{target} over {limit:g} {units[target]}".strip(), target, hold_s, partial(_over, limit), limit)
        for target in expand([name.strip() or "*"], model.targets, owner="the model", kind="target")
    ]


def _over(limit: float, row: Row) -> bool | None:
    if row["estimate"] is None:
        return None
    size = abs(row["estimate"])
    return True if size > limit else False if size < CLEARS_UNDER * limit else None


def _worn(classes: Sequence[str], row: Row) -> bool | None:
    return row["estimate"] in classes if row["status"] == "ok" and row["confidence"] >= SURE else None


def _dress(row: Row) -> bool | None:
    return {"dress now": True, "fine": False}.get(row.get("verdict") or "")


def _unfamiliar(row: Row) -> bool | None:
    return None if row["status"] == "bad-data" else bool(row["status"] == "unfamiliar")
