"""Alarms: the rules that raise and clear them, with hysteresis and a hold time, and which of them are active."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from grindsense.core.errors import GrindsenseError
from grindsense.core.names import expand
from grindsense.live.estimates import Row, tool_of
from grindsense.model.countdown import is_rising
from grindsense.model.model import Model
from grindsense.monitor.load_band import GivenBands, LoadBand, load_bands
from grindsense.monitor.stream import Stream

HOLD_S = 0.5
CLEARS_UNDER = 0.9
"""An alarm over a limit clears under this share of it."""
SURE = 0.6
"""A class raises or clears an alarm from this confidence on."""
_STATUS_HOLD_S = 2.0


@dataclass(frozen=True, eq=False)
class Rule:
    """What raises one alarm. `condition` tells whether a row speaks for it, against it, or neither.

    The alarm changes once `hold_rows` further rows have agreed. `limit` and `classes` are what it watches for.
    It is not active together with the one that it `precedes`.
    """

    kind: str
    message: str
    target: str
    condition: Callable[[Row], bool | None]
    hold_rows: int = 0
    limit: float | None = None
    classes: Sequence[str] = ()
    precedes: "Rule | None" = None

    def message_for(self, tool: str) -> str:
        return f"{self.message} ({tool})" if tool else self.message


class Alarms:
    """The alarms of one station. `active` holds each by its message, as the event that raised it.

    An event is the message on TOPIC/alarms. The methods return the events that they cause.
    """

    def __init__(self, model: Model, rules: Sequence[Rule]) -> None:
        self.rules, self._model = rules, model
        self.active: dict[str, Row] = {}
        self._agreeing: Counter[Rule] = Counter()

    def restore(self, saved: Iterable[Row]) -> None:
        """Make these active again, with no new event, if a rule would still have raised them."""
        for event in saved:
            if any(self._would_raise(rule, event) for rule in self.rules):
                self.active[event["message"]] = event

    def revise(self, row: Row) -> list[Row]:
        """The advice of a row that was counted already has changed."""
        return self._judge(row, [rule for rule in self.rules if rule.kind.startswith("dress")])

    def update(self, row: Row) -> list[Row]:
        """Rows count towards the hold, and time does not. So a gap or bad data neither shortens nor restarts it."""
        return self._judge(row, self.rules)

    def _judge(self, row: Row, rules: Sequence[Rule]) -> list[Row]:
        events = []
        for rule in rules:
            if rule.target != row["target"] or (row["status"] == "bad-data" and rule.kind != "bad-data"):
                continue
            is_active = rule.message_for(tool_of(row)) in self.active
            is_overtaken = rule.precedes and rule.precedes.message_for(tool_of(row)) in self.active
            speaks_for = False if is_overtaken else rule.condition(row)
            self._agreeing[rule] = 0 if speaks_for in (None, is_active) else self._agreeing[rule] + 1
            if self._agreeing[rule] > rule.hold_rows:
                self._agreeing[rule] = 0
                events += self.set(rule, row, not is_active)
        return events

    def of(self, tool: str) -> list[Row]:
        """The tool's active alarms. Silence is its source's."""
        return [event for event in self.active.values() if tool_of(event) == tool and event["alarm"] != "silent"]

    def replace(self, tool: str, wanted: Sequence[Row], source: str) -> list[Row]:
        """Make `wanted` the tool's active alarms."""
        by_message = {event["message"]: event for event in wanted}
        events = []
        for rule in self.rules:
            earlier = by_message.get(rule.message_for(tool))
            cause = earlier or {"target": rule.target, "tool": tool or None, "file": source}
            events += self.set(rule, cause, earlier is not None)
        return events

    def set(self, rule: Rule, row: Row, is_raised: bool) -> list[Row]:
        """Raise or clear an alarm for the row's tool, unless it is so already."""
        message = rule.message_for(tool_of(row))
        if is_raised == (message in self.active):
            return []
        event = {"alarm": rule.kind, "raised": is_raised, "message": message, "time": time.time()}
        event |= {name: row.get(name) for name in ("target", "estimate", "end_s", "tool", "file")}
        event["limit"] = rule.limit
        if is_raised:
            self.active[message] = event
        else:
            del self.active[message]
        return [event]

    def _would_raise(self, rule: Rule, event: Row) -> bool:
        if rule.message_for(tool_of(event)) != event["message"]:
            return False
        if not rule.kind.startswith("dress") or rule.limit is None:
            return True
        # Under a laxer limit than it was given for, the advice to dress may no longer be true.
        curve = self._model.heads[self._model.targets.index(rule.target)].curve
        return bool((rule.limit - event["limit"]) * (1 if is_rising(curve) else -1) <= 0)


