"""Estimates, alarms and the source's state, sent to TOPIC/estimates, TOPIC/alarms, TOPIC/raised and TOPIC/status."""

import json
import threading
import time
from collections.abc import Sequence

from grindsense.live.alarms import Row
from grindsense.live.backlog import Backlog
from grindsense.live.broker import Address, Connection
from grindsense.live.sources.feed import TICK_S, Trouble, log

_MOST_UNCONFIRMED = 100
_LAST_WAIT_S = 3.0


class Publisher:
    """While the broker is away the oldest estimates are dropped, and with `drops` also while it is slow.

    Alarms are spared. Those that are `raised`, and the status, are retained for a subscriber that comes later.
    """

    def __init__(self, address: Address, raised: Sequence[Row] = (), *, drops: bool) -> None:
        self._address = address
        self._trouble = Trouble(address.url)
        self._connection = Connection(address, self._found, self._lost)
        self._client = self._connection.client
        self._retained = {"status": "waiting", "raised": json.dumps(raised)}
        self._backlog: Backlog[tuple[str, str] | None] = Backlog(
            lambda: drops or self._trouble.why is not None or self._connection.fault is not None
        )
        # paho's own queue has no bound in bytes and drops the newest, so it gets only a few messages at a time.
        self._sent = self._confirmed = self._sent_before_connecting = 0
        self._is_connected = self._has_forgotten = False
        self._progress = threading.Event()
        self._client.on_publish = self._confirm
        self._client.will_set(f"{address.topic}/status", "offline", qos=1, retain=True)
        self._thread = threading.Thread(target=self._send, daemon=True)
        self._connection.open()
        self._thread.start()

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
                self._client.publish(f"{self._address.topic}/{kind}", text, qos=1, retain=kind in self._retained)

    def _awaits_turn(self) -> bool:
        """False once closed. While paho connects, it would let a new message overtake those that it sends again."""
        while not self._backlog.closed.is_set():
            self._progress.clear()
            if self._is_connected and self._confirmed >= max(
                self._sent_before_connecting, self._sent - _MOST_UNCONFIRMED + 1
            ):
                return True
            self._progress.wait(TICK_S)
        return False

    def _confirm(self, *details: object) -> None:
        self._confirmed += 1
        self._progress.set()

    def _found(self) -> None:
        self._trouble.found()
        # The broker has meanwhile published our will, or has lost what it retained.
        self._sent_before_connecting, self._has_forgotten, self._is_connected = self._sent, True, True
        self._progress.set()

    def _lost(self, why: str) -> None:
        self._is_connected = False
        self._trouble.lost(why)
