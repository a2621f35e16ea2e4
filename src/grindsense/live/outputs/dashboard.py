"""The dashboard's server. The page asks for the whole state a few times a second, so it has nothing to catch up on."""

import ipaddress
import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from grindsense.core.errors import GrindsenseError, optional
from grindsense.live.outputs.board import Board
from grindsense.live.sources.feed import log

_FILES = {"": "text/html", "page.css": "text/css", "page.js": "text/javascript", "charts.js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _is_ours(header: str, bound: str) -> bool:
    """Another site can point a name of its own at this machine, but not an address, nor this machine's name."""
    try:
        name, machine = urlsplit(f"//{header}").hostname or "", socket.gethostname().lower()
        return (
            name in ("localhost", bound.lower(), machine, f"{machine}.local") or ipaddress.ip_address(name) is not None
        )
    except ValueError:
        return False


def _application(board: Board, dress: Callable[[], None], host: str) -> Any:
    optional("starlette", extra="live", purpose="The dashboard")
    from starlette.applications import Starlette
    from starlette.requests import Request
    from starlette.responses import Response
    from starlette.routing import Route

    page = {name: (files("grindsense.live.outputs") / "page" / (name or "page.html")).read_bytes() for name in _FILES}

    async def answer(request: Request) -> Response:
        name = request.path_params["name"]
        if not _is_ours(request.headers.get("host", ""), host):
            return Response("Open the dashboard by its address.", 400, _HEADERS)
        if request.method == "POST":
            # A browser lets no other site send this header.
            if name != "dressed" or "x-grindsense" not in request.headers:
                return Response("Refused.", 403, _HEADERS)
            dress()
            return Response(None, 204, _HEADERS)
        if name == "state":
            return Response(json.dumps(board.snapshot()), 200, _HEADERS, "application/json")
        return Response(page[name], 200, _HEADERS, _FILES[name]) if name in page else Response("Not found.", 404)

    return Starlette(routes=[Route("/{name:path}", answer, methods=["GET", "POST"])])


@contextmanager
def serving(board: Board, dress: Callable[[], None], host: str = "127.0.0.1", port: int = 0) -> Iterator[str]:
    """Serve the page and yield its address. Port 0 is any free one."""
    uvicorn = optional("uvicorn", extra="live", purpose="The dashboard")
    config = uvicorn.Config(
        _application(board, dress, host),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        log_level="error",
    )
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise GrindsenseError(
            f"the dashboard cannot listen on {host}:{port}. Choose another --port or --host."
        ) from error
    with listener:
        bound, port = listener.getsockname()[:2]
        if not ipaddress.ip_address(bound).is_loopback:
            log.warning("note: the dashboard has no password. Anyone who reaches it can see it, and mark a dressing.")
        shown = socket.gethostname() if ipaddress.ip_address(bound).is_unspecified else host
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/"
        finally:
            server.should_exit = True
            thread.join(2)
