"""Progress bars, on a terminal only."""

import sys
import threading
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def progress(items: Iterable[T], label: str, total: int) -> Iterable[T]:
    # A Windows program without a console has no stderr.
    if not (sys.stderr and sys.stderr.isatty()) or threading.current_thread() is not threading.main_thread():
        return items
    # rich is imported here because piped runs never need it.
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    return track(items, escape(label), total=total, console=Console(stderr=True), transient=True)
