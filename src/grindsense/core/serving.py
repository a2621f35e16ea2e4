"""Serving a page from a thread, for as long as a block lasts."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from grindsense.core.errors import GrindsenseError, optional

_PATIENCE_S = 10


def listening(host: str, port: int, *, owner: str, remedy: str) -> socket.socket:
    """A socket for `owner` to serve on. Port 0 is any free one."""
    for library in ("starlette", "uvicorn"):
        optional(library, extra="live", purpose=owner)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise GrindsenseError(f"{owner} cannot listen on {host}:{port}. {remedy}") from error
    # Without this, each small reply waits 40 ms for the acknowledgement of its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def served(application: Any, listener: socket.socket) -> Iterator[None]:
    import uvicorn

    config = uvicorn.Config(
        application, lifespan="off", ws="none", log_config=None, access_log=False, log_level="error"
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(_PATIENCE_S)
