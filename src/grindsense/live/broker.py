"""An MQTT broker: its address, and a connection that mends itself."""

import os
import ssl
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from grindsense.core.errors import GrindsenseError, optional
from grindsense.live.sources.feed import log

SCHEMES = ("mqtt://", "mqtts://")
_USERNAME, _PASSWORD, _CA, _CERT, _KEY = (
    f"GRINDSENSE_MQTT_{name}" for name in ("USERNAME", "PASSWORD", "CA", "CERT", "KEY")
)
_KEEP_ALIVE_S = 10
_MOST_TOPIC_BYTES = 65_000
_MOST_UNCONFIRMED = 100
_PASSING_REFUSALS = ("Server unavailable", "Server busy", "Quota exceeded", "Connection rate exceeded")
_FIRST_WAIT_S, _LONGEST_WAIT_S = 1, 15


@dataclass(frozen=True)
class Address:
    url: str
    host: str
    port: int
    topic: str
    tls: bool
    client_id: str = ""

    @classmethod
    def of(cls, url: str, client_id: str | None = None) -> Self:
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
        return cls(url, host, port or (8883 if tls else 1883), topic, tls, client_id or "")


class Connection:
    """paho retries on its own thread, with back-off. A refusal of the first attempt sets `fault`: no retry mends it.

    It speaks MQTT 5 if the broker does, and else 3.1.1. Each takes its own paho `client`, which `prepare` sets up.
    """

    def __init__(
        self, address: Address, prepare: Callable[[Any], None], found: Callable[[], None], lost: Callable[[str], None]
    ) -> None:
        self._mqtt = optional("paho.mqtt.client", extra="live", purpose="MQTT")
        self.fault: GrindsenseError | None = None
        self.is_version_5 = True
        self.most_unconfirmed = _MOST_UNCONFIRMED
        """How many messages the broker takes before it has confirmed the first."""
        self._address, self._prepare, self._found, self._lost = address, prepare, found, lost
        self._has_connected = self._was_refused = False
        self._closing = threading.Event()
        self._tls = _tls() if address.tls else None
        if os.environ.get(_USERNAME) and not address.tls and address.host not in ("localhost", "127.0.0.1", "::1"):
            log.warning(f"note: {address.url} gets the password in the clear. Use mqtts:// for TLS.")

    def open(self) -> None:
        mqtt, address = self._mqtt, self._address
        protocol = mqtt.MQTTv5 if self.is_version_5 else mqtt.MQTTv311
        client = self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, address.client_id, protocol=protocol)
        if self._tls:
            client.tls_set_context(self._tls)
        if username := os.environ.get(_USERNAME):
            client.username_pw_set(username, os.environ.get(_PASSWORD))
        client.reconnect_delay_set(_FIRST_WAIT_S, _LONGEST_WAIT_S)
        client.on_connect, client.on_connect_fail, client.on_disconnect = self._answered, self._failed, self._dropped
        self._prepare(client)
        client.connect_async(address.host, address.port, _KEEP_ALIVE_S)
        client.loop_start()

    def close(self) -> None:
        self._closing.set()
        self._stop(self.client)

    def _stop(self, client: Any) -> None:
        client.on_disconnect = None
        client.disconnect()
        # paho's thread may end, and take itself off the client, just as it is about to be joined.
        with suppress(AttributeError):
            client.loop_stop()

    def _try_other_version(self, after_s: float) -> None:
        self._stop(self.client)
        if not self._closing.wait(after_s):
            self.is_version_5 = not self.is_version_5
            self.open()

    def _answered(self, client: Any, data: None, flags: Any, reason: Any, properties: Any) -> None:
        self._was_refused = reason.is_failure
        if not reason.is_failure:
            self._has_connected = True
            self.most_unconfirmed = min(getattr(properties, "ReceiveMaximum", _MOST_UNCONFIRMED), _MOST_UNCONFIRMED)
            self._found()
        elif reason == "Unsupported protocol version" and self.is_version_5 and not self._has_connected:
            self._try_other_version(0)
        elif str(reason) in _PASSING_REFUSALS:
            self._lost("the broker is unavailable")
        else:
            remedy = f"Check {_USERNAME}, {_PASSWORD} and --client-id."
            self._refused(f"the broker refuses the connection ({reason})", remedy)

    def _failed(self, client: Any, data: None) -> None:
        # paho calls this while it handles the error, and does not pass it.
        error = sys.exception()
        if isinstance(error, ssl.SSLCertVerificationError):
            remedy = f"Use the host name that it is made out to, and name its authority's file in {_CA}."
            self._refused(f"the broker's certificate is not trusted ({error.verify_message})", remedy)
        else:
            self._lost(f"the broker is out of reach ({getattr(error, 'strerror', None) or error})")

    def _dropped(self, client: Any, data: None, flags: Any, reason: Any, properties: Any) -> None:
        if self._closing.is_set() or self._was_refused:
            return
        why = f" ({reason})" if flags.is_disconnect_packet_from_server and reason.is_failure else ""
        self._lost(f"the connection to the broker is lost{why}")
        # Some brokers hang up on a version that they do not know, without a word.
        if not self._has_connected:
            self._try_other_version(_FIRST_WAIT_S)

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
