"""Estimates, alarms and the source's state, sent to TOPIC/estimates, TOPIC/alarms and TOPIC/status."""

import threading
import time

from grindsense.live.backlog import Backlog
from grindsense.live.broker import Address, Connection
from grindsense.live.feed import TICK_S, Trouble, log

_MOST_UNCONFIRMED = 100
_LAST_WAIT_S = 3.0


class Publisher:
    """While the broker is away the oldest messages are dropped, and with `drops` also while it is slow."""

    def __init__(self, address: Address, *, drops: bool) -> None:
        self._address = address
        self._trouble = Trouble(address.url)
        self._connection = Connection(address, self._found, self._trouble.lost)
        self._client = self._connection.client
        self._status = "waiting"
        self._backlog: Backlog[tuple[str, str] | None] = Backlog(
            lambda: drops or self._trouble.why is not None or self._connection.fault is not None
        )
        # paho's own queue has no bound in bytes and drops the newest, so it gets only a few messages at a time.
        self._sent = self._confirmed = 0
        self._greeting: int | None = None
        self._confirmation = threading.Event()
        self._client.on_publish = self._confirm
        self._client.will_set(f"{address.topic}/status", "offline", qos=1, retain=True)
        self._thread = threading.Thread(target=self._send, daemon=True)
        self._connection.open()
        self._thread.start()

    def publish(self, kind: str, text: str) -> None:
        self._backlog.put((kind, text), len(text))

    def status(self, status: str) -> None:
        if self._connection.fault:
            raise self._connection.fault
        if status != self._status:
            self._status = status
            self.publish("status", status)

    def close(self) -> None:
        """Send what is left, for as long as the broker keeps confirming it."""
        self._status = "offline"
        self.publish("status", "offline")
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

    def _send(self) -> None:
        while not self._backlog.closed.is_set():
            messages, dropped = self._backlog.take(TICK_S)
            if dropped:
                log.warning(f"note: {self._address.url} did not keep up. The oldest {dropped} messages were dropped.")
            for message in messages:
                while self._sent - self._confirmed >= _MOST_UNCONFIRMED and not self._backlog.closed.is_set():
                    self._confirmation.wait(TICK_S)
                    self._confirmation.clear()
                if message is None or self._backlog.closed.is_set():
                    return
                kind, text = message
                self._sent += 1
                self._client.publish(f"{self._address.topic}/{kind}", text, qos=1, retain=kind == "status")

    def _confirm(self, client: object, data: None, number: int, *details: object) -> None:
        if number == self._greeting:
            self._greeting = None
        else:
            self._confirmed += 1
            self._confirmation.set()

    def _found(self) -> None:
        self._trouble.found()
        # The broker has meanwhile published our will, or has forgotten the state.
        self._greeting = self._client.publish(f"{self._address.topic}/status", self._status, retain=True).mid