def rules_for(
    stream: Stream,
    limit: float | None = None,
    over: Iterable[str] = (),
    worn: Sequence[str] = (),
    hold_s: float = HOLD_S,
    band: GivenBands = (),
) -> list[Rule]:
    """`limit` is the wear at which to dress, `over` holds VALUE or TARGET=VALUE, and `worn` holds classes."""
    model, head = stream.model, stream.model.heads[0]
    # A pass or a table row needs no hold time.
    hold, status_hold = (
        math.ceil(min(seconds / stream.hop_s, 1e12) - 1e-6) if stream.hop_s else 0
        for seconds in (hold_s, max(hold_s, _STATUS_HOLD_S))
    )
    rules = [rule for word in over for rule in _limit_rules(model, word, hold)]
    for target, wanted in load_bands(band, model).items():
        rules += _band_rules(model, target, wanted, hold)
    if worn and not model.classifies:
        raise GrindsenseError("--worn needs a model that estimates classes. For a number, use --over.")
    if classes := expand(worn, head.classes, owner="the model", kind="class") if worn else model.worn_classes:
        message = f"{head.target}: {' or '.join(classes)}"
        rules.append(Rule("worn", message, head.target, partial(_is_worn, classes), hold, classes=classes))
    for target in model.targets if limit is not None else ():
        suffix = f": {target}" if model.targets[1:] else ""
        now = Rule("dress", f"Dress now{suffix}", target, partial(_has_verdict, "dress now"), limit=limit)
        is_soon = partial(_has_verdict, "dress soon")
        rules += [now, Rule("dress-soon", f"Dress soon{suffix}", target, is_soon, limit=limit, precedes=now)]
    for status, message in (("unfamiliar", "Unlike the training data"), ("bad-data", "Bad sensor data")):
        rules.append(Rule(status, message, head.target, partial(_has_status, status), status_hold))
    return list({rule.message: rule for rule in rules}.values())


def _limit_rules(model: Model, word: str, hold: int) -> list[Rule]:
    if model.classifies:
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
        Rule("over", f"{target} over {limit:g} {units[target]}".strip(), target, partial(_is_over, limit), hold, limit)
        for target in expand([name.strip() or "*"], model.targets, owner="the model", kind="target")
    ]


def _band_rules(model: Model, target: str, band: LoadBand, hold: int) -> list[Rule]:
    """Each clears a tenth of the band inside its edge, or a tenth of the edge where there is only one."""
    unit, rules = next(head.unit for head in model.heads if head.target == target), []
    for word, edge, side in (("under", band.low, -1), ("over", band.high, 1)):
        if math.isfinite(edge):
            margin = (1 - CLEARS_UNDER) * (band.high - band.low if math.isfinite(band.high - band.low) else abs(edge))
            message = f"{target} {word} the band ({f'{band} {unit}'.strip()})"
            rules.append(Rule("band", message, target, partial(_is_outside, edge, side, margin), hold, edge))
    return rules


def _is_outside(edge: float, side: int, margin: float, row: Row) -> bool | None:
    """An unfamiliar row can be an overload, but no light load, since a tool that is switched off is unfamiliar too."""
    if row["status"] == "idle":
        return False
    beyond = side * (row["estimate"] - edge)
    if beyond > 0:
        return True if row["status"] == "ok" or side * edge > 0 else None
    return False if beyond <= -margin else None


def _is_over(limit: float, row: Row) -> bool | None:
    if row["estimate"] is None:
        return None
    size = abs(row["estimate"])
    return True if size > limit else False if size < CLEARS_UNDER * limit else None


def _is_worn(classes: Sequence[str], row: Row) -> bool | None:
    return row["estimate"] in classes if row["status"] == "ok" and row["confidence"] >= SURE else None


def _has_verdict(verdict: str, row: Row) -> bool | None:
    return {verdict: True, "fine": False}.get(row.get("verdict") or "")


def _has_status(status: str, row: Row) -> bool:
    return bool(row["status"] == status)
