"""Progress bars, on a terminal only."""

import sys
import threading
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


def progress(items: Iterable[T], label: str, total: int, *, any_thread: bool = False) -> Iterable[T]:
    """The items, with a bar. A job on another thread has none of its own unless `any_thread`."""
    # A Windows program without a console has no stderr.
    if not (
        sys.stderr and sys.stderr.isatty() and (any_thread or threading.current_thread() is threading.main_thread())
    ):
        return items
    # rich is imported here because piped runs never need it.
    from rich.markup import escape
    from rich.progress import track

    return track(items, escape(label), total=total, console=_console(), transient=True)


@cache
def _console() -> Any:
    """Bars that share a console stand below each other."""
    from rich.console import Console

    return Console(stderr=True)
