"""A topic of an MQTT broker as a source."""

import json
from typing import Any

from grindsense.core.errors import GrindsenseError
from grindsense.live.broker import Address, Connection
from grindsense.live.sources.feed import TICK_S, Break, Feed
from grindsense.readers.text.cells import Kind, kind_of
from grindsense.readers.text.sniff import is_header

_MOST_CELLS = 4_000_000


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
        if not message.retain or is_header(message.payload.decode(errors="replace").strip()):
            feed.send(lines.of(message.payload))

    def prepare(client: Any) -> None:
        client.on_subscribe, client.on_message = subscribed, received

    connection = Connection(address, prepare, found, feed.trouble.lost)
    connection.open()
    while not (feed.closed.wait(TICK_S) or connection.fault):
        pass
    connection.close()
    if connection.fault:
        raise connection.fault


class _Lines:
    """A message as whole lines of text. A JSON object holds a value, or a list of values, for each column.

    A single value beside lists, such as a packet's stamp or a setting, holds for each of their rows.
    """

    def __init__(self) -> None:
        self._names: list[str] = []

    def of(self, payload: bytes) -> bytes:
        if not payload.lstrip().startswith(b"{"):
            return payload.rstrip(b"\r\n") + b"\n"
        try:
            message = json.loads(payload)
            names = self._names or [name for name, cells in message.items() if not isinstance(cells, dict)]
            count = max((len(message[name]) for name in names if isinstance(message[name], list)), default=1)
            if count * len(names) > _MOST_CELLS:
                raise ValueError("too many cells")
            columns = [cells if isinstance(cells := message[name], list) else [cells] * count for name in names]
            rows = [*([] if self._names else [names]), *zip(*columns, strict=True)]
        except (ValueError, KeyError, RecursionError):
            return b"garbled\n"
        cells = [["" if cell is None else " ".join(str(cell).split()) for cell in row] for row in rows]
        # A greeting such as {"status": "online"} must not decide which columns all later messages need.
        if not (self._names or any(Kind.NUMBER in map(kind_of, row) for row in cells[1:])):
            return b""
        self._names = names
        return "".join("\t".join(row) + "\n" for row in cells).encode(errors="replace")
