"""Estimates, alarms and the source's state, sent to TOPIC/estimates, TOPIC/alarms, TOPIC/raised and TOPIC/status."""

import json
import threading
import time
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any

from grindsense.core.errors import GrindsenseError, counted
from grindsense.live.backlog import Backlog
from grindsense.live.broker import Address, Connection
from grindsense.live.estimates import Row
from grindsense.live.sources.feed import TICK_S, Trouble, log

_LAST_WAIT_S = 3.0


class Publisher:
    """While the broker is away the oldest estimates are dropped, and with `drops` also while it is slow.

    Alarms are spared. Those that are `raised`, and the status, are retained for a subscriber that comes later.
    """

    def __init__(self, address: Address, raised: Sequence[Row] = (), *, drops: bool) -> None:
        self._address = address
        self._trouble = Trouble(address.url)
        self._connection = Connection(address, self._prepare, self._found, self._lost)
        self._unconfirmed: deque[str] = deque()
        self._refusals: dict[str, str] = {}
        self._refused: Counter[str] = Counter()
        self._retained = {"status": "waiting", "raised": json.dumps(raised)}
        self._backlog: Backlog[tuple[str, str] | None] = Backlog(
            lambda: drops or self._trouble.why is not None or self._connection.fault is not None
        )
        # paho's own queue has no bound in bytes and drops the newest, so it gets only a few messages at a time.
        self._sent = self._confirmed = self._sent_before_connecting = 0
        self._is_connected = self._has_forgotten = False
        self._progress = threading.Event()
        self._thread = threading.Thread(target=self._send, daemon=True)
        self._connection.open()
        self._thread.start()

    @property
    def refusal(self) -> str | None:
        """What the broker refuses at present."""
        return next(iter(self._refusals.copy().values()), None)

    def estimate(self, line: str) -> None:
        self._backlog.put(("estimates", line), len(line))

    def alarms(self, changes: Sequence[Row], raised: Sequence[Row]) -> None:
        for text in map(json.dumps, changes):
            self._backlog.put(("alarms", text), len(text), spared=True)
        self._retain("raised", json.dumps(raised))

    def status(self, status: str) -> None:
        if self._connection.fault:
            raise self._connection.fault
        self._retain("status", status)

    def close(self) -> None:
        """Send what is left, for as long as the broker keeps confirming it."""
        self._retain("status", "offline")
        self._backlog.put(None)
        confirmed, since = self._confirmed, time.monotonic()
        while (self._thread.is_alive() or self._confirmed < self._sent) and not self._connection.fault:
            if self._confirmed > confirmed:
                confirmed, since = self._confirmed, time.monotonic()
            elif time.monotonic() - since > _LAST_WAIT_S:
                log.warning(f"note: {self._address.url} did not get the last messages.")
                break
            time.sleep(0.02)
        self._backlog.closed.set()
        self._connection.close()
        if self._connection.fault:
            raise self._connection.fault
        if count := self._refused["alarms"]:
            alarms = counted(count, "alarm")
            raise GrindsenseError(f"{self._address.url}: the broker refused {alarms}. Check its access list.")

    def _prepare(self, client: Any) -> None:
        client.on_publish = self._confirm
        client.will_set(f"{self._address.topic}/status", "offline", qos=1, retain=True)

    def _retain(self, kind: str, text: str) -> None:
        if text != self._retained[kind]:
            self._retained[kind] = text
            self._backlog.put((kind, text), len(text))

    def _send(self) -> None:
        while self._awaits_turn():
            messages, dropped = self._backlog.take(TICK_S)
            if dropped:
                log.warning(f"note: {self._address.url} did not keep up. The oldest {dropped} messages were dropped.")
            if dropped or self._has_forgotten:
                self._has_forgotten = False
                coming = {message[0] for message in messages if message}
                messages[:0] = [message for message in self._retained.items() if message[0] not in coming]
            for message in messages:
                if message is None or not self._awaits_turn():
                    return
                kind, text = message
                self._sent += 1
                self._unconfirmed.append(kind)
                self._connection.client.publish(
                    f"{self._address.topic}/{kind}", text, qos=1, retain=kind in self._retained
                )

    def _awaits_turn(self) -> bool:
        """False once closed. While paho connects, it would let a new message overtake those that it sends again."""
        while not self._backlog.closed.is_set():
            self._progress.clear()
            if self._is_connected and self._confirmed >= max(
                self._sent_before_connecting, self._sent - self._connection.most_unconfirmed + 1
            ):
                return True
            self._progress.wait(TICK_S)
        return False

    def _confirm(self, client: Any, data: None, number: int, reason: Any, properties: Any) -> None:
        """A broker answers messages in the order in which it got them."""
        kind = self._unconfirmed.popleft()
        if reason.is_failure:
            refusal = f"the broker refuses {self._address.topic}/{kind} ({reason})"
            if refusal != self._refusals.get(kind):
                log.warning(f"note: {self._address.url}: {refusal}. Check its access list.")
            self._refusals[kind] = refusal
            self._refused[kind] += 1
        else:
            self._refusals.pop(kind, None)
        self._confirmed += 1
        self._progress.set()

    def _found(self) -> None:
        self._trouble.found()
        if not (self._connection.is_version_5 or self._sent):
            log.warning(f"note: {self._address.url} speaks MQTT 3.1.1, which does not tell when a message is refused.")
        # The broker has meanwhile published our will, or has lost what it retained.
        self._sent_before_connecting, self._has_forgotten, self._is_connected = self._sent, True, True
        self._progress.set()

    def _lost(self, why: str) -> None:
        self._is_connected = False
        self._trouble.lost(why)
