"""An MQTT broker: its address, a connection that mends itself, and a topic as a source."""

import json
import os
import re
import ssl
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from grindsense.core.errors import GrindsenseError, optional
from grindsense.live.sources.feed import TICK_S, Break, Feed, log
from grindsense.readers.text.cells import Kind, kind_of

SCHEMES = ("mqtt://", "mqtts://")
_USERNAME, _PASSWORD, _CA, _CERT, _KEY = (
    f"GRINDSENSE_MQTT_{name}" for name in ("USERNAME", "PASSWORD", "CA", "CERT", "KEY")
)
_KEEP_ALIVE_S = 10
_MOST_TOPIC_BYTES = 65_000
_FIRST_WAIT_S, _LONGEST_WAIT_S = 1, 15


@dataclass(frozen=True)
class Address:
    url: str
    host: str
    port: int
    topic: str
    tls: bool

    @classmethod
    def of(cls, url: str) -> Self:
        # No message repeats the address, since it might hold a password.
        if "@" in url or "?" in url:
            raise GrindsenseError(
                f"a broker's address takes no credentials or options. Set {_USERNAME} and {_PASSWORD}."
            )
        wrong = GrindsenseError("write a broker's address as mqtt://HOST[:PORT]/TOPIC, or mqtts:// for TLS.")
        try:
            parts = urlsplit(url, allow_fragments=False)
            port, host = parts.port, (parts.hostname or "").encode("idna").decode()
        except ValueError:
            raise wrong from None
        topic, tls = unquote(parts.path[1:]), parts.scheme == "mqtts"
        if not (url.lower().startswith(SCHEMES) and host and topic):
            raise wrong
        if {"+", "#"} & set(topic):
            raise GrindsenseError("a topic with + or # would mix several tools. Name one topic.")
        if not topic.isprintable() or len(topic.encode()) > _MOST_TOPIC_BYTES:
            raise GrindsenseError("this topic holds a control character, or is too long. Name another.")
        return cls(url, host, port or (8883 if tls else 1883), topic, tls)


class Connection:
    """paho retries on its own thread, with back-off. A refusal of the first attempt sets `fault`: no retry mends it."""

    def __init__(self, address: Address, found: Callable[[], None], lost: Callable[[str], None]) -> None:
        mqtt = optional("paho.mqtt.client", extra="live", purpose="MQTT")
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        self.fault: GrindsenseError | None = None
        self._address, self._found, self._lost = address, found, lost
        self._has_connected = self._is_closing = self._was_refused = False
        if address.tls:
            self.client.tls_set_context(_tls())
        if username := os.environ.get(_USERNAME):
            self.client.username_pw_set(username, os.environ.get(_PASSWORD))
            if not address.tls and address.host not in ("localhost", "127.0.0.1", "::1"):
                log.warning(f"note: {address.url} gets the password in the clear. Use mqtts:// for TLS.")
        self.client.reconnect_delay_set(_FIRST_WAIT_S, _LONGEST_WAIT_S)
        self.client.on_connect, self.client.on_connect_fail = self._answered, self._failed
        self.client.on_disconnect = self._dropped

    def open(self) -> None:
        self.client.connect_async(self._address.host, self._address.port, _KEEP_ALIVE_S)
        self.client.loop_start()

    def close(self) -> None:
        self._is_closing = True
        self.client.disconnect()
        # paho's thread may end, and take itself off the client, just as it is about to be joined.
        with suppress(AttributeError):
            self.client.loop_stop()

    def _answered(self, client: Any, data: None, flags: Any, reason: Any, properties: Any) -> None:
        self._was_refused = reason.is_failure
        if not reason.is_failure:
            self._has_connected = True
            self._found()
        elif reason == "Server unavailable":
            self._lost("the broker is unavailable")
        else:
            self._refused(f"the broker refuses the connection ({reason})", f"Check {_USERNAME} and {_PASSWORD}.")

    def _failed(self, client: Any, data: None) -> None:
        # paho calls this while it handles the error, and does not pass it.
        error = sys.exception()
        if isinstance(error, ssl.SSLCertVerificationError):
            remedy = f"Use the host name that it is made out to, and name its authority's file in {_CA}."
            self._refused(f"the broker's certificate is not trusted ({error.verify_message})", remedy)
        else:
            self._lost(f"the broker is out of reach ({getattr(error, 'strerror', None) or error})")

    def _dropped(self, *details: Any) -> None:
        if not (self._is_closing or self._was_refused):
            self._lost("the connection to the broker is lost")

    def _refused(self, why: str, remedy: str) -> None:
        if self._has_connected:
            self._lost(why)
        else:
            self.fault = GrindsenseError(f"{self._address.url}: {why}. {remedy}")


def _tls() -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=os.environ.get(_CA) or None)
        if certificate := os.environ.get(_CERT):
            context.load_cert_chain(certificate, os.environ.get(_KEY) or None)
    except OSError as error:
        raise GrindsenseError(f"the files in {_CA}, {_CERT} or {_KEY} cannot be used. Name PEM files.") from error
    return context


def subscribe(address: Address, feed: Feed) -> None:
    lines = _Lines()

    def found() -> None:
        feed.send(Break())
        connection.client.subscribe(address.topic, qos=1)

    def subscribed(client: Any, data: None, number: int, reasons: list[Any], properties: Any) -> None:
        if reasons[0].is_failure:
            connection.fault = GrindsenseError(f"{address.url}: the broker refuses this topic. Check its access list.")
        feed.trouble.found()

    def received(client: Any, data: None, message: Any) -> None:
        # A retained message is old, and of use only if it is the header.
        if not message.retain or _is_header(message.payload.decode(errors="replace").strip()):
            feed.send(lines.of(message.payload))

    connection = Connection(address, found, feed.trouble.lost)
    connection.client.on_subscribe, connection.client.on_message = subscribed, received
    connection.open()
    while not (feed.closed.wait(TICK_S) or connection.fault):
        pass
    connection.close()
    if connection.fault:
        raise connection.fault


def _is_header(text: str) -> bool:
    """A row of a table may start with a word too, but it holds a number."""
    cells = re.split(r"\s*[\t;|,]\s*", text)
    has_number = Kind.NUMBER in map(kind_of, cells if len(cells) > 1 else text.split())
    return re.fullmatch(r"[^\d{+-][^\n:=]*", text) is not None and not has_number


class _Lines:
    """A message as whole lines of text. A JSON object holds a value, or a list of values, for each column."""

    def __init__(self) -> None:
        self._names: list[str] = []

    def of(self, payload: bytes) -> bytes:
        if not payload.lstrip().startswith(b"{"):
            return payload.rstrip(b"\r\n") + b"\n"
        try:
            message = json.loads(payload)
            names = self._names or [name for name, cells in message.items() if not isinstance(cells, dict)]
            columns = [cells if isinstance(cells := message[name], list) else [cells] for name in names]
            rows = [*([] if self._names else [names]), *zip(*columns, strict=True)]
        except (ValueError, KeyError, RecursionError):
            return b"garbled\n"
        cells = [["" if cell is None else " ".join(str(cell).split()) for cell in row] for row in rows]
        # A greeting such as {"status": "online"} must not decide which columns all later messages need.
        if not (self._names or any(Kind.NUMBER in map(kind_of, row) for row in cells[1:])):
            return b""
        self._names = names
        return "".join("\t".join(row) + "\n" for row in cells).encode(errors="replace")
