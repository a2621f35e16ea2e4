"""The dashboard's server. The page asks for the whole state twice a second, so it has nothing to catch up on."""

import asyncio
import ipaddress
import json
import os
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from grindsense.core.errors import GrindsenseError
from grindsense.core.serving import listening, served
from grindsense.live.outputs.board import wall
from grindsense.live.site import Site
from grindsense.live.sources.feed import log
from grindsense.live.tools import Change

TOKEN = "GRINDSENSE_DASHBOARD_TOKEN"
_SHORTEST_TOKEN = 12
_MOST_BODY_BYTES = 1 << 16
_CHANGE_WAIT_S = 20.0
_LAST_WAIT_S = 1.5
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Answer = tuple[int, str | bytes, str]
"""A status code, a body and its type."""


class _Server:
    """Anyone who reaches it may look. With a `token`, only those who have it may change a tool's history."""

    def __init__(self, site: Site, host: str, token: str | None) -> None:
        self._site, self._host, self._token = site, host, token
        self._files = {file.name: file.read_bytes() for file in (files("grindsense.live.outputs") / "page").iterdir()}
        self._asked_at: dict[str, float] = {}

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        from starlette.requests import ClientDisconnect, Request
        from starlette.responses import Response

        try:
            status, body, kind = await self._answer(Request(scope, receive))
        except ClientDisconnect:
            return
        await Response(body, status, _HEADERS, kind)(scope, receive, send)

    def tell_the_pages(self) -> None:
        """Wait until each open page has asked once more, and so knows how the stations ended."""
        ended_at = time.monotonic()
        while time.monotonic() < ended_at + _LAST_WAIT_S and any(
            ended_at - _LAST_WAIT_S < at < ended_at for at in self._asked_at.values()
        ):
            time.sleep(0.02)

    async def _answer(self, request: Any) -> Answer:
        name = request.scope["path"][1:] or "page.html"
        if not _is_ours(request.headers.get("host", ""), self._host):
            return 400, "Open the dashboard by its address.", "text/plain"
        if request.method == "POST" and name == "change":
            return *await self._change(request), "text/plain"
        if request.method == "GET" and name == "state":
            return 200, json.dumps(self._state(request.query_params)), "application/json"
        if request.method == "GET" and name in self._files:
            return 200, self._files[name], _TYPES[name.rpartition(".")[2]]
        return 404, "Not found.", "text/plain"

    def _state(self, query: Any) -> dict[str, Any]:
        """The wall, and in detail the tool that is asked for, or the only one."""
        now, boards = time.monotonic(), self._site.boards
        recent = {page: at for page, at in self._asked_at.items() if now - at < _LAST_WAIT_S}
        self._asked_at = recent | ({query["page"]: now} if "page" in query else {})
        tiles = wall(boards)
        is_alone = len(tiles) == 1 and not tiles[0]["station"]
        station, tool = ("", tiles[0]["tool"]) if is_alone else (query.get("station"), query.get("tool"))
        detail = next(
            (board.detail(tool) for board in boards if board.station == station and tool in board.tools), None
        )
        return {"tiles": tiles, "detail": detail, "has_wall": not is_alone, "needs_token": self._token is not None}

    async def _change(self, request: Any) -> tuple[int, str]:
        # A browser lets no other site send this header.
        if "x-grindsense" not in request.headers:
            return 403, "A change needs the header X-Grindsense."
        given = request.headers.get("authorization", "").encode()
        if self._token and not secrets.compare_digest(given, f"Bearer {self._token}".encode()):
            return 401, "That is not the dashboard's token."
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MOST_BODY_BYTES:
                return 413, "That request is too long."
        try:
            outcome = self._site.request(Change.model_validate_json(body))
            await asyncio.wait_for(asyncio.wrap_future(outcome), _CHANGE_WAIT_S)
        except ValidationError as error:
            first = error.errors()[0]
            return 400, f"{' '.join(map(str, first['loc'])) or 'The request'}: {first['msg']}."
        except GrindsenseError as refusal:
            return 409, f"Nothing was changed: {refusal}"
        except TimeoutError:
            return 503, "The station is busy. Look at the tool's page before you try again."
        return 200, "Done."


def _is_ours(header: str, bound: str) -> bool:
    """Another site can point a name of its own at this machine, but not an address, nor this machine's name."""
    try:
        name, machine = urlsplit(f"//{header}").hostname or "", socket.gethostname().lower()
        return name in ("localhost", bound.lower(), machine, f"{machine}.local") or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def _token(is_loopback: bool) -> str | None:
    if token := os.environ.get(TOKEN):
        if len(token) < _SHORTEST_TOKEN or not (token.isascii() and token.isprintable()) or " " in token:
            raise GrindsenseError(f"{TOKEN} must be {_SHORTEST_TOKEN} or more ASCII characters, with no space.")
        return token
    if is_loopback:
        return None
    token = secrets.token_urlsafe(12)
    log.warning(f"note: a change on the dashboard needs the token {token} (set {TOKEN} to choose a lasting one).")
    return token


@contextmanager
def serving(site: Site, host: str = "127.0.0.1", port: int = 0) -> Iterator[str]:
    """Serve the page and yield its address. Port 0 is any free one."""
    with listening(host, port, owner="the dashboard", remedy="Choose another --port or --host.") as listener:
        bound, port = ipaddress.ip_address(listener.getsockname()[0]), listener.getsockname()[1]
        application = _Server(site, host, _token(bound.is_loopback))
        shown = socket.gethostname() if bound.is_unspecified else host
        with served(application, listener):
            try:
                yield f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/"
            finally:
                application.tell_the_pages()
