"""An OPC UA server as a source: subscribed variables are its channels, on their source stamps."""

import asyncio
import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from asyncua import Client, ua

from grindsense.core.errors import GrindsenseError
from grindsense.live.sources.feed import TICK_S, Block, Break, Feed, log
from grindsense.live.sources.opcua_login import CERT, PASSWORD, USERNAME, client_for, is_encrypted
from grindsense.live.sources.opcua_nodes import Variable, Wanted, variables_of
from grindsense.live.sources.scans import Scan, Scans

_PORT = 4840
_FIRST_WAIT_S, _LONGEST_WAIT_S = 1.0, 15.0
_PROBE_S = 0.5
_QUEUE = 10_000
_OVERFLOW = 0x480
_ROW_S = 1.0
"""The values of one table row may be written this far apart."""
_REFUSALS = ("BadUser", "BadIdentity", "BadCertificate", "BadSecurity")

# Its warnings are about faults that reach us too, and would be printed with tracebacks.
logging.getLogger("asyncua").addHandler(logging.NullHandler())


class OpcUaSource:
    """`asked_hz` is the rate to ask the server for, and `rate_hz` one that the user states.

    With `as_text`, each scan is a row of a feature table, which may hold words.
    """

    def __init__(
        self, url: str, wanted: Wanted, asked_hz: float | None, rate_hz: float | None, *, as_text: bool = False
    ) -> None:
        self._url, self._address, self._wanted = url, _address(url), wanted
        self._asked_hz, self._rate_hz, self._as_text = rate_hz or asked_hz, rate_hz, as_text
        self._variables: list[Variable] = []
        self._places: dict[Any, list[int]] = {}
        self._scans: Scans | None = None
        self._origin: datetime | None = None
        self._has_subscribed = False
        self._fault: Exception | None = None

    def run(self, feed: Feed) -> None:
        is_local = urlsplit(self._url).hostname in ("localhost", "127.0.0.1", "::1")
        if os.environ.get(USERNAME) and not (is_encrypted() or is_local):
            log.warning(f"note: {self._url} may get the password in the clear. Set {CERT} to encrypt.")
        wait_s = _FIRST_WAIT_S
        while not feed.closed.is_set():
            try:
                asyncio.run(self._session(feed))
            except Exception as error:
                fault = self._explained(error)
                # What is refused from the start will not mend. Later, the server may only be starting up.
                if isinstance(fault, GrindsenseError) and not self._has_subscribed:
                    raise fault from error
                wait_s = min(2 * wait_s, _LONGEST_WAIT_S) if feed.trouble.why else _FIRST_WAIT_S
                feed.trouble.lost(str(fault).removeprefix(self._url).lstrip(": ").rstrip("."))
                feed.closed.wait(wait_s)

    def datachange_notification(self, node: Any, value: Any, data: Any) -> None:
        """asyncua calls this with each report."""
        report = data.monitored_item.Value
        status = report.StatusCode or ua.StatusCode()
        stamp = report.SourceTimestamp or report.ServerTimestamp or datetime.now(UTC)
        self._origin = self._origin or stamp
        cell = value if status.is_good() and self._is_cell(value) else None
        assert self._scans
        for place in self._places[node.nodeid]:
            stamp_s, has_lost = (stamp - self._origin).total_seconds(), status.value & _OVERFLOW == _OVERFLOW
            self._scans.add(place, stamp_s, cell, time.monotonic(), follows_loss=has_lost)

    def status_change_notification(self, status: Any) -> None:
        """asyncua calls this when the subscription has ended."""
        self._fault = ConnectionError("the subscription has ended")

    async def _session(self, feed: Feed) -> None:
        client = await client_for(self._address)
        await client.connect()
        try:
            scans = await self._subscribe(client, feed)
            try:
                probed_at = 0.0
                while not feed.closed.is_set():
                    await asyncio.sleep(TICK_S)
                    # No report means no change only while the server is known to be there.
                    if (now := time.monotonic()) - probed_at > _PROBE_S:
                        await client.nodes.server_state.read_value()
                        probed_at = now
                    if self._fault:
                        raise self._fault
                    self._send(scans.take(probed_at), feed)
            finally:
                scans.interrupt()
                self._send(scans.take(0), feed)
        finally:
            with suppress(Exception):
                await client.disconnect()

    async def _subscribe(self, client: Client, feed: Feed) -> Scans:
        variables = await self._usable(await variables_of(client, self._wanted, self._url))
        if self._scans is None:
            step_s = _ROW_S if self._as_text else self._rate_hz and 1 / self._rate_hz
            self._scans = Scans(len(variables), step_s, fills=not self._as_text)
        elif [(v.name, v.unit) for v in variables] != [(v.name, v.unit) for v in self._variables]:
            raise GrindsenseError("its variables, or their units, have changed")
        self._variables, self._fault = variables, None
        self._places = {}
        for place, variable in enumerate(variables):
            self._places.setdefault(variable.node.nodeid, []).append(place)
        subscription = await client.create_subscription(1000 * TICK_S, self)
        nodes = [client.get_node(node_id) for node_id in self._places]
        interval_ms = 1000 / self._asked_hz if self._asked_hz else 0.0
        handles = await subscription.subscribe_data_change(nodes, queuesize=_QUEUE, sampling_interval=interval_ms)
        for node, handle in zip(nodes, handles, strict=True):
            if isinstance(handle, ua.StatusCode):
                raise GrindsenseError(f"{self._url}: {node.nodeid.to_string()} is refused ({handle.name}). Allow it.")
        if self._has_subscribed:
            feed.send(Break())
        elif self._as_text:
            feed.send(_line([variable.name for variable in variables]))
        self._has_subscribed = True
        feed.trouble.found()
        return self._scans

    async def _usable(self, variables: list[Variable]) -> list[Variable]:
        """`record` leaves out what is no number, such as a machine's name in the folder of its signals."""
        usable = []
        for variable in variables:
            report = await variable.node.read_data_value(raise_on_bad_status=False)
            value = report.Value and report.Value.Value
            if value is None or self._is_cell(value):
                usable.append(variable)
            elif self._wanted.needs or len(variables) == 1:
                raise GrindsenseError(f'{self._url}: "{variable.name}" is no single number. Name another --node.')
            elif not self._has_subscribed:
                log.warning(f'note: {self._url}: "{variable.name}" is no single number, and is left out.')
        if not usable:
            raise GrindsenseError(f"{self._url}: none of these variables is a number. Name another --node.")
        return usable

    def _is_cell(self, value: object) -> bool:
        return isinstance(value, int | float) or (self._as_text and isinstance(value, str))

    def _send(self, scans: Sequence[Scan], feed: Feed) -> None:
        if scans and self._as_text:
            feed.send(b"".join(_line(cells) for _, cells in scans))
        elif scans:
            stamps, rows = zip(*scans, strict=True)
            names, units = zip(*((variable.name, variable.unit) for variable in self._variables), strict=True)
            values = np.array(rows, float).T
            feed.send(Block(names, units, np.where(np.isinf(values), np.nan, values), np.array(stamps), self._rate_hz))

    def _explained(self, error: Exception) -> GrindsenseError | str:
        if isinstance(error, GrindsenseError):
            return error
        if (name := type(error).__name__).startswith(_REFUSALS):
            remedy = f"Check {USERNAME} and {PASSWORD}, and have the server trust the certificate in {CERT}."
            return GrindsenseError(f"{self._url}: the server refuses the connection ({name}). {remedy}")
        return f"the server is out of reach ({name})"


def _address(url: str) -> str:
    """The URL with its port. No message repeats it, since it might hold a password."""
    if "@" in url:
        raise GrindsenseError(f"an OPC UA address takes no credentials. Set {USERNAME} and {PASSWORD}.")
    with suppress(ValueError):
        if (parts := urlsplit(url)).hostname:
            return parts._replace(netloc=parts.netloc if parts.port else f"{parts.netloc.rstrip(':')}:{_PORT}").geturl()
    raise GrindsenseError("write an OPC UA server's address as opc.tcp://HOST[:PORT].")


def _line(cells: Sequence[object]) -> bytes:
    texts = ("" if cell is None else " ".join(str(cell).split()) for cell in cells)
    return ("\t".join(texts) + "\n").encode(errors="replace")
