"""The alarms that stand, each with the facts of its raising, so that they can outlast a restart."""

import time
from collections.abc import Sequence

from grindsense.live.alarms import Alarm, Row, tool_of
from grindsense.model.countdown import is_rising
from grindsense.model.model import Model


class Standing:
    """`raised` holds the facts by their message, and is kept up to date. Those that it starts with are raised again.

    Each change is given as its facts: the message on TOPIC/alarms.
    """

    def __init__(self, model: Model, alarms: Sequence[Alarm], limit: float | None, raised: dict[str, Row]) -> None:
        self.raised, self._alarms, self._limit = raised, alarms, limit
        earlier = [facts for facts in raised.values() if facts["alarm"] != "dress" or self._is_as_strict(model, facts)]
        raised.clear()
        for facts in earlier:
            for alarm in alarms:
                if alarm.message_for(tool_of(facts)) == facts["message"]:
                    alarm.toggle(tool_of(facts))
                    raised[facts["message"]] = facts

    def judge(self, row: Row) -> list[Row]:
        return [self._changed(alarm, row) for alarm in self._alarms if alarm.changes(row)]

    def dressed(self, tool: str, source: str) -> list[Row]:
        """Where rows do not name their tool, its alarms are those of ""."""
        return [
            self.toggle(alarm, {"target": alarm.target, "tool": own or None, "file": source})
            for alarm in self._alarms
            if alarm.kind == "dress"
            for own in alarm.raised & {"", tool}
        ]

    def toggle(self, alarm: Alarm, row: Row) -> Row:
        alarm.toggle(tool_of(row))
        return self._changed(alarm, row)

    def _changed(self, alarm: Alarm, row: Row) -> Row:
        is_raised, message = tool_of(row) in alarm.raised, alarm.message_for(tool_of(row))
        facts = {"alarm": alarm.kind, "raised": is_raised, "message": message, "time": time.time()}
        facts |= {name: row.get(name) for name in ("target", "estimate", "end_s", "tool", "file")}
        facts["limit"] = self._limit if alarm.kind == "dress" else alarm.limit
        if is_raised:
            self.raised[message] = facts
        else:
            self.raised.pop(message, None)
        return facts

    def _is_as_strict(self, model: Model, facts: Row) -> bool:
        """Under a laxer limit than it was raised for, "dress now" may no longer be true."""
        curve = model.heads[model.targets.index(facts["target"])].curve
        return self._limit is not None and (self._limit - facts["limit"]) * (1 if is_rising(curve) else -1) <= 0
